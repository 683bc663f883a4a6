import { MINUTE } from '../../../api/duration.js';
import { BUILT_IN_WORKLOAD_KINDS } from '../../../model/kinds.js';
import type { Pod } from '../../../model/pod.js';
import type { Alarm } from '../../core/requeue-clock.js';
import type { Ruling } from './decision.js';
import { holdersOf, isPulled, positionOf } from './sleep-field.js';
import type { Unit } from './workload-groups.js';

/** How long an operator has to end the pods of a resource that was put to sleep. Those left then are there to stay. */
const OPERATOR_GRACE = 5 * MINUTE;

/** Whether its pods end through something other than Kubernetes' own controllers. */
export function needsOperator({ workload }: Unit): boolean {
  return !BUILT_IN_WORKLOAD_KINDS.includes(workload.kind) && workload.kind !== 'ScaledObject.keda.sh';
}

/** Whether it is as a turndown left it. */
export function isAsleep({ workload }: Unit): boolean {
  const fields = Object.entries(workload.record?.fields ?? {});
  return holdersOf(workload).length > 0 && fields.some(([pointer, { set }]) => positionOf(workload, pointer) === set);
}

/** The pods that go because of this ruling. */
export function endingPods(ruling: Ruling, alarm: Alarm): readonly Pod[] {
  const { unit } = ruling;
  const { workload } = unit;
  // Suspending a CronJob leaves its Jobs running.
  if (ruling.state !== 'Sleep' || workload.kind === 'CronJob.batch') return [];
  const { pods } = unit;
  if (!needsOperator(unit) || pods.length === 0) return pods;
  if (typeof ruling.lever.value === 'number' && ruling.lever.value > 0) return [];
  if (!isPulled(workload, ruling.lever)) return pods;
  const since = workload.record?.sleep?.since;
  return since === undefined || alarm.reached(since + OPERATOR_GRACE) ? [] : pods;
}

/** Whether it is a sleeper that is about to wake, or is due to and has not been scaled up yet. */
export function isReturning(ruling: Ruling): boolean {
  const { unit } = ruling;
  if (ruling.state === 'Sleep') return ruling.by.every((cycle) => cycle.wakesSoon(cycle.in(unit.workload.namespace)));
  return ruling.state === 'Awake' && isAsleep(unit);
}
