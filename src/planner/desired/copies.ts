import { hasCreatedName } from '../../model/copies.js';
import { keyOf, type Meta } from '../../model/meta.js';
import { RECORD_ANNOTATION } from '../../model/record.js';
import { ownersOf, type Snapshot } from '../../model/snapshot.js';

/** The kinds that owners copy annotations to, and that ebbtide has the right to patch. */
const CLEANED_KINDS = ['ReplicaSet.apps', 'StatefulSet.apps', 'Deployment.apps'];

/**
 * Whether to take a copied record off this object. The Deployment controller and operators copy annotations to what
 * they own, and never remove one. `kubectl rollout undo` would copy it back from a ReplicaSet, long out of date.
 * A copy that a person made is left where it is.
 */
export function isStaleCopy(object: Meta, snapshot: Snapshot): boolean {
  const { copy, kind, annotations } = object;
  if (!copy || !object.owner || !CLEANED_KINDS.includes(kind)) return false;
  const owners = ownersOf(snapshot, object);
  const [owner] = owners;
  if (!owner) return false;
  const original = owner.annotations[RECORD_ANNOTATION];
  if (kind !== 'ReplicaSet.apps') {
    return original === undefined && (copy.of === undefined || owners.some((each) => keyOf(each) === copy.of));
  }
  if (original === undefined) return true;
  if (original === annotations[RECORD_ANNOTATION]) return false;
  // Until the current revision has its new copy, the old one is all that a rollback could be mended from.
  return [...snapshot.workloadsOwnedBy(owner)].some((revision) => revision.annotations[RECORD_ANNOTATION] === original);
}

/**
 * The first release's records name no object. One that says `created` is a copy where that release would have chosen
 * another name or namespace. The record is then removed, and the object stays.
 */
export function isCopyOfCreated(object: Meta, { settings }: Snapshot): boolean {
  const { record, kind, namespace } = object;
  if (record?.created === undefined || record.of !== undefined) return false;
  const isAway = (kind === 'Deployment.apps' || kind === 'Pod') && namespace !== settings.namespace;
  return isAway || !hasCreatedName(object, record);
}
