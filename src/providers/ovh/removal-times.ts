import { z } from 'zod';
import { HOUR, SECOND } from '../../api/duration.js';
import type { Clock } from '../../model/clock.js';
import type { Instance } from '../../model/provider.js';

const SAMPLES = 5;
const MAX_REMOVAL_TIME = HOUR;

export const deletedNode = z.object({ id: z.string(), deletedAt: z.iso.datetime({ offset: true }).nullish() });

type DeletedNode = z.infer<typeof deletedNode>;

/**
 * OVH drains a node itself before deleting it, and bills until the deletion. It does not say how long that takes, so
 * this measures it for the removals that this process asked for.
 */
export class RemovalTimes {
  readonly #requestedAt = new Map<string, number>();
  #samples: number[] = [];

  constructor(private readonly clock: Clock) {}

  requested(ids: readonly string[]): void {
    for (const id of ids) this.#requestedAt.set(id, this.clock.now());
  }

  /** Gives the longest of the last few removals. The history is read only once a removed node has left the list. */
  async measure(
    listed: readonly Instance[],
    readHistory: () => Promise<DeletedNode[] | undefined>,
  ): Promise<number | undefined> {
    const states = new Map(listed.map(({ id, state }) => [id, state]));
    for (const [id, at] of this.#requestedAt) {
      // If the node is not leaving, its removal was refused. A later deletion by somebody else must not be measured.
      const wasRefused = (states.get(id) ?? 'Leaving') !== 'Leaving';
      if (wasRefused || this.clock.now() >= at + MAX_REMOVAL_TIME) this.#requestedAt.delete(id);
    }
    const history = [...this.#requestedAt.keys()].some((id) => !states.has(id)) ? await readHistory() : undefined;
    for (const { id, deletedAt } of history?.toReversed() ?? []) {
      const at = this.#requestedAt.get(id);
      if (at === undefined || !deletedAt) continue;
      const seconds = Math.max(0, Math.ceil((Date.parse(deletedAt) - at) / SECOND));
      this.#samples = [...this.#samples, seconds * SECOND].slice(-SAMPLES);
      this.#requestedAt.delete(id);
    }
    return this.#samples.length > 0 ? Math.max(...this.#samples) : undefined;
  }
}
