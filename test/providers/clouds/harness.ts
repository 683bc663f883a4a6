import { expect, onTestFinished } from 'vitest';
import type { FakeCloud, PoolOptions } from '../../../lab/clouds/fake-cloud.js';
import { SECOND } from '../../../src/api/duration.js';
import type { ProviderSpec } from '../../../src/api/pool-policy.js';
import type { Clock } from '../../../src/model/clock.js';
import type { Cluster } from '../../../src/model/cluster.js';
import { providerFactory } from '../../../src/providers/factory.js';

export const START = Date.parse('2026-03-02T10:00:00Z');

/** Sleeps between polls return at once. Timeouts wait for `advance`, so a loaded machine never triggers one. */
class SkippingClock implements Clock {
  #now = START;
  readonly #sleepers = new Map<() => void, number>();

  now = () => this.#now;

  async sleep(duration: number, signal?: AbortSignal) {
    if (duration <= 5 * SECOND) return this.advance(duration);
    await new Promise<void>((wake) => {
      this.#sleepers.set(wake, this.#now + duration);
      signal?.addEventListener('abort', () => wake());
    });
  }

  advance(duration: number) {
    this.#now += duration;
    for (const [wake, at] of this.#sleepers) if (at <= this.#now) wake();
  }
}

export const connectTo = (spec: ProviderSpec, env: Record<string, string>, clock: Clock) =>
  providerFactory({ cluster: {} as Cluster, env, clock })(spec);

export type FakeClass<T extends FakeCloud = FakeCloud> = new (options: PoolOptions) => T;

export async function startCloud<T extends FakeCloud>(Fake: FakeClass<T>, options: PoolOptions = {}) {
  const clock = new SkippingClock();
  const cloud = await new Fake({ ...options, now: clock.now }).start();
  onTestFinished(() => cloud.stop());
  const connect = (env: Record<string, string> = cloud.env) => connectTo(cloud.spec, env, clock);
  const callsDuring = async (action: () => Promise<unknown>) => {
    const before = cloud.calls.length;
    await action();
    return cloud.calls.slice(before).map(({ name }) => name);
  };
  return { cloud, clock, connect, callsDuring, provider: await connect(), ids: cloud.living() };
}

export const failure = (fault: string, message: string | RegExp = '') => ({
  name: 'ProviderError',
  fault,
  message: typeof message === 'string' ? expect.stringContaining(message) : expect.stringMatching(message),
});

/** The machines that the cloud chose to remove, once everything that was under way has happened. */
export async function victimsOf(cloud: FakeCloud) {
  await cloud.settle();
  return cloud.history.filter(({ victim }) => victim).map(({ id }) => id);
}
