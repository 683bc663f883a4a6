import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/api/duration.js';
import { allWarnings } from '../../src/planner/index.js';
import { events, fullPool, pendingPods, warningsOf, web } from './scenes.js';

test.each(['Reported', 'Silent'] as const)(
  "a person's scale-up that meets a %s stock-out is left to arrive",
  async (stockOut) => {
    const { sim, pool } = fullPool(2, { disruption: { consolidationPolicy: [] } });
    pool.runOutOfStock(stockOut);
    await pool.grow(2, 5);
    await sim.runFor(3 * HOUR);
    expect(pool.size).toBe(5);
    expect(events(sim, 'SizeNotDelivered')).toEqual([expect.stringContaining('only 2 of 5 machines')]);

    pool.restock();
    await sim.settle();
    expect([pool.machines.length, warningsOf(sim)]).toEqual([5, []]);
  },
);

test.each([
  ['is withdrawn where ebbtide adds and removes nodes', { consolidationPolicy: ['Empty'] }, 0, 0, 1],
  ['is not withdrawn below the minimum', { consolidationPolicy: ['Empty'] }, 2, 0, 2],
  ['stays where ebbtide removes no nodes', { consolidationPolicy: [] }, 0, 0, 3],
  ["stays together with a person's scale-up", { consolidationPolicy: ['Empty'] }, 0, 2, 5],
] as const)('the size of reclaimed machines that do not come back %s', async (_, disruption, minNodes, raise, size) => {
  const { sim, pool } = fullPool(3, { disruption, minNodes });
  await sim.runFor(MINUTE);
  pool.runOutOfStock('Reported');
  if (raise > 0) await pool.grow(3, 3 + raise);
  pool.reclaim(pool.machines.slice(0, 2).map(({ name }) => name));
  sim.apply(web(1));
  await sim.runFor(4 * MINUTE);
  expect([pool.machines.length, pool.size]).toEqual([1, size]);
});

test("pods do not wait for somebody else's size that never comes", async () => {
  const { sim, pool } = fullPool(2, { weight: 10 });
  const fallback = sim.addPool('fallback');
  sim.manage(fallback);
  pool.runOutOfStock('Silent');
  await pool.grow(2, 5);
  await sim.runFor(11 * MINUTE);
  sim.apply(web(3));
  await sim.runFor(4 * MINUTE);
  expect([pendingPods(sim), pool.size, fallback.size]).toEqual([0, 5, 1]);
});

test('a size that somebody raised above a launch is not withdrawn', async () => {
  const { sim, pool } = fullPool(2);
  pool.runOutOfStock('Silent');
  sim.apply(web(4));
  await sim.runFor(MINUTE);
  expect(pool.size).toBe(4);
  await pool.grow(4, 9);
  sim.apply(web(2));
  await sim.runFor(HOUR);
  expect(pool.size).toBe(9);
});

test("a launch on top of somebody else's is withdrawn once, whichever write goes wrong", async () => {
  const run = async (prepare: (sim: ReturnType<typeof fullPool>['sim']) => void) => {
    const { sim, pool } = fullPool(2);
    pool.runOutOfStock('Silent');
    await pool.grow(2, 5);
    sim.apply(web(7));
    await sim.runFor(MINUTE);
    expect(pool.size).toBe(7);
    const before = sim.writes;
    prepare(sim);
    await sim.runFor(12 * MINUTE);
    expect(pool.size).toBe(5);
    return sim.writes - before;
  };
  const writes = await run(() => {});
  expect(writes).toBeGreaterThan(2);
  for (const fault of ['Crash', 'ReplyLost'] as const)
    for (let nth = 1; nth <= writes; nth++) await run((sim) => sim.failWrite(nth, fault));
});

