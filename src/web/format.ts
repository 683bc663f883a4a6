/**
 * Times are shown in UTC, because the page is rendered before anyone knows where it will be read. A time that comes from
 * a schedule is shown in that schedule's zone.
 */

import type { Zone } from '../api/schedule/zone.js';

/** `09:30` */
export function timeOf(instant: number): string {
  return new Date(instant).toISOString().slice(11, 16);
}

/** `Mon 2 Mar` */
export function dateOf(instant: number): string {
  return new Date(instant).toUTCString().slice(0, 11).replace(/, 0?/, ' ');
}

/** `Mon 2` */
export function dayOf(instant: number): string {
  return dateOf(instant).slice(0, -' Mar'.length);
}

/** `Mon 2 Mar 09:30` */
export function momentOf(instant: number): string {
  return `${dateOf(instant)} ${timeOf(instant)}`;
}

/** `Mon 2 Mar 10:30 Europe/Paris` */
export function momentIn(zone: Zone, instant: number): string {
  return `${momentOf(zone.clockAt(instant))} ${zone.name}`;
}

/** `1,234.50` */
export function amountOf(value: number, decimals = 0): string {
  return value.toLocaleString('en-US', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** `12% less`, `3% more`, `the same` */
export function changeOf(before: number, after: number): string {
  if (before === after) return 'the same';
  if (before === 0) return 'more';
  const percent = Math.abs(after / before - 1) * 100;
  return `${amountOf(percent, percent < 10 ? 1 : 0)}% ${after < before ? 'less' : 'more'}`;
}

/** The message without its first word, if that is the code: `Turndown nights is down` becomes `nights is down`. */
export function afterCode(code: string, message: string): string {
  return message.startsWith(`${code} `) ? message.slice(code.length + 1) : message;
}

/** `Empty: it runs no workloads`. A message that begins with its code stands alone. */
export function reasonText({ code, message }: { readonly code: string; readonly message: string }): string {
  return afterCode(code, message) === message ? `${code}: ${message}` : message;
}
