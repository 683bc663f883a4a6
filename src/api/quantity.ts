import { z } from 'zod';
import { InputError } from './errors.js';
import { parsedBy, quoted } from './fields.js';

export type Quantity = string | number;

const QUANTITY = /^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([-+]?[0-9]{1,2}))?$/;
const MAX_LENGTH = 64;
const POWERS_OF_TEN: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** The amount in whole units (cores, bytes), which may be fractional: `500m` is 0.5. */
export function parseQuantity(quantity: Quantity): number {
  return scaled(quantity, 0);
}

/** The amount in thousandths, rounded up as Kubernetes does. */
export function parseMillis(quantity: Quantity): number {
  return Math.ceil(scaled(quantity, 3));
}

function scaled(quantity: Quantity, shift: number): number {
  const text = String(quantity);
  const match = text.length <= MAX_LENGTH ? QUANTITY.exec(text) : null;
  if (!match) throw new InputError(`${quoted(text)} is not a quantity; ${adviceFor(text)}`);
  const [, digits, suffix = '', exponent] = match;
  const power = shift + (exponent === undefined ? (POWERS_OF_TEN[suffix] ?? 0) : Number(exponent));
  // Shifting the decimal point in the text is exact, and multiplying is not: 2.007 * 1000 exceeds 2007.
  const decimal = Number(power === 0 ? digits : `${digits}e${power}`);
  return suffix.length === 2 ? decimal * 1024 ** BINARY_SUFFIXES.indexOf(suffix) : decimal;
}

function adviceFor(text: string): string {
  if (text.startsWith('-')) return 'it cannot be negative';
  const bytes = /^(\d{1,9}(?:\.\d{1,9})?) ?([kmgt])(?:i|ib|b)$/i.exec(text);
  return bytes ? `write ${bytes[1]}${bytes[2]?.toUpperCase()}i` : 'write it like 500m, 2, 512Mi or 1.5Gi';
}

/** `250m`, `2`, `15770m`: exact, and a valid quantity. */
export function formatCpu(millis: number): string {
  const whole = Math.round(millis);
  return whole % 1000 === 0 ? String(whole / 1000) : `${whole}m`;
}

/** `512Mi`, `1.5Gi`: a valid quantity, rounded to two decimals for reading. */
export function formatBytes(bytes: number): string {
  const power = Math.max(
    0,
    BINARY_SUFFIXES.findLastIndex((_, index) => Math.abs(bytes) >= 1024 ** index),
  );
  return `${Number((bytes / 1024 ** power).toFixed(2))}${BINARY_SUFFIXES[power]}`;
}

/** Checks a quantity and leaves it as written. */
export const quantitySchema = z
  .union([z.string(), z.number()], { error: 'must be a quantity, such as 500m, 2 or 512Mi' })
  .meta({ title: 'quantity', pattern: QUANTITY.source, maxLength: MAX_LENGTH, minimum: 0 })
  .transform(
    parsedBy((quantity: Quantity) => {
      parseQuantity(quantity);
      return quantity;
    }),
  );
