import { MINUTE } from '../../../api/duration.js';
import { BUILT_IN_WORKLOAD_KINDS } from '../../../model/kinds.js';
import type { Pod } from '../../../model/pod.js';
import type { RequeueClock } from '../../core/requeue-clock.js';
import type { WorkloadDecision } from './decision.js';
import { fieldValue, hasSleepValue, turndownsOf } from './sleep-field.js';
import type { WorkloadGroup } from './workload-groups.js';

/** How long an operator has to end the pods of a resource that was put to sleep. Those left then are there to stay. */
const OPERATOR_GRACE = 5 * MINUTE;

/** Whether its pods end through something other than Kubernetes' own controllers. */
export function needsOperator({ workload }: WorkloadGroup): boolean {
  return !BUILT_IN_WORKLOAD_KINDS.includes(workload.kind) && workload.kind !== 'ScaledObject.keda.sh';
}

/** Whether it is as a turndown left it. */
export function isAsleep({ workload }: WorkloadGroup): boolean {
  const fields = Object.entries(workload.record?.fields ?? {});
  return turndownsOf(workload).length > 0 && fields.some(([pointer, { set }]) => fieldValue(workload, pointer) === set);
}

/** The pods that go because of this ruling. */
export function endingPods(decision: WorkloadDecision, clock: RequeueClock): readonly Pod[] {
  const { group } = decision;
  const { workload } = group;
  // Suspending a CronJob leaves its Jobs running.
  if (decision.state !== 'Sleep' || workload.kind === 'CronJob.batch') return [];
  const { pods } = group;
  if (!needsOperator(group) || pods.length === 0) return pods;
  if (typeof decision.sleepField.value === 'number' && decision.sleepField.value > 0) return [];
  if (!hasSleepValue(workload, decision.sleepField)) return pods;
  const since = workload.record?.sleep?.since;
  return since === undefined || clock.reachedOrRequeue(since + OPERATOR_GRACE) ? [] : pods;
}

/** Whether it is a sleeper that is about to wake, or is due to and has not been scaled up yet. */
export function isReturning(decision: WorkloadDecision): boolean {
  const { group } = decision;
  if (decision.state === 'Sleep')
    return decision.by.every((cycle) => cycle.wakesSoon(cycle.in(group.workload.namespace)));
  return decision.state === 'Awake' && isAsleep(group);
}
