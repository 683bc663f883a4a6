import { MINUTE, SECOND } from '../../../api/duration.js';
import { isFromManifest } from '../../../model/copies.js';
import { hasUnreadableRecord, keyOf } from '../../../model/meta.js';
import type { WorkloadRecord } from '../../../model/record.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { Workload } from '../../../model/workload.js';
import type { RequeueClock } from '../../core/requeue-clock.js';
import { isSetByDeploy, savedFields } from '../../desired/deploys.js';
import type { DesiredState, Marks } from '../../desired/desired-state.js';
import { toMergePatch } from '../../desired/marks.js';
import {
  FREEZE,
  fieldName,
  fieldValue,
  isFrozenByUser,
  PAUSE,
  type SleepField,
  turndownsOf,
  ZERO_REPLICAS,
} from './sleep-field.js';
import { takeoverOf } from './takeover.js';

/** KEDA looks at a target as soon as it is unpaused. If it read zero, its own small count can land after ours. */
const OVERWRITE_WINDOW = 10 * SECOND;
/** Until KEDA has seen the unpause, it still writes zero. After that, zero is its verdict that the workload is idle. */
const UNPAUSE_LAG = 3 * SECOND;

/** How long the count is remembered for a KEDA that is not running when its targets wake. */
const KEDA_PATIENCE = 10 * MINUTE;

export function targetOf(snapshot: Snapshot, { scaleTarget }: Workload): Workload | undefined {
  return scaleTarget && snapshot.workloads.get(keyOf(scaleTarget));
}

/**
 * How to pause a ScaledObject while `workload` sleeps by `lever`. Undefined when its user has paused it already: a
 * second kind of pause makes KEDA start scaling again, and it does not stop when that pause is removed.
 */
export function pauseFor(scaler: Workload, workload: Workload, sleepField: SleepField): SleepField | undefined {
  const held = [PAUSE, FREEZE].find(({ pointer }) => scaler.record?.fields?.[pointer]);
  if (held) return held;
  if (takeoverOf(scaler, PAUSE)) return PAUSE;
  if (isFrozenByUser(scaler) || fieldValue(scaler, PAUSE.pointer) !== null) return undefined;
  // KEDA zeroes whatever field the scale subresource stands for, such as a Prometheus's `spec.shards`. It may do that
  // only where it is the field that ebbtide saves.
  const scalesReplicas = isTarget(scaler, workload) && workload.kind !== 'Prometheus.monitoring.coreos.com';
  return scalesReplicas && sleepField === ZERO_REPLICAS ? PAUSE : FREEZE;
}

function isTarget({ scaleTarget }: Workload, workload: Workload): boolean {
  return scaleTarget !== undefined && keyOf(scaleTarget) === keyOf(workload);
}

/** The count to note on the ScaledObject, since KEDA may zero the target before that has a record of its own. */
export function countToNote(scaler: Workload, workload: Workload, sleepField: SleepField): number | undefined {
  if (sleepField !== ZERO_REPLICAS || !isTarget(scaler, workload)) return undefined;
  const saved = savedFields(workload)[sleepField.pointer]?.prior;
  return typeof saved === 'number' ? saved : (notedCount(scaler, workload) ?? workload.replicas);
}

/** The count on the ScaledObject, unless a deploy has set another since, or it may have been noted for another target. */
function notedCount({ record, provenance }: Workload, target: Workload): number | undefined {
  if (isSetByDeploy(target, ZERO_REPLICAS.pointer)) return undefined;
  // Doubting the count costs no wake: the ScaledObject is still unpaused, and KEDA then chooses one.
  const mayBeCopy = provenance?.manager !== undefined && (isFromManifest(provenance) || target.replicas !== 0);
  return mayBeCopy ? undefined : record?.sleep?.targetReplicas;
}

/**
 * What the target has to take over from its ScaledObject, when only that still knows the count. On its way to zero,
 * KEDA may first hold the target at one replica with an HPA.
 */
export function countToAdopt(scaler: Workload, target: Workload): Marks['adopted'] {
  const count = notedCount(scaler, target) ?? 0;
  const isLowered = target.replicas !== undefined && target.replicas <= 1 && target.replicas < count;
  const isUnsaved = turndownsOf(target).length === 0 && !hasUnreadableRecord(target);
  return isLowered && isUnsaved && isTarget(scaler, target) ? { [ZERO_REPLICAS.pointer]: count } : undefined;
}

/** For a ScaledObject that ebbtide has paused, and a target that is not wanted asleep: the order of their waking. */
export function declareUnpausedFirst(desired: DesiredState, scaler: Workload, target: Workload, now: number): void {
  const adopted = countToAdopt(scaler, target);
  if (adopted) {
    // Unpausing removes the only note of the count, so the target gets its own record first.
    const record = { sleep: { since: scaler.record?.sleep?.since ?? now, declared: true } };
    const marks = { fields: { [ZERO_REPLICAS.pointer]: target.replicas ?? 0 }, adopted, record };
    for (const id of turndownsOf(scaler)) desired.mark(target, id, marks);
    desired.leave(scaler);
  } else if (turndownsOf(target).length > 0) {
    // KEDA would take the target straight back to zero while it is still paused.
    desired.leave(target);
  }
}

/** The note for a target that wakes now. KEDA writes 1 at the least, so a count of 1 is in no danger. */
export function wokenNote(target: Workload, now: number): WorkloadRecord['woken'] {
  for (const [path, { prior }] of Object.entries(savedFields(target))) {
    if (typeof prior === 'number' && Number.isSafeInteger(prior) && prior > 1)
      return { path, count: prior, until: now + OVERWRITE_WINDOW };
  }
  return undefined;
}

/** Puts the count back if KEDA overwrites it. */
export function declareCountKept(
  desired: DesiredState,
  target: Workload,
  isKedaAway: boolean,
  clock: RequeueClock,
): void {
  const woken = target.record?.woken;
  if (!woken?.path.startsWith('/spec/')) return;
  const { path, count, until } = woken;
  const isOver = clock.reachedOrRequeue(until);
  if (isOver && clock.reachedOrRequeue(until + KEDA_PATIENCE)) return;
  if (isOver && isKedaAway) {
    // Until KEDA is back, the HPA that it left at the pause would undo each repair.
    for (const id of target.record?.by ?? []) desired.mark(target, id, { record: { woken: { ...woken, late: true } } });
    return;
  }
  if (isOver && !woken.late) return;
  const present = fieldValue(target, path);
  const isIdle = present === 0 && clock.now >= until - OVERWRITE_WINDOW + UNPAUSE_LAG;
  const isOverwritten = typeof present === 'number' && present < count && !isIdle && !target.writers?.deployers?.[path];
  if (!isOver || isOverwritten) desired.leave(target);
  if (!isOverwritten) return;
  const patch = toMergePatch(new Map([[path, count]]));
  const message = `Set ${fieldName(path)} back to ${count}, which KEDA had overwritten with ${present} as it woke`;
  desired.act({ type: 'Patch', target, patch, events: [{ about: target, reason: 'Wake', message, routine: true }] });
}
