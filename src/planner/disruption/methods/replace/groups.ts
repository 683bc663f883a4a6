/** The nodes that are replaced together: their new nodes are launched at once. */

import { HOUR } from '../../../../api/time-units.js';
import { hasPeriods } from '../../../pools/billing.js';
import type { Pool } from '../../../pools/pool.js';
import type { Candidate } from '../../candidates.js';

/** Old and new nodes are both paid for until a group has drained, so it is at most this many rounds of the node budget. */
const MOST_ROUNDS = 10;
/** A group is no larger than this, unless the node budget lets more nodes drain at once. */
const LARGEST_GROUP = 30;

/**
 * The sizes worth trying, largest first. A large group fills large nodes. In a group that drains all at once the pods are evicted largest first,
 * which suits small nodes.
 */
export function groupSizes(sources: readonly Candidate[]): number[] {
  const pools = new Set(sources.map(({ stateNode }) => stateNode.pool));
  const budgets = [...pools].flatMap((pool) => pool.budgets).filter((budget) => budget.covers('Underutilized', true));
  const atOnce = Math.max(1, Math.min(sources.length, ...budgets.map(({ nodes }) => nodes)));
  // Under a budget that limits a rate or has a schedule, the later nodes of a group could wait for hours.
  const isScheduled = ({ spec, nodeGroup }: Pool): boolean =>
    nodeGroup.hasScheduledBudget || (spec.disruption.budgets ?? []).some(({ schedule }) => schedule);
  const largest =
    budgets.some(({ per }) => per) || [...pools].some(isScheduled)
      ? atOnce
      : Math.max(atOnce, Math.min(LARGEST_GROUP, MOST_ROUNDS * atOnce));
  return [...new Set([Math.min(largest, sources.length), atOnce])];
}

/** Groups of about equal size. Nodes that are paid for until very different times are not in one group. */
export function groupsOf(inOrder: readonly Candidate[], size: number): Candidate[][] {
  const dueAt = ({ stateNode, paidUntil }: Candidate): number =>
    hasPeriods(stateNode.pool.spec.billing) ? paidUntil : 0;
  const runs: Candidate[][] = [];
  for (const candidate of inOrder) {
    const run = runs.at(-1);
    if (run?.[0] && dueAt(candidate) - dueAt(run[0]) <= HOUR) run.push(candidate);
    else runs.push([candidate]);
  }
  return runs.flatMap((run) => {
    const count = Math.ceil(run.length / size);
    const edge = (index: number): number => Math.floor((index * run.length) / count);
    return Array.from({ length: count }, (_, index) => run.slice(edge(index), edge(index + 1)));
  });
}
