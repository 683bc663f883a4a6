import type { Taint } from '../../api/pod-spec.js';
import { sameJson } from '../../model/json.js';
import { keyOf, type Meta } from '../../model/meta.js';
import {
  DO_NOT_DISRUPT,
  EXCLUDE_FROM_LOAD_BALANCERS,
  isOwnTaint,
  LAUNCHED_AT,
  SCALE_DOWN_DISABLED,
} from '../../model/names.js';
import { keysOf, resolvePointer } from '../../model/pointer.js';
import { RECORD_ANNOTATION, serializeRecord } from '../../model/record.js';
import type { Json } from '../../model/wire.js';
import { type SavedFields, savedFields } from './deploys.js';
import { annotationPointer, labelPointer, type Marks } from './desired-state.js';

/** Values to write, by JSON pointer. */
export type Changes = Map<string, Json>;

type Markable = Meta & { readonly spec?: unknown; readonly taints?: readonly Taint[]; readonly template?: unknown };

/** These are read for every node on every pass, so their pointers are taken apart only once. */
const NODE_ANNOTATIONS: ReadonlyMap<string, string> = new Map(
  [LAUNCHED_AT, SCALE_DOWN_DISABLED, DO_NOT_DISRUPT].map((key) => [annotationPointer(key), key]),
);

/**
 * What turns the object's present marks into the wanted ones. A value and the record of what it replaced change in
 * the same patch, so neither can be lost. With nothing wanted, this undoes all that ebbtide did to the object.
 */
export function diffMarks(object: Markable, wanted: (Marks & { readonly by: readonly string[] }) | undefined): Changes {
  const changes: Changes = new Map();
  const fields = diffFields(object, wanted, changes);

  const taints = wanted?.taints ?? [];
  if (object.taints && !sameJson(object.taints.filter(isOwnTaint), taints)) {
    const all = [...object.taints.filter((taint) => !isOwnTaint(taint)), ...taints];
    changes.set('/spec/taints', all.length > 0 ? all : null);
  }

  const hasContent =
    fields || taints.length > 0 || Object.values(wanted?.record ?? {}).some((note) => note !== undefined);
  // A record from the first release gains `of` with its next change. A sleeper's does so at once, as those get copied.
  const of = wanted?.record?.sleep ? keyOf(object) : object.record?.of;
  const record = wanted && hasContent ? { v: 1 as const, of, by: [...wanted.by], fields, ...wanted.record } : undefined;
  if (!sameJson(record, object.record)) {
    const text = record && serializeRecord({ ...record, of: keyOf(object) });
    changes.set(annotationPointer(RECORD_ANNOTATION), text ?? null);
  }
  return changes;
}

function diffFields(object: Markable, wanted: Marks | undefined, changes: Changes): SavedFields | undefined {
  const before = savedFields(object);
  const owned: SavedFields = {};
  for (const [pointer, value] of Object.entries(wanted?.fields ?? {})) {
    const present = valueAt(object, pointer);
    const adopted = wanted?.adopted?.[pointer];
    const saved = before[pointer];
    if (!saved && adopted === undefined && sameJson(present, value)) continue;
    owned[pointer] = { prior: saved ? saved.prior : adopted === undefined ? present : adopted, set: value };
    if (!sameJson(present, value) && !(saved && wanted?.passive)) changes.set(pointer, value);
  }

  for (const [pointer, { prior, set }] of Object.entries(before)) {
    if (pointer in owned || !isMarkable(object, pointer)) continue;
    if (wanted?.passive) {
      owned[pointer] = { prior, set };
      continue;
    }
    const present = valueAt(object, pointer);
    // Someone else's later change stands, unless it scaled a workload to less than it was deployed with.
    const isOurs =
      sameJson(present, set) || (typeof prior === 'number' && typeof present === 'number' && present < prior);
    if (isOurs && !sameJson(present, prior)) changes.set(pointer, prior);
  }
  return Object.keys(owned).length > 0 ? owned : undefined;
}

/** Anyone who can annotate an object can write its record, which must not let them use our rights to change the rest. */
function isMarkable(object: Markable, pointer: string): boolean {
  if (/^\/metadata\/(annotations\/|labels\/ebbtide\.dev~1)[^/]+$/.test(pointer)) return true;
  if (object.kind === 'Node') return pointer === labelPointer(EXCLUDE_FROM_LOAD_BALANCERS);
  return 'template' in object && pointer.startsWith('/spec/') && valueAt(object, pointer) !== null;
}

function valueAt({ annotations, labels, spec }: Markable, pointer: string): Json {
  const annotation = NODE_ANNOTATIONS.get(pointer);
  if (annotation) return annotations[annotation] ?? null;
  return resolvePointer({ metadata: { annotations, labels }, spec }, pointer);
}

export function toMergePatch(changes: Changes): Record<string, Json> {
  const patch: Record<string, Json> = Object.create(null);
  for (const [pointer, value] of changes) {
    const keys = keysOf(pointer);
    const last = keys.pop() ?? '';
    let parent = patch;
    for (const key of keys) {
      parent[key] ??= Object.create(null);
      parent = parent[key] as Record<string, Json>;
    }
    parent[last] = value;
  }
  return patch;
}
