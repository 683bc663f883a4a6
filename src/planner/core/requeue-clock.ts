import type { Schedule } from '../../api/schedule.js';

/** The present, for a planner. Asking it about an instant also notes when the answer will change. */
export class RequeueClock {
  #next = Number.POSITIVE_INFINITY;

  constructor(readonly now: number) {}

  /** The first instant at which time alone changes an answer given so far. */
  get next(): number {
    return this.#next;
  }

  /** Whether the instant has come. */
  reachedOrRequeue(instant: number): boolean {
    if (instant <= this.now) return true;
    if (instant < this.#next) this.#next = instant;
    return false;
  }

  /** An omitted schedule is always active. */
  isActive(schedule: Schedule | undefined): boolean {
    if (!schedule) return true;
    const { active, until } = schedule.at(this.now);
    this.reachedOrRequeue(until);
    return active;
  }
}
