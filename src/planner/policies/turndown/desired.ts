import { keyOf } from '../../../model/meta.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { Workload } from '../../../model/workload.js';
import type { Alarm } from '../../core/requeue-clock.js';
import type { Wants } from '../../desired/desired-state.js';
import { diffMarks } from '../../desired/marks.js';
import { wantCopiesNamed } from './copied-records.js';
import type { Ruling } from './decision.js';
import { targetOf, wantCountKept, wantUnpausedFirst, wokenNote } from './keda.js';
import { wantLostRecords } from './lost-records.js';
import type { TurndownPlan } from './plan.js';
import { fieldName, holdersOf, isPulled } from './sleep-field.js';
import { wantAsleep } from './sleep-marks.js';
import { needsOperator } from './sleepers.js';
import { wantStatuses } from './status.js';
import { mayBeOperator } from './system.js';

/**
 * Declares the marks that keep workloads asleep, and each turndown's status. Waking is the absence of those marks.
 * While `waiting`, some pool has yet to get its bounds back, and nothing wakes. While `first` is given, only those do.
 */
export function wantTurndown(
  wants: Wants,
  snapshot: Snapshot,
  plan: TurndownPlan,
  alarm: Alarm,
  waiting: boolean,
  first?: ReadonlySet<string>,
): void {
  const operatorsBusy = plan.rulings.some((ruling) => awaitsOperator(ruling, plan));
  for (const ruling of plan.rulings) {
    if (!('by' in ruling)) continue;
    const { workload } = ruling.unit;
    // An operator that slept first would never scale down the resources that sleep through it.
    if (operatorsBusy && holdersOf(workload).length === 0 && mayBeOperator(workload)) continue;
    wantAsleep(wants, ruling, alarm.now);
  }

  const mustWait = (workload: Workload): boolean =>
    waiting || first?.has(keyOf(workload.scaleTarget ?? workload)) === false;
  const marked = markedWorkloads(snapshot);
  const held = marked.filter((workload) => holdersOf(workload).length > 0);
  for (const workload of held) {
    const frozen = holdersOf(workload).some((id) => isFrozen(snapshot, id));
    if (frozen || (!wants.marks.has(workload) && mustWait(workload))) wants.leave(workload);
    const target = targetOf(snapshot, workload);
    if (target && !wants.marks.has(target)) wantUnpausedFirst(wants, workload, target, alarm.now);
  }
  const scalers = new Map(plan.rulings.flatMap(({ unit }) => (unit.scaler ? [[unit.workload, unit.scaler]] : [])));
  for (const workload of marked) {
    if (wants.marks.has(workload) || wants.untouched.has(workload)) continue;
    // `restore` must come to an end, and cannot wait for KEDA.
    const isKedaAway = scalers.get(workload)?.reportedPaused === true && !snapshot.settings.restoring;
    if (workload.record?.woken) wantCountKept(wants, workload, isKedaAway, alarm);
    else wantAwake(wants, workload, scalers.has(workload), alarm.now);
  }
  wantCopiesNamed(wants, plan.copies);
  wantStatuses(wants, snapshot, plan, held);
  wantLostRecords(wants, snapshot, plan.lostRecords);
}

function markedWorkloads(snapshot: Snapshot): Workload[] {
  const marked: Workload[] = [];
  for (const object of snapshot.marked) {
    if (holdersOf(object).length === 0 && !object.record?.woken) continue;
    const workload = snapshot.workloads.get(keyOf(object));
    if (workload) marked.push(workload);
  }
  return marked;
}

/** No mark is needed to wake a workload. This adds its event, and the watch on KEDA. */
function wantAwake(wants: Wants, workload: Workload, scaledByKeda: boolean, now: number): void {
  const changes = diffMarks(workload, undefined);
  const [pointer] = Object.keys(workload.record?.fields ?? {});
  if (pointer === undefined) return;
  const [field, value] = [fieldName(pointer), changes.get(pointer)];
  const done = value === null ? `Removed ${field}` : `Set ${field} back to ${value}`;
  const what = value === undefined ? `Left ${field} as it was last deployed or scaled` : done;
  const holders = holdersOf(workload);
  const message = `${what}: it no longer sleeps under ${holders.join(', ').replaceAll('/', ' ')}`;
  const notices = [{ about: workload, reason: 'Wake', message, routine: true }];
  const woken = scaledByKeda && value !== undefined ? wokenNote(workload, now) : undefined;
  wants.mark(workload, holders[0] ?? '', { notices, notes: { woken } });
}

function isFrozen(snapshot: Snapshot, id: string): boolean {
  const policy = snapshot.policies.Turndown.get(id.slice(id.indexOf('/') + 1));
  return policy?.frozen === true && !policy.deleting;
}

function awaitsOperator(ruling: Ruling, { sleepingPods }: TurndownPlan): boolean {
  if (ruling.state !== 'Sleep' || ruling.refusal !== undefined || !needsOperator(ruling.unit)) return false;
  const { workload, pods } = ruling.unit;
  return !isPulled(workload, ruling.lever) || pods.some((pod) => sleepingPods.has(pod) && !pod.deleting);
}
