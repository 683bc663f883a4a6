import { expect } from 'vitest';
import { HOUR } from '../../src/api/duration.js';
import { localClock } from '../support/reference-clock.js';

const years = new Map<string, { instant: number; local: Date }[]>();

/** Every hour of 2026, after a week in which a tool that remembers its state can settle. */
function year(timeZone: string) {
  const clock = localClock(timeZone);
  const hours =
    years.get(timeZone) ??
    Array.from({ length: (7 + 365) * 24 }, (_, hour) => Date.parse('2025-12-25') + hour * HOUR).map((instant) => ({
      instant,
      local: clock(instant),
    }));
  years.set(timeZone, hours);
  return hours;
}

/**
 * Compares ebbtide's schedule with the other tool's at every hour of the year. `original` models the other tool, and is
 * given the local time, the instant and its own last answer.
 */
export function expectSameAllYear<T>(
  timeZone: string,
  ours: (instant: number) => T,
  original: (local: Date, instant: number, last: T | undefined) => T,
) {
  let expected: T | undefined;
  const seen = new Set<T>();
  const wrong = year(timeZone).filter(({ instant, local }, hour) => {
    expected = original(local, instant, expected);
    if (hour < 7 * 24) return false;
    seen.add(expected);
    return ours(instant) !== expected;
  });
  expect(wrong.slice(0, 3).map(({ local }) => local.toUTCString())).toEqual([]);
  expect(seen.size, 'the schedule should change during the year').toBeGreaterThan(1);
}
