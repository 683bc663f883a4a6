/** Only what can be brought back is taken away: a sleeping pod that could get no new node keeps room on one that exists. */

import { Groups } from '../../model/groups.js';
import { memo } from '../../model/memo.js';
import { keyOf } from '../../model/meta.js';
import { isOwnTaint } from '../../model/names.js';
import { byName, compareText } from '../../model/order.js';
import type { Pod } from '../../model/pod.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeRef } from '../../model/wire.js';
import { shortResource } from '../../scheduling/node-fit.js';
import { volumesOf } from '../../scheduling/pod-volumes.js';
import { admits } from '../../scheduling/static-fit.js';
import { unknownInSpec } from '../../scheduling/unknown.js';
import { reaches } from '../../scheduling/volume-fit.js';
import type { Board, Site } from '../board.js';
import type { Fleet } from '../pools/fleet.js';
import { isRemovalInDoubt } from '../pools/pool.js';
import type { Reason } from '../reason.js';
import { NodeFinder } from '../storage/node-finder.js';
import type { Ruling } from '../turndown/judge.js';
import { isAsleep, isReturning } from '../turndown/sleepers.js';
import type { Unit } from '../turndown/units.js';
import { Regrowth } from './regrowth.js';
import { podsOnWaking } from './stand-ins.js';

export interface KeptForWaking {
  readonly reason: Reason;
  /** The workloads, by `keyOf`. They are noted on the node, since their pods will not be there to show the need. */
  readonly sleepers: string[];
}

/** The nodes to keep, by name. The room that the sleepers will need stays taken on the board. */
export function keepNodesForWaking(
  rulings: readonly Ruling[],
  fleet: Fleet,
  board: Board,
  snapshot: Snapshot,
): Map<string, KeptForWaking> {
  if (rulings.length === 0 || fleet.pools.length === 0) return new Map();
  const noted = new Groups<string>();
  for (const { name, record } of snapshot.nodes.values())
    for (const key of record?.sleepers ?? []) noted.add(key, name);
  const notedFor = ({ workload }: Unit): string[] => [...noted.get(keyOf(workload))];
  const absent = rulings.filter(
    (ruling) =>
      ruling.unit.workload.kind !== 'CronJob.batch' &&
      (isSleeper(ruling) || isStarting(ruling.unit, notedFor(ruling.unit))),
  );
  if (absent.length === 0) return new Map();
  const keeper = new NodeKeeper(fleet, board, snapshot);
  for (const ruling of absent.sort(byWorkload)) {
    if (ruling.unit.podMakers.length > 0) keeper.keepForTemplates(ruling, notedFor(ruling.unit));
    else keeper.keepForOwnPods(ruling.unit, notedFor(ruling.unit));
  }
  keeper.reserveRoom();
  return keeper.kept;
}

/** For a node that an earlier pass kept, when the pod that showed the exact cause has gone. */
const NO_NEW_NODE = 'could get no new node';

class NodeKeeper {
  readonly kept = new Map<string, KeptForWaking>();
  readonly #regrowth: Regrowth;
  readonly #needingRoom: { readonly pod: Pod; readonly unit: Unit; readonly obstacle: string }[] = [];
  /** Those that cost least to keep come first. */
  readonly #sites: readonly Site[];

  constructor(
    fleet: Fleet,
    private readonly board: Board,
    private readonly snapshot: Snapshot,
  ) {
    this.#regrowth = new Regrowth(fleet.pools, snapshot);
    const rank = ({ node, member }: Site): number => {
      if (!member) return 0;
      if (node.real?.record?.sleepers) return 1;
      return node.real?.record?.removal ? 3 : 2;
    };
    this.#sites = [...board.sites.values()]
      .filter(
        ({ state, node, pool, member }) =>
          state === 'Ready' && !node.real?.cordoned && !(pool && member && isRemovalInDoubt(pool, member)),
      )
      .sort((a, b) => rank(a) - rank(b) || byName(a.node, b.node));
  }

