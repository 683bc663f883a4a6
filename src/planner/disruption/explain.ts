import type { Pod } from '../../model/pod.js';
import type { ManagedStateNode } from '../cluster-state/cluster-state.js';
import type { Reason } from '../core/reason.js';
import { stayingNodes } from '../pools/pool.js';
import { nodeBlockers } from './blockers/node.js';
import { POD_CHECKS } from './blockers/pod.js';
import { consolidateAt, podsNeedingRoom, removalReasonsOf, whyTooSoon } from './candidates.js';
import type { Context } from './context.js';
import { atMinimum } from './selection.js';

/**
 * The blockers of a node and of each of its pods, for `ebbtide explain`. A verdict names only the first. Lack of room and
 * zone limits are not among these: the plan looks for them only when nothing else blocks the node.
 */
export function everyBlocker(stateNode: ManagedStateNode, incoming: readonly Pod[], context: Context): Reason[] {
  const { pool, managed } = stateNode;
  const pods = podsNeedingRoom(stateNode, incoming, context);
  const workloadPods = pods.all.filter(({ role }) => role === 'Workload');
  const reasons = removalReasonsOf(stateNode, workloadPods, undefined, undefined, context);
  const isTurnedDown = pool.state === 'Down' || pool.state === 'Trimming';
  const mayBeTooSoon = workloadPods.length > 0 && !isTurnedDown && !managed.removal;
  return [
    ...nodeBlockers(stateNode, pods, context),
    'code' in reasons ? reasons : undefined,
    ...workloadPods.flatMap((pod) => POD_CHECKS.map((check) => check(pod, context, pool, false))),
    mayBeTooSoon ? whyTooSoon(stateNode, consolidateAt(stateNode, true, context), context) : undefined,
    stayingNodes(pool).length <= pool.min ? atMinimum(pool) : undefined,
  ].filter((blocker) => blocker !== undefined);
}
