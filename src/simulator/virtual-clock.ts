import type { Clock } from '../model/clock.js';

/** A Monday. */
export const DEFAULT_START = Date.parse('2026-03-02T00:00:00Z');

interface Timer {
  readonly at: number;
  readonly run: () => void;
}

/** Time that passes only when it is told to, with an agenda of what happens when. */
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

  /** When the next appointment is due. */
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

  /** Appointments for the same instant run in the order in which they were made. */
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

  /** Runs every appointment up to the instant, each at its own time. */
  advanceTo(instant: number): void {
    while (this.next <= instant) {
      this.#now = this.next;
      this.#timers.pop()?.run();
    }
    this.#now = Math.max(this.#now, instant);
  }
}
