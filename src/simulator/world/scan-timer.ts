import type { VirtualClock } from '../virtual-clock.js';

/** A polling loop that skips the polls which could find nothing new, so that a settled cluster goes quiet. */
export class ScanTimer {
  readonly #scheduled = new Set<number>();
  #isDue = false;

  constructor(
    private readonly clock: VirtualClock,
    private readonly interval: number,
  ) {}

  /** Schedules a scan at the next interval. */
  soon(): void {
    this.#schedule(this.clock.now() + 1);
  }

  /** Whether the instant has come. If not, schedules the first scan at or after it. */
  reachedOrRequeue(instant: number): boolean {
    if (instant <= this.clock.now()) return true;
    if (Number.isFinite(instant)) this.#schedule(instant);
    return false;
  }

  /** Returns whether a scan has come due, and clears that flag. */
  take(): boolean {
    const isDue = this.#isDue;
    this.#isDue = false;
    return isDue;
  }

  #schedule(earliest: number): void {
    const at = Math.ceil(earliest / this.interval) * this.interval;
    if (this.#scheduled.has(at)) return;
    this.#scheduled.add(at);
    this.clock.at(at, () => {
      this.#scheduled.delete(at);
      this.#isDue = true;
    });
  }
}
