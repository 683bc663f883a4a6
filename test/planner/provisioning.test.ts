import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/api/duration.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { daemonSet, deployment, pod } from '../support/objects.js';
import { NOON, planOf, poolPolicy, worker } from './scene.js';

const sized = (name: string, cpu: number, spec = {}) =>
  poolPolicy({ template: { allocatable: { cpu, memory: '64Gi' } }, ...spec }, name);
const pending = (count: number, cpu: number, options = {}) =>
  Array.from({ length: count }, (_, index) => pod(`pending-${cpu}-${index}`, { cpu, ...options }));
const priced = (hourlyPrice: number) => ({ billing: { hourlyPrice } });
const poolsFor = (objects) => planOf(objects).plan.launches.map(({ pool }) => pool.name);

test.each([
  ['existing room first', [sized('workers', 4), worker('n'), pending(2, 3)], ['workers']],
  ['pods share a node', [sized('a', 4), pending(2, 3), pending(2, 1)], ['a', 'a']],
  ['DaemonSets take their share', [sized('a', 4), daemonSet('agent', { cpu: 1 }), pending(2, 2)], ['a', 'a']],
  [
    'the cheapest node that holds the pod',
    [sized('large', 16, priced(0.6)), sized('small', 4, priced(0.2)), pending(1, 3)],
    ['small'],
  ],
  [
    'one large node where it beats several small',
    [sized('large', 16, priced(0.6)), sized('small', 4, priced(0.2)), pending(5, 3)],
    ['large'],
  ],
  [
    'weight over price',
    [sized('dear', 4, { weight: 1, ...priced(9) }), sized('cheap', 4, priced(1)), pending(1, 3)],
    ['dear'],
  ],
  [
    'the next weight past maxNodes',
    [sized('a', 4, { weight: 1, maxNodes: 1 }), sized('b', 4), pending(2, 3)],
    ['a', 'b'],
  ],
  [
    'the pool that the pod selects',
    [sized('a', 4, { weight: 1 }), sized('b', 4), pending(1, 1, { nodeSelector: { pool: 'b' } })],
    ['b'],
  ],
  ['up to minNodes', [sized('a', 4, { minNodes: 2 })], ['a', 'a']],
  ['nothing where no autoscaler is wanted', [sized('a', 4, { autoscaler: 'None' }), pending(1, 1)], []],
  [
    'nothing where Karpenter will',
    [sized('a', 4, { autoscaler: 'Karpenter', weight: 1 }), sized('b', 4), pending(1, 1)],
    [],
  ],
  ['nothing while suspended', [sized('a', 4, { suspend: true }), pending(1, 1)], []],
])('scale-up: %s', (_, objects, pools) => {
  expect(poolsFor(objects)).toEqual(pools);
});

test.each([
  ['Gated', { spec: { schedulingGates: [{ name: 'later' }] } }],
  ['Preempting', { status: { nominatedNodeName: 'n' } }],
  ['UnknownConstraint', { podSpec: { schedulerName: 'volcano' } }],
  ['NoPoolFits', { cpu: 64 }],
])('a pod that is %s launches nothing', (code, options) => {
  const { plan } = planOf([sized('workers', 4), worker('n'), pod('full', { node: 'n', cpu: 4 }), pod('p', options)]);
  expect(plan.launches).toEqual([]);
  expect([...plan.unserved.values()].map((reason) => reason.code)).toEqual([code]);
});

test('a template that promises what new nodes lack does not run the pool up to its maximum', () => {
  const policy = sized('workers', 4, { template: { labels: { disk: 'ssd' } } });
  const objects = [
    policy,
    worker('fresh', { created: NOON - MINUTE }),
    pending(1, 1, { nodeSelector: { disk: 'ssd' } }),
  ];
  const { plan } = planOf(objects);
  expect(plan.launches).toEqual([]);
  expect([...plan.unserved.values()][0].message).toContain('does not fit fresh');
});

test.for([
  ['a quarter of an hour when the stock-out is reported', 'Reported', 0, [5, 10, 15, 15, 15, 15]],
  ['a quarter of an hour when the request is refused', 'Refused', 0, [5, 10, 15, 15, 15, 15]],
  ['an hour when launches time out', 'Silent', 10, [5, 10, 20, 40, 60, 60]],
] as const)('the back-off is jittered, survives restarts, and grows to %s', async ([, how, timeout, limits]) => {
  const sim = new Simulation();
  const pool = sim.addPool('workers');
  pool.runOutOfStock(how);
  sim.manage(pool);
  sim.apply(deployment('web'));
  for (let minutes = 0; minutes < 300; minutes += 7) {
    await sim.runFor(7 * MINUTE);
    sim.restart();
  }
  const tries = sim.events.filter(({ reason }) => reason === 'Launching').map(({ at }) => at);
  const waits = tries.slice(1).map((at, index) => (at - tries[index]) / MINUTE - timeout);
  for (const [index, longest] of limits.entries()) {
    expect(waits[index]).toBeGreaterThanOrEqual(0.8 * longest);
    expect(waits[index]).toBeLessThanOrEqual(longest);
  }
  expect(waits[4]).not.toBe(waits[5]);

  pool.restock();
  await sim.runFor(HOUR + 5 * MINUTE);
  expect(sim.snapshot.pendingPods.size).toBe(0);
  expect(pool.size).toBe(1);
});
