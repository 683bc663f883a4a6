import { CronPattern } from 'croner';
import { DAY, MINUTE } from '../duration.js';
import { InputError, messageOf } from '../errors.js';
import { quoted } from '../fields.js';
import type { Window } from './window.js';

const MACROS: Readonly<Record<string, string>> = {
  '@hourly': '0 * * * *',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@weekly': '0 0 * * 0',
  '@monthly': '0 0 1 * *',
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
};
const NAMES = /jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat/g;
const ITEM = /^(\*|\d{1,2}(-\d{1,2})?)(\/\d{1,2})?$/;
/** A looser grammar than the parser's, written in RE2 so that the API server can enforce it. */
export const CRON_SHAPE = String.raw`(?i)^[\s\pZ]*(@[a-z]+[\s\pZ]*|(([*?]|\d\d?|[a-z]{3})([\s\pZ]*[-,/][\s\pZ]*([*?]|\d\d?|[a-z]{3}))*([\s\pZ]+|$)){5})$`;
/**
 * Any date that cron can name recurs within this time. The longest gap is 29 February's, since 2100 is no leap year.
 */
const LONGEST_GAP_DAYS = 8 * 366;
/** Within this time every date falls on every day of the week. */
const CALENDAR_CYCLE_DAYS = 28 * 366;

/** Whether an expression fires on a day, and the nearest other days on which it does. Days count from 1970. */
interface DayInCalendar {
  readonly day: number;
  readonly fires: boolean;
  readonly before: number;
  readonly after: number;
}

/** A five-field cron expression as Kubernetes CronJobs read it, over wall time. */
export class CronTimes {
  /** Times of day, ascending. */
  readonly #times: readonly number[];
  readonly #pattern: CronPattern;
  #lastDay: DayInCalendar | undefined;

  constructor(text: string) {
    const pattern = parsePattern(text);
    this.#pattern = pattern;
    this.#times = Array.from({ length: 24 * 60 }, (_, minute) => minute)
      .filter((minute) => pattern.hour[Math.floor(minute / 60)] && pattern.minute[minute % 60])
      .map((minute) => minute * MINUTE);
    if (this.next(0) === Infinity) throw new InputError(`${quoted(text)} names a date that never comes`);
  }

  /** The first occurrence after this time. */
  next(wall: number): number {
    const today = Math.floor(wall / DAY);
    const { fires, after } = this.#around(today);
    const time = fires ? this.#times[this.#countUpTo(wall - today * DAY)] : undefined;
    return time === undefined ? after * DAY + (this.#times[0] ?? 0) : today * DAY + time;
  }

  /** The last occurrence at or before this time. */
  latest(wall: number): number {
    const today = Math.floor(wall / DAY);
    const { fires, before } = this.#around(today);
    const count = fires ? this.#countUpTo(wall - today * DAY) : 0;
    return count === 0 ? before * DAY + (this.#times.at(-1) ?? 0) : today * DAY + (this.#times[count - 1] ?? 0);
  }

  /** Whether the other expression fires every time that this one does. */
  isWithin(other: CronTimes): boolean {
    const otherTimes = new Set(other.#times);
    if (!this.#times.every((time) => otherTimes.has(time))) return false;
    for (let day = 0; day < CALENDAR_CYCLE_DAYS; day++) {
      if (this.#firesOn(day) && !other.#firesOn(day)) return false;
    }
    return true;
  }

  /** How many of the times of day are at or before this one. */
  #countUpTo(time: number): number {
    let [low, high] = [0, this.#times.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#times[middle] ?? 0) <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Caches the last day: a search may ask about it a thousand times, and the nearest occurrence may be years away. */
  #around(day: number): DayInCalendar {
    if (this.#lastDay?.day !== day) {
      this.#lastDay = { day, fires: this.#firesOn(day), before: this.#nearest(day, -1), after: this.#nearest(day, 1) };
    }
    return this.#lastDay;
  }

  #nearest(day: number, direction: 1 | -1): number {
    for (let gap = 1; gap <= LONGEST_GAP_DAYS; gap++) {
      if (this.#firesOn(day + direction * gap)) return day + direction * gap;
    }
    return direction * Infinity;
  }

  #firesOn(epochDay: number): boolean {
    const { month, day, dayOfWeek, starDOM, starDOW } = this.#pattern;
    const date = new Date(epochDay * DAY);
    if (!month[date.getUTCMonth()]) return false;
    const [byDate, byWeekday] = [Boolean(day[date.getUTCDate() - 1]), Boolean(dayOfWeek[date.getUTCDay()])];
    return starDOM || starDOW ? byDate && byWeekday : byDate || byWeekday;
  }
}

function parsePattern(text: string): CronPattern {
  const tidy = text
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/ ?([-,/]) ?/g, '$1')
    .replaceAll('?', '*')
    .trim();
  const fields = (tidy.startsWith('@') ? (MACROS[tidy] ?? tidy) : tidy).split(' ');
  const refuse = (why: string): InputError => new InputError(`${quoted(text)} is not a cron expression; ${why}`);
  if (/^(cron_)?tz=/.test(tidy)) throw refuse('the time zone goes in timeZone');
  if (fields.length !== 5)
    throw refuse('it needs five fields (minute, hour, day, month, weekday), as in "0 8 * * 1-5"');
  const items = fields.flatMap((field) => field.split(','));
  const odd = items.find((item) => !ITEM.test(item.replace(NAMES, '1')));
  if (odd !== undefined) throw refuse(`${quoted(odd)} is not a number, a three-letter name, a range or a step`);
  try {
    // As in Kubernetes, */1 is a star, which matters for how the two day fields combine.
    const plain = fields.map((field) => (field === '*/1' ? '*' : field)).join(' ');
    return new CronPattern(plain, undefined, { mode: '5-part', sloppyRanges: true });
  } catch (error) {
    throw refuse(
      /larger|from/i.test(messageOf(error))
        ? 'a range must run from low to high, so split one that wraps, as in 5-6,0-1'
        : 'minutes are 0-59, hours 0-23, days 1-31, months 1-12, weekdays 0-7, and a step must fit its field',
    );
  }
}

/** Active when `start` has fired more recently than `end`. When both fire in the same minute, `end` wins. */
export function edgeWindow(start: CronTimes, end: CronTimes): Window {
  if (start.isWithin(end)) throw new InputError('can never be active, since every start is also an end');
  return (wall) =>
    start.latest(wall) > end.latest(wall)
      ? { active: true, until: end.next(wall) }
      : { active: false, until: start.next(wall) };
}

/** Active for this long after each occurrence. */
export function lastingWindow(start: CronTimes, duration: number): Window {
  return (wall) => {
    const end = start.latest(wall) + duration;
    return wall < end ? { active: true, until: end } : { active: false, until: start.next(wall) };
  };
}
