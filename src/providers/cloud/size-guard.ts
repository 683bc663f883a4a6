import { MINUTE, SECOND } from '../../api/duration.js';
import type { Clock } from '../../model/clock.js';
import { ProviderError } from '../../model/provider.js';
import { liveInstances, type PoolState } from './sizing.js';

/** How long to keep checking after a write. AWS has been seen to pick an instance to terminate 20 s later. */
const WATCH = MINUTE;
const LONGEST_WATCH = 5 * MINUTE;
const PAUSE = 2 * SECOND;

export interface SizedPool {
  read(): Promise<PoolState>;
  setSize(size: number): Promise<void>;
  /** The instance ID of each launch in progress, or undefined for a launch that has no instance yet. */
  launching?(): Promise<(string | undefined)[]>;
}

/**
 * Guards one write of a pool's size. AWS and OVH take an absolute size with no precondition. If an instance arrives
 * around the write, the size is too low, and the cloud soon removes a node of its own choice. The guard watches for
 * such instances, and raises the size again before the cloud acts.
 */
export class SizeGuard {
  readonly #known: ReadonlySet<string>;
  readonly #staying: ReadonlySet<string>;
  #size: number;

  /** `leaving` names the instances that the write removes on purpose. */
  constructor(
    private readonly pool: SizedPool,
    private readonly clock: Clock,
    before: PoolState,
    private readonly written: number,
    private readonly leaving: readonly string[] = [],
  ) {
    this.#size = written;
    this.#known = new Set(before.instances.map(({ id }) => id));
    this.#staying = new Set(liveInstances(before.instances).flatMap(({ id }) => (leaving.includes(id) ? [] : id)));
  }

  /**
   * Reads the pool once, and raises the size to cover new instances. Throws if the cloud is already removing a node.
   */
  async check(): Promise<PoolState> {
    const state = await this.pool.read();
    // Any other size is somebody else's write, which is not ours to undo.
    if (state.size !== this.#size || state.instances.every(({ id }) => this.#known.has(id))) return state;
    const others = state.instances.filter(({ id }) => !this.leaving.includes(id));
    const live = liveInstances(others).length;
    const arrivals = liveInstances(others).filter(({ id }) => !this.#known.has(id)).length;
    const needed = Math.min(live, this.written + arrivals);
    if (needed > this.#size) {
      await this.pool.setSize(needed);
      this.#size = needed;
    }
    const lost = others.filter(({ id, state }) => state === 'Leaving' && this.#staying.has(id));
    if (lost.length === 0 || arrivals === 0 || live + lost.length <= state.size) return state;
    throw new LostNodes(lost.map(({ id, nodeName }) => nodeName ?? id));
  }

  /** Makes a write that lowers the size, and keeps checking for a minute, since a launch can land well after it. */
  async lower(write: () => Promise<void>): Promise<void> {
    await this.attempt(write);
    await this.watch(WATCH);
  }

  /** A write that fails in transit may still have taken effect, so the pool is watched before the error is passed on. */
  async attempt(write: () => Promise<void>): Promise<void> {
    try {
      await write();
    } catch (error) {
      if (isTransient(error) && error.fault !== 'Busy') await this.watch(WATCH);
      throw error;
    }
  }

  /** Keeps checking for `duration`, and then until every launch has its instance. Transient errors are retried. */
  async watch(duration: number): Promise<void> {
    const start = this.clock.now();
    for (;;) {
      const elapsed = this.clock.now() - start;
      try {
        const launching = elapsed >= duration ? ((await this.pool.launching?.()) ?? []) : undefined;
        const { instances } = await this.check();
        const hasLanded = launching?.every((launched) => instances.some(({ id }) => id === launched));
        if (hasLanded || elapsed >= LONGEST_WATCH) return;
      } catch (error) {
        if (!isTransient(error) || elapsed >= Math.max(duration, WATCH)) throw error;
      }
      await this.clock.sleep(PAUSE);
    }
  }
}

class LostNodes extends ProviderError {
  constructor(names: readonly string[]) {
    const victims = names.join(', ');
    super('Unavailable', `a node arrived just as ebbtide set the pool's size, and the cloud is removing ${victims}`);
  }
}

function isTransient(error: unknown): error is ProviderError {
  if (!(error instanceof ProviderError) || error instanceof LostNodes) return false;
  return ['Unavailable', 'Throttled', 'Busy'].includes(error.fault);
}
