import { keyOf } from '../../../model/meta.js';
import { describePolicyId, parsePolicyId } from '../../../model/policy-id.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { Workload } from '../../../model/workload.js';
import type { RequeueClock } from '../../core/requeue-clock.js';
import type { DesiredState } from '../../desired/desired-state.js';
import { diffMarks } from '../../desired/marks.js';
import { declareCopiesNamed } from './copied-records.js';
import type { WorkloadDecision } from './decision.js';
import { declareCountKept, declareUnpausedFirst, targetOf, wokenNote } from './keda.js';
import { declareLostRecords } from './lost-records.js';
import type { TurndownPlan } from './plan.js';
import { fieldName, hasSleepValue, turndownsOf } from './sleep-field.js';
import { declareAsleep } from './sleep-marks.js';
import { needsOperator } from './sleepers.js';
import { declareStatuses } from './status.js';
import { mayBeOperator } from './system.js';

/**
 * Declares the marks that keep workloads asleep, and each turndown's status. Waking is the absence of those marks.
 * While `waiting`, some pool has yet to get its bounds back, and nothing wakes. While `first` is given, only those do.
 */
export function declareTurndown(
  desired: DesiredState,
  snapshot: Snapshot,
  plan: TurndownPlan,
  clock: RequeueClock,
  waiting: boolean,
  first?: ReadonlySet<string>,
): void {
  const operatorsBusy = plan.decisions.some((decision) => awaitsOperator(decision, plan));
  for (const decision of plan.decisions) {
    if (!('by' in decision)) continue;
    const { workload } = decision.group;
    // An operator that slept first would never scale down the resources that sleep through it.
    if (operatorsBusy && turndownsOf(workload).length === 0 && mayBeOperator(workload)) continue;
    declareAsleep(desired, decision, clock.now);
  }

  const mustWait = (workload: Workload): boolean =>
    waiting || first?.has(keyOf(workload.scaleTarget ?? workload)) === false;
  const marked = markedWorkloads(snapshot);
  const held = marked.filter((workload) => turndownsOf(workload).length > 0);
  for (const workload of held) {
    const frozen = turndownsOf(workload).some((id) => isFrozen(snapshot, id));
    if (frozen || (!desired.marks.has(workload) && mustWait(workload))) desired.leave(workload);
    const target = targetOf(snapshot, workload);
    if (target && !desired.marks.has(target)) declareUnpausedFirst(desired, workload, target, clock.now);
  }
  const scalers = new Map(
    plan.decisions.flatMap(({ group }) => (group.scaler ? [[group.workload, group.scaler]] : [])),
  );
  for (const workload of marked) {
    if (desired.marks.has(workload) || desired.untouched.has(workload)) continue;
    // `restore` must come to an end, and cannot wait for KEDA.
    const isKedaAway = scalers.get(workload)?.reportedPaused === true && !snapshot.settings.restoring;
    if (workload.record?.woken) declareCountKept(desired, workload, isKedaAway, clock);
    else declareAwake(desired, workload, scalers.has(workload), clock.now);
  }
  declareCopiesNamed(desired, plan.copies);
  declareStatuses(desired, snapshot, plan, held);
  declareLostRecords(desired, snapshot, plan.lostRecords);
}

function markedWorkloads(snapshot: Snapshot): Workload[] {
  const marked: Workload[] = [];
  for (const object of snapshot.marked) {
    if (turndownsOf(object).length === 0 && !object.record?.woken) continue;
    const workload = snapshot.workloads.get(keyOf(object));
    if (workload) marked.push(workload);
  }
  return marked;
}

/** No mark is needed to wake a workload. This adds its event, and the watch on KEDA. */
function declareAwake(desired: DesiredState, workload: Workload, scaledByKeda: boolean, now: number): void {
  const changes = diffMarks(workload, undefined);
  const [pointer] = Object.keys(workload.record?.fields ?? {});
  if (pointer === undefined) return;
  const [field, value] = [fieldName(pointer), changes.get(pointer)];
  const done = value === null ? `Removed ${field}` : `Set ${field} back to ${value}`;
  const what = value === undefined ? `Left ${field} as it was last deployed or scaled` : done;
  const holders = turndownsOf(workload);
  const message = `${what}: it no longer sleeps under ${holders.map(describePolicyId).join(', ')}`;
  const events = [{ about: workload, reason: 'Wake', message, routine: true }];
  const woken = scaledByKeda && value !== undefined ? wokenNote(workload, now) : undefined;
  desired.mark(workload, holders[0] ?? '', { events, record: { woken } });
}

function isFrozen(snapshot: Snapshot, id: string): boolean {
  const policy = snapshot.policies.Turndown.get(parsePolicyId(id).name);
  return policy?.id === id && policy.frozen && !policy.deleting;
}

function awaitsOperator(decision: WorkloadDecision, { sleepingPods }: TurndownPlan): boolean {
  if (decision.state !== 'Sleep' || decision.refusal !== undefined || !needsOperator(decision.group)) return false;
  const { workload, pods } = decision.group;
  return !hasSleepValue(workload, decision.sleepField) || pods.some((pod) => sleepingPods.has(pod) && !pod.deleting);
}
