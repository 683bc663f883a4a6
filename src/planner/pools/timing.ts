import { MINUTE, SECOND } from '../../api/duration.js';
import type { Node, Pod, Snapshot } from '../../model/index.js';
import { hasPeriods } from './billing.js';
import type { Pool } from './pool.js';

/** What is set aside for an evicted pod's successor to turn Ready, a node to boot, a machine to stop, and one write. */
const SUCCESSOR_ALLOWANCE = 30 * SECOND;
const LAUNCH_ALLOWANCE = 5 * MINUTE;
const SHUTDOWN_ALLOWANCE = MINUTE;
const WRITE_ALLOWANCE = 25;

/** What a removal has to get through. */
export interface RemovalWork {
  readonly pods: readonly Pod[];
  readonly needsLaunch: boolean;
  /** How long surges wait for successors that are Ready to become available. */
  readonly minReadyTime?: number;
  /** How many of the pool's nodes are due at about the same boundary, and how many may go at once. */
  readonly queue?: number;
  readonly atOnce?: number;
}

/** What a node needs besides the eviction of its pods. */
export interface ShutdownTime {
  readonly besideDrain: number;
  readonly afterDrain: number;
}

/** How long before a charge a removal must begin. */
export function leadTime(pool: Pool, work: RemovalWork, shutdown: ShutdownTime): number {
  const { pods, needsLaunch, minReadyTime = 0, queue = 1, atOnce = 1 } = work;
  const { billing } = pool.spec;
  const fixed = Math.max(billing.margin, bindGrace(pool) + SECOND) + handoverTime(pool);
  if (!hasPeriods(billing)) return fixed;
  const each =
    Math.max(drainTime(pods) + minReadyTime, shutdown.besideDrain) +
    shutdown.afterDrain +
    (needsLaunch ? LAUNCH_ALLOWANCE : 0);
  const rounds = Math.ceil(queue / Math.max(1, atOnce));
  const total = rounds * each + (rounds - 1) * SHUTDOWN_ALLOWANCE + (queue - 1) * WRITE_ALLOWANCE;
  // However long the queue, a node is used for at least half of its paid time. One that misses a charge aims at the next.
  return fixed + Math.min(total, Math.max(shutdown.besideDrain, (billing.period - billing.margin) / 2));
}

/** A removal that begins with less time left than this is not expected to finish before the charge. */
export function quickestExit(pool: Pool): number {
  return bindGrace(pool) + Math.min(SHUTDOWN_ALLOWANCE, pool.spec.billing.margin / 2);
}

/** The same for a node that has pods to move. It is always less than the node's `leadTime`, or no drain would begin. */
export function quickestDrain(pool: Pool): number {
  const { period, margin } = pool.spec.billing;
  return quickestExit(pool) + Math.min(SUCCESSOR_ALLOWANCE, (period - margin) / 4);
}

/** How long after a node is tainted a pod that the scheduler had already chosen it for may still arrive. */
export function bindGrace({ spec }: Pool): number {
  return Math.min(5 * SECOND, Math.max(SECOND, spec.billing.margin / 5));
}

/** How long an external autoscaler takes to remove a node that it has been handed. */
export function handoverTime({ remover, autoscaler }: Pool): number {
  return remover === 'Autoscaler' ? autoscaler.removalTime : 0;
}

/** When an external autoscaler counts as late, for a node that it was handed at `since`. */
export function handoverDeadline(pool: Pool, since: number): number {
  return since + 2 * handoverTime(pool);
}

/** When a workload pod last arrived on the node or left it, as far as anyone knows. */
export function lastPodChange(node: Node, snapshot: Snapshot): number {
  let latest = 0;
  for (const pod of snapshot.podsOn(node.name)) if (pod.role === 'Workload') latest = Math.max(latest, pod.createdAt);
  return Math.max(latest || node.createdAt, lastPodLeftAt(node, snapshot) ?? 0);
}

/** When a workload pod last left the node, if this controller saw it or an earlier one wrote it down. */
export function lastPodLeftAt(node: Node, snapshot: Snapshot): number | undefined {
  return Math.max(node.record?.lastPodChange ?? 0, snapshot.lastPodLeftAt(node.name) ?? 0) || undefined;
}

/** Workloads drain side by side, but the pods of each go in turn. */
function drainTime(pods: readonly Pod[]): number {
  const perWorkload = new Map<object, number>();
  for (const pod of pods) {
    const key = pod.owner ?? pod;
    perWorkload.set(key, (perWorkload.get(key) ?? 0) + pod.shape.terminationGrace + SUCCESSOR_ALLOWANCE);
  }
  return Math.max(0, ...perWorkload.values());
}
