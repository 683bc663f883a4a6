import { isMapping } from '../files/document.js';

/** An allow-list: `true` keeps a value whole, `Fields` keeps some fields of it or of each of its elements. */
export type Allowed = true | Fields | ((value: unknown) => unknown);

export interface Fields {
  readonly [field: string]: Allowed;
}

export function whole(...names: string[]): Fields {
  return Object.fromEntries(names.map((name) => [name, true]));
}

/** Keeps `fields`, and keeps every other key with its content emptied. This is for unions such as a volume's source. */
export function orEmptied(fields: Fields): Allowed {
  const pickOne = (value: unknown): unknown => {
    const others = Object.keys(isMapping(value) ? value : {}).map((name) => [name, {}]);
    return pick(value, { ...Object.fromEntries(others), ...fields });
  };
  return (value) => (Array.isArray(value) ? value.map(pickOne) : pickOne(value));
}

export function pick(value: unknown, allowed: Allowed): unknown {
  if (allowed === true || value === null) return value;
  if (typeof allowed === 'function') return allowed(value);
  if (Array.isArray(value)) return value.map((element) => pick(element, allowed));
  if (!isMapping(value)) return undefined;
  const kept = Object.entries(allowed).filter(([field]) => Object.hasOwn(value, field));
  return Object.fromEntries(kept.map(([field, inner]) => [field, pick(value[field], inner)]));
}

/** Also allows the scalar at the end of this path. */
export function withPath(allowed: Allowed | undefined, [field, ...rest]: readonly string[]): Allowed {
  if (allowed === true || typeof allowed === 'function') return allowed;
  if (field === undefined) return allowed ?? ((value) => (typeof value === 'object' ? pick(value, {}) : value));
  return { ...allowed, [field]: withPath(allowed && Object.hasOwn(allowed, field) ? allowed[field] : undefined, rest) };
}
