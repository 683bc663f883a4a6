import { SLICE_KIND } from '../../model/activator.js';
import type { Action, Meta, Snapshot } from '../../model/index.js';
import { hasUnreadableRecord, isInsideList, keyOf } from '../../model/index.js';
import { isCopyOfCreated, isStaleCopy } from './copies.js';
import type { DesiredState, Marks } from './desired-state.js';
import { type Changes, diffMarks, RECORD_POINTER, toMergePatch } from './marks.js';
import { diffOwned } from './owned.js';
import { clusterPolicies, diffFinalizers, diffStatuses } from './policy-status.js';

/** The writes that bring the cluster to the desired state. There are none once the cluster has settled. */
export function diff(snapshot: Snapshot, desired: DesiredState, now: number): Action[] {
  const changes = new Map<Meta, Changes>();
  // A slice is ebbtide's by its label alone. One that was copied, or lost its record, would still take a share of traffic.
  const owned: Meta[] = [...snapshot.slices.values()];
  for (const object of new Set([...snapshot.marked, ...desired.marks.keys()])) {
    if (object.uid === '' || object.kind === SLICE_KIND || hasUnreadableRecord(object)) continue;
    if (desired.recovered.has(object)) continue;
    if (isStaleCopy(object, snapshot)) {
      const owner = object.owner && snapshot.workloads.get(keyOf(object.owner));
      if (!owner || !desired.recovered.has(owner)) changes.set(object, new Map([[RECORD_POINTER, null]]));
    } else if (isCopyOfCreated(object, snapshot)) {
      changes.set(object, new Map([[RECORD_POINTER, null]]));
    } else if (object.record?.created) {
      owned.push(object);
    } else if (!desired.untouched.has(object)) {
      changes.set(object, diffMarks(object, desired.marks.get(object)));
    }
  }

  for (const [object, { text }] of desired.recovered)
    if (object.uid !== '') changes.set(object, new Map([[RECORD_POINTER, text]]));

  // A namespaced policy has no finalizer, so that it never holds up the deletion of its namespace. It needs none,
  // because a workload's own record is enough to wake it.
  for (const policy of clusterPolicies(snapshot)) {
    const finalizers = diffFinalizers(policy, desired, snapshot);
    if (finalizers) changes.set(policy, (changes.get(policy) ?? new Map()).set('/metadata/finalizers', finalizers));
  }

  const patches: Action[] = [];
  for (const [target, change] of changes) {
    if (change.size === 0) continue;
    const recovery = desired.recovered.get(target);
    const { events, scalesDown, paced }: Marks = recovery
      ? { events: [recovery.event] }
      : (desired.marks.get(target) ?? {});
    patches.push({ type: 'Patch', target, patch: toMergePatch(change), events, scalesDown, paced });
  }
  return [
    ...patches,
    ...diffOwned(owned, desired, snapshot),
    ...desired.actions,
    ...diffStatuses(snapshot, desired, now),
    ...diffFieldOwnership(snapshot, desired, changes),
  ];
}

/**
 * Removes ebbtide as the field manager of what it has set on workloads. Otherwise a server-side apply that does not
 * force, such as Helm 4's, fails with a conflict. A workload that this pass patches is disowned in a later pass.
 */
function diffFieldOwnership(snapshot: Snapshot, desired: DesiredState, changes: ReadonlyMap<Meta, Changes>): Action[] {
  const actions: Action[] = [];
  for (const target of snapshot.workloads.values()) {
    const { writers, record, uid } = target;
    if (!writers?.fieldOwnership || uid === '' || target.deleting || record?.created || hasUnreadableRecord(target))
      continue;
    if (changes.get(target)?.size) continue;
    const asleep = record?.fields !== undefined || desired.lost.has(target);
    // A write to an atomic list takes all of it over, which can leave no trace of the tool that applied it.
    const isApplied = writers.tool ? writers.tool === 'Applier' : Object.keys(record?.fields ?? {}).some(isInsideList);
    // Argo CD's `managedFieldsManagers` setting ignores a field only for as long as ebbtide manages it.
    if (asleep && (writers.fieldOwnership === 'Mark' || !isApplied)) continue;
    if (!desired.recovered.has(target)) actions.push({ type: 'Patch', target, patch: {}, disown: { asleep } });
  }
  return actions;
}
