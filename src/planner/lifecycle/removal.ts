import type { PlannedEvent } from '../../model/action.js';
import { formatInstant } from '../../model/clock.js';
import { stuckAt } from '../../model/pod.js';
import type { Backoff, RemovalRecord } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { OngoingRemoval } from '../cluster-state/ongoing-removals.js';
import { backOff, stillRemembered } from '../core/backoff.js';
import type { ReasonCode } from '../core/reason.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import { type NodeVerdict, type Plan, type PlannedRemoval, type RemovingVerdict, workloadMoves } from '../plan/plan.js';
import type { Fleet } from '../pools/build.js';
import { handoverTime } from '../pools/timing.js';
import { excludedAt, shutDown } from '../shutdown/shutdown.js';

/** What a node's record should say next about its removal. */
export interface Step {
  readonly removal?: RemovalRecord;
  readonly backoff?: Backoff;
  readonly events?: readonly PlannedEvent[];
}

/** Giving up for one of these says nothing against trying again. */
const BLAMELESS: readonly ReasonCode[] = ['MissedBoundary', 'PolicyFrozen', 'Waking', 'NotEnabled', 'MinNodes'];

export function begin({ node, pool, planned, reason, paidUntil }: RemovingVerdict, now: number): Step {
  const pods = uidsOf(planned);
  const awaited = planned.awaited.flatMap((stateNode) => stateNode.pool?.name ?? []);
  const open = pool.remover === 'Autoscaler' && planned.moves.length === 0 ? 'Released' : 'Draining';
  const removal: RemovalRecord = {
    reason: planned.reason,
    phase: awaited.length > 0 ? 'Waiting' : open,
    since: now,
    before: paidUntil,
    pods,
    into: awaited.length > 0 ? [...new Set(awaited)] : undefined,
  };
  const message = `${planned.reason}: ${reason.message}`;
  return { removal, events: [{ about: node, reason: 'RemovalStarted', message, cause: planned.reason }] };
}

export function giveUp(
  { node, reason }: NodeVerdict,
  removal: RemovalRecord,
  { pools }: Fleet,
  clock: RequeueClock,
): Step {
  const cost = removal.pods.length > 0 || reason.code === 'DrainTimeout';
  // A pool that could not launch has a back-off of its own. One on the node would also stop it going when it empties.
  const lacksReplacement =
    removal.phase === 'Waiting' && pools.some(({ name, inFlight }) => inFlight.blocked && removal.into?.includes(name));
  const isFailure = cost && !lacksReplacement && !BLAMELESS.includes(reason.code);
  const earlier = stillRemembered(node.record?.backoff, clock);
  const missed = reason.code === 'MissedBoundary';
  return {
    backoff: isFailure ? backOff(earlier, node.name, reason.message, clock.now) : earlier,
    events: [
      {
        about: node,
        reason: missed ? 'MissedBoundary' : 'RemovalCancelled',
        message: reason.message,
        warning: isFailure || missed,
        cause: reason.code,
      },
    ],
  };
}

export function advance(
  verdict: RemovingVerdict,
  ongoing: OngoingRemoval,
  plan: Plan,
  snapshot: Snapshot,
  clock: RequeueClock,
): Step {
  const { removal } = ongoing;
  const { now } = clock;
  if (removal.phase === 'Waiting') {
    const isReady = verdict.planned.awaited.length === 0;
    return {
      removal: isReady ? { ...removal, phase: 'Draining', since: now, pods: uidsOf(verdict.planned) } : removal,
    };
  }
  if (removal.phase === 'Released' || removal.drainedAt !== undefined) return awaitRemover(verdict, removal, clock);

  const { name } = verdict.node;
  const unrecorded = plan.evictionBatch.filter((pod) => pod.nodeName === name && !plan.removals.isRecorded(pod));
  const evictions = [...ongoing.open, ...unrecorded.map((pod) => plan.removals.evictionOf(pod, now))];
  const occupied = [...snapshot.podsOn(name)].some(
    (pod) => pod.role === 'Workload' && !clock.reachedOrRequeue(stuckAt(pod)),
  );
  // Only a pod with a very long grace period carries a drain past a charge. The drain then aims at the next one.
  const isCharged = removal.before !== undefined && removal.before <= now;
  const draining: RemovalRecord = {
    ...removal,
    since: unrecorded.length + ongoing.done.length > 0 ? now : removal.since,
    before: isCharged ? verdict.paidUntil : removal.before,
    evictions: evictions.length > 0 ? evictions : undefined,
    excludedAt: excludedAt(verdict, removal, plan),
  };
  return {
    removal: occupied || evictions.length > 0 ? draining : shutDown(verdict, draining, plan, snapshot, clock),
  };
}

/** An autoscaler that is late may still come, so the node stays released, but it is put back to use meanwhile. */
function awaitRemover({ node, pool, paidUntil }: RemovingVerdict, removal: RemovalRecord, clock: RequeueClock): Step {
  if (pool.remover !== 'Autoscaler') return { removal };
  if (removal.before !== undefined && clock.reachedOrRequeue(removal.before)) {
    const message = `${pool.spec.autoscaler} did not remove it before the charge at ${formatInstant(removal.before)}`;
    return {
      removal: { ...removal, phase: 'Released', before: paidUntil, drainedAt: undefined },
      events: [{ about: node, reason: 'MissedBoundary', message, warning: true }],
    };
  }
  const isLate = removal.drainedAt !== undefined && clock.reachedOrRequeue(removal.drainedAt + 2 * handoverTime(pool));
  return { removal: isLate ? { ...removal, phase: 'Released', drainedAt: undefined } : removal };
}

function uidsOf(planned: PlannedRemoval): string[] {
  return workloadMoves(planned).map(({ pod }) => pod.uid);
}
