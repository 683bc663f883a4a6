import type { Pod } from '../../../model/pod.js';
import type { LaunchReason, Site } from '../../cluster-state/cluster-state.js';
import { packOnNewNodes, weightTiers } from '../../cluster-state/new-nodes.js';
import { largestFirst } from '../../core/pod-order.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import { noRoomFor, type PlannedMove, type Selection } from '../selection.js';

/** One try at emptying a group of nodes onto spare room and new nodes. Nothing sticks until `accept`. */
export class Rehoming {
  /** The pods that have no place yet. */
  waiting: Pod[];
  readonly #origins = new Map<Pod, Candidate>();
  readonly #moves: PlannedMove[] = [];
  readonly #start;

  constructor(
    private readonly selection: Selection,
    private readonly group: readonly Candidate[],
  ) {
    this.#start = selection.board.checkpoint();
    for (const candidate of group) {
      selection.close(candidate);
      for (const pod of candidate.pods) this.#origins.set(pod, candidate);
    }
    // Pods that were to move onto these nodes go straight to the new place, so that none is evicted twice.
    for (const { pod, from, to } of selection.moves.values()) {
      if (group.some(({ site }) => site === to)) this.#origins.set(pod, from);
    }
    this.waiting = [...this.#origins.keys()].sort(largestFirst);
  }

  /** The lowest weight that all of its pods may move to. */
  get minWeight(): number {
    return [...this.#origins.values()].reduce((highest, { minWeight }) => Math.max(highest, minWeight), -Infinity);
  }

  get launches(): readonly Site[] {
    return this.selection.board.launches.slice(this.#start.launches);
  }

  ontoSpareRoom(test: (site: Site) => boolean): void {
    const { board, chosen } = this.selection;
    const isOpen = (site: Site): boolean =>
      test(site) && !chosen.has(site.node) && !this.group.some((candidate) => candidate.site === site);
    for (const ready of [true, false]) {
      if (this.waiting.length === 0) return;
      const nodes = board.openNodes((site) => (site.state === 'Ready') === ready && isOpen(site));
      this.waiting = this.waiting.filter((pod) => {
        const node = board.trial.place(pod, nodes);
        if (node) this.#note(pod, board.siteOf(node));
        return !node;
      });
    }
  }

  ontoNewNodes(pools: readonly Pool[], reason: LaunchReason): void {
    const { placed, unplaced } = packOnNewNodes(this.selection.board, this.waiting, pools, reason);
    for (const [pod, site] of placed) this.#note(pod, site);
    this.waiting = unplaced;
  }

  accept(): void {
    this.selection.accept(this.group, this.#moves);
  }

  undo(): void {
    this.selection.board.rollback(this.#start);
  }

  #note(pod: Pod, to: Site): void {
    const from = this.#origins.get(pod);
    if (from) this.#moves.push({ pod, from, to });
  }
}

/** Underweight: spare room in pools of higher weight first, then new nodes there, whatever they cost. */
export function moveUp(selection: Selection, candidate: Candidate, pools: readonly Pool[]): void {
  const { weight } = candidate.site;
  const higher = pools.filter((pool) => pool.weight > weight);
  const rehoming = new Rehoming(selection, [candidate]);
  const all = rehoming.waiting.length;
  rehoming.ontoSpareRoom((site) => site.weight > weight);
  for (const tier of weightTiers(higher)) rehoming.ontoNewNodes(tier, 'Underweight');
  if (candidate.reasons.includes('Underutilized') && rehoming.waiting.length < all) {
    rehoming.ontoSpareRoom((site) => site.weight === weight && site.state === 'Ready');
  }
  const [stranded] = rehoming.waiting;
  if (!stranded) {
    rehoming.accept();
    return;
  }
  rehoming.undo();
  const obstacles = higher.flatMap((pool) => {
    const why = selection.board.whyFull(pool, 'Underweight');
    return why === undefined ? [] : `${pool.name}: ${why}`;
  });
  selection.refusals.set(
    candidate,
    noRoomFor(stranded, candidate, obstacles.length > 0 ? ` (${obstacles.join('; ')})` : ''),
  );
}

/** The pools from which the removals are waiting for nodes. */
export function recordedPools(group: readonly Candidate[], pools: readonly Pool[]): Pool[] {
  return pools.filter(({ name }) => group.some(({ drain }) => drain?.removal.into?.includes(name)));
}

/** Replans removals that are waiting for the cheaper nodes which they have already chosen. */
export function moveAsRecorded(selection: Selection, group: readonly Candidate[], pools: readonly Pool[]): void {
  const [first] = group;
  if (!first) return;
  const rehoming = new Rehoming(selection, group);
  const { minWeight } = rehoming;
  rehoming.ontoSpareRoom((site) => site.weight >= minWeight);
  rehoming.ontoNewNodes(recordedPools(group, pools), first.reasons.includes('Turndown') ? 'Turndown' : 'Underutilized');
  const [stranded] = rehoming.waiting;
  if (!stranded) {
    rehoming.accept();
    return;
  }
  rehoming.undo();
  for (const candidate of group)
    selection.refusals.set(candidate, noRoomFor(stranded, candidate, ', and no replacement came'));
}
