import { memo } from '../../../model/memo.js';
import type { TrialNode } from '../../../scheduling/simulated-scheduler.js';
import type { Site } from '../../cluster-state/cluster-state.js';
import type { Candidate } from '../candidates.js';
import type { PlannedMove, Selection } from '../selection.js';
import type { Eviction } from './eviction-order.js';

export interface Attempt {
  readonly moves: PlannedMove[];
  /** The pods that found no room. */
  readonly stranded: Eviction[];
}

export function isReady({ state }: Site): boolean {
  return state === 'Ready';
}

/** Drains the candidates in the trial cluster, letting the scheduler's own preference place each pod in turn. */
export function pack(
  selection: Selection,
  candidates: readonly Candidate[],
  order: readonly Eviction[],
  isDestination: (site: Site) => boolean = isReady,
): Attempt {
  const { board, chosen } = selection;
  const closed = new Set(candidates.map(({ site }) => site.node));
  for (const candidate of candidates) selection.close(candidate);
  const byWeight = new Map<number, TrialNode[]>();
  const destinations = (minWeight: number): TrialNode[] =>
    memo(byWeight, minWeight, () =>
      board.openNodes(
        (site) => isDestination(site) && site.weight >= minWeight && !closed.has(site.node) && !chosen.has(site.node),
      ),
    );

  const attempt: Attempt = { moves: [], stranded: [] };
  for (const eviction of order) {
    const { pod, from } = eviction;
    const node = board.trial.place(pod, destinations(from.minWeight));
    if (node) attempt.moves.push({ pod, from, to: board.siteOf(node) });
    else attempt.stranded.push(eviction);
  }
  return attempt;
}
