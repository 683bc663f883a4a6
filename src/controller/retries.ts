import { MINUTE, SECOND } from '../api/duration.js';

const FIRST_WAIT = SECOND / 4;
const LONGEST_WAIT = MINUTE / 2;

/** Exponential backoff for writes that keep failing. Safety does not depend on it, so it need not survive a restart. */
export class Retries {
  readonly #failing = new Map<string, { readonly failures: number; readonly retryAt: number }>();

  isWaiting(key: string, now: number): boolean {
    return now < (this.#failing.get(key)?.retryAt ?? 0);
  }

  failed(key: string, now: number, atLeast = 0): void {
    const failures = (this.#failing.get(key)?.failures ?? 0) + 1;
    const wait = Math.max(atLeast, Math.min(LONGEST_WAIT, FIRST_WAIT * 2 ** (failures - 1)));
    this.#failing.set(key, { failures, retryAt: now + wait });
  }

  succeeded(key: string): void {
    this.#failing.delete(key);
  }

  /** Forgets the writes that have been due for over a minute. No pass has tried them, so they are no longer planned. */
  forgetAbandoned(now: number): void {
    for (const [key, { retryAt }] of this.#failing) if (retryAt < now - MINUTE) this.#failing.delete(key);
  }

  nextAfter(now: number): number {
    let next = Number.POSITIVE_INFINITY;
    for (const { retryAt } of this.#failing.values()) if (retryAt > now) next = Math.min(next, retryAt);
    return next;
  }
}
