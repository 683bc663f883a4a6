import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/api/duration.js';
import type { SpecInput } from '../../src/api/kinds.js';
import { STEER_TAINT } from '../../src/model/names.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { deployment, pod, recorded, type WorkloadOptions } from '../support/objects.js';
import { NOON, planOf, poolPolicy, replicas, worker } from './scene.js';

type Spec = Partial<SpecInput<'PoolPolicy'>>;

/** Each list of CPU requests fills one fallback node, with a Deployment per pod. Spot has no nodes yet. */
async function afterAShortage(nodes: (number | WorkloadOptions)[][]) {
  const sim = new Simulation({ podStartup: 10_000 });
  const [spot, fallback] = [sim.addPool('spot'), sim.addPool('fallback')];
  for (const pods of nodes) {
    const name = fallback.addNode();
    for (const [index, pod] of pods.entries())
      sim.apply(deployment(`${name}-pod-${index}`, typeof pod === 'number' ? { cpu: pod } : pod));
    await sim.runFor(MINUTE);
    sim.cluster.update({ kind: 'Node', name }, { spec: { unschedulable: true } });
  }
  for (const { name } of fallback.machines)
    sim.cluster.update({ kind: 'Node', name }, { spec: { unschedulable: null } });

  const manage = (forFallback: Spec = {}, forSpot: Spec = {}) => {
    const disruption = { consolidationPolicy: ['Empty' as const, 'Underweight' as const] };
    sim.manage(spot, { weight: 10, disruption, ...forSpot });
    sim.manage(fallback, { disruption, ...forFallback });
  };
  const tally = () => ({
    spot: spot.machines.length,
    fallback: fallback.machines.length,
    launches: sim.journal.launches.length,
    evictions: sim.journal.evictions.length,
  });
  const reasonOf = (name: string) => sim.plan?.nodes.find(({ node }) => node.name === name)?.reason;
  const reported = (reason: string) => sim.events.filter((event) => event.reason === reason);
  return { sim, spot, fallback, manage, tally, reasonOf, reported };
}

test('nothing is evicted before consolidateAfter has passed and the replacement is Ready', async () => {
  const { sim, manage, tally } = await afterAShortage([[2, 2]]);
  const start = sim.now - MINUTE;
  manage();
  await sim.settle();
  expect(tally()).toEqual({ spot: 1, fallback: 0, launches: 1, evictions: 2 });
  expect(sim.journal.launches[0]?.launched).toBe(start + 5 * MINUTE);
  expect(sim.journal.evictions[0]?.at).toBe(start + 8 * MINUTE);
});

test('spare room is used before any node is launched', async () => {
  const { sim, spot, manage, tally } = await afterAShortage([[1, 1]]);
  spot.addNode();
  sim.apply(deployment('resident', { cpu: 2, nodeSelector: { pool: 'spot' } }));
  manage();
  await sim.settle();
  expect(tally()).toEqual({ spot: 1, fallback: 0, launches: 0, evictions: 2 });
});

test.each([
  ['one at a time', undefined],
  ['all at once', [{ nodes: '100%' }]],
])('small nodes share one replacement when they go %s', async (_, budgets) => {
  const { sim, manage, tally } = await afterAShortage([[1], [1], [2]]);
  manage({ disruption: { consolidationPolicy: ['Underweight'], budgets } });
  await sim.settle();
  expect(tally()).toEqual({ spot: 1, fallback: 0, launches: 1, evictions: 3 });
});

const STAYS = { cpu: 1, nodeSelector: { pool: 'fallback' } };

test.each([
  [['Underweight'], { spot: 0, fallback: 2, launches: 0, evictions: 0 }],
  [['Underutilized'], { spot: 0, fallback: 2, launches: 0, evictions: 0 }],
  [['Underweight', 'Underutilized'], { spot: 1, fallback: 1, launches: 1, evictions: 2 }],
] as const)('part moves up and the rest sideways only with both reasons: %j', async (reasons, expected) => {
  const { sim, manage, tally } = await afterAShortage([[3, STAYS], [{ ...STAYS, cpu: 3 }]]);
  manage({ disruption: { consolidationPolicy: [...reasons] } });
  await sim.settle();
  expect(tally()).toEqual(expected);
});

