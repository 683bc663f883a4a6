import { memo } from '../../../model/memo.js';
import { byName } from '../../../model/order.js';
import type { Pod } from '../../../model/pod.js';
import { largestFirst, sizeOf } from '../../core/pod-order.js';
import { hasBoundaries } from '../../pools/billing.js';
import type { NodeBudget } from '../../pools/budgets.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import { stableRandom } from './stable-random.js';

/** How far a variant may misjudge a pod's size, as a factor. */
const BLUR = 2.5;
/** Larger turns are rehearsed whole, since a large cluster's index needs long runs of pods of one size. */
const MOST_STAGGERED = 10;

export interface Eviction {
  readonly pod: Pod;
  readonly from: Candidate;
  /** Its node's place in the queue. Nodes that drain together share one. */
  readonly turn?: number;
}

/** How many of a pool's nodes its budgets let drain side by side. */
export type Pace = (candidate: Candidate) => number;

export const ALL_AT_ONCE: Pace = () => Number.POSITIVE_INFINITY;

export function paceOf(budgets: ReadonlyMap<Pool, readonly NodeBudget[]>): Pace {
  return ({ stateNode, reasons: [reason = 'Underutilized'] }) => {
    const applying = budgets.get(stateNode.pool)?.filter((budget) => budget.covers(reason, true)) ?? [];
    return Math.max(1, Math.min(...applying.map(({ nodes }) => nodes)));
  };
}

/**
 * The scheduler fills nodes evenly, so the gaps that a large pod needs are the first to go. Nodes with large pods
 * therefore drain first, unless their paid time decides.
 */
export function inDrainOrder(candidates: readonly Candidate[]): Candidate[] {
  const keyed = candidates.map((candidate) => {
    const sizes = candidate.pods.map(sizeOf);
    // The mean size, weighted by size: a node is as hard to place as the bulk of what it holds.
    const bulk = sizes.reduce((sum, size) => sum + size ** 3, 0) / (sizes.reduce((sum, size) => sum + size, 0) || 1);
    return { candidate, bulk, due: hasBoundaries(candidate.stateNode.pool.spec.billing) ? candidate.paidUntil : 0 };
  });
  keyed.sort(
    (a, b) => a.due - b.due || b.bulk - a.bulk || byName(a.candidate.stateNode.node, b.candidate.stateNode.node),
  );
  return keyed.map(({ candidate }) => candidate);
}

/**
 * Largest first among the nodes that drain together. We cannot choose where a pod lands, but we can choose when it
 * goes, so variants above zero blur the sizes. What is left of an order is that same variant of the pods that remain.
 */
export function inEvictionOrder(inOrder: readonly Candidate[], pace: Pace, variant: number): Eviction[] {
  const blur = ({ name }: Pod): number => (variant === 0 ? 1 : BLUR ** stableRandom(name, variant));
  const queues = new Map<Pool, Candidate[]>();
  for (const from of inOrder) if (from.pods.length > 0) memo(queues, from.stateNode.pool, () => []).push(from);
  const evictions = [...queues.values()].flatMap((queue) =>
    queue.flatMap((from, ahead) => {
      const turn = turnOf(ahead, queue.length, pace(from));
      return from.pods.map((pod) => ({ pod, from, turn, size: sizeOf(pod) * blur(pod) }));
    }),
  );
  return evictions.sort((a, b) => a.turn - b.turn || b.size - a.size || largestFirst(a.pod, b.pod));
}

/** Drains end at different times, so nodes that must queue soon begin one by one. */
function turnOf(ahead: number, queue: number, atOnce: number): number {
  return queue > atOnce && atOnce <= MOST_STAGGERED ? ahead : Math.floor(ahead / atOnce);
}
