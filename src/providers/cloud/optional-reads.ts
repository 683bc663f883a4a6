import { MINUTE } from '../../api/duration.js';
import type { Clock } from '../../model/clock.js';
import { ProviderError } from '../../model/provider.js';

const PAUSE = MINUTE;
/** A failed read that has not been retried for this long is no longer needed, so its warning is dropped. */
const MEMORY = 5 * MINUTE;

/** Reads that a report can do without. A failure becomes a warning, so that it does not stop removals. */
export class OptionalReads {
  readonly #failures = new Map<string, { readonly error: ProviderError; readonly retryAt: number }>();

  constructor(private readonly clock: Clock) {}

  /** Gives undefined when the read fails, and for a while after. `subject` completes the words "cannot read". */
  async attempt<T>(subject: string, read: () => Promise<T>): Promise<T | undefined> {
    const earlier = this.#failures.get(subject);
    if (earlier && this.clock.now() < earlier.retryAt) return undefined;
    try {
      const value = await read();
      this.#failures.delete(subject);
      return value;
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      // Messages hold request IDs. Keeping the first one stops the policy's status from changing every minute.
      const shown = earlier?.error.fault === error.fault ? earlier.error : error;
      this.#failures.set(subject, { error: shown, retryAt: this.clock.now() + Math.max(PAUSE, error.retryAfter ?? 0) });
      return undefined;
    }
  }

  get warnings(): string[] {
    return [...this.#failures]
      .filter(([, { retryAt }]) => this.clock.now() < retryAt + MEMORY)
      .map(([subject, { error }]) => `ebbtide cannot read ${subject}, and carries on without: ${error.message}`);
  }
}