test('weight decides and not price, so a dearer pool is refilled and stays full', async () => {
  const { sim, manage, tally } = await afterAShortage([[3]]);
  const disruption = { consolidationPolicy: ['Underweight' as const, 'Underutilized' as const] };
  manage({ disruption, billing: { hourlyPrice: 0.1 } }, { disruption, billing: { hourlyPrice: 0.9 } });
  await sim.settle();
  expect(tally()).toEqual({ spot: 1, fallback: 0, launches: 1, evictions: 1 });
});

test('a pod that selects the fallback pool keeps its node, and its neighbours stay with it', async () => {
  const { sim, manage, tally, reasonOf } = await afterAShortage([[2, STAYS], [3]]);
  manage();
  await sim.settle();
  expect(tally()).toEqual({ spot: 1, fallback: 1, launches: 1, evictions: 1 });
  expect(reasonOf('fallback-1')).toMatchObject({
    code: 'NoRoom',
    message: expect.stringContaining('fallback-1-pod-1'),
  });
});

test("a pod that does not tolerate the preferred pool's taint keeps its node", async () => {
  const { sim, manage, tally } = await afterAShortage([[1]]);
  manage({}, { template: { taints: [{ key: 'spot', effect: 'NoSchedule' }] } });
  await sim.settle();
  expect(tally()).toEqual({ spot: 0, fallback: 1, launches: 0, evictions: 0 });
});

test('nodes on the top weight are left alone, however little they hold', async () => {
  const { sim, manage, tally } = await afterAShortage([[1], [1]]);
  manage({ weight: 10 });
  await sim.settle();
  expect(tally()).toEqual({ spot: 0, fallback: 2, launches: 0, evictions: 0 });
});

test.each(['Refused', 'Reported', 'Silent'] as const)(
  'a stock-out that is %s costs no eviction, and is tried ever less often',
  async (how) => {
    const { sim, spot, manage, tally, reported } = await afterAShortage([[2, 2], [3]]);
    spot.runOutOfStock(how);
    manage();
    await sim.runFor(DAY);
    expect(tally()).toEqual({ spot: 0, fallback: 2, launches: 0, evictions: 0 });
    // The back-off settles at 48 to 60 minutes, or at 12 to 15 when the provider says that it has no stock.
    expect(reported('LaunchFailed').length).toBeLessThanOrEqual(how === 'Silent' ? 33 : 122);

    spot.restock();
    await sim.runFor(HOUR + 15 * MINUTE);
    expect(tally()).toEqual({ spot: 2, fallback: 0, launches: 2, evictions: 3 });
  },
);

test('the back-off outlives the controller', async () => {
  const { sim, spot, manage, reported } = await afterAShortage([[3]]);
  spot.runOutOfStock('Refused');
  manage();
  await sim.runUntil(sim.now + HOUR, () => reported('LaunchFailed').length > 0);
  const failedAt = sim.now;
  spot.restock();
  sim.restart();
  await sim.settle();
  expect(sim.journal.launches[0]?.launched).toBeGreaterThanOrEqual(failedAt + 4 * MINUTE);
});

test('a node whose replacement never came still goes as soon as it empties', async () => {
  const { sim, spot, manage, tally, reported } = await afterAShortage([[3]]);
  spot.runOutOfStock('Refused');
  manage();
  await sim.runUntil(sim.now + DAY, () => reported('LaunchFailed').length === 6);
  sim.apply(deployment('fallback-1-pod-0', { cpu: 3, replicas: 0 }));
  await sim.runFor(7 * MINUTE);
  expect(tally().fallback).toBe(0);
});

