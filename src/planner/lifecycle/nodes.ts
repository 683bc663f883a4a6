import { SECOND } from '../../api/duration.js';
import { formatInstant } from '../../model/clock.js';
import { EXCLUDE_FROM_LOAD_BALANCERS, LAUNCHED_AT, STEER_TAINT } from '../../model/names.js';
import { runsWorkloads, type Snapshot } from '../../model/snapshot.js';
import type { Json } from '../../model/wire.js';
import { stillRemembered } from '../core/backoff.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import { annotationPointer, type DesiredState, labelPointer } from '../desired/desired-state.js';
import { isManaged, isRemoving, type ManagedVerdict, type Plan } from '../plan/plan.js';
import { isRemovalInDoubt, isUnanswered, type Pool } from '../pools/pool.js';
import { pace } from './pacing.js';
import { advance, begin, giveUp, type Step } from './removal.js';
import { holdExpiry, holdKeyOf, isHeld, wantUnmanagedHolds } from './scale-down.js';
import { type MovesInFlight, movesInFlight, taintsOf } from './steering.js';

const LAUNCHED_AT_POINTER = annotationPointer(LAUNCHED_AT);
const EXCLUDED_POINTER = labelPointer(EXCLUDE_FROM_LOAD_BALANCERS);

/** On a busy node, writing down every pod that leaves would be most of our writes. */
const POD_CHANGE_PRECISION = 30 * SECOND;

/** Declares each node's removal, taints and holds. */
export function declareNodes(desired: DesiredState, snapshot: Snapshot, plan: Plan, clock: RequeueClock): void {
  const started = pace(plan, snapshot, clock);
  const moves = movesInFlight(plan, started, snapshot);
  const unanswered = plan.fleet.pools.filter(isUnanswered);
  for (const verdict of plan.nodes) {
    if (!isManaged(verdict)) continue;
    const { node, pool, managed } = verdict;
    const isUncertain = isRemovalInDoubt(pool, managed) || unanswered.some((other) => restsOn(other, verdict));
    if (managed.state === 'Leaving' || isUncertain) {
      desired.leave(node);
      continue;
    }
    const step = stepOf(verdict, started.has(verdict), plan, snapshot, clock);
    if (pool.active) markNode(desired, verdict, step, moves, plan, snapshot, clock);
    else desired.mark(node, pool.policy.id, { events: step.events });
  }
  for (const { node, policies } of plan.fleet.unmanaged) {
    const mayBeGoing = node.record?.removal?.drainedAt !== undefined && policies.some(({ record }) => record?.removing);
    if (mayBeGoing) desired.leave(node);
  }
  wantUnmanagedHolds(desired, plan, clock);
}

/** Whether what a pool's provider has yet to say could change the node's verdict, as after every restart. */
function restsOn(other: Pool, { node, pool }: ManagedVerdict): boolean {
  // A NodePool brings its own weight, and weights decide every move, and the steering and holds around it.
  const lacksWeight = other.spec.weight === undefined && other.spec.provider?.karpenter !== undefined;
  return other === pool || lacksWeight || node.record?.removal?.phase === 'Waiting';
}

function stepOf(verdict: ManagedVerdict, starts: boolean, plan: Plan, snapshot: Snapshot, clock: RequeueClock): Step {
  const ongoing = plan.removals.of(verdict.managed);
  const backoff = stillRemembered(verdict.node.record?.backoff, clock);
  if (!isRemoving(verdict)) return ongoing ? giveUp(verdict, ongoing.removal, plan.fleet, clock) : { backoff };
  if (ongoing) return { backoff, ...advance(verdict, ongoing, plan, snapshot, clock) };
  return starts ? { backoff, ...begin(verdict, clock.now) } : { backoff };
}

function markNode(
  desired: DesiredState,
  verdict: ManagedVerdict,
  step: Step,
  moves: MovesInFlight,
  plan: Plan,
  snapshot: Snapshot,
  clock: RequeueClock,
): void {
  const { node, pool, managed } = verdict;
  const { removal, backoff, events } = step;
  const fields: Record<string, Json> = {};
  const launchedAt =
    node.annotations[LAUNCHED_AT] ?? (managed.instance?.launchedAt && formatInstant(managed.instance.launchedAt));
  if (launchedAt) fields[LAUNCHED_AT_POINTER] = launchedAt;
  if (removal?.excludedAt !== undefined) fields[EXCLUDED_POINTER] = 'true';
  const held = isHeld(verdict, removal, moves, plan);
  if (held) fields[annotationPointer(holdKeyOf(pool))] = 'true';

  const holdUntil = held ? holdExpiry(verdict, clock) : undefined;
  const taints = taintsOf(verdict, removal, moves);
  const bypassed = (!verdict.planned && !removal && taints.includes(STEER_TAINT)) || undefined;
  const sleepers = plan.keptForWaking.get(node.name)?.sleepers;
  const record = { removal, backoff, bypassed, holdUntil, sleepers, lastPodChange: podChangeToNote(verdict, snapshot) };
  desired.mark(node, pool.policy.id, { fields, taints, record, events });
}

/** Arrivals can be read off the pods, but a pod that left leaves no trace for the next controller. */
function podChangeToNote({ node, pool, verdict, reason }: ManagedVerdict, snapshot: Snapshot): number | undefined {
  const noted = node.record?.lastPodChange;
  const planned = snapshot.lastPodLeftAt(node.name);
  const isNews =
    planned !== undefined &&
    planned > (noted ?? 0) + Math.min(POD_CHANGE_PRECISION, pool.spec.disruption.consolidateAfter / 10);
  const matters = reason.code === 'RecentPodChange' || (verdict === 'Hold' && !runsWorkloads(snapshot, node.name));
  return isNews && matters ? planned : noted;
}
