import type { Taint } from '../../api/pod-spec.js';
import type { Json, Meta } from '../../model/index.js';
import {
  keyOf,
  keysOf,
  memoized,
  RECORD_ANNOTATION,
  resolvePointer,
  sameJson,
  serializeRecord,
  versionOf,
} from '../../model/index.js';
import {
  DESCHEDULER_EVICT,
  DESCHEDULER_NO_EVICTION,
  DO_NOT_DISRUPT,
  EXCLUDE_FROM_LOAD_BALANCERS,
  isOwnTaint,
  LAUNCHED_AT,
  POD_DELETION_COST,
  SAFE_TO_EVICT,
  SCALE_DOWN_DISABLED,
  TEMPLATE_HASH_LABEL,
} from '../../model/names.js';
import { type SavedFields, savedFields } from './deploys.js';
import { annotationPointer, labelPointer, type Marks } from './desired-state.js';

/** Values to write, by JSON pointer. */
export type Changes = Map<string, Json>;

type Markable = Meta & { readonly spec?: unknown; readonly taints?: readonly Taint[]; readonly template?: unknown };

export const RECORD_POINTER = annotationPointer(RECORD_ANNOTATION);

/** These annotations are read for every node or marked pod on every pass, so the lookup avoids parsing their pointers. */
const COMMON_ANNOTATIONS: ReadonlyMap<string, string> = new Map(
  [
    LAUNCHED_AT,
    SCALE_DOWN_DISABLED,
    DO_NOT_DISRUPT,
    SAFE_TO_EVICT,
    DESCHEDULER_NO_EVICTION,
    DESCHEDULER_EVICT,
    POD_DELETION_COST,
  ].map((key) => [annotationPointer(key), key]),
);

/**
 * The changes that give the object the desired marks. A value and the record of what it replaced are planned as one
 * patch, so neither can be lost. With no marks, this undoes everything that ebbtide did to the object.
 */
export function diffMarks(object: Markable, marks: (Marks & { readonly by: readonly string[] }) | undefined): Changes {
  const changes: Changes = new Map();
  const fields = diffFields(object, marks, changes);

  const taints = marks?.taints ?? [];
  if (object.taints && !sameJson(object.taints.filter(isOwnTaint), taints)) {
    const all = [...object.taints.filter((taint) => !isOwnTaint(taint)), ...taints];
    changes.set('/spec/taints', all.length > 0 ? all : null);
  }

  if (marks?.owners) changes.set('/metadata/ownerReferences', marks.owners);

  const hasContent =
    fields || taints.length > 0 || Object.values(marks?.record ?? {}).some((value) => value !== undefined);
  // A record from the first release gains `of` with its next change. On a sleeping workload it gains `of` at once,
  // because those records are the ones that get copied.
  const of = marks?.record?.sleep ? keyOf(object) : object.record?.of;
  const v = marks?.record ? versionOf(marks.record, fields) : 1;
  const record = marks && hasContent ? { v, of, by: [...marks.by], fields, ...marks.record } : undefined;
  if (!sameJson(record, object.record)) {
    const text = record && serializeRecord({ ...record, of: keyOf(object) });
    changes.set(RECORD_POINTER, text ?? null);
  }
  return changes;
}

function diffFields(object: Markable, marks: Marks | undefined, changes: Changes): SavedFields | undefined {
  const before = savedFields(object);
  const owned: SavedFields = {};
  for (const [pointer, value] of Object.entries(marks?.fields ?? {})) {
    const present = valueAt(object, pointer);
    const adopted = marks?.adopted?.[pointer];
    const saved = before[pointer];
    if (!saved && adopted === undefined && sameJson(present, value)) continue;
    owned[pointer] = { prior: saved ? saved.prior : adopted === undefined ? present : adopted, set: value };
    if (!sameJson(present, value) && !(saved && marks?.passive)) changes.set(pointer, value);
  }

  for (const [pointer, { prior, set }] of Object.entries(before)) {
    if (pointer in owned || !isMarkable(object, pointer)) continue;
    if (marks?.passive) {
      owned[pointer] = { prior, set };
      continue;
    }
    const present = valueAt(object, pointer);
    // A later change by somebody else is kept, unless it scaled the workload to less than its saved count.
    const isOurs =
      sameJson(present, set) || (typeof prior === 'number' && typeof present === 'number' && present < prior);
    if (isOurs && !sameJson(present, prior)) changes.set(pointer, prior);
  }
  return Object.keys(owned).length > 0 ? owned : undefined;
}

/**
 * Whether ebbtide may restore this field. Anyone who can annotate an object can forge its record, and must not be able
 * to use ebbtide's RBAC permissions to change other fields.
 */
function isMarkable(object: Markable, pointer: string): boolean {
  if (/^\/metadata\/(annotations\/|labels\/ebbtide\.dev~1)[^/]+$/.test(pointer)) return true;
  if (object.kind === 'Node') return pointer === labelPointer(EXCLUDE_FROM_LOAD_BALANCERS);
  if (object.kind === 'Pod') return pointer === labelPointer(TEMPLATE_HASH_LABEL);
  return 'template' in object && pointer.startsWith('/spec/') && valueAt(object, pointer) !== null;
}

function valueAt({ annotations, labels, spec }: Markable, pointer: string): Json {
  const annotation = COMMON_ANNOTATIONS.get(pointer);
  if (annotation) return annotations[annotation] ?? null;
  return resolvePointer({ metadata: { annotations, labels }, spec }, pointer);
}

/** Splits a JSON pointer. The result is cached, because one pass can patch the same field on thousands of nodes. */
const stepsOf = memoized((pointer: string) => {
  const parents = keysOf(pointer);
  return { last: parents.pop() ?? '', parents };
});

export function toMergePatch(changes: Changes): Record<string, Json> {
  const patch: Record<string, Json> = Object.create(null);
  for (const [pointer, value] of changes) {
    const { parents, last } = stepsOf(pointer);
    let parent = patch;
    for (const key of parents) {
      parent[key] ??= Object.create(null);
      parent = parent[key] as Record<string, Json>;
    }
    parent[last] = value;
  }
  return patch;
}
