import { hasCreatedName, isOutOfPlace, maySleep, type Provenance, provenanceOf } from './copies.js';
import { FIELD_MANAGER, recordManager } from './field-managers.js';
import { type OwnershipRecord, parseRecord, RECORD_ANNOTATION } from './record.js';
import { type GroupKind, groupKindOf, type KubeObject, type Labels, type ObjectRef } from './wire.js';
import { LAST_APPLIED, reduceWriters, type Writers } from './writers.js';

const NONE: Labels = Object.freeze({});
const NO_RECORD = { record: undefined };

/** What ebbtide keeps of every object. */
export interface Meta extends ObjectRef {
  readonly kind: GroupKind;
  readonly namespace: string;
  readonly name: string;
  /** Empty for an object that exists only in a manifest or a plan. */
  readonly uid: string;
  readonly resourceVersion: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  /** Zero when unknown. */
  readonly createdAt: number;
  readonly deleting: boolean;
  /** The owner reference that is marked as controller. The owner is in the same namespace. */
  readonly owner: Required<ObjectRef> | undefined;
  /** The parsed `ebbtide.dev/record` annotation, unless that is unreadable or a copy. */
  readonly record: OwnershipRecord | undefined;
  /** A record that was copied here from another object. It says nothing about this one, and is never undone. */
  readonly copy?: OwnershipRecord;
  /** Set only when `record` is from the first release, and so may be a copy that cannot be recognised by itself. */
  readonly provenance?: Provenance;
  /** Only on workloads that may sleep. */
  readonly writers?: Writers;
}

/** `previous` is an earlier version of the object. It saves parsing a record that has not changed. */
export function reduceMeta(object: KubeObject, defaultNamespace = '', previous?: Meta): Meta {
  const { metadata } = object;
  const namespace = metadata.namespace ?? defaultNamespace;
  const controller = metadata.ownerReferences?.find((reference) => reference.controller);
  const kind = groupKindOf(object);
  const owner = controller && { kind: groupKindOf(controller), namespace, name: controller.name };
  const ref = { kind, namespace, name: metadata.name };
  const { record, copy } = recordOf(object, ref, previous);
  const isRevision = kind === 'ReplicaSet.apps' && owner !== undefined;
  return {
    kind,
    namespace,
    name: metadata.name,
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    labels: metadata.labels ?? NONE,
    annotations: withoutLastApplied(metadata.annotations ?? NONE),
    createdAt: metadata.creationTimestamp ? Date.parse(metadata.creationTimestamp) : 0,
    deleting: Boolean(metadata.deletionTimestamp),
    owner,
    record,
    copy,
    provenance: provenanceOf(object, ref, record),
    writers: !isRevision && maySleep(kind) ? reduceWriters(object, record) : undefined,
  };
}

function recordOf(object: KubeObject, ref: ObjectRef, previous: Meta | undefined): Pick<Meta, 'record' | 'copy'> {
  const text = object.metadata.annotations?.[RECORD_ANNOTATION];
  if (text === undefined) return NO_RECORD;
  if (text === previous?.annotations[RECORD_ANNOTATION]) return previous;
  const record = parseRecord(text);
  const isCopy = record?.of === undefined ? isOutOfPlace(object, ref.kind, record) : record.of !== keyOf(ref);
  if (isCopy) return { record: undefined, copy: record ?? { v: 1 } };
  // ebbtide deletes objects whose record says that it created them. A record from the first release has no `of`, so it
  // gets one here if the object's name and field manager confirm that it is not a copy.
  const isConfirmed =
    record?.created !== undefined && hasCreatedName(ref, record) && recordManager(object) === FIELD_MANAGER;
  return { record: isConfirmed ? { ...record, of: keyOf(ref) } : record };
}

// The last-applied annotation repeats the whole object, environment values included.
function withoutLastApplied(annotations: Labels): Labels {
  if (!(LAST_APPLIED in annotations)) return annotations;
  const { [LAST_APPLIED]: _, ...rest } = annotations;
  return rest;
}

/** Such an object is left alone: we cannot tell what we would be overwriting. */
export function hasUnreadableRecord(object: Meta): boolean {
  return object.record === undefined && object.copy === undefined && RECORD_ANNOTATION in object.annotations;
}

/** Unique across kinds. */
export function keyOf({ kind, namespace, name }: ObjectRef): string {
  return `${kind}/${namespace ?? ''}/${name}`;
}
