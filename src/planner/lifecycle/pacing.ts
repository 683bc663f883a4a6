import type { RemovalReason } from '../../api/pool-policy.js';
import { memo } from '../../model/memo.js';
import type { PoolRecord } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import { isOwnPod } from '../disruption/methods/eviction-batch.js';
import { isRemoving, type NodeVerdict, type Plan, type RemovingVerdict, workloadMoves } from '../plan/plan.js';
import { budgetsOf, type NodeBudget } from '../pools/budgets.js';
import type { Pool } from '../pools/pool.js';
import { bindGrace, handoverTime } from '../pools/timing.js';

interface Disruption {
  readonly pool: Pool;
  /** Undefined when someone else is behind it. */
  readonly reason: RemovalReason | undefined;
  readonly evicts: boolean;
}

/** Of the nodes that are due to go, those that may begin now. */
export function pace(plan: Plan, snapshot: Snapshot, clock: RequeueClock): Set<NodeVerdict> {
  const started = new Set<NodeVerdict>();
  const due = plan.nodes.filter(isDue).filter((verdict) => mayBegin(verdict, plan, snapshot, clock));
  if (due.length === 0) return started;

  const ongoing = disruptionsOf(plan, clock);
  const budgets = new Map<Pool, NodeBudget[]>();
  const begun: Disruption[] = [];
  for (const verdict of withOwnNodeLast(due, plan, snapshot).sort(mostUrgentFirst)) {
    const { pool, planned } = verdict;
    const disruption = { pool, reason: planned.reason, evicts: workloadMoves(planned).length > 0 };
    const isSpent = (budget: NodeBudget): boolean => {
      if (!budget.covers(disruption.reason, disruption.evicts)) return false;
      const counted = budget.per === undefined ? ongoing : recentOf(pool, budget.per, clock);
      return [...counted, ...begun].filter((other) => countsAgainst(budget, pool, other)).length >= budget.nodes;
    };
    if (memo(budgets, pool, () => budgetsOf(pool, clock)).some(isSpent)) continue;
    begun.push(disruption);
    started.add(verdict);
  }
  return started;
}

/** The pool's removals of the last `per`, including those whose start it has not noted yet. */
export function recentRemovals(
  { record, nodes }: Pool,
  per: number,
  clock: RequeueClock,
): NonNullable<PoolRecord['removals']> {
  const noted = record.removals ?? [];
  const unnoted = nodes.flatMap(({ node: { name, record } }) =>
    record?.removal && !noted.some(({ node }) => node === name)
      ? { node: name, at: record.removal.since, reason: record.removal.reason }
      : [],
  );
  return [...noted, ...unnoted].filter(({ at }) => !clock.reachedOrRequeue(at + per));
}

function recentOf(pool: Pool, per: number, clock: RequeueClock): Disruption[] {
  return recentRemovals(pool, per, clock).map(({ reason }) => ({ pool, reason, evicts: true }));
}

function isDue(verdict: NodeVerdict): verdict is RemovingVerdict {
  return isRemoving(verdict) && !verdict.node.record?.removal;
}

function mayBegin(
  { pool, node, planned, paidUntil }: RemovingVerdict,
  plan: Plan,
  snapshot: Snapshot,
  clock: RequeueClock,
): boolean {
  if (pool.answer.outage || pool.report?.busy) return false;
  const isTooLate = pool.remover === 'Provider' && paidUntil !== undefined && paidUntil - bindGrace(pool) <= clock.now;
  if (isTooLate) return false;
  // What a turndown takes away is written down first.
  if (pool.state === 'Down') return pool.record.beforeTurndown !== undefined;
  const { sleepingPods } = plan.turndown;
  return planned.reason === 'Turndown' || ![...snapshot.podsOn(node.name)].some((pod) => sleepingPods.has(pod));
}

/** The controller's own node goes last and alone, since its successor takes a while to pick up the work. */
function withOwnNodeLast(due: RemovingVerdict[], { removals }: Plan, snapshot: Snapshot): RemovingVerdict[] {
  const own = [...snapshot.podsIn(snapshot.settings.namespace)].find((pod) => isOwnPod(pod, snapshot))?.nodeName;
  const active = removals.all.filter(
    ({ managed, removal }) => managed.state !== 'Leaving' && removal.phase !== 'Released',
  );
  if (active.some(({ managed }) => managed.node.name === own)) return [];
  const others = due.filter(({ node }) => node.name !== own);
  return others.length > 0 || active.length > 0 ? others : due;
}

/** The nearest charge first, and otherwise the order in which the search rehearsed them. */
function mostUrgentFirst(a: RemovingVerdict, b: RemovingVerdict): number {
  return (a.paidUntil ?? 0) - (b.paidUntil ?? 0);
}

function disruptionsOf({ nodes }: Plan, clock: RequeueClock): Disruption[] {
  return nodes.flatMap(({ pool, managed, node }): Disruption | [] => {
    const removal = node.record?.removal;
    if (!pool || !managed) return [];
    if (!removal) {
      const isDown = managed.state === 'Leaving' || (managed.state === 'NotReady' && pool.report?.karpenter);
      return isDown ? { pool, reason: undefined, evicts: false } : [];
    }
    // A node that the autoscaler will not take must not hold up the others for ever.
    const isIgnored = removal.phase === 'Released' && clock.reachedOrRequeue(removal.since + 2 * handoverTime(pool));
    return isIgnored ? [] : { pool, reason: removal.reason, evicts: removal.pods.length > 0 };
  });
}

function countsAgainst(budget: NodeBudget, pool: Pool, other: Disruption): boolean {
  if (budget.ofNodePool)
    return other.pool.spec.provider?.karpenter?.nodePool === pool.spec.provider?.karpenter?.nodePool;
  return other.pool === pool && budget.covers(other.reason ?? 'Empty', other.evicts);
}
