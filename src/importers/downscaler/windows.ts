/** Turns spans into a Turndown's windows. */
import type { WindowInput } from '../../api/schedule.js';
import { formatInstant } from '../../model/clock.js';
import { DAY_MINUTES, type DatedSpan, isWeekly, type Span, type WeeklySpan } from './spans.js';

const DAY_NAMES = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

export function zonesOf(spans: readonly Span[]): string[] {
  return [...new Set(spans.filter(isWeekly).map(({ timeZone }) => timeZone))];
}

export function isAlways(span: Span): boolean {
  return !isWeekly(span) && span.from === -Infinity && span.until === Infinity;
}

export function windowOf(span: Span): WindowInput {
  if (isWeekly(span)) return { hours: `${dayList(span.days)} ${clock(span.start)}-${clock(span.end)}` };
  return { from: timestamp(span.from), until: timestamp(span.until) };
}

function dayList(days: readonly number[]): string {
  const runs = runsOf(DAY_NAMES.map((_, day) => days.includes(day)));
  return runs.map(({ start, end }) => DAY_NAMES[start] + (end - start > 1 ? `-${DAY_NAMES[end - 1]}` : '')).join();
}

function clock(minutes: number): string {
  return [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, '0')).join(':');
}

function timestamp(instant: number): string | undefined {
  return Number.isFinite(instant) ? formatInstant(instant) : undefined;
}

/** The index ranges in which every flag is true. `end` is exclusive. */
function runsOf(flags: readonly boolean[]): { start: number; end: number }[] {
  const closed = [...flags, false];
  return flags.flatMap((flag, start) =>
    flag && !flags[start - 1] ? [{ start, end: closed.indexOf(false, start) }] : [],
  );
}

/**
 * A downscale or upscale period acts only while the other does not match, and its effect lasts until the other acts.
 * This returns the spans in which the last to act was a downscale period. It returns undefined if the periods mix time
 * zones, or weekly and dated spans.
 */
export function downBetweenPeriods(down: readonly Span[], up: readonly Span[]): Span[] | undefined {
  const all = [...down, ...up];
  const [timeZone, ...otherZones] = zonesOf(all);
  if (timeZone === undefined) return datedLatch(down.filter(isDated), up.filter(isDated));
  if (otherZones.length > 0 || !all.every(isWeekly)) return undefined;
  return weeklyLatch(down.filter(isWeekly), up.filter(isWeekly), timeZone);
}

function isDated(span: Span): span is DatedSpan {
  return !isWeekly(span);
}

/** Whether the workload is scaled down at each of the points. It starts scaled up. */
function latch<T>(
  points: readonly number[],
  down: readonly T[],
  up: readonly T[],
  covers: (span: T, point: number) => boolean,
): boolean[] {
  let isDown = false;
  return points.map((point) => {
    const [inDown = false, inUp] = [down, up].map((spans) => spans.some((span) => covers(span, point)));
    if (inDown !== inUp) isDown = inDown;
    return isDown;
  });
}

function datedLatch(down: readonly DatedSpan[], up: readonly DatedSpan[]): DatedSpan[] {
  const edges = [...new Set([...down, ...up].flatMap(({ from, until }) => [from, until]))].sort((a, b) => a - b);
  const states = latch(edges, down, up, ({ from, until }, edge) => from <= edge && edge < until);
  return runsOf(states).map(({ start, end }) => ({ from: edges[start] ?? -Infinity, until: edges[end] ?? Infinity }));
}

function weeklyLatch(down: readonly WeeklySpan[], up: readonly WeeklySpan[], timeZone: string): WeeklySpan[] {
  // The first of two weeks only settles the state in which the second begins.
  const minutes = Array.from({ length: 14 * DAY_MINUTES }, (_, minute) => minute);
  const week = latch(minutes, down, up, ({ days, start, end }, minute) => {
    const time = minute % DAY_MINUTES;
    return start <= time && time < end && days.includes(Math.floor(minute / DAY_MINUTES) % 7);
  }).slice(7 * DAY_MINUTES);
  const byHours = new Map<string, WeeklySpan>();
  for (const day of DAY_NAMES.keys()) {
    for (const run of runsOf(week.slice(day * DAY_MINUTES, (day + 1) * DAY_MINUTES))) {
      const key = `${run.start}-${run.end}`;
      byHours.set(key, { timeZone, ...run, days: [...(byHours.get(key)?.days ?? []), day] });
    }
  }
  return [...byHours.values()];
}
