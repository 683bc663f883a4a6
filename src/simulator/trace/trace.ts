import { DAY, SECOND } from '../../api/duration.js';
import { InputError } from '../../api/errors.js';
import { quoted } from '../../api/fields.js';
import { parseMillis, parseQuantity } from '../../api/quantity.js';
import { parseTimestamp } from '../../api/schedule/timestamp.js';
import { Zone } from '../../api/schedule/zone.js';
import { formatInstant } from '../../model/clock.js';
import { DEFAULT_START } from '../virtual-clock.js';
import { type Column, type Row, readTable } from './table.js';

export interface TracePod {
  readonly name: string;
  readonly namespace: string;
  readonly arrival: number;
  /** How long it runs, once placed. */
  readonly duration: number;
  /** Millicores. */
  readonly cpu: number;
  /** Bytes. */
  readonly memory: number;
  readonly movable: boolean;
}

export interface Trace {
  /** The instant from which seconds count. */
  readonly start: number;
  /** In order of arrival. */
  readonly pods: readonly TracePod[];
}

const UTC = new Zone('UTC');
const WEEK = 7 * DAY;
const MAX_DAYS = 731;
const SECONDS = /^\+?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const DATE = /^\d{4}-/;
const YES = ['true', 'yes', 'y', '1'];
const NO = ['false', 'no', 'n', '0', ''];

/** Without `start`, a trace of dates begins on the Monday of its first week. */
export function parseTrace(file: string, text: string, start?: number): Trace {
  const { separator, rows } = readTable(file, text);
  if (rows.length === 0) throw new InputError(`${file} has a header and no pods. Add a row for each pod.`);
  const read = <T>(row: Row, column: Column, parse: (cell: string) => T): T => {
    try {
      return parse(row.cell(column));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(`${file}:${row.line}: ${column}: ${error.message}.`);
    }
  };
  const dated = rows.filter((row) => DATE.test(row.cell('start')));
  const origin = start ?? mondayBefore(dated.map((row) => read(row, 'start', (cell) => parseTimestamp(cell, UTC))));
  const amount = (cell: string): string => withDecimalPoint(filled(cell), separator);
  const instant = (cell: string): number => {
    const isDate = DATE.test(cell);
    const isOtherForm = dated.length > 0 ? SECONDS.test(cell) : isDate;
    if (start === undefined && isOtherForm) {
      throw new InputError('the trace mixes dates and seconds; use one form, or give --start');
    }
    return withinReach(isDate ? parseTimestamp(cell, UTC) : origin + millisOf(amount(cell)), origin);
  };
  const pods = rows.map((row): TracePod => {
    const arrival = read(row, 'start', instant);
    return {
      name: read(row, 'name', filled),
      namespace: row.cell('namespace').toLowerCase() || 'default',
      arrival,
      duration: read(row, 'end', (cell) => notNegative(instant(cell) - arrival)),
      cpu: read(row, 'cpu', (cell) => parseMillis(amount(cell))),
      memory: read(row, 'memory', (cell) => bytesOf(amount(cell))),
      movable: read(row, 'movable', flagOf),
    };
  });
  return { start: origin, pods: pods.sort((a, b) => a.arrival - b.arrival) };
}

function mondayBefore(instants: readonly number[]): number {
  const first = instants.reduce((a, b) => Math.min(a, b), instants[0] ?? DEFAULT_START);
  return DEFAULT_START + Math.floor((first - DEFAULT_START) / WEEK) * WEEK;
}

function filled(cell: string): string {
  if (cell === '') throw new InputError('is empty; fill it in, or remove the row');
  return cell;
}

/** Files with semicolons come from places where a comma marks decimals, and a point may group thousands. */
function withDecimalPoint(cell: string, separator: string): string {
  const mark = /^[1-9]\d{0,2}([.,])\d{3}(?!\d)/.exec(cell)?.[1];
  if (mark === ',' || (mark === '.' && separator === ';')) {
    throw new InputError(
      `the "${mark}" in ${quoted(cell)} may mark decimals or thousands; save it without digit grouping`,
    );
  }
  return cell.replace(/^(\d+),(?=\d)/, '$1.');
}

function millisOf(seconds: string): number {
  if (SECONDS.test(seconds)) return Math.round(Number(seconds) * SECOND);
  throw new InputError(
    `${quoted(seconds)} is not a time; write seconds, such as 3600, or a date like 2026-03-02T09:00:00Z`,
  );
}

function withinReach(instant: number, origin: number): number {
  if (instant < origin) throw new InputError(`is before the start, ${formatInstant(origin)}; give an earlier --start`);
  if (instant - origin > MAX_DAYS * DAY) {
    throw new InputError(
      `is past the limit of ${MAX_DAYS} days; seconds count from the start of the trace, not from 1970`,
    );
  }
  return instant;
}

function notNegative(duration: number): number {
  if (duration >= 0) return duration;
  throw new InputError('is before start; it must be the time at which the pod ends, not its duration');
}

function bytesOf(quantity: string): number {
  const bytes = Math.ceil(parseQuantity(quantity));
  if (bytes > 0 && bytes < 1_000_000 && !/(k|Ki|M|Mi|G|Gi)$/.test(quantity)) {
    throw new InputError(`${quoted(quantity)} would be less than a megabyte; give its unit, as in 512Mi or 2Gi`);
  }
  return bytes;
}

function flagOf(cell: string): boolean {
  const word = cell.toLowerCase();
  if (YES.includes(word)) return true;
  if (NO.includes(word)) return false;
  throw new InputError(`${quoted(cell)} is neither true nor false; write one of those`);
}
