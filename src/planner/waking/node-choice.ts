import type { Taint } from '../../api/pod-spec.js';
import { isOwnTaint } from '../../model/names.js';
import { byName } from '../../model/order.js';
import type { Pod } from '../../model/pod.js';
import type { Snapshot } from '../../model/snapshot.js';
import { shortResource } from '../../scheduling/node-fit.js';
import { volumesOf } from '../../scheduling/pod-volumes.js';
import { admits } from '../../scheduling/static-fit.js';
import { reaches } from '../../scheduling/volume-fit.js';
import { isTemporaryTaint } from '../autoscalers/taints.js';
import type { Board, Site } from '../cluster-state/cluster-state.js';
import { isBeingRemovedByOthers } from '../pools/managed-nodes.js';
import { isRemovalInDoubt } from '../pools/pool.js';

/** Chooses the existing node on which a sleeping pod is to wake. It lasts for one pass. */
export class NodeChoice {
  /** Those that cost least to keep come first. */
  readonly #sites: readonly Site[];

  constructor(
    private readonly board: Board,
    private readonly snapshot: Snapshot,
  ) {
    this.#sites = [...board.sites.values()]
      .filter(isStaying)
      .sort((a, b) => costOfKeeping(a) - costOfKeeping(b) || byName(a.node, b.node));
  }

  /**
   * Binds the pod to the first node that has room for it. When none has, it gives one that could take the pod once a
   * cordon or a fault is over, which is better than none.
   */
  reserveRoomFor(pod: Pod): Site | undefined {
    const { board } = this;
    const suits = this.testFor(pod);
    for (const site of this.#sites) {
      if (site.state !== 'Ready' || shortResource(pod.shape.requests, site.node) || !suits(site)) continue;
      const checkpoint = board.checkpoint();
      board.reopen(site.node);
      if (!board.trial.refusal(pod, site.node)) {
        board.trial.bind(pod, site.node);
        return site;
      }
      board.rollback(checkpoint);
    }
    return this.#sites.find(suits);
  }

  /** A node that could take the pod, whatever room it has. One of `preferred` comes first. */
  anyFor(pod: Pod, preferred: readonly string[]): Site | undefined {
    const suitable = this.#sites.filter(this.testFor(pod));
    return suitable.find(({ node }) => preferred.includes(node.name)) ?? suitable[0];
  }

  /** A taint that came after a node was kept for sleepers is taken to be temporary, whatever its key. */
  testFor(pod: Pod): (site: Site) => boolean {
    const volumes = volumesOf(pod, this.snapshot);
    return ({ node: { name, labels, taints, real }, pool }) => {
      if (!volumes.every((volume) => reaches({ name, labels }, volume))) return false;
      const isLasting = (taint: Taint): boolean =>
        real?.record?.sleepers
          ? (pool?.template?.taints.some(({ key }) => key === taint.key) ?? false)
          : !isOwnTaint(taint) && !isTemporaryTaint(taint, pool?.spec.startupTaints ?? []);
      return admits(pod.shape, { name, labels, taints: taints.filter(isLasting) });
    };
  }
}

function isStaying({ node: { real }, pool, member }: Site): boolean {
  if (!real || isBeingRemovedByOthers(real)) return false;
  return !pool || !member || (member.state !== 'Leaving' && !isRemovalInDoubt(pool, member));
}

function costOfKeeping({ node: { real }, member }: Site): number {
  if (!member) return 0;
  if (real?.record?.sleepers) return 1;
  return real?.record?.removal ? 3 : 2;
}
