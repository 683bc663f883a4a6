import { memo } from '../../../model/memo.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import type { StateNode } from '../../cluster-state/cluster-state.js';
import type { Candidate } from '../candidates.js';
import type { PlannedMove, Selection } from '../selection.js';
import type { Eviction } from './eviction-order.js';

export interface Attempt {
  readonly moves: PlannedMove[];
  /** The pods that found no room. */
  readonly stranded: Eviction[];
}

export function isReady({ state }: StateNode): boolean {
  return state === 'Ready';
}

/** Drains the candidates in the trial cluster, letting the scheduler's own preference place each pod in turn. */
export function placePods(
  selection: Selection,
  candidates: readonly Candidate[],
  order: readonly Eviction[],
  isDestination: (stateNode: StateNode) => boolean = isReady,
): Attempt {
  const { cluster, chosen } = selection;
  const closed = new Set(candidates.map(({ stateNode }) => stateNode.node));
  for (const candidate of candidates) selection.close(candidate);
  const byWeight = new Map<number, NodeInfo[]>();
  const destinations = (minWeight: number): NodeInfo[] =>
    memo(byWeight, minWeight, () =>
      cluster.openNodes(
        (stateNode) =>
          isDestination(stateNode) &&
          stateNode.weight >= minWeight &&
          !closed.has(stateNode.node) &&
          !chosen.has(stateNode.node),
      ),
    );

  const attempt: Attempt = { moves: [], stranded: [] };
  for (const eviction of order) {
    const { pod, from } = eviction;
    const node = cluster.scheduler.place(pod, destinations(from.minWeight));
    if (node) attempt.moves.push({ pod, from, to: cluster.stateNodeOf(node) });
    else attempt.stranded.push(eviction);
  }
  return attempt;
}
