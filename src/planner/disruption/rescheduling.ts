import type { Pod } from '../../model/index.js';
import type { LaunchReason, StateNode } from '../cluster-state/cluster-state.js';
import { packOnNewNodes } from '../cluster-state/new-nodes.js';
import { largestFirst } from '../core/pod-order.js';
import type { Pool } from '../pools/pool.js';
import type { Candidate } from './candidates.js';
import type { PlannedMove, Selection } from './selection.js';

/** Each rescheduling looks at every node, so the number of them in one method times the number of nodes is bounded. */
export function reschedulingTries({ nodeCount }: Selection): number {
  return Math.ceil(100_000 / Math.max(1, nodeCount));
}

/** Accepts the group if `place` finds room for all of its pods. Otherwise it changes nothing, and returns a pod that found none. */
export function reschedule(
  selection: Selection,
  group: readonly Candidate[],
  place: (pods: Rescheduling) => void,
): Pod | undefined {
  let stranded: Pod | undefined;
  selection.cluster.attempt(() => {
    const pods = new Rescheduling(selection, group);
    place(pods);
    [stranded] = pods.waiting;
    if (!stranded) selection.accept(group, pods.moves);
    return !stranded;
  });
  return stranded;
}

/** The pods of a few nodes, being placed largest first on free room and new nodes. It changes the cluster state. */
export class Rescheduling {
  /** The pods that have no place yet. */
  waiting: Pod[];
  readonly moves: PlannedMove[] = [];
  readonly #origins = new Map<Pod, Candidate>();
  readonly #earlierLaunches: number;

  constructor(
    private readonly selection: Selection,
    private readonly group: readonly Candidate[],
  ) {
    this.#earlierLaunches = selection.cluster.launches.length;
    for (const candidate of group) {
      selection.taintForDrain(candidate);
      for (const pod of candidate.pods) this.#origins.set(pod, candidate);
    }
    // Pods that were to move onto these nodes go straight to the new place, so that none is evicted twice.
    for (const { pod, from, to } of selection.moves) {
      if (group.some(({ stateNode }) => stateNode === to)) this.#origins.set(pod, from);
    }
    this.waiting = [...this.#origins.keys()].sort(largestFirst);
  }

  /** The lowest weight that all of its pods may move to. */
  get minWeight(): number {
    return [...this.#origins.values()].reduce((highest, { minWeight }) => Math.max(highest, minWeight), -Infinity);
  }

  get launches(): readonly StateNode[] {
    return this.selection.cluster.launches.slice(this.#earlierLaunches);
  }

  /** Ready nodes are tried before those that are booting or only planned. */
  ontoFreeRoom(test: (stateNode: StateNode) => boolean): void {
    const { cluster, chosen } = this.selection;
    const isOpen = (stateNode: StateNode): boolean =>
      test(stateNode) &&
      !chosen.has(stateNode.node) &&
      !this.group.some((candidate) => candidate.stateNode === stateNode);
    for (const ready of [true, false]) {
      if (this.waiting.length === 0) return;
      const nodes = cluster.schedulableNodes(
        (stateNode) => (stateNode.state === 'Ready') === ready && isOpen(stateNode),
      );
      this.waiting = this.waiting.filter((pod) => {
        const node = cluster.scheduler.place(pod, nodes);
        if (node) this.#addMove(pod, cluster.stateNodeOf(node));
        return !node;
      });
    }
  }

  ontoNewNodes(pools: readonly Pool[], reason: LaunchReason): void {
    const { placed, unplaced } = packOnNewNodes(this.selection.cluster, this.waiting, { pools, reason });
    for (const [pod, stateNode] of placed) this.#addMove(pod, stateNode);
    this.waiting = unplaced;
  }

  #addMove(pod: Pod, to: StateNode): void {
    const from = this.#origins.get(pod);
    if (from) this.moves.push({ pod, shape: pod.shape, from, to });
  }
}
