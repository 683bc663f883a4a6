import type { Pod } from '../../../model/pod.js';
import type { LaunchReason, StateNode } from '../../cluster-state/cluster-state.js';
import { packOnNewNodes, weightTiers } from '../../cluster-state/new-nodes.js';
import { largestFirst } from '../../core/pod-order.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import { noRoomFor, type PlannedMove, type Selection } from '../selection.js';

/** One try at emptying a group of nodes onto spare room and new nodes. Nothing sticks until `accept`. */
export class Rescheduling {
  /** The pods that have no place yet. */
  waiting: Pod[];
  readonly #origins = new Map<Pod, Candidate>();
  readonly #moves: PlannedMove[] = [];
  readonly #start;

  constructor(
    private readonly selection: Selection,
    private readonly group: readonly Candidate[],
  ) {
    this.#start = selection.cluster.checkpoint();
    for (const candidate of group) {
      selection.close(candidate);
      for (const pod of candidate.pods) this.#origins.set(pod, candidate);
    }
    // Pods that were to move onto these nodes go straight to the new place, so that none is evicted twice.
    for (const { pod, from, to } of selection.moves.values()) {
      if (group.some(({ stateNode }) => stateNode === to)) this.#origins.set(pod, from);
    }
    this.waiting = [...this.#origins.keys()].sort(largestFirst);
  }

  /** The lowest weight that all of its pods may move to. */
  get minWeight(): number {
    return [...this.#origins.values()].reduce((highest, { minWeight }) => Math.max(highest, minWeight), -Infinity);
  }

  get launches(): readonly StateNode[] {
    return this.selection.cluster.launches.slice(this.#start.launches);
  }

  ontoSpareRoom(test: (stateNode: StateNode) => boolean): void {
    const { cluster, chosen } = this.selection;
    const isOpen = (stateNode: StateNode): boolean =>
      test(stateNode) &&
      !chosen.has(stateNode.node) &&
      !this.group.some((candidate) => candidate.stateNode === stateNode);
    for (const ready of [true, false]) {
      if (this.waiting.length === 0) return;
      const nodes = cluster.openNodes((stateNode) => (stateNode.state === 'Ready') === ready && isOpen(stateNode));
      this.waiting = this.waiting.filter((pod) => {
        const node = cluster.scheduler.place(pod, nodes);
        if (node) this.#note(pod, cluster.stateNodeOf(node));
        return !node;
      });
    }
  }

  ontoNewNodes(pools: readonly Pool[], reason: LaunchReason): void {
    const { placed, unplaced } = packOnNewNodes(this.selection.cluster, this.waiting, pools, reason);
    for (const [pod, stateNode] of placed) this.#note(pod, stateNode);
    this.waiting = unplaced;
  }

  accept(): void {
    this.selection.accept(this.group, this.#moves);
  }

  undo(): void {
    this.selection.cluster.rollback(this.#start);
  }

  #note(pod: Pod, to: StateNode): void {
    const from = this.#origins.get(pod);
    if (from) this.#moves.push({ pod, from, to });
  }
}

/** Underweight: spare room in pools of higher weight first, then new nodes there, whatever they cost. */
export function moveUp(selection: Selection, candidate: Candidate, pools: readonly Pool[]): void {
  const { weight } = candidate.stateNode;
  const higher = pools.filter((pool) => pool.weight > weight);
  const rescheduling = new Rescheduling(selection, [candidate]);
  const all = rescheduling.waiting.length;
  rescheduling.ontoSpareRoom((stateNode) => stateNode.weight > weight);
  for (const tier of weightTiers(higher)) rescheduling.ontoNewNodes(tier, 'Underweight');
  if (candidate.reasons.includes('Underutilized') && rescheduling.waiting.length < all) {
    rescheduling.ontoSpareRoom((stateNode) => stateNode.weight === weight && stateNode.state === 'Ready');
  }
  const [stranded] = rescheduling.waiting;
  if (!stranded) {
    rescheduling.accept();
    return;
  }
  rescheduling.undo();
  const obstacles = higher.flatMap((pool) => {
    const why = selection.cluster.whyFull(pool, 'Underweight');
    return why === undefined ? [] : `${pool.name}: ${why}`;
  });
  selection.refusals.set(
    candidate,
    noRoomFor(stranded, candidate, obstacles.length > 0 ? ` (${obstacles.join('; ')})` : ''),
  );
}

/** The pools from which the removals are waiting for nodes. */
export function recordedPools(group: readonly Candidate[], pools: readonly Pool[]): Pool[] {
  return pools.filter(({ name }) => group.some(({ ongoing }) => ongoing?.removal.into?.includes(name)));
}

/** Replans removals that are waiting for the cheaper nodes which they have already chosen. */
export function moveAsRecorded(selection: Selection, group: readonly Candidate[], pools: readonly Pool[]): void {
  const [first] = group;
  if (!first) return;
  const rescheduling = new Rescheduling(selection, group);
  const { minWeight } = rescheduling;
  rescheduling.ontoSpareRoom((stateNode) => stateNode.weight >= minWeight);
  rescheduling.ontoNewNodes(
    recordedPools(group, pools),
    first.reasons.includes('Turndown') ? 'Turndown' : 'Underutilized',
  );
  const [stranded] = rescheduling.waiting;
  if (!stranded) {
    rescheduling.accept();
    return;
  }
  rescheduling.undo();
  for (const candidate of group)
    selection.refusals.set(candidate, noRoomFor(stranded, candidate, ', and no replacement came'));
}
