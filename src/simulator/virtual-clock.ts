import type { Clock } from '../model/clock.js';

/** A Monday. */
export const DEFAULT_START = Date.parse('2026-03-02T00:00:00Z');

interface Timer {
  readonly at: number;
  readonly run: () => void;
}

/** A clock that advances only when told to, and runs the timers that come due. */
export class VirtualClock implements Clock {
  #now: number;
  /** Latest first, so that what is due comes off the end. */
  readonly #timers: Timer[] = [];

  constructor(start: number) {
    this.#now = start;
  }

  now(): number {
    return this.#now;
  }

  /** When the next timer is due. */
  get next(): number {
    return this.#timers.at(-1)?.at ?? Number.POSITIVE_INFINITY;
  }

  sleep(duration: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      signal?.addEventListener('abort', () => resolve(), { once: true });
      this.after(duration, resolve);
    });
  }

  after(duration: number, run: () => void): void {
    this.at(this.#now + duration, run);
  }

  /** Timers for the same instant run in the order in which they were set. */
  at(instant: number, run: () => void): void {
    const at = Math.max(instant, this.#now);
    let low = 0;
    let high = this.#timers.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#timers[middle]?.at ?? at) > at) low = middle + 1;
      else high = middle;
    }
    this.#timers.splice(low, 0, { at, run });
  }

  /** Runs every timer that is due by the instant, with the clock set to that timer's own time. */
  advanceTo(instant: number): void {
    while (this.next <= instant) {
      this.#now = this.next;
      this.#timers.pop()?.run();
    }
    this.#now = Math.max(this.#now, instant);
  }
}
