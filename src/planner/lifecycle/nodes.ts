import { SECOND } from '../../api/duration.js';
import { formatInstant } from '../../model/clock.js';
import { EXCLUDE_FROM_LOAD_BALANCERS, LAUNCHED_AT, STEER_TAINT } from '../../model/names.js';
import { runsWorkloads, type Snapshot } from '../../model/snapshot.js';
import type { Json } from '../../model/wire.js';
import { stillRemembered } from '../core/backoff.js';
import type { Alarm } from '../core/requeue-clock.js';
import { annotationPointer, labelPointer, type Wants } from '../desired/desired-state.js';
import { isDeparting, isManaged, type Managed, type Outcome } from '../plan/plan.js';
import { isRemovalInDoubt, isUnanswered, type Pool } from '../pools/pool.js';
import { pace } from './pacing.js';
import { advance, begin, giveUp, type Step } from './removal.js';
import { holdExpiry, holdKeyOf, isHeld, wantUnmanagedHolds } from './scale-down.js';
import { type Traffic, taintsOf, trafficOf } from './steering.js';

const LAUNCHED_AT_POINTER = annotationPointer(LAUNCHED_AT);
const EXCLUDED_POINTER = labelPointer(EXCLUDE_FROM_LOAD_BALANCERS);

/** On a busy node, writing down every pod that leaves would be most of our writes. */
const POD_CHANGE_PRECISION = 30 * SECOND;

/** Declares each node's removal, taints and holds. */
export function wantNodes(wants: Wants, snapshot: Snapshot, outcome: Outcome, alarm: Alarm): void {
  const started = pace(outcome, snapshot, alarm);
  const traffic = trafficOf(outcome, started, snapshot);
  const unanswered = outcome.fleet.pools.filter(isUnanswered);
  for (const verdict of outcome.nodes) {
    if (!isManaged(verdict)) continue;
    const { node, pool, member } = verdict;
    const isUncertain = isRemovalInDoubt(pool, member) || unanswered.some((other) => restsOn(other, verdict));
    if (member.state === 'Leaving' || isUncertain) {
      wants.leave(node);
      continue;
    }
    const step = stepOf(verdict, started.has(verdict), outcome, snapshot, alarm);
    if (pool.active) markNode(wants, verdict, step, traffic, outcome, snapshot, alarm);
    else wants.mark(node, pool.policy.id, { notices: step.notices });
  }
  for (const { node, policies } of outcome.fleet.outsiders) {
    const mayBeGoing = node.record?.removal?.drainedAt !== undefined && policies.some(({ record }) => record?.removing);
    if (mayBeGoing) wants.leave(node);
  }
  wantUnmanagedHolds(wants, outcome, alarm);
}

/** Whether what a pool's provider has yet to say could change the node's verdict, as after every restart. */
function restsOn(other: Pool, { node, pool }: Managed): boolean {
  // A NodePool brings its own weight, and weights decide every move, and the steering and holds around it.
  const lacksWeight = other.spec.weight === undefined && other.spec.provider?.karpenter !== undefined;
  return other === pool || lacksWeight || node.record?.removal?.phase === 'Waiting';
}

function stepOf(verdict: Managed, starts: boolean, outcome: Outcome, snapshot: Snapshot, alarm: Alarm): Step {
  const drain = outcome.drains.of(verdict.member);
  const backoff = stillRemembered(verdict.node.record?.backoff, alarm);
  if (!isDeparting(verdict)) return drain ? giveUp(verdict, drain.removal, outcome.fleet, alarm) : { backoff };
  if (drain) return { backoff, ...advance(verdict, drain, outcome, snapshot, alarm) };
  return starts ? { backoff, ...begin(verdict, alarm.now) } : { backoff };
}

function markNode(
  wants: Wants,
  verdict: Managed,
  step: Step,
  traffic: Traffic,
  outcome: Outcome,
  snapshot: Snapshot,
  alarm: Alarm,
): void {
  const { node, pool, member } = verdict;
  const { removal, backoff, notices } = step;
  const fields: Record<string, Json> = {};
  const launchedAt =
    node.annotations[LAUNCHED_AT] ?? (member.instance?.launchedAt && formatInstant(member.instance.launchedAt));
  if (launchedAt) fields[LAUNCHED_AT_POINTER] = launchedAt;
  if (removal?.excludedAt !== undefined) fields[EXCLUDED_POINTER] = 'true';
  const held = isHeld(verdict, removal, traffic, outcome);
  if (held) fields[annotationPointer(holdKeyOf(pool))] = 'true';

  const holdUntil = held ? holdExpiry(verdict, alarm) : undefined;
  const taints = taintsOf(verdict, removal, traffic);
  const bypassed = (!verdict.departure && !removal && taints.includes(STEER_TAINT)) || undefined;
  const sleepers = outcome.keptForWaking.get(node.name)?.sleepers;
  const notes = { removal, backoff, bypassed, holdUntil, sleepers, lastPodChange: podChangeToNote(verdict, snapshot) };
  wants.mark(node, pool.policy.id, { fields, taints, notes, notices });
}

/** Arrivals can be read off the pods, but a pod that left leaves no trace for the next controller. */
function podChangeToNote({ node, pool, verdict, reason }: Managed, snapshot: Snapshot): number | undefined {
  const noted = node.record?.lastPodChange;
  const departure = snapshot.lastDeparture(node.name);
  const isNews =
    departure !== undefined &&
    departure > (noted ?? 0) + Math.min(POD_CHANGE_PRECISION, pool.spec.disruption.consolidateAfter / 10);
  const matters = reason.code === 'RecentPodChange' || (verdict === 'Hold' && !runsWorkloads(snapshot, node.name));
  return isNews && matters ? departure : noted;
}
