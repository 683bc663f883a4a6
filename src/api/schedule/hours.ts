import { DAY, HOUR, MINUTE } from '../duration.js';
import { InputError } from '../errors.js';
import { quoted } from '../fields.js';
import type { Window } from './window.js';

const DAY_NAMES = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
const WEEK = 7 * DAY;
const FIRST_MONDAY = 4 * DAY;
const EXAMPLE = 'write it like "Mon-Fri 08:00-17:00"';

/** A looser grammar than the parser's, written in RE2 so that the API server can enforce it. */
export const HOURS_SHAPE = String.raw`(?i)^((mon|tue|wed|thu|fri|sat|sun)[a-z]*|[-–—,\s\pZ])*((([01]?\d|2[0-3]):[0-5]\d|24:00)[-–—,\s\pZ]*)*$`;

interface Span {
  readonly start: number;
  readonly end: number;
}

/** Reads `Mon-Wed,Fri 08:00-12:00,20:00-06:00`, where either half may be left out, as a window over wall time. */
export function hoursWindow(text: string): Window {
  const tidy = text
    .replace(/[–—]/g, '-')
    .replace(/\s+/g, ' ')
    .replace(/ ?([-,]) ?/g, '$1')
    .trim();
  if (tidy === '') throw new InputError(`is empty; ${EXAMPLE}`);
  const firstDigit = tidy.search(/\d|$/);
  const [dayList, timeList] = [tidy.slice(0, firstDigit).trim(), tidy.slice(firstDigit)];
  const days = dayList === '' ? [...DAY_NAMES.keys()] : dayList.split(',').flatMap(parseDays);
  const times = timeList === '' ? [{ start: 0, end: DAY }] : timeList.split(',').map(parseTimes);
  return weekly(
    days.flatMap((day) => times.map(({ start, end }) => ({ start: day * DAY + start, end: day * DAY + end }))),
  );
}

/** The days of `Mon`, `Mon-Fri` or `Fri-Mon`, with Monday as 0. */
export function parseDays(range: string): number[] {
  const [first = 0, last = first, extra] = range.split('-').map(parseDay);
  if (extra !== undefined) throw new InputError(`${quoted(range)} is not a range of days; ${EXAMPLE}`);
  return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, index) => (first + index) % 7);
}

function parseDay(name: string): number {
  const day = name.length < 3 ? -1 : DAY_NAMES.findIndex((full) => full.startsWith(name.toLowerCase()));
  if (day < 0) throw new InputError(`${quoted(name)} is not a day; use Mon, Tue, Wed, Thu, Fri, Sat or Sun`);
  return day;
}

function parseTimes(range: string): Span {
  const match = /^(\d{1,2}:\d\d)-(\d{1,2}:\d\d)$/.exec(range);
  if (!match) throw new InputError(`${quoted(range)} is not a range of times; ${adviceFor(range)}`);
  const [, from = '', to = ''] = match;
  const [start, end] = [parseTime(from), parseTime(to)];
  if (start === DAY) throw new InputError(`${quoted(range)} starts at 24:00; start at 00:00 on the next day`);
  if (start === end) throw new InputError(`${quoted(range)} can never be active; for a whole day write 00:00-24:00`);
  return { start, end: end > start ? end : end + DAY };
}

function adviceFor(range: string): string {
  if (/\d ?[ap]m/i.test(range)) return 'use the 24-hour clock, as in 08:00-17:00';
  if (/^[a-z]/i.test(range)) return 'the days come first, and days with other hours need a window of their own';
  if (/\d [a-z]/i.test(range)) return 'the days come first, and a time zone goes in timeZone';
  return EXAMPLE;
}

function parseTime(text: string): number {
  const [hours = 0, minutes = 0] = text.split(':').map(Number);
  const time = hours * HOUR + minutes * MINUTE;
  if (minutes > 59 || time > DAY) throw new InputError(`${quoted(text)} is not a time of day; use 00:00 to 24:00`);
  return time;
}

function weekly(spans: readonly Span[]): Window {
  // Last Sunday's span can reach into this week, and the next start can be in next week.
  const threeWeeks = [-WEEK, 0, WEEK]
    .flatMap((shift) => spans.map(({ start, end }) => ({ start: start + shift, end: end + shift })))
    .sort((a, b) => a.start - b.start);
  return (wall) => {
    const monday = Math.floor((wall - FIRST_MONDAY) / WEEK) * WEEK + FIRST_MONDAY;
    const { start, end } = threeWeeks.find((span) => monday + span.end > wall) ?? { start: Infinity, end: Infinity };
    return monday + start <= wall ? { active: true, until: monday + end } : { active: false, until: monday + start };
  };
}