  /** `noted` are the nodes that earlier passes kept for the workload. */
  keepForTemplates(ruling: Ruling, noted: readonly string[]): void {
    const { unit } = ruling;
    // Without claims of their own all replicas are alike, and one shows whether any needs a node kept.
    const isAlike = !unit.podMakers.some(({ claimSeries }) => claimSeries);
    if (isAlike && !podsOnWaking(unit, this.snapshot, 1).some((pod) => this.#regrowth.obstacleTo(pod))) return;

    // Grow finds room for pods that are on their way back, so their nodes only need to stay.
    const needsRoom = isSleeper(ruling) && !isReturning(ruling);
    const running = new Set(isSleeper(ruling) ? [] : unit.pods.flatMap(({ name, nodeName }) => (nodeName ? name : [])));
    for (const pod of podsOnWaking(unit, this.snapshot)) {
      const obstacle = !running.has(pod.name) && this.#regrowth.obstacleTo(pod);
      if (!obstacle) continue;
      // Where such a pod fits cannot be judged, so the only nodes known to suit it are those that it ran on.
      if (unknownInSpec(pod.shape) && this.#keepWhereItRan(unit, noted, obstacle)) return;
      if (needsRoom) this.#needingRoom.push({ pod, unit, obstacle });
      const site = needsRoom ? undefined : this.#anyNodeFor(pod, noted);
      if (site) this.#keep(site.node.name, unit, obstacle);
    }
    if (!needsRoom) for (const name of noted) this.#keep(name, unit, NO_NEW_NODE);
  }

  /** An operator that makes its own pods has no template, so only those pods can tell what it needs. */
  keepForOwnPods(unit: Unit, noted: readonly string[]): void {
    for (const pod of unit.pods) {
      const obstacle = this.#regrowth.obstacleTo(pod);
      if (obstacle && pod.nodeName) this.#keep(pod.nodeName, unit, obstacle);
    }
    for (const name of noted) this.#keep(name, unit, NO_NEW_NODE);
  }

  /** Pods that have only one node to go to come first, so that those with a choice do not take their room. */
  reserveRoom(): void {
    const finder = new NodeFinder(this.snapshot);
    const namesNode = (pod: Pod): boolean =>
      finder.namedByTemplate(pod).length > 0 ||
      volumesOf(pod, this.snapshot).some(
        ({ nodeTerms }) => finder.namedByVolume({ nodeTerms, local: false }).length > 0,
      );
    const keyed = this.#needingRoom.map((each) => ({ ...each, isTied: namesNode(each.pod) }));
    for (const { pod, unit, obstacle } of keyed.sort((a, b) => Number(b.isTied) - Number(a.isTied))) {
      const site = this.#siteWithRoomFor(pod);
      if (site) this.#keep(site.node.name, unit, obstacle);
    }
  }

  /** Says whether any such node is known. */
  #keepWhereItRan(unit: Unit, noted: readonly string[], obstacle: string): boolean {
    const names = [...unit.pods.flatMap(({ nodeName }) => nodeName ?? []), ...noted];
    for (const name of names) this.#keep(name, unit, obstacle);
    return names.length > 0;
  }

  /** Binds the pod to the first node with room for it. When none has, one that could take it is still better than none. */
  #siteWithRoomFor(pod: Pod): Site | undefined {
    const { board } = this;
    const isSuitable = this.#testFor(pod);
    for (const site of this.#sites) {
      if (shortResource(pod.shape.requests, site.node) || !isSuitable(site)) continue;
      const checkpoint = board.checkpoint();
      board.reopen(site.node);
      if (!board.trial.refusal(pod, site.node)) {
        board.trial.bind(pod, site.node);
        return site;
      }
      board.rollback(checkpoint);
    }
    return this.#sites.find(isSuitable);
  }

  #anyNodeFor(pod: Pod, noted: readonly string[]): Site | undefined {
    const suitable = this.#sites.filter(this.#testFor(pod));
    return suitable.find(({ node }) => noted.includes(node.name)) ?? suitable[0];
  }

  #testFor(pod: Pod): (site: Site) => boolean {
    const volumes = volumesOf(pod, this.snapshot);
    return ({ node }) =>
      volumes.every((volume) => reaches(node, volume)) &&
      admits(pod.shape, {
        name: node.name,
        labels: node.labels,
        taints: node.taints.filter((taint) => !isOwnTaint(taint)),
      });
  }

  #keep(name: string, { workload }: Unit, obstacle: string): void {
    const message = `${describeRef(workload)} needs it to wake: its pod ${obstacle}`;
    const { sleepers } = memo(this.kept, name, () => ({ reason: { code: 'Pinned' as const, message }, sleepers: [] }));
    if (!sleepers.includes(keyOf(workload))) sleepers.push(keyOf(workload));
  }
}

function isSleeper({ state, unit }: Ruling): boolean {
  return state === 'Sleep' || isAsleep(unit);
}

/** A StatefulSet makes each pod only once the one before is Ready, so the later ones need their nodes for a while. */
function isStarting(unit: Unit, noted: readonly string[]): boolean {
  if (noted.length === 0 && !unit.podMakers.some(({ claimSeries }) => claimSeries)) return false;
  const wanted = unit.workload.replicas ?? Math.max(1, noted.length);
  return unit.pods.filter(({ nodeName }) => nodeName !== undefined).length < wanted;
}

function byWorkload(a: Ruling, b: Ruling): number {
  return compareText(a.unit.workload.namespace, b.unit.workload.namespace) || byName(a.unit.workload, b.unit.workload);
}
