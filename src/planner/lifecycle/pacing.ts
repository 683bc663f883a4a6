import type { RemovalReason } from '../../api/pool-policy.js';
import { memo } from '../../model/memo.js';
import type { Notes } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Alarm } from '../core/requeue-clock.js';
import { isOwnPod } from '../disruption/methods/eviction-batch.js';
import { type Departing, isDeparting, type NodeVerdict, type Outcome, realMoves } from '../plan/plan.js';
import { type Limit, limitsOf } from '../pools/budgets.js';
import type { Pool } from '../pools/pool.js';
import { bindGrace, handoverTime } from '../pools/timing.js';

interface Disruption {
  readonly pool: Pool;
  /** Undefined when someone else is behind it. */
  readonly reason: RemovalReason | undefined;
  readonly evicts: boolean;
}

/** Of the nodes that are due to go, those that may begin now. */
export function pace(outcome: Outcome, snapshot: Snapshot, alarm: Alarm): Set<NodeVerdict> {
  const started = new Set<NodeVerdict>();
  const due = outcome.nodes.filter(isDue).filter((verdict) => mayBegin(verdict, outcome, snapshot, alarm));
  if (due.length === 0) return started;

  const ongoing = disruptionsOf(outcome, alarm);
  const limits = new Map<Pool, Limit[]>();
  const begun: Disruption[] = [];
  for (const verdict of withOwnNodeLast(due, outcome, snapshot).sort(mostUrgentFirst)) {
    const { pool, departure } = verdict;
    const disruption = { pool, reason: departure.reason, evicts: realMoves(departure).length > 0 };
    const isSpent = (limit: Limit): boolean => {
      if (!limit.covers(disruption.reason, disruption.evicts)) return false;
      const counted = limit.per === undefined ? ongoing : recentOf(pool, limit.per, alarm);
      return [...counted, ...begun].filter((other) => countsAgainst(limit, pool, other)).length >= limit.nodes;
    };
    if (memo(limits, pool, () => limitsOf(pool, alarm)).some(isSpent)) continue;
    begun.push(disruption);
    started.add(verdict);
  }
  return started;
}

/** The pool's removals of the last `per`, including those whose start it has not noted yet. */
export function recentRemovals({ notes, members }: Pool, per: number, alarm: Alarm): NonNullable<Notes['removals']> {
  const noted = notes.removals ?? [];
  const unnoted = members.flatMap(({ node: { name, record } }) =>
    record?.removal && !noted.some(({ node }) => node === name)
      ? { node: name, at: record.removal.since, reason: record.removal.reason }
      : [],
  );
  return [...noted, ...unnoted].filter(({ at }) => !alarm.reached(at + per));
}

function recentOf(pool: Pool, per: number, alarm: Alarm): Disruption[] {
  return recentRemovals(pool, per, alarm).map(({ reason }) => ({ pool, reason, evicts: true }));
}

function isDue(verdict: NodeVerdict): verdict is Departing {
  return isDeparting(verdict) && !verdict.node.record?.removal;
}

function mayBegin(
  { pool, node, departure, paidUntil }: Departing,
  outcome: Outcome,
  snapshot: Snapshot,
  alarm: Alarm,
): boolean {
  if (pool.answer.outage || pool.report?.busy) return false;
  const isTooLate = pool.remover === 'Provider' && paidUntil !== undefined && paidUntil - bindGrace(pool) <= alarm.now;
  if (isTooLate) return false;
  // What a turndown takes away is written down first.
  if (pool.phase === 'Down') return pool.notes.beforeTurndown !== undefined;
  const { sleepingPods } = outcome.turndown;
  return departure.reason === 'Turndown' || ![...snapshot.podsOn(node.name)].some((pod) => sleepingPods.has(pod));
}

/** The controller's own node goes last and alone, since its successor takes a while to pick up the work. */
function withOwnNodeLast(due: Departing[], { drains }: Outcome, snapshot: Snapshot): Departing[] {
  const own = [...snapshot.podsIn(snapshot.settings.namespace)].find((pod) => isOwnPod(pod, snapshot))?.nodeName;
  const active = drains.inFlight.filter(
    ({ member, removal }) => member.state !== 'Leaving' && removal.phase !== 'Released',
  );
  if (active.some(({ member }) => member.node.name === own)) return [];
  const others = due.filter(({ node }) => node.name !== own);
  return others.length > 0 || active.length > 0 ? others : due;
}

/** The nearest charge first, and otherwise the order in which the search rehearsed them. */
function mostUrgentFirst(a: Departing, b: Departing): number {
  return (a.paidUntil ?? 0) - (b.paidUntil ?? 0);
}

function disruptionsOf({ nodes }: Outcome, alarm: Alarm): Disruption[] {
  return nodes.flatMap(({ pool, member, node }): Disruption | [] => {
    const removal = node.record?.removal;
    if (!pool || !member) return [];
    if (!removal) {
      const isDown = member.state === 'Leaving' || (member.state === 'NotReady' && pool.report?.karpenter);
      return isDown ? { pool, reason: undefined, evicts: false } : [];
    }
    // A node that the autoscaler will not take must not hold up the others for ever.
    const isIgnored = removal.phase === 'Released' && alarm.reached(removal.since + 2 * handoverTime(pool));
    return isIgnored ? [] : { pool, reason: removal.reason, evicts: removal.pods.length > 0 };
  });
}

function countsAgainst(limit: Limit, pool: Pool, other: Disruption): boolean {
  if (limit.ofNodePool)
    return other.pool.spec.provider?.karpenter?.nodePool === pool.spec.provider?.karpenter?.nodePool;
  return other.pool === pool && limit.covers(other.reason ?? 'Empty', other.evicts);
}
