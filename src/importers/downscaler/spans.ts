/** The downscalers' grammar for time spans. */
import { InputError } from '../../api/errors.js';
import { quoted } from '../../api/fields.js';
import { parseDays } from '../../api/schedule/hours.js';
import { parseTimestamp } from '../../api/schedule/timestamp.js';
import { Zone } from '../../api/schedule/zone.js';

export type Dialect = 'python' | 'go';

export interface Grammar {
  readonly dialect: Dialect;
  /** DEFAULT_TIMEZONE and DEFAULT_WEEKFRAME. */
  readonly timeZone?: string;
  readonly days?: string;
}

/** From `start` to `end`, in minutes after midnight, on each of `days` (Monday is 0). It never crosses midnight. */
export interface WeeklySpan {
  readonly timeZone: string;
  readonly days: readonly number[];
  readonly start: number;
  readonly end: number;
}

/** Either end may be infinite. */
export interface DatedSpan {
  readonly from: number;
  readonly until: number;
}

export type Span = WeeklySpan | DatedSpan;

export const ALWAYS: DatedSpan = { from: -Infinity, until: Infinity };
export const DAY_MINUTES = 24 * 60;

const MAX_LENGTH = 2000;
const WEEKLY = /^(?:([a-z]{3}-[a-z]{3}) )?(\d\d?:\d\d)-(\d\d?:\d\d)(?: (\S+))?$/i;
const STAMP = String.raw`\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:\d\d)`;
const DATED = new RegExp(`^(${STAMP})-(${STAMP})$`, 'i');
const OPEN_ENDED = new RegExp(`^(from|until)[- ]?(${STAMP})$`, 'i');

export function isWeekly(span: Span): span is WeeklySpan {
  return 'days' in span;
}

/** Parses a comma-separated list of spans. `onEmpty` is called for each span that can never match. */
export function parseSpans(text: string, grammar: Grammar, onEmpty: (span: string) => void): Span[] {
  if (text.length > MAX_LENGTH) throw new InputError(`it is longer than the limit of ${MAX_LENGTH} characters`);
  return text.split(',').flatMap((typed) => {
    const span = typed.replace(/\s+/g, ' ').replace(/ ?- ?/g, '-').trim();
    if (/^(always|true)$/i.test(span)) return [ALWAYS];
    if (/^(never|false)$/i.test(span)) return [];
    const spans = parseSpan(span, grammar).filter((each) =>
      isWeekly(each) ? each.start < each.end : each.from < each.until,
    );
    if (spans.length === 0) onEmpty(span);
    return spans;
  });
}

function parseSpan(span: string, grammar: Grammar): Span[] {
  const [, from, until] = DATED.exec(span) ?? [];
  if (from && until) return [{ from: parseInstant(from), until: parseInstant(until) }];
  const [, side, instant] = OPEN_ENDED.exec(span) ?? [];
  if (side && instant) return [{ ...ALWAYS, [side.toLowerCase()]: parseInstant(instant) }];
  return parseWeekly(span, grammar);
}

function parseWeekly(span: string, grammar: Grammar): WeeklySpan[] {
  const [, days = grammar.days, first, last, timeZone = grammar.timeZone] = WEEKLY.exec(span) ?? [];
  if (!first || !last) {
    throw new InputError(`${quoted(span)} is not a time span; write it like "Mon-Fri 08:00-19:00 Europe/Berlin"`);
  }
  if (!days) throw new InputError(`${quoted(span)} names no days; add them, or pass --env DEFAULT_WEEKFRAME=Mon-Fri`);
  if (!timeZone) throw new InputError(`${quoted(span)} names no zone; add one, or pass --env DEFAULT_TIMEZONE=UTC`);
  const common = { timeZone: new Zone(timeZone).name, days: parseDays(days) };
  const [start, end] = [minutesOf(first), minutesOf(last)];
  if (start <= end || grammar.dialect === 'python') return [{ ...common, start, end }];
  // Go tests the current weekday on both sides of midnight, so Friday's night does not reach into Saturday.
  return [
    { ...common, start: 0, end },
    { ...common, start, end: DAY_MINUTES },
  ];
}

function minutesOf(time: string): number {
  const [hours = 0, minutes = 0] = time.split(':').map(Number);
  if (minutes > 59 || hours * 60 + minutes > DAY_MINUTES) {
    throw new InputError(`${quoted(time)} is not a time of day; use 00:00 to 24:00`);
  }
  return hours * 60 + minutes;
}

/** UTC, unless it has an offset. */
export function parseInstant(text: string): number {
  return parseTimestamp(text, new Zone('UTC'));
}
