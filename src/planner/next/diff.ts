import type { Action } from '../../model/action.js';
import { hasUnreadableRecord, keyOf, type Meta } from '../../model/meta.js';
import { RECORD_ANNOTATION } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import { type Changes, diffMarks, toMergePatch } from './marks.js';
import { diffOwned } from './owned.js';
import { allPolicies, diffFinalizers, diffStatuses } from './policies.js';
import { annotationPointer, type Wants } from './wants.js';

/** The writes that take the cluster from what it is to what is wanted. None, when it is at rest. */
export function diff(snapshot: Snapshot, wants: Wants, now: number): Action[] {
  const changes = new Map<Meta, Changes>();
  const owned: Meta[] = [];
  for (const object of new Set([...snapshot.marked, ...wants.marks.keys()])) {
    if (object.uid === '' || hasUnreadableRecord(object)) continue;
    if (object.kind === 'ReplicaSet.apps' && object.owner?.kind === 'Deployment.apps') {
      changes.set(object, dropCopiedRecord(object, snapshot));
    } else if (object.record?.created) {
      owned.push(object);
    } else if (!wants.untouched.has(object)) {
      changes.set(object, diffMarks(object, wants.marks.get(object)));
    }
  }

  for (const policy of allPolicies(snapshot)) {
    const finalizers = diffFinalizers(policy, wants, snapshot);
    if (finalizers) changes.set(policy, (changes.get(policy) ?? new Map()).set('/metadata/finalizers', finalizers));
  }

  const patches: Action[] = [];
  for (const [target, change] of changes) {
    if (change.size === 0) continue;
    const { notices, scalesDown } = wants.marks.get(target) ?? {};
    patches.push({ type: 'Patch', target, patch: toMergePatch(change), notices, scalesDown });
  }
  return [...patches, ...diffOwned(owned, wants, snapshot), ...wants.actions, ...diffStatuses(snapshot, wants, now)];
}

/** The Deployment controller copies annotations to its ReplicaSets, and never takes one off again. */
function dropCopiedRecord({ owner }: Meta, snapshot: Snapshot): Changes {
  const deployment = owner && snapshot.workloads.get(keyOf(owner));
  const isLeftOver = deployment && !(RECORD_ANNOTATION in deployment.annotations);
  return new Map(isLeftOver ? [[annotationPointer(RECORD_ANNOTATION), null]] : []);
}