test('the next weight is tried while the top one is out of stock', async () => {
  const { sim, spot, manage, tally } = await afterAShortage([[3]]);
  const second = sim.addPool('second');
  sim.manage(second, { weight: 5 });
  spot.runOutOfStock();
  manage();
  await sim.settle();
  expect([second.size, tally()]).toEqual([1, { spot: 0, fallback: 0, launches: 1, evictions: 1 }]);
});

test.each([
  ['young counts as a failed launch', 20 * MINUTE, 1],
  ['later does not', 40 * MINUTE, 0],
])('a replacement that is reclaimed %s', async (_, after, failures) => {
  const { sim, spot, manage, reported } = await afterAShortage([[3]]);
  manage();
  await sim.runFor(after);
  spot.reclaim();
  await sim.runFor(MINUTE);
  expect(reported('LaunchFailed')).toHaveLength(failures);
});

test('moves pause while a workload pod is pending', async () => {
  const { sim, manage, tally, reasonOf } = await afterAShortage([[3]]);
  await sim.runFor(HOUR);
  sim.apply(deployment('urgent', { cpu: 4 }));
  manage();
  await sim.runFor(2 * MINUTE);
  expect(reasonOf('fallback-1')?.code).toBe('PendingPods');
  expect(tally()).toEqual({ spot: 1, fallback: 1, launches: 1, evictions: 0 });
  await sim.settle();
  expect(tally()).toEqual({ spot: 2, fallback: 0, launches: 2, evictions: 1 });
});

test.each([
  [9, 'Keep PendingPods'],
  [10, 'Remove Underweight'],
])('%d minutes after the scheduler refused a pod that seems to fit, a move is: %s', (minutes, verdict) => {
  const disruption = { consolidationPolicy: ['Underweight'], consolidateAfter: '0s' };
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
  const refused = pod('refused', { created: NOON, podSpec: { nodeSelector: { pool: 'spot' } } });
  const objects = [
    [poolPolicy({ disruption }), worker('low'), ...replicas('web', ['low'])],
    [poolPolicy({ weight: 10 }, 'spot'), worker('high', { labels: { pool: 'spot' } })],
    { ...refused, status: { phase: 'Pending', conditions } },
  ];
  expect(planOf(objects, NOON + minutes * MINUTE).verdicts.low).toBe(verdict);
});

test('a node that was steered only for its low weight has no head start on going', () => {
  const steered = (name: string, record: object) => worker(name, { taints: [STEER_TAINT], ...recorded(record) });
  const policy = poolPolicy({ minNodes: 1, disruption: { consolidationPolicy: ['Empty'] } });
  expect(planOf([policy, steered('a', { bypassed: true }), steered('b', {})]).verdicts).toEqual({
    a: 'Keep MinNodes',
    b: 'Remove Empty',
  });
});

test('a pod that lands low again ends the drain, and pauses moves out of its pool', async () => {
  // It ignores the soft taint, and prefers the pool that it came from.
  const preference = { matchExpressions: [{ key: 'pool', operator: 'In', values: ['fallback'] }] };
  const homesick = {
    cpu: 1,
    tolerations: [{ operator: 'Exists', effect: 'PreferNoSchedule' }],
    podSpec: {
      affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } },
    },
  };
  const { sim, manage, tally, reported } = await afterAShortage([[{ ...homesick, replicas: 3 }], [STAYS]]);
  manage();
  await sim.runUntil(sim.now + HOUR, () => reported('RemovalCancelled').length > 0);
  expect(reported('RemovalCancelled')).toMatchObject([{ cause: 'LandedLow' }]);
  await sim.runFor(3 * MINUTE);
  expect(tally()).toMatchObject({ fallback: 2, evictions: 1 });
  expect(sim.snapshot.policies.PoolPolicy.get('fallback')?.record?.moveBackoff?.until).toBeGreaterThan(sim.now);
});
