import { setTimeout as delay } from 'node:timers/promises';
import { memo, memoized } from './memo.js';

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

/** RFC 3339 in UTC, with a fraction only when there is one. Thousands of schedules and records share a few instants. */
export const formatInstant = memoized((instant: number) => new Date(instant).toISOString().replace('.000Z', 'Z'));

const localFormats = new Map([['UTC', formatInstant]]);

/** For people, as in `2027-03-02 08:00 Europe/Paris`. A time in UTC is written like every other, in RFC 3339. */
export function formatInZone(instant: number, timeZone: string): string {
  return memo(localFormats, timeZone, () => {
    // Swedish is the locale that writes dates as ISO 8601 does.
    const local = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
    return memoized((each: number) => `${local.format(each)} ${timeZone}`);
  })(instant);
}
