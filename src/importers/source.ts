/** Reads another tool's documents, so that a field is either understood or reported. */
import { z } from 'zod';
import { InputError } from '../api/errors.js';
import { nameSchema } from '../api/fields.js';
import { problemsOf } from '../api/problems.js';
import { describeRef } from '../model/wire.js';
import type { Conversion, ImportOptions } from './conversion.js';

/** People leave `true` and `1` unquoted where text is meant. */
export const looseText = z
  .union([z.string(), z.number(), z.boolean()], {
    error: ({ input }) => (input === undefined ? 'is required' : 'must be text'),
  })
  .transform(String);

export const looseLabels = z.record(z.string(), looseText);

/** A whole number, quoted or not. */
export const looseInteger = z.preprocess((value) => (/^-?\d+$/.test(String(value)) ? Number(value) : value), z.int());

/**
 * Parses the input. With `into`, fields that a strict schema does not know are reported there as losses. Any other
 * problem throws an InputError.
 */
export function readFields<S extends z.ZodType>(
  schema: S,
  input: unknown,
  where: string,
  into?: Conversion,
): z.output<S> {
  const result = problemsOf(schema, input, '', into && ((problem) => into.lose(where, problem)));
  if ('problems' in result) throw new InputError(result.problems.map((problem) => `${where}: ${problem}`).join('\n'));
  return result.value;
}

const typeSchema = z.object({ apiVersion: z.string(), kind: z.string() });
const listSchema = z.object({ items: z.array(z.unknown()) });

const manifestSchema = z.object({
  ...typeSchema.shape,
  metadata: z.object({
    name: z.string(),
    namespace: nameSchema.optional(),
    annotations: looseLabels.default({}),
    ownerReferences: z.array(z.unknown()).default([]),
  }),
  spec: z.unknown().optional(),
  status: z.unknown().optional(),
  data: z.unknown().optional(),
});
export type Manifest = z.output<typeof manifestSchema>;

/** The Kubernetes objects in these documents that pass the test, with lists unpacked. */
export function manifestsOf(
  documents: readonly unknown[],
  wanted: (type: z.output<typeof typeSchema>, object: unknown) => boolean,
): Manifest[] {
  const objects = documents.flatMap((document) => listSchema.safeParse(document).data?.items ?? document);
  return objects.flatMap((object, index) => {
    const where = `object ${index + 1}`;
    return wanted(readFields(typeSchema, object, where), object) ? [readFields(manifestSchema, object, where)] : [];
  });
}

export function describeManifest({ kind, metadata }: Manifest): string {
  return describeRef({ kind, ...metadata });
}

/** The namespace is never defaulted, because a wrong guess would put the wrong workloads to sleep. */
export function namespaceOf(manifest: Manifest, options: ImportOptions): string {
  const namespace = manifest.metadata.namespace ?? options.namespace;
  if (namespace) return namespace;
  throw new InputError(
    `${describeManifest(manifest)} names no namespace. Give the one it is applied to with --namespace.`,
  );
}
