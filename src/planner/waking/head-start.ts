import { SECOND } from '../../api/duration.js';
import { BUILT_IN_WORKLOAD_KINDS } from '../../model/kinds.js';
import { podsUnder, type Snapshot } from '../../model/snapshot.js';
import type { Workload } from '../../model/workload.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { Pool } from '../pools/pool.js';
import type { KeptForWaking } from './kept-nodes.js';

/** Long enough for a controller to make a pod and the scheduler to bind it. */
const HEAD_START = 10 * SECOND;

/**
 * The workloads that wake before the others, for as long as the others must wait. A node that was kept for one of them
 * may be the only node there is, and pods that could run anywhere would otherwise fill it first.
 */
export function wakingFirst(
  pools: readonly Pool[],
  keptForWaking: ReadonlyMap<string, KeptForWaking>,
  snapshot: Snapshot,
  clock: RequeueClock,
): ReadonlySet<string> | undefined {
  const keys = new Set<string>();
  for (const pool of keptForWaking.size > 0 ? pools : []) {
    const before = pool.state === 'Waking' && !pool.turndown ? pool.record.beforeTurndown : undefined;
    const sleepers = before ? pool.nodes.flatMap(({ node }) => keptForWaking.get(node.name)?.sleepers ?? []) : [];
    if (sleepers.length === 0 || clock.reachedOrRequeue((before?.wakingSince ?? clock.now) + HEAD_START)) continue;
    for (const key of sleepers) keys.add(key);
  }
  // A custom resource gets no pod until its operator, which is among the others, has woken.
  const hasNoPodYet = (workload: Workload | undefined): boolean =>
    workload !== undefined &&
    BUILT_IN_WORKLOAD_KINDS.includes(workload.kind) &&
    !podsUnder(snapshot, workload).some(({ nodeName }) => nodeName !== undefined);
  return [...keys].some((key) => hasNoPodYet(snapshot.workloads.get(key))) ? keys : undefined;
}
