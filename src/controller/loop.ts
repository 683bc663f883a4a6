import { MINUTE, SECOND } from '../api/duration.js';
import type { Clock } from '../model/clock.js';
import type { Log } from '../model/log.js';

/** The shortest pause between passes, which batches a burst of changes into one pass. */
const SHORTEST_REST = 20;
const LONGEST_REST = SECOND / 2;
/** Caps each sleep, because timers stop while a machine is suspended and the wall clock can be changed. */
const LONGEST_SLEEP = MINUTE;

/** Runs a pass whenever something has changed or the last pass asked for it, and never two at once. */
export class Loop {
  #wakeUp = new AbortController();
  #passStartedAt: number | undefined;

  constructor(
    /** Runs one pass, and resolves with the time at which to requeue. */
    private readonly pass: () => Promise<number>,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  /** How long the present pass has been running. */
  get busyFor(): number {
    return this.#passStartedAt === undefined ? 0 : this.clock.now() - this.#passStartedAt;
  }

  poke(): void {
    this.#wakeUp.abort();
  }

  /** Ends after the pass in progress, once the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    const { clock } = this;
    signal.addEventListener('abort', () => this.poke(), { once: true });
    while (!signal.aborted) {
      this.#wakeUp = new AbortController();
      const startedAt = clock.now();
      this.#passStartedAt = startedAt;
      const requeueAt = await this.pass().catch((error: unknown) => {
        this.log.error({ err: error }, 'A pass failed');
        return clock.now() + 5 * SECOND;
      });
      this.#passStartedAt = undefined;
      // Resting as long as the pass took keeps a cluster that never stops changing from taking a whole core.
      await clock.sleep(Math.min(LONGEST_REST, Math.max(SHORTEST_REST, clock.now() - startedAt)), signal);
      await clock.sleep(Math.min(LONGEST_SLEEP, requeueAt - clock.now()), this.#wakeUp.signal);
    }
  }
}
