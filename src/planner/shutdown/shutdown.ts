/**
 * What happens between a node's last workload pod and the call to its provider: load balancers stop sending to it, its
 * volumes detach, and then its DaemonSet pods stop. Those go last because they forward the traffic and unmount the disks.
 */

import type { RemovalRecord } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Context } from '../cluster-state/context.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { Plan, RemovingVerdict } from '../plan/plan.js';
import { hasBoundaries } from '../pools/billing.js';
import type { ManagedNode, Pool } from '../pools/pool.js';
import { quickestExit, type ShutdownTime } from '../pools/timing.js';
import { DAEMON_STOP_LIMIT, daemonStopTime, daemonsLeft, daemonsToStop } from './daemons.js';
import { DETACH_ALLOWANCE, DETACH_LIMIT, hasVolumesToDetach } from './volumes.js';

/** When the node left its load balancers, which is now if it may and has not yet. */
export function excludedAt(
  { node, pool }: RemovingVerdict,
  removal: RemovalRecord,
  { loadBalancers, at }: Plan,
): number | undefined {
  if (removal.excludedAt !== undefined) return removal.excludedAt;
  return loadBalancers.delayFor(node, pool) > 0 && !loadBalancers.needsItsPodsGone(node) ? at : undefined;
}

/** The next record of a node that has no workload pod left. It ends with `drainedAt`, which lets the machine go. */
export function shutDown(
  { node, pool }: RemovingVerdict,
  removal: RemovalRecord,
  { protection }: Plan,
  snapshot: Snapshot,
  clock: RequeueClock,
): RemovalRecord {
  const { now } = clock;
  const done = { ...removal, emptiedAt: undefined, daemons: undefined, drainedAt: now };
  // An autoscaler takes these steps itself, and an unreachable kubelet can take none.
  if (pool.remover !== 'Provider' || !node.ready) return done;

  const waiting = { ...removal, emptiedAt: removal.emptiedAt ?? now };
  const { loadBalancerDelay } = pool.spec.disruption;
  if (removal.excludedAt !== undefined && !clock.reachedOrRequeue(removal.excludedAt + loadBalancerDelay))
    return waiting;

  // These two waits give way to the charge. Cutting the one above short would drop connections, so it does not.
  const lastChance = (removal.before ?? Number.POSITIVE_INFINITY) - quickestExit(pool);
  const mayWait = (until: number): boolean => !clock.reachedOrRequeue(Math.min(until, lastChance));
  if (removal.daemons) {
    const isStopping = daemonsLeft(node, snapshot).length > 0;
    return isStopping && mayWait(removal.daemons.since + DAEMON_STOP_LIMIT) ? waiting : done;
  }
  if (hasVolumesToDetach(node, snapshot) && mayWait(waiting.emptiedAt + DETACH_LIMIT)) return waiting;
  const pods = protection.halt ? [] : daemonsToStop(node, snapshot).map(({ uid }) => uid);
  return pods.length > 0 && mayWait(now + DAEMON_STOP_LIMIT) ? { ...waiting, daemons: { pods, since: now } } : done;
}

/** How long these steps are expected to take, so that a removal can begin early enough to beat a charge. */
export function shutdownTimeOf(
  { managed: { node }, pool }: { managed: ManagedNode; pool: Pool },
  { loadBalancers, snapshot }: Context,
): ShutdownTime {
  if (pool.remover !== 'Provider' || !node.ready || !hasBoundaries(pool.spec.billing))
    return { besideDrain: 0, afterDrain: 0 };
  const delay = loadBalancers.delayFor(node, pool);
  const detach = hasVolumesToDetach(node, snapshot) ? DETACH_ALLOWANCE : 0;
  const lateDelay = loadBalancers.needsItsPodsGone(node) ? delay : 0;
  return { besideDrain: delay, afterDrain: Math.max(lateDelay, detach) + daemonStopTime(node, snapshot) };
}
