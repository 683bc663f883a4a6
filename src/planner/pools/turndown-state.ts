import { MINUTE } from '../../api/duration.js';
import { podsUnder, type Snapshot } from '../../model/snapshot.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { TurndownPlan } from '../policies/turndown/plan.js';
import { needsSizeBack, type PoolBasics, type PoolState, stayingNodes } from './pool.js';

/** How long after waking nodes are kept for workloads that have not made their pods. */
const ARRIVAL_PATIENCE = 10 * MINUTE;
/** How long sleepers wait for a provider to restore a pool's bounds. Waking without nodes beats not waking. */
const BOUNDS_PATIENCE = 2 * MINUTE;

export function poolStateOf(
  pool: PoolBasics,
  turndown: TurndownPlan,
  snapshot: Snapshot,
  clock: RequeueClock,
): PoolState {
  const before = pool.record.beforeTurndown;
  const held = pool.policy.deleting ? undefined : turndown.pools.get(pool.name);
  if (held?.phase === 'Frozen' || (pool.policy.frozen && !pool.policy.deleting)) return before ? 'Frozen' : 'Up';
  if (held) return held.phase === 'Down' ? 'Down' : 'Waking';
  if (!before) return 'Up';
  if (!isRestored(pool)) return 'Waking';
  if (pool.policy.deleting) return 'Up';

  const since = before.wakingSince ?? clock.now;
  if (!haveArrived(turndown, snapshot) && !clock.reachedOrRequeue(since + ARRIVAL_PATIENCE)) return 'Waking';
  const { billing, disruption, autoscaler } = pool.spec;
  const hasSurplus = autoscaler === 'None' && stayingNodes(pool).length > before.size;
  const patience = ARRIVAL_PATIENCE + billing.period + disruption.drainTimeout;
  return hasSurplus && !clock.reachedOrRequeue(since + patience) ? 'Trimming' : 'Up';
}

/** Whether the provider has back the bounds, and where nothing else would grow the pool the size, that a turndown took. */
export function isRestored(pool: PoolBasics): boolean {
  const { record, spec, report, max } = pool;
  const before = record.beforeTurndown;
  if (!before || !spec.provider) return true;
  if (before.bounds) return false;
  if (!needsSizeBack(pool)) return true;
  // The surge of an upgrade can look like the size from before the turndown, and is gone when the upgrade ends.
  const mayBeSurge = report?.busy !== undefined && !report.steadySize;
  return !mayBeSurge && (report?.size ?? 0) >= Math.min(before.size, max);
}

export function keepsSleepersWaiting(pool: PoolBasics & { state: PoolState }, clock: RequeueClock): boolean {
  const before = pool.record.beforeTurndown;
  return (
    pool.state === 'Waking' &&
    !!before?.bounds &&
    !clock.reachedOrRequeue((before.wakingSince ?? clock.now) + BOUNDS_PATIENCE)
  );
}

function haveArrived(turndown: TurndownPlan, snapshot: Snapshot): boolean {
  const asleep = new Set(turndown.workloads.flatMap(({ workload, verdict }) => (verdict === 'Sleep' ? workload : [])));
  for (const workload of snapshot.workloads.values()) {
    if (workload.owner || asleep.has(workload)) continue;
    const waitsToWake = Object.keys(workload.record?.fields ?? {}).length > 0;
    const bound = podsUnder(snapshot, workload).filter((pod) => pod.nodeName !== undefined && !pod.deleting);
    if (waitsToWake || bound.length < (workload.replicas ?? 0)) return false;
  }
  return true;
}
