import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/api/duration.js';
import { allWarnings } from '../../src/planner/index.js';
import { deployment, policy } from '../support/objects.js';
import { ALWAYS, events, fullPool, pendingPods, restrict, warningsOf, web } from './scenes.js';

const ROLLOUT = { busy: 'it is rolling out' };
const PAUSE = { busy: 'it is paused', cannotGrow: 'it is paused' };
const POLICY = policy('PoolPolicy', 'workers', {});

describe('a busy pool', () => {
  test('grows, removes nothing, and says why', async () => {
    const { sim, pool } = fullPool(1, { disruption: { consolidationPolicy: ['Empty'] } });
    restrict(sim, pool, ROLLOUT);
    sim.apply(web(3));
    await sim.runFor(5 * MINUTE);
    expect([pool.size, pendingPods(sim)]).toEqual([3, 0]);

    sim.apply(web(1));
    await sim.settle();
    const message = 'no node can be removed for now: it is rolling out';
    expect([pool.size, warningsOf(sim), events(sim, 'ProviderBusy')]).toEqual([3, [message], [message]]);
    expect(sim.plan && allWarnings(sim.plan)).toEqual([`PoolPolicy workers: ${message}`]);

    restrict(sim, pool, {});
    await sim.settle();
    expect([pool.size, warningsOf(sim)]).toEqual([1, []]);
  });

  test('that cannot grow leaves pending pods to the next pool at once', async () => {
    const { sim, pool } = fullPool(1, { weight: 10 });
    restrict(sim, pool, PAUSE);
    await sim.runFor(MINUTE);
    sim.apply(web(2));
    await sim.runFor(MINUTE);
    expect(sim.plan?.launches).toEqual([]);
    expect(events(sim, 'NoNodeLaunched')).toEqual([expect.stringContaining('workers: it is paused')]);

    const fallback = sim.addPool('fallback');
    sim.manage(fallback);
    await sim.runFor(4 * MINUTE);
    expect([pool.size, fallback.size, pendingPods(sim)]).toEqual([1, 1, 0]);
  });

  test('loses no pod when it was paused after its last quiet read', async () => {
    const { sim, pool } = fullPool(2, { disruption: { consolidationPolicy: [] } });
    sim.apply(web(0), deployment('small', { replicas: 2, cpu: 1 }));
    await sim.runFor(HOUR);
    await sim.tick();
    await sim.runFor(20 * SECOND);
    pool.restrictions = PAUSE;
    sim.manage(pool, { disruption: { consolidationPolicy: ['Underutilized'] } });
    await sim.runFor(HOUR);
    expect(sim.journal.evictions).toEqual([]);

    restrict(sim, pool, {});
    await sim.settle();
    expect([sim.journal.evictions.length, pool.size]).toEqual([1, 1]);
  });
});

