import type { Notice } from '../../../model/action.js';
import type { Notes } from '../../../model/record.js';
import type { Workload } from '../../../model/workload.js';
import { declares, savedFields } from '../../desired/deploys.js';
import type { Marks, Wants } from '../../desired/desired-state.js';
import { describeFight, FIGHT, isReversed, reversalsOf } from './conflict.js';
import type { Ruling, Sleep } from './decision.js';
import { countToAdopt, countToNote, pauseFor } from './keda.js';
import { fieldName, holdersOf, isPulled, type Lever, positionOf, ZERO_REPLICAS } from './sleep-field.js';
import { needsOperator } from './sleepers.js';
import { takeoverOf } from './takeover.js';

type Sleeper = Ruling & Sleep;
type SleepNote = NonNullable<Notes['sleep']>;

/** Declares the marks that keep one workload asleep, and its ScaledObject paused. */
export function wantAsleep(wants: Wants, sleeper: Sleeper, now: number): void {
  const { unit, lever } = sleeper;
  const { workload, scaler } = unit;
  const declare = (object: Workload, marks: Marks | undefined): void => {
    for (const [index, { policy }] of sleeper.by.entries())
      if (marks) wants.mark(object, policy.id, index ? {} : marks);
  };
  const pause = scaler && pauseFor(scaler, workload, lever);
  if (pause) {
    declare(scaler, marksFor(scaler, pause, sleeper, now, { targetReplicas: countToNote(scaler, workload, lever) }));
    // KEDA first: it would undo a scale-down that came before the pause.
    if (!isPulled(scaler, pause)) {
      if (holdersOf(workload).length > 0) wants.leave(workload);
      return;
    }
  }
  const adopted = pause && lever === ZERO_REPLICAS ? countToAdopt(scaler, workload) : undefined;
  declare(workload, marksFor(workload, lever, sleeper, now, { pods: podsToNote(unit) }, adopted));
}

/** A custom resource's spec does not say how many pods it makes, so they are counted before it sleeps. */
function podsToNote(unit: Sleeper['unit']): number | undefined {
  if (!needsOperator(unit) || unit.workload.template) return undefined;
  const { sleep } = unit.workload.record ?? {};
  return sleep ? sleep.pods : unit.pods.filter(({ ready, owner }) => ready && owner?.kind !== 'Job.batch').length;
}

/** Undefined for a workload that its owner has already put where we want it: that is theirs, and stays so. */
function marksFor(
  workload: Workload,
  lever: Lever,
  { state, until, reason }: Sleeper,
  now: number,
  more: Partial<SleepNote>,
  adoptedFromKeda?: Marks['adopted'],
): Marks | undefined {
  const takeover = takeoverOf(workload, lever);
  const adopted = takeover?.adopted ?? adoptedFromKeda;
  const owned = workload.record?.fields?.[lever.pointer] !== undefined;
  const pulled = isPulled(workload, lever);
  if (pulled && !owned && !adopted) return undefined;

  const earlier = workload.record?.sleep;
  const count = reversalsOf(workload, lever, now);
  const counts = isReversed(workload, lever) && (state === 'Sleep' || reason.code === 'Conflict');
  const latest =
    count > 0
      ? { count, until: until === Infinity ? undefined : until, revision: workload.writers?.revision }
      : undefined;
  const reversals = counts ? latest : earlier?.reversals;
  const declared = declares(workload, lever.pointer, lever.value) || undefined;

  const notices: Notice[] = [];
  if (counts && count === FIGHT && earlier?.reversals?.count !== FIGHT) {
    notices.push({ about: workload, reason: 'Conflict', message: describeFight(workload, lever), warning: true });
  }
  // A fight under `Enforce` has no end, and its one warning is enough.
  if (state === 'Sleep' && (!pulled || !owned) && count < FIGHT) {
    const saved = owned ? savedFields(workload)[lever.pointer]?.prior : adopted?.[lever.pointer];
    const morning = saved === undefined ? positionOf(workload, lever.pointer) : saved;
    const message = `Set ${fieldName(lever.pointer)} to ${lever.value}, and saved ${morning ?? 'that it was unset'}: ${reason.message}`;
    notices.push({ about: workload, reason: 'Sleep', message, routine: true });
  }
  return {
    fields: { [lever.pointer]: lever.value, ...takeover?.fields },
    adopted,
    notes: { sleep: { since: earlier?.since ?? now, reversals, declared, ...more } },
    passive: state === 'Yield',
    scalesDown: !pulled && state === 'Sleep',
    notices,
  };
}