test("an abandoned removal leaves Cluster Autoscaler's scale-up alone", async () => {
  const { sim, pool } = fullPool(3, {
    autoscaler: 'ClusterAutoscaler',
    disruption: { consolidationPolicy: ['Empty'] },
  });
  const withdrawn: number[] = [];
  const withdraw = pool.withdraw.bind(pool);
  pool.withdraw = (atMost) => withdraw(atMost).then(() => void withdrawn.push(atMost));
  pool.remove = () => Promise.reject(new Error('the cloud is down'));
  sim.apply(web(2));
  await sim.runUntil(sim.now + HOUR, () => !!sim.snapshot.policies.PoolPolicy.get('workers')?.record?.removing);

  pool.runOutOfStock('Silent');
  await pool.grow(3, 9);
  sim.apply(web(9));
  await sim.runFor(5 * MINUTE);
  expect([withdrawn, pool.size]).toEqual([[0], 9]);
});

test('a launch keeps its ID through a restart, and the next has another', async () => {
  const { sim, pool } = fullPool(1);
  const ids: string[] = [];
  const grow = pool.grow.bind(pool);
  pool.grow = (from, to, id) => (ids.push(id) === 1 ? Promise.reject(new Error('lost')) : grow(from, to));
  sim.apply(web(2));
  await sim.runUntil(sim.now + MINUTE, () => ids.length > 0);
  sim.restart();
  await sim.runFor(HOUR);
  sim.apply(web(3));
  await sim.runFor(HOUR);
  expect(ids).toEqual([ids[0], ids[0], expect.not.stringMatching(ids[0])]);
});

test.each(['Ebbtide', 'ClusterAutoscaler', 'None'] as const)(
  'a machine whose Node was deleted is reported and left running, with autoscaler %s',
  async (autoscaler) => {
    const { sim, pool } = fullPool(2, { autoscaler });
    await sim.runFor(HOUR);
    sim.cluster.finish({ kind: 'Node', name: 'workers-1' });
    await sim.runFor(3 * HOUR);
    const message = expect.stringContaining('instance workers-1 may still be billed, but its node workers-1 does not');
    expect(events(sim, 'InstanceWithoutNode')).toEqual([message]);
    expect(warningsOf(sim)).toContainEqual(message);
    expect(sim.plan && allWarnings(sim.plan)).toContainEqual(message);
    expect(pool.keeps('workers-1')).toBe(true);
  },
);

test('a machine that ends with its Node, or is still booting, is not reported', async () => {
  const { sim, pool } = fullPool(2);
  await sim.runFor(HOUR);
  pool.reclaim(['workers-1']);
  await sim.runFor(HOUR);
  expect([pendingPods(sim), events(sim, 'InstanceWithoutNode')]).toEqual([0, []]);
});

test("a machine of somebody else's that never registers is reported, and one of ebbtide's is removed", async () => {
  const { sim, pool } = fullPool(1, {}, { boot: 100 * HOUR });
  await pool.grow(1, 2);
  await sim.runFor(HOUR);
  sim.apply(web(2));
  await sim.runFor(12 * MINUTE);
  expect(pool.machines.map(({ name }) => name)).toEqual(['workers-1', 'workers-2']);
  expect(sim.journal.removals.map(({ name }) => name)).toEqual(['workers-3']);
  expect(events(sim, 'InstanceWithoutNode')).toEqual([expect.stringContaining('instance workers-2')]);
});

test('an old machine without a Node is not taken for a failed launch when the cloud gives no launch times', async () => {
  const { sim, pool } = fullPool(2);
  const describe = pool.describe.bind(pool);
  pool.describe = async () => {
    const report = await describe();
    return { ...report, instances: report.instances.map((each) => ({ ...each, launchedAt: undefined })) };
  };
  await sim.runFor(HOUR);
  sim.cluster.finish({ kind: 'Node', name: 'workers-1' });
  await sim.runFor(HOUR);
  expect([pendingPods(sim), sim.journal.removals]).toEqual([0, []]);
});

test('a suspended policy gains no record of its size, which would outlive a restore', async () => {
  const { sim } = fullPool(2, { suspend: true, disruption: { consolidationPolicy: ['Empty'] } });
  await sim.runFor(MINUTE);
  expect(sim.snapshot.policies.PoolPolicy.get('workers')?.record).toBeUndefined();
});
