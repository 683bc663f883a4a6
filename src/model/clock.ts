import { setTimeout as delay } from 'node:timers/promises';
import { memo } from './memo.js';

/** Instants are epoch milliseconds and durations are milliseconds, everywhere. */
export interface Clock {
  now(): number;
  /** Resolves early, without an error, when the signal aborts. */
  sleep(duration: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (duration, signal) => delay(Math.max(0, duration), undefined, { signal }).catch(() => undefined),
};

/** RFC 3339 in UTC, with a fraction only when there is one. */
export function formatInstant(instant: number): string {
  return new Date(instant).toISOString().replace('.000Z', 'Z');
}

const localFormats = new Map<string, Intl.DateTimeFormat>();

/** For people, as in `2027-03-02 08:00 Europe/Paris`. A time in UTC is written like every other, in RFC 3339. */
export function formatInZone(instant: number, timeZone: string): string {
  if (timeZone === 'UTC') return formatInstant(instant);
  // Swedish is the locale that writes dates as ISO 8601 does.
  const create = (): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  return `${memo(localFormats, timeZone, create).format(instant)} ${timeZone}`;
}
