import type { Notice } from '../../model/action.js';
import { formatInstant } from '../../model/clock.js';
import { stuckAt } from '../../model/pod.js';
import type { Backoff, Removal } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Drain } from '../cluster-state/ongoing-removals.js';
import { backOff, stillRemembered } from '../core/backoff.js';
import type { ReasonCode } from '../core/reason.js';
import type { Alarm } from '../core/requeue-clock.js';
import { type Departing, type Departure, type NodeVerdict, type Outcome, realMoves } from '../plan/plan.js';
import type { Fleet } from '../pools/build.js';
import { handoverTime } from '../pools/timing.js';
import { excludedAt, shutDown } from '../shutdown/shutdown.js';

/** What a node's record should say next about its removal. */
export interface Step {
  readonly removal?: Removal;
  readonly backoff?: Backoff;
  readonly notices?: readonly Notice[];
}

/** Giving up for one of these says nothing against trying again. */
const BLAMELESS: readonly ReasonCode[] = ['MissedBoundary', 'PolicyFrozen', 'Waking', 'NotEnabled', 'MinNodes'];

export function begin({ node, pool, departure, reason, paidUntil }: Departing, now: number): Step {
  const pods = uidsOf(departure);
  const awaited = departure.awaited.flatMap((site) => site.pool?.name ?? []);
  const open = pool.remover === 'Autoscaler' && departure.moves.length === 0 ? 'Released' : 'Draining';
  const removal: Removal = {
    reason: departure.reason,
    phase: awaited.length > 0 ? 'Waiting' : open,
    since: now,
    before: paidUntil,
    pods,
    into: awaited.length > 0 ? [...new Set(awaited)] : undefined,
  };
  const message = `${departure.reason}: ${reason.message}`;
  return { removal, notices: [{ about: node, reason: 'RemovalStarted', message, cause: departure.reason }] };
}

export function giveUp({ node, reason }: NodeVerdict, removal: Removal, { pools }: Fleet, alarm: Alarm): Step {
  const cost = removal.pods.length > 0 || reason.code === 'DrainTimeout';
  // A pool that could not launch has a back-off of its own. One on the node would also stop it going when it empties.
  const lacksReplacement =
    removal.phase === 'Waiting' && pools.some(({ name, arrivals }) => arrivals.blocked && removal.into?.includes(name));
  const isFailure = cost && !lacksReplacement && !BLAMELESS.includes(reason.code);
  const earlier = stillRemembered(node.record?.backoff, alarm);
  const missed = reason.code === 'MissedBoundary';
  return {
    backoff: isFailure ? backOff(earlier, node.name, reason.message, alarm.now) : earlier,
    notices: [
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

export function advance(verdict: Departing, drain: Drain, outcome: Outcome, snapshot: Snapshot, alarm: Alarm): Step {
  const { removal } = drain;
  const { now } = alarm;
  if (removal.phase === 'Waiting') {
    const isReady = verdict.departure.awaited.length === 0;
    return {
      removal: isReady ? { ...removal, phase: 'Draining', since: now, pods: uidsOf(verdict.departure) } : removal,
    };
  }
  if (removal.phase === 'Released' || removal.drainedAt !== undefined) return awaitRemover(verdict, removal, alarm);

  const { name } = verdict.node;
  const unrecorded = outcome.wave.filter((pod) => pod.nodeName === name && !outcome.drains.isRecorded(pod));
  const evictions = [...drain.open, ...unrecorded.map((pod) => outcome.drains.evictionOf(pod, now))];
  const occupied = [...snapshot.podsOn(name)].some((pod) => pod.role === 'Workload' && !alarm.reached(stuckAt(pod)));
  // Only a pod with a very long grace period carries a drain past a charge. The drain then aims at the next one.
  const isCharged = removal.before !== undefined && removal.before <= now;
  const draining: Removal = {
    ...removal,
    since: unrecorded.length + drain.done.length > 0 ? now : removal.since,
    before: isCharged ? verdict.paidUntil : removal.before,
    evictions: evictions.length > 0 ? evictions : undefined,
    excludedAt: excludedAt(verdict, removal, outcome),
  };
  return {
    removal: occupied || evictions.length > 0 ? draining : shutDown(verdict, draining, outcome, snapshot, alarm),
  };
}

/** An autoscaler that is late may still come, so the node stays released, but it is put back to use meanwhile. */
function awaitRemover({ node, pool, paidUntil }: Departing, removal: Removal, alarm: Alarm): Step {
  if (pool.remover !== 'Autoscaler') return { removal };
  if (removal.before !== undefined && alarm.reached(removal.before)) {
    const message = `${pool.spec.autoscaler} did not remove it before the charge at ${formatInstant(removal.before)}`;
    return {
      removal: { ...removal, phase: 'Released', before: paidUntil, drainedAt: undefined },
      notices: [{ about: node, reason: 'MissedBoundary', message, warning: true }],
    };
  }
  const isLate = removal.drainedAt !== undefined && alarm.reached(removal.drainedAt + 2 * handoverTime(pool));
  return { removal: isLate ? { ...removal, phase: 'Released', drainedAt: undefined } : removal };
}

function uidsOf(departure: Departure): string[] {
  return realMoves(departure).map(({ pod }) => pod.uid);
}