describe('a turndown', () => {
  async function upgrading() {
    const { sim, pool } = fullPool(3, { autoscaler: 'None' }, { bounds: { min: 3, max: 3 } });
    await sim.runFor(MINUTE);
    await pool.setBounds({ min: 3, max: 9 });
    const surge = [pool.addNode(), pool.addNode()];
    restrict(sim, pool, ROLLOUT);
    await sim.tick();
    sim.apply(ALWAYS);
    await sim.runFor(HOUR);
    const finish = async () => {
      for (const name of surge) pool.shutDown(name);
      await pool.setBounds({ min: 3, max: 3 });
      restrict(sim, pool, {});
      await sim.settle();
    };
    return { sim, pool, finish };
  }

  test('that starts during an upgrade gives back the size and bounds from after it', async () => {
    const { sim, pool, finish } = await upgrading();
    await finish();
    expect(pool.size).toBe(0);
    sim.delete(ALWAYS);
    await sim.settle();
    expect(await pool.describe()).toMatchObject({ size: 3, bounds: { min: 3, max: 3 } });
  });

  test('that ends before the upgrade does has nothing to give back', async () => {
    const { sim, pool, finish } = await upgrading();
    sim.delete(ALWAYS);
    await sim.runFor(HOUR);
    await finish();
    expect(await pool.describe()).toMatchObject({ size: 3, bounds: { min: 3, max: 3 } });
    expect([sim.journal.launches, pendingPods(sim)]).toEqual([[], 0]);
  });

  async function turnedDown(...options: Parameters<typeof fullPool>) {
    const scene = fullPool(...options);
    await scene.sim.runFor(MINUTE);
    scene.sim.apply(ALWAYS);
    await scene.sim.settle();
    return scene;
  }

  test.each(['None', 'Ebbtide'] as const)('wakes during a rollout, with autoscaler %s', async (autoscaler) => {
    const { sim, pool } = await turnedDown(3, { autoscaler });
    restrict(sim, pool, ROLLOUT);
    sim.delete(ALWAYS);
    await sim.runFor(5 * MINUTE);
    expect([pool.size, sim.snapshot.pods.size, pendingPods(sim)]).toEqual([3, 3, 0]);
  });

  test("does not count a rollout's surge nodes towards the size to restore", async () => {
    const { sim, pool } = await turnedDown(3, { autoscaler: 'None' });
    const surge = [pool.addNode(), pool.addNode(), pool.addNode()];
    restrict(sim, pool, ROLLOUT);
    await sim.tick();
    sim.delete(ALWAYS);
    await sim.runFor(3 * HOUR);
    for (const name of surge) pool.shutDown(name);
    restrict(sim, pool, {});
    await sim.settle();
    expect(pool.size).toBe(3);
  });

  test.each([
    ['is known to be fixed', 'Flux sets it'],
    ['is put back', 'something put it back'],
  ])('drains no node below a minimum that %s', async (how, cause) => {
    const { sim, pool } = fullPool(3, {}, { bounds: { min: 2 } });
    if (how === 'is put back') pool.setBounds = async () => {};
    else restrict(sim, pool, { fixedMinimum: cause });
    sim.apply(ALWAYS);
    await sim.settle();
    expect([pool.size, events(sim, 'RemovalStarted').length]).toEqual([2, 1]);
    expect(warningsOf(sim)).toEqual([expect.stringContaining(`minimum of 2 nodes: ${cause}`)]);
  });

  test('that lowers a minimum emits no warning', async () => {
    const { sim, pool } = await turnedDown(3, {}, { bounds: { min: 2 } });
    expect([pool.size, events(sim, 'RemovalBlocked'), events(sim, 'MinimumNotLowered')]).toEqual([0, [], []]);
  });

  test.each([
    ['None', 3],
    ['Ebbtide', 3],
    ['ClusterAutoscaler', 1],
  ] as const)('whose policies are deleted leaves a pool with autoscaler %s at %i', async (autoscaler, size) => {
    const { sim, pool } = await turnedDown(3, { autoscaler }, { bounds: { min: 1, max: 5 } });
    expect(pool.size).toBe(0);
    sim.delete(ALWAYS, POLICY);
    await sim.settle();
    expect(await pool.describe()).toMatchObject({ size, bounds: { min: 1, max: 5 } });
    expect([sim.snapshot.policies.PoolPolicy.size, sim.snapshot.policies.Turndown.size]).toEqual([0, 0]);
  });

  test('whose policies are deleted in a stock-out retries, backing off, with the template that it learnt', async () => {
    const { sim, pool } = await turnedDown(3);
    const describe = pool.describe.bind(pool);
    pool.describe = async () => ({ ...(await describe()), template: undefined });
    pool.runOutOfStock('Refused');
    sim.delete(ALWAYS, POLICY);
    await sim.runFor(HOUR);
    expect(events(sim, 'LaunchFailed').length).toBeLessThan(8);
    pool.restock();
    await sim.settle();
    expect([pool.size, pendingPods(sim), sim.snapshot.policies.PoolPolicy.size]).toEqual([3, 0, 0]);
  });
});
