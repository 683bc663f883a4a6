import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/api/duration.js';
import { NOON, planOf, poolPolicy, replicas, worker } from '../planner/scene.js';
import { deployment, pod } from '../support/objects.js';
import { consolidating, EVENING, nights, removed, reporting, simulated } from './objects.js';

/** The first letter of a node's name is its zone. */
function zoned(names: string, report: object, instance: (id: string) => object = () => ({})) {
  const { sim, pool } = simulated(names.split(' '));
  reporting(pool, ({ instances }) => ({
    ...report,
    instances: instances.map((each) => ({ ...each, zone: each.id[0], ...instance(each.id) })),
  }));
  return { sim, pool };
}

describe('nothing is drained that the provider would not take', () => {
  test('a zone keeps its minimum', async () => {
    const { sim, pool } = zoned('a1 a2 b1 c1', { minPerZone: 1 });
    sim.apply(deployment('web', { replicas: 4 }));
    sim.manage(pool, consolidating);
    await sim.settle();
    expect(removed(sim).map((name) => name[0])).toEqual(['a']);
    expect(sim.journal.evictions).toHaveLength(1);
  });

  test('balanced zones stay within one node of each other at every step', async () => {
    const { sim, pool } = zoned('a1 a2 a3 b1 b2 b3 c1 c2 c3', { balancedZones: ['a', 'b', 'c'] });
    sim.apply(pod('one', { node: 'a1' }), pod('two', { node: 'a2' }));
    sim.manage(pool, consolidating);
    await sim.settle();
    const sizes = { a: 3, b: 3, c: 3 };
    for (const { name } of sim.journal.removals) {
      sizes[name[0]]--;
      expect(Math.max(...Object.values(sizes)) - Math.min(...Object.values(sizes))).toBeLessThanOrEqual(1);
    }
    expect(sizes).toEqual({ a: 2, b: 1, c: 1 });
  });

  test('an instance with scale-in protection stays', async () => {
    const { sim, pool } = zoned('a1 a2', {}, (id) =>
      id === 'a1' ? { unremovable: 'it is protected from scale-in' } : {},
    );
    sim.manage(pool, consolidating);
    await sim.settle();
    expect(removed(sim)).toEqual(['a2']);
  });

  test('a busy provider stops evictions, and the status says so', async () => {
    const { sim, pool } = simulated(['a', 'b']);
    pool.restrictions = { busy: 'it is being upgraded' };
    sim.apply(deployment('web', { replicas: 2 }));
    sim.manage(pool, consolidating);
    await sim.runFor(HOUR);
    expect(sim.journal.evictions).toEqual([]);
    expect(sim.snapshot.policies.PoolPolicy.get('workers').status.blocked).toContainEqual({
      node: 'a',
      reason: 'ProviderBusy',
      message: expect.stringContaining('it is being upgraded'),
    });
    pool.restrictions = {};
    await sim.runFor(MINUTE);
    await sim.tick();
    await sim.runFor(10 * MINUTE);
    expect(removed(sim)).toHaveLength(1);
  });
});

describe('committed and reserved capacity', () => {
  const template = { allocatable: { cpu: 4, memory: '16Gi' } };
  const monthly = (spec = {}) =>
    poolPolicy({ template, billing: { hourlyPrice: 0.1, committed: true }, ...spec }, 'monthly');
  const hourly = (spec = {}) => poolPolicy({ billing: { hourlyPrice: 1 }, ...spec });
  const web = [worker('a'), ...replicas('web', ['a'])];

  test('reserved capacity is filled, and the on-demand node goes', () => {
    const reserved = worker('a', { labels: { 'karpenter.sh/capacity-type': 'reserved' } });
    const { verdicts } = planOf([poolPolicy(consolidating), reserved, worker('b'), replicas('web', ['a', 'b', 'b'])]);
    expect(verdicts).toEqual({ a: 'Keep Committed', b: 'Remove Underutilized' });
  });

  test.each([
    ['a turndown', (pool) => [pool(), hourly(), nights({ keepAlive: [{ names: ['web'] }] })], EVENING],
    ['consolidation', (pool) => [pool(), hourly(consolidating)], NOON],
    [
      'a move to a higher weight',
      (pool) => [pool({ weight: 9 }), hourly({ disruption: { consolidationPolicy: ['Underweight'] } })],
      NOON,
    ],
  ])('%s launches no committed node, which would stay for good', (_, policies, at) => {
    const uncommitted = (spec = {}) => monthly({ billing: { hourlyPrice: 0.1 }, ...spec });
    expect(planOf([web, policies(uncommitted)], at).launches).toHaveLength(1);
    expect(planOf([web, policies(monthly)], at).launches).toEqual([]);
  });

  test('a pending pod gets a committed node only when no other pool can give one', () => {
    expect(planOf([monthly(), hourly({ template }), pod('p')]).launches).toEqual(['workers PendingPods']);
    expect(planOf([monthly(), pod('p')]).launches).toEqual(['monthly PendingPods']);
  });

  test('a node with no price is not replaced by one that has a price, which would raise the bill', () => {
    const priced = poolPolicy({ template, billing: { hourlyPrice: 0.5 } }, 'priced');
    const { launches, plan } = planOf(
      [web, poolPolicy(), priced, nights({ keepAlive: [{ names: ['web'] }] })],
      EVENING,
    );
    expect([launches, plan.hourlyCost.after]).toEqual([[], 0]);
  });
});

test('a node that waits for other drains is Queued when the pool has no node budgets', async () => {
  const { sim, pool } = simulated(['a', 'b', 'c'], { podStartup: 5 * MINUTE });
  sim.apply(deployment('web', { replicas: 3 }), pod('anchor', { node: 'c' }), pod('brief', { node: 'b' }));
  await sim.runFor(5 * MINUTE);
  sim.manage(pool, { disruption: { ...consolidating.disruption, consolidateAfter: '0s', budgets: [] } });
  await sim.runUntil(NOON + HOUR, () => sim.journal.evictions.length > 0);
  sim.delete(pod('brief'));
  await sim.runFor(MINUTE);
  expect(sim.plan.nodes.find(({ node }) => node.name === 'b').reason.code).toBe('Queued');
});
