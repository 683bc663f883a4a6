import type { VirtualClock } from '../virtual-clock.js';

/** A polling loop that skips the polls which could find nothing new, so that a settled cluster goes quiet. */
export class ScanTimer {
  readonly #booked = new Set<number>();
  #isDue = false;

  constructor(
    private readonly clock: VirtualClock,
    private readonly interval: number,
  ) {}

  /** Books the next scan. */
  soon(): void {
    this.#book(this.clock.now() + 1);
  }

  /** Whether the instant has come. If it has not, books the first scan that will see it. */
  waitFor(instant: number): boolean {
    if (instant <= this.clock.now()) return true;
    if (Number.isFinite(instant)) this.#book(instant);
    return false;
  }

  /** True once for each scan that has come due. */
  take(): boolean {
    const isDue = this.#isDue;
    this.#isDue = false;
    return isDue;
  }

  #book(earliest: number): void {
    const at = Math.ceil(earliest / this.interval) * this.interval;
    if (this.#booked.has(at)) return;
    this.#booked.add(at);
    this.clock.at(at, () => {
      this.#booked.delete(at);
      this.#isDue = true;
    });
  }
}
