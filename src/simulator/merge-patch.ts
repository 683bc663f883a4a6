import { sameJson } from '../model/json.js';
import type { Json } from '../model/wire.js';

type Fields = Readonly<Record<string, Json | undefined>>;

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** RFC 7386. The target is never changed, and whatever the patch leaves as it was keeps its identity. */
export function mergePatch(target: unknown, patch: Json): unknown {
  if (!isFields(patch)) return Array.isArray(patch) && sameJson(patch, target) ? target : patch;
  const base = isFields(target) ? target : {};
  let merged: Record<string, unknown> | undefined;
  for (const key in patch) {
    const change = patch[key];
    if (change === undefined) continue;
    const value = change === null ? undefined : mergePatch(base[key], change);
    if (value === base[key]) continue;
    merged ??= Object.assign({}, base);
    if (value === undefined) delete merged[key];
    else merged[key] = value;
  }
  return merged ?? base;
}

/** The merge patch that turns one value into another. */
export function patchBetween(before: unknown, after: unknown): Json {
  if (!isFields(before) || !isFields(after)) return (after ?? null) as Json;
  const keys = Object.keys({ ...before, ...after });
  return Object.fromEntries(keys.map((key) => [key, patchBetween(before[key], after[key])]));
}
