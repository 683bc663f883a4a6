import { expect, test } from 'vitest';
import { carriedOut } from '../../bench/packing/carry-out.js';
import type { Machine } from '../../bench/packing/states.js';
import { MINUTE } from '../../src/api/duration.js';
import { SAVE_TAINT } from '../../src/model/names.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { planOf, poolPolicy, replicas, worker } from './scene.js';

/** Each node's pods, in cores out of 10. The first four stay, and have just room for the pods of the others. */
const TIGHT = [[6], [6], [7], [6], [1, 2, 2], [2, 2, 1], [1, 1, 3]];
const ONE_AT_A_TIME = { consolidationPolicy: ['Underutilized' as const], budgets: [{ nodes: 1 }] };

const workloadsOn = (nodes: number[][], podSpec?: object) =>
  nodes.flatMap((cores, n) => cores.flatMap((cpu, p) => replicas(`app-${n}-${p}`, [`n${n}`], { cpu, podSpec })));

function saved(nodes: number[][], spec: object = {}, { podSpec = undefined, more = [] } = {}) {
  const workers = nodes.map((_, n) => worker(`n${n}`, { cpu: 10 }));
  const policy = poolPolicy({ disruption: ONE_AT_A_TIME, ...spec });
  const { plan } = planOf([policy, workers, workloadsOn(nodes, podSpec), more]);
  expect(plan.nodes.filter(({ planned }) => planned).length).toBeGreaterThan(1);
  return [...plan.saved];
}

/** A pool that the workers' pods cannot use: four nodes that stay, and an empty one. */
function gpuPool(spec: object, taints: object[] = []) {
  const gpu = { key: 'gpu', effect: 'NoSchedule' };
  const nodes = [0, 1, 2, 3, 4].map((n) => worker(`gpu${n}`, { labels: { pool: 'gpu' }, taints: [gpu, ...taints] }));
  return [poolPolicy({ minNodes: 4, disruption: { consolidationPolicy: ['Empty'] }, ...spec }, 'gpu'), ...nodes];
}

test.each([
  ['is not saved', []],
  ['is given back', [SAVE_TAINT]],
])('room in a pool with no moves of its own %s', (_, taints) => {
  expect(saved(TIGHT, {}, { more: gpuPool({}, taints) })).toEqual(['n0']);
});

test('no room is saved beside a Karpenter pool, or for pods with a preference that could outweigh the taint', () => {
  expect(saved(TIGHT, {}, { more: gpuPool({ autoscaler: 'Karpenter' }) })).toEqual([]);
  const spread = { maxSkew: 1, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' };
  expect(saved(TIGHT, {}, { podSpec: { topologySpreadConstraints: [spread] } })).toEqual([]);
});

test('no room is saved for pods whose scheduler fills the fullest node first', () => {
  expect(saved(TIGHT, {}, { podSpec: { schedulerName: 'gke.io/optimize-utilization-scheduler' } })).toEqual([]);
});

test('room is saved on the emptiest quarter of the nodes that stay', () => {
  expect(saved(TIGHT)).toEqual(['n0']);
});

/** The same nodes, in pools that are each too small for a quarter of them to be a node. */
function savedAcrossPools(consolidationPolicyOfN0: string[]) {
  const pools = ['a', 'b', 'b', 'c', 'c', 'c', 'c'];
  const workers = pools.map((pool, n) => worker(`n${n}`, { cpu: 10, labels: { pool } }));
  const policies = ['b', 'c'].map((name) => poolPolicy({ disruption: ONE_AT_A_TIME }, name));
  const first = poolPolicy({ disruption: { ...ONE_AT_A_TIME, consolidationPolicy: consolidationPolicyOfN0 } }, 'a');
  return [...planOf([first, policies, workers, workloadsOn(TIGHT)]).plan.saved];
}

test('small pools save room together, but not one whose policy drains no node', () => {
  expect(savedAcrossPools(['Underutilized'])).toEqual(['n0']);
  expect(savedAcrossPools(['Empty'])).not.toContain('n0');
});

test.each([
  ['the nodes drain together', TIGHT, { disruption: { ...ONE_AT_A_TIME, budgets: [] } }],
  ['Karpenter would read the taint as a hard one', TIGHT, { autoscaler: 'Karpenter' }],
  ['every gap will stay large enough', [[6], [6], [6], [6], [1], [1], [1]], { minNodes: 4 }],
])('no room is saved when %s', (_, nodes, spec) => {
  expect(saved(nodes, spec)).toEqual([]);
});

test('three nodes drain one at a time into the last gaps, and no pod moves twice', async () => {
  const type = { name: 'workers', cpu: 10_000, memory: 400_000, price: 1 };
  const machines: Machine[] = TIGHT.map((cores, n) => ({
    name: `n${n}`,
    type,
    zone: 'a',
    pods: cores.map((each, p) => ({ name: `app-${n}-${p}`, namespace: 'default', cpu: each * 1000, memory: 100 })),
  }));
  expect(await carriedOut(machines, ONE_AT_A_TIME)).toMatchObject({ nodes: 4, evictions: 9 });
});

test('a steered node has more soft taints than a saved one, and none is left at the end', async () => {
  const sim = new Simulation({ podStartup: 10_000 });
  const pool = sim.addPool('workers', { allocatable: { cpu: '10' } });
  for (const n of TIGHT.keys()) pool.addNode({ name: `n${n}` });
  for (const object of workloadsOn(TIGHT)) sim.cluster.add(object);
  await sim.runFor(10 * MINUTE);
  const taints = () =>
    [...sim.snapshot.nodes.values()].map(({ taints }) => taints.map(({ key }) => key.split('/ebbtide-')[1]).join());

  sim.manage(pool, { disruption: ONE_AT_A_TIME });
  await sim.runFor(1000);
  expect(taints().sort()).toEqual([
    '',
    '',
    '',
    'save-room',
    'steer,save-room',
    'steer,save-room',
    'steer,save-room,leaving',
  ]);
  await sim.settle();
  expect(new Set(taints())).toEqual(new Set(['']));
});

test('room that is saved in pools to which no pod is planned stays saved, and the cluster settles', async () => {
  const sim = new Simulation({ podStartup: 10_000 });
  const layout = { a: [...Array(6).fill([8]), [3], [2], [2, 2]], b: [[7]], c: [[7]] };
  const pools = Object.entries(layout).map(([name, nodes]) => {
    const pool = sim.addPool(name, { allocatable: { cpu: '10' } });
    for (const [n, cores] of nodes.entries()) {
      pool.addNode({ name: `${name}${n}` });
      const objects = cores.flatMap((cpu, p) => replicas(`app-${name}${n}-${p}`, [`${name}${n}`], { cpu }));
      for (const object of objects) sim.cluster.add(object);
    }
    return pool;
  });
  await sim.runFor(10 * MINUTE);
  // The nodes are held until their hour ends, so the same moves are planned on pass after pass.
  const billing = { hourlyPrice: 1, period: '1h' };
  for (const pool of pools)
    sim.manage(pool, { billing, minNodes: pool.name === 'a' ? 6 : 1, disruption: ONE_AT_A_TIME });
  await sim.runFor(MINUTE);
  const { writes } = sim;
  await sim.tick();
  expect(sim.writes).toBe(writes);

  await sim.settle();
  expect(sim.journal.evictions.length).toBeGreaterThan(0);
  expect([...sim.snapshot.nodes.values()].flatMap(({ taints }) => taints)).toEqual([]);
});
