import { z } from 'zod';
import { formatInstant } from './clock.js';
import type { Meta } from './meta.js';

/** An annotation on a Turndown. It is outside `spec`, so that it survives `kubectl apply` and GitOps syncs. */
export const OVERRIDE_ANNOTATION = 'ebbtide.dev/override';

const instant = z.codec(z.iso.datetime(), z.number(), { decode: Date.parse, encode: formatInstant });

const overrideSchema = z.object({
  state: z.enum(['Up', 'Down']),
  from: instant,
  until: instant,
  /** Absent when the override applies to the whole turndown. */
  namespace: z.string().optional(),
});
export const overridesSchema = z.object({ v: z.literal(1), overrides: z.array(overrideSchema) });

/** What `ebbtide wake` or `ebbtide sleep` asked for. */
export type Override = z.output<typeof overrideSchema>;

/** Includes expired overrides. Undefined when the annotation is damaged or from a later release. */
export function overridesOf({ annotations }: Pick<Meta, 'annotations'>): Override[] | undefined {
  const text = annotations[OVERRIDE_ANNOTATION];
  if (text === undefined) return [];
  try {
    return overridesSchema.parse(JSON.parse(text)).overrides;
  } catch {
    return undefined;
  }
}

export function serializeOverrides(overrides: readonly Override[]): string {
  return JSON.stringify(overridesSchema.encode({ v: 1, overrides: [...overrides] }));
}
