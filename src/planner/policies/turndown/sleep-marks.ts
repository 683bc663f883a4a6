import type { PlannedEvent } from '../../../model/action.js';
import type { WorkloadRecord } from '../../../model/record.js';
import type { Workload } from '../../../model/workload.js';
import { declares, savedFields } from '../../desired/deploys.js';
import type { DesiredState, Marks } from '../../desired/desired-state.js';
import { describeFight, FIGHT, isReversed, reversalsOf } from './conflict.js';
import type { Sleep, WorkloadDecision } from './decision.js';
import { countToAdopt, countToNote, pauseFor } from './keda.js';
import { fieldName, fieldValue, hasSleepValue, type SleepField, turndownsOf, ZERO_REPLICAS } from './sleep-field.js';
import { needsOperator } from './sleepers.js';
import { takeoverOf } from './takeover.js';

type Sleeper = WorkloadDecision & Sleep;
type SleepNote = NonNullable<WorkloadRecord['sleep']>;

/** Declares the marks that keep one workload asleep, and its ScaledObject paused. */
export function declareAsleep(desired: DesiredState, sleeper: Sleeper, now: number): void {
  const { group, sleepField } = sleeper;
  const { workload, scaler } = group;
  const declare = (object: Workload, marks: Marks | undefined): void => {
    for (const [index, { policy }] of sleeper.by.entries())
      if (marks) desired.mark(object, policy.id, index ? {} : marks);
  };
  const pause = scaler && pauseFor(scaler, workload, sleepField);
  if (pause) {
    declare(
      scaler,
      marksFor(scaler, pause, sleeper, now, { targetReplicas: countToNote(scaler, workload, sleepField) }),
    );
    // KEDA first: it would undo a scale-down that came before the pause.
    if (!hasSleepValue(scaler, pause)) {
      if (turndownsOf(workload).length > 0) desired.leave(workload);
      return;
    }
  }
  const adopted = pause && sleepField === ZERO_REPLICAS ? countToAdopt(scaler, workload) : undefined;
  declare(workload, marksFor(workload, sleepField, sleeper, now, { pods: podsToNote(group) }, adopted));
}

/** A custom resource's spec does not say how many pods it makes, so they are counted before it sleeps. */
function podsToNote(group: Sleeper['group']): number | undefined {
  if (!needsOperator(group) || group.workload.template) return undefined;
  const { sleep } = group.workload.record ?? {};
  return sleep ? sleep.pods : group.pods.filter(({ ready, owner }) => ready && owner?.kind !== 'Job.batch').length;
}

/** Undefined for a workload that its owner has already put where we want it: that is theirs, and stays so. */
function marksFor(
  workload: Workload,
  sleepField: SleepField,
  { state, until, reason }: Sleeper,
  now: number,
  more: Partial<SleepNote>,
  adoptedFromKeda?: Marks['adopted'],
): Marks | undefined {
  const takeover = takeoverOf(workload, sleepField);
  const adopted = takeover?.adopted ?? adoptedFromKeda;
  const owned = workload.record?.fields?.[sleepField.pointer] !== undefined;
  const pulled = hasSleepValue(workload, sleepField);
  if (pulled && !owned && !adopted) return undefined;

  const earlier = workload.record?.sleep;
  const count = reversalsOf(workload, sleepField, now);
  const counts = isReversed(workload, sleepField) && (state === 'Sleep' || reason.code === 'Conflict');
  const latest =
    count > 0
      ? { count, until: until === Infinity ? undefined : until, revision: workload.writers?.revision }
      : undefined;
  const reversals = counts ? latest : earlier?.reversals;
  const declared = declares(workload, sleepField.pointer, sleepField.value) || undefined;

  const events: PlannedEvent[] = [];
  if (counts && count === FIGHT && earlier?.reversals?.count !== FIGHT) {
    events.push({ about: workload, reason: 'Conflict', message: describeFight(workload, sleepField), warning: true });
  }
  // A fight under `Enforce` has no end, and its one warning is enough.
  if (state === 'Sleep' && (!pulled || !owned) && count < FIGHT) {
    const saved = owned ? savedFields(workload)[sleepField.pointer]?.prior : adopted?.[sleepField.pointer];
    const morning = saved === undefined ? fieldValue(workload, sleepField.pointer) : saved;
    const message = `Set ${fieldName(sleepField.pointer)} to ${sleepField.value}, and saved ${morning ?? 'that it was unset'}: ${reason.message}`;
    events.push({ about: workload, reason: 'Sleep', message, routine: true });
  }
  return {
    fields: { [sleepField.pointer]: sleepField.value, ...takeover?.fields },
    adopted,
    record: { sleep: { since: earlier?.since ?? now, reversals, declared, ...more } },
    passive: state === 'Yield',
    scalesDown: !pulled && state === 'Sleep',
    events,
  };
}
