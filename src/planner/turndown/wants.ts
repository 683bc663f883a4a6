import type { Notice } from '../../model/action.js';
import { keyOf } from '../../model/meta.js';
import type { Notes } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Workload } from '../../model/workload.js';
import type { Alarm } from '../alarm.js';
import type { Marks, Wants } from '../next/wants.js';
import { describeFight, FIGHT, isReversed, reversalsOf } from './conflict.js';
import type { Ruling, Sleep } from './judge.js';
import { holdersOf, isPulled, type Lever, PAUSE, ZERO_REPLICAS } from './lever.js';
import type { TurndownPlan } from './plan.js';
import { needsOperator } from './sleepers.js';
import { wantStatuses } from './status.js';
import { mayBeOperator } from './system.js';
import { takeoverOf } from './takeover.js';

type Sleeper = Ruling & Sleep;
type SleepNote = NonNullable<Notes['sleep']>;

/**
 * Declares the marks that keep workloads asleep, and each turndown's status. Waking is the absence of those marks.
 * While `waiting`, some pool has yet to get its bounds back, and nothing wakes.
 */
export function wantTurndown(
  wants: Wants,
  snapshot: Snapshot,
  plan: TurndownPlan,
  alarm: Alarm,
  waiting: boolean,
): void {
  const operatorsBusy = plan.rulings.some((ruling) => awaitsOperator(ruling, plan));
  for (const ruling of plan.rulings) {
    if (!('by' in ruling)) continue;
    const { workload } = ruling.unit;
    // An operator that slept first would never scale down the resources that sleep through it.
    if (operatorsBusy && holdersOf(workload).length === 0 && mayBeOperator(workload)) continue;
    wantAsleep(wants, ruling, alarm.now);
  }

  const held = heldWorkloads(snapshot);
  for (const workload of held) {
    const frozen = holdersOf(workload).some((id) => isFrozen(snapshot, id));
    if (frozen || (waiting && !wants.marks.has(workload))) wants.leave(workload);
    // KEDA would take the target straight back to zero while it is still paused.
    const target = workload.scaleTarget && snapshot.workloads.get(keyOf(workload.scaleTarget));
    if (target && holdersOf(target).length > 0 && !wants.marks.has(target)) wants.leave(target);
  }
  wantStatuses(wants, snapshot, plan, held);
}

function heldWorkloads(snapshot: Snapshot): Workload[] {
  const held: Workload[] = [];
  for (const object of snapshot.marked) {
    if (holdersOf(object).length === 0 || object.owner?.kind === 'Deployment.apps') continue;
    const workload = snapshot.workloads.get(keyOf(object));
    if (workload) held.push(workload);
  }
  return held;
}

function isFrozen(snapshot: Snapshot, id: string): boolean {
  const policy = snapshot.policies.Turndown.get(id.slice(id.indexOf('/') + 1));
  return policy?.frozen === true && !policy.deleting;
}

function awaitsOperator(ruling: Ruling, { sleepingPods }: TurndownPlan): boolean {
  if (ruling.state !== 'Sleep' || !needsOperator(ruling.unit)) return false;
  const { workload, pods } = ruling.unit;
  return !isPulled(workload, ruling.lever) || pods.some((pod) => sleepingPods.has(pod) && !pod.deleting);
}

function wantAsleep(wants: Wants, sleeper: Sleeper, now: number): void {
  const { workload, scaler } = sleeper.unit;
  const declare = (object: Workload, marks: Marks | undefined): void => {
    for (const [index, { policy }] of sleeper.by.entries())
      if (marks) wants.mark(object, policy.id, index ? {} : marks);
  };
  if (!scaler) {
    declare(workload, marksFor(workload, sleeper.lever, sleeper, now, { pods: podsToNote(sleeper.unit) }));
    return;
  }

  const counted = sleeper.lever === ZERO_REPLICAS;
  const targetReplicas = scaler.record?.sleep?.targetReplicas ?? (counted ? workload.replicas : undefined);
  declare(scaler, marksFor(scaler, PAUSE, sleeper, now, { targetReplicas }));
  // KEDA first: it would undo a scale-down that came before the pause.
  if (!isPulled(scaler, PAUSE)) {
    if (holdersOf(workload).length > 0) wants.leave(workload);
    return;
  }
  const zeroedByKeda = counted && workload.replicas === 0 && targetReplicas && holdersOf(workload).length === 0;
  const adopted = zeroedByKeda ? { [ZERO_REPLICAS.pointer]: targetReplicas } : undefined;
  declare(workload, marksFor(workload, sleeper.lever, sleeper, now, {}, adopted));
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
  more: Partial<SleepNote> = {},
  adopted?: Marks['adopted'],
): Marks | undefined {
  const takeover = takeoverOf(workload, lever);
  const owned = workload.record?.fields?.[lever.pointer] !== undefined;
  const pulled = isPulled(workload, lever);
  if (pulled && !owned && !takeover && !adopted) return undefined;

  const earlier = workload.record?.sleep;
  const count = reversalsOf(workload, lever, now);
  const counts = isReversed(workload, lever) && (state === 'Sleep' || reason.code === 'Conflict');
  const reversals = counts ? { count, until: until === Infinity ? undefined : until } : earlier?.reversals;
  // Falling asleep is announced on the turndown alone: an event for each workload would double the writes.
  const notices: Notice[] = [];
  if (counts && count === FIGHT && earlier?.reversals?.count !== FIGHT) {
    notices.push({ about: workload, reason: 'Conflict', message: describeFight(workload, lever), warning: true });
  }
  return {
    fields: { [lever.pointer]: lever.value, ...takeover?.fields },
    adopted: takeover?.adopted ?? adopted,
    notes: { sleep: { since: earlier?.since ?? now, reversals, ...more } },
    passive: state === 'Yield',
    scalesDown: !pulled && state === 'Sleep',
    notices,
  };
}
