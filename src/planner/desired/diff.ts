import type { Action } from '../../model/action.js';
import { hasUnreadableRecord, keyOf, type Meta } from '../../model/meta.js';
import { RECORD_ANNOTATION } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isCopyOfCreated, isStaleCopy } from './copies.js';
import { annotationPointer, type Wants } from './desired-state.js';
import { diffReleases } from './field-release.js';
import { type Changes, diffMarks, toMergePatch } from './marks.js';
import { diffOwned } from './owned.js';
import { allPolicies, diffFinalizers, diffStatuses } from './policy-status.js';

const RECORD = annotationPointer(RECORD_ANNOTATION);

/** The writes that take the cluster from what it is to what is wanted. None, when it is at rest. */
export function diff(snapshot: Snapshot, wants: Wants, now: number): Action[] {
  const changes = new Map<Meta, Changes>();
  const owned: Meta[] = [];
  for (const object of new Set([...snapshot.marked, ...wants.marks.keys()])) {
    if (object.uid === '' || hasUnreadableRecord(object)) continue;
    if (wants.recovered.has(object)) continue;
    if (isStaleCopy(object, snapshot)) {
      const owner = object.owner && snapshot.workloads.get(keyOf(object.owner));
      if (!owner || !wants.recovered.has(owner)) changes.set(object, new Map([[RECORD, null]]));
    } else if (isCopyOfCreated(object, snapshot)) {
      changes.set(object, new Map([[RECORD, null]]));
    } else if (object.record?.created) {
      owned.push(object);
    } else if (!wants.untouched.has(object)) {
      changes.set(object, diffMarks(object, wants.marks.get(object)));
    }
  }

  for (const [object, { text }] of wants.recovered)
    if (object.uid !== '') changes.set(object, new Map([[RECORD, text]]));

  for (const policy of allPolicies(snapshot)) {
    const finalizers = diffFinalizers(policy, wants, snapshot);
    if (finalizers) changes.set(policy, (changes.get(policy) ?? new Map()).set('/metadata/finalizers', finalizers));
  }

  const patches: Action[] = [];
  for (const [target, change] of changes) {
    if (change.size === 0) continue;
    const recovery = wants.recovered.get(target);
    const { notices, scalesDown } = recovery
      ? { notices: [recovery.notice], scalesDown: false }
      : (wants.marks.get(target) ?? {});
    patches.push({ type: 'Patch', target, patch: toMergePatch(change), notices, scalesDown });
  }
  return [
    ...patches,
    ...diffOwned(owned, wants, snapshot),
    ...wants.actions,
    ...diffStatuses(snapshot, wants, now),
    ...diffReleases(snapshot, wants, changes),
  ];
}
