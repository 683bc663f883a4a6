/** The building blocks of every schema. Each check here also has a form that the API server can enforce. */
import { z } from 'zod';
import { InputError } from './errors.js';

/** One constraint across fields, stated twice: in CEL for the API server, and in code for offline validation. */
export interface Rule<T> {
  readonly cel: string;
  readonly isValid: (value: T) => boolean;
  readonly message: string;
  /** The field that the message is about, when it is not the object as a whole. */
  readonly field?: string;
}

export function withRules<S extends z.ZodType>(schema: S, ...rules: Rule<z.output<S>>[]): S {
  const checked = rules.reduce(
    (inner, { isValid, message, field }) =>
      inner.refine(isValid, { message, path: field ? [field] : [], when: ({ issues }) => issues.length === 0 }),
    schema,
  );
  return checked.meta({
    'x-kubernetes-validations': rules.map(({ cel, message, field }) => ({
      rule: cel,
      message,
      ...(field && { fieldPath: `.${field}` }),
    })),
  });
}

/** A CEL rule that makes the API server refuse malformed text. Offline, the field's parser checks that and more. */
export function shapedLike(pattern: string, message: string): z.GlobalMeta {
  return { 'x-kubernetes-validations': [{ rule: `self.matches(r'${pattern}')`, message }] };
}

/** Makes a transform from a parser that throws InputError, so that its message gains the field's path. */
export function parsedBy<In, Out>(parse: (input: In) => Out): (input: In, context: z.RefinementCtx) => Out {
  return (input, context) => {
    try {
      return parse(input);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      context.addIssue({ code: 'custom', message: error.message });
      return z.NEVER;
    }
  };
}

/** Users' text for a message: quoted, with control characters escaped, and cut short. */
export function quoted(value: string): string {
  const json = JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}...` : value);
  return json.replace(/[\p{Cc}\p{Cf}]/gu, (char) => `\\u${char.codePointAt(0)?.toString(16).padStart(4, '0')}`);
}

const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const DNS_NAME = `${DNS_LABEL}(\\.${DNS_LABEL})*`;
const LABEL_NAME = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';

export const countSchema = z.int().min(0).max(1_000_000);

export const textSchema = z.string().min(1).max(253);

export const nameSchema = z
  .string()
  .max(253)
  .regex(new RegExp(`^${DNS_NAME}$`), 'must be a Kubernetes name: lower-case letters, digits, "-" and "."');

export const kindSchema = z
  .string()
  .max(63)
  .regex(/^[A-Z][A-Za-z0-9]*$/, 'must be a kind as its manifests spell it, such as Deployment');

export const labelKeySchema = z
  .string()
  .max(317)
  .regex(new RegExp(`^(${DNS_NAME}/)?${LABEL_NAME}$`), 'must be a label key, such as tier or example.com/tier');

export const labelValueSchema = z
  .string()
  .max(63)
  .regex(new RegExp(`^(${LABEL_NAME})?$`), 'must be a label value: letters and digits, with "-", "_" or "." inside');

const MAX_ENTRIES = 64;

/** A map with keys of the form that labels, annotations and resource names share. */
export function keyedMap<Value extends z.ZodType>(value: Value): z.ZodRecord<z.ZodString, Value> {
  return z
    .record(labelKeySchema, value)
    .refine((map) => Object.keys(map).length <= MAX_ENTRIES, `has too many entries; the limit is ${MAX_ENTRIES}`)
    .meta({ maxProperties: MAX_ENTRIES });
}

export const labelsSchema = keyedMap(labelValueSchema);

export const suspendSchema = z.boolean().default(false).describe('While true, the policy starts no new action.');
