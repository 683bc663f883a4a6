import { describe, expect, test } from 'vitest';
import { carriedOutInFull } from '../../bench/packing/carry-out.js';
import { firstFitWithinPools } from '../../bench/packing/first-fit.js';
import { nodesOf, poolPolicies, workloadsOf } from '../../bench/packing/objects.js';
import { manyPools, type PoolsState } from '../../bench/packing/pool-states.js';
import { type App, type Machine, type MachineType, machineType } from '../../bench/packing/states.js';
import { STEER_TAINT, ZONE_LABEL } from '../../src/model/names.js';
import { Flow } from '../../src/planner/disruption/search/flow.js';
import { narrownessOf } from '../../src/planner/disruption/search/narrowness.js';
import { object, pod } from '../support/objects.js';
import { planOf, poolPolicy, replicas, worker } from './scene.js';

const consolidationPolicy = ['Empty', 'Underutilized'];

const zoneTerm = (zone: string) => ({ matchExpressions: [{ key: ZONE_LABEL, operator: 'In', values: [zone] }] });

/** The plan without prices, with the named nodes already steered. */
function planFor(machines: readonly Machine[], budgets?: object[], steered: readonly string[] = []) {
  const nodes = nodesOf(machines).map((node) => {
    const { taints = [] } = node.spec as { taints?: object[] };
    return steered.includes(node.metadata.name) ? { ...node, spec: { taints: [...taints, STEER_TAINT] } } : node;
  });
  const workloads = workloadsOf(machines).flatMap(({ set, pods }) => [set, ...pods]);
  const result = planOf([nodes, workloads, poolPolicies(machines, { consolidationPolicy, budgets }, false)]);
  const removed = Object.keys(result.verdicts).filter((name) => result.verdicts[name]?.startsWith('Remove'));
  return { ...result, removed: removed.sort() };
}

/** Each node as its type and its pods, of one core unless they say otherwise. */
const machinesOf = (...nodes: [MachineType, ...Partial<App>[]][]): Machine[] =>
  nodes.map(([type, ...pods], n) => ({
    name: `n${n}`,
    type,
    zone: 'a',
    pods: pods.map((more, p) => ({ name: `app-${n}-${p}`, namespace: 'default', cpu: 1000, memory: 100, ...more })),
  }));

test.for<Pick<PoolsState, 'tie' | 'share'>>([
  { tie: 'nodeSelector', share: 0.5 },
  { tie: 'nodeSelector', share: 1 },
  { tie: 'taint', share: 0.5 },
  { tie: 'affinity', share: 1 },
  { tie: 'zone', share: 0.5 },
  { tie: 'GPU', share: 0.2 },
])('with ties by $tie for $share, the plan is as good as first fit in each pool, and is found again', (ties) => {
  const machines = manyPools(20, { nodes: 60, pools: 12, ...ties });
  const { removed } = planFor(machines);
  expect(machines.length - removed.length).toBeLessThanOrEqual(firstFitWithinPools(machines).length);
  expect(planFor(machines, undefined, removed).removed).toEqual(removed);
});

test.for<Pick<PoolsState, 'tie' | 'share' | 'pools'>>([
  { tie: 'taint', share: 0.5, pools: 20 },
  { tie: 'GPU', share: 0.2, pools: 5 },
])('with ties by $tie, a plan that is too large to improve on is as good as first fit in each pool', (ties) => {
  const machines = manyPools(20, { nodes: 400, ...ties });
  const { removed } = planFor(machines, [{ nodes: '100%' }]);
  expect(machines.length - removed.length).toBeLessThanOrEqual(firstFitWithinPools(machines).length);
});

test('a plan for many pools is carried out with no pod evicted twice', async () => {
  const machines = manyPools(20, { nodes: 16, pools: 4, tie: 'nodeSelector', share: 0.5 });
  const atOnePrice = new Map(machines.map(({ type }) => [type, { ...type, price: 1 }]));
  const equal = machines.map((machine) => ({ ...machine, type: atOnePrice.get(machine.type) ?? machine.type }));
  const { removed } = planFor(machines);
  const end = await carriedOutInFull(equal, { consolidationPolicy });
  expect(end).toMatchObject({ nodes: machines.length - removed.length, evictedAgain: 0 });
});

test('a tied pod is evicted before a larger one that could take its room', () => {
  const [a, b] = [machineType('a', 8, 32, 1), machineType('b', 8, 32, 1)];
  const machines = machinesOf(
    [a, { cpu: 2000, pools: ['a'] }, { cpu: 3000 }],
    [a, ...Array(4).fill({ pools: ['a'] })],
    [b, ...Array(4).fill({ cpu: 1100, pools: ['b'] })],
  );
  expect(planFor(machines).moves).toEqual(['app-0-0-0 n1', 'app-0-1-0 n2']);
});

test('pods that tolerate no dedicated pool are the narrow ones, although each such pool is small', () => {
  const [shared, ...dedicated] = [100, 5, 5, 5].map((size, index) => ({ index, members: Array(size) }));
  const classOf = (...sets) => ({ sets, size: sets.flatMap(({ members }) => [...members]).length });
  const [plain, ...tolerating] = [classOf(shared), ...dedicated.map((own) => classOf(shared, own))];
  expect([...narrownessOf([plain, ...tolerating]).values()]).toEqual([1, 0, 0, 0]);
  expect([...narrownessOf([plain, tolerating[0]]).values()]).toEqual([0, 0]);
});

test.for<[string, (zone: string) => object]>([
  ['node affinity', (zone) => ({ spec: { nodeAffinity: { required: { nodeSelectorTerms: [zoneTerm(zone)] } } } })],
  ['zone label', (zone) => ({ labels: { [ZONE_LABEL]: zone } })],
])("a pod that is tied to a zone by its volume's %s is evicted before a larger one", ([, inZone]) => {
  // The two pods have the same shape, and claims of the same name in different namespaces.
  const withVolume = (namespace: string, node: string, zone: string) => [
    object('v1', 'PersistentVolume', namespace, inZone(zone)),
    object('v1', 'PersistentVolumeClaim', `${namespace}/data`, { spec: { volumeName: namespace } }),
    ...replicas(`${namespace}/db`, [node], {
      cpu: '2',
      labels: { app: 'db' },
      podSpec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
    }),
  ];
  const nodeIn = (name: string, zone: string, cpu: string) =>
    worker(name, { allocatable: { cpu, memory: '32Gi', pods: '110' }, labels: { [ZONE_LABEL]: zone } });
  const { moves } = planOf([
    poolPolicy({ disruption: { consolidationPolicy, budgets: [{ nodes: '100%' }] } }),
    [nodeIn('a1', 'a', '8'), nodeIn('a2', 'a', '4'), nodeIn('b1', 'b', '8'), nodeIn('b2', 'b', '8')],
    [pod('unowned-a', { node: 'a2', cpu: '100m' }), pod('unowned-b', { node: 'b2', cpu: '2' })],
    [...withVolume('one', 'a1', 'a'), ...withVolume('two', 'b1', 'b'), ...replicas('web', ['a1'], { cpu: '3' })],
  ]);
  expect(moves).toEqual(['db-0 a2', 'web-0 b2', 'db-0 b2']);
});

describe('GPUs', () => {
  const plain = machineType('plain', 8, 32, 1);
  const gpu = { ...machineType('gpu', 32, 128, 1), gpus: 4 };

  test('a GPU node does not stay only to hold pods that need no GPU', () => {
    expect(planFor(machinesOf([gpu, {}, {}], [plain, {}], [plain, {}])).removed).toContain('n0');
  });

  test('as many GPU nodes stay as the GPU pods need, however much CPU is free', () => {
    const machines = machinesOf(...Array.from({ length: 12 }, (): [MachineType, Partial<App>] => [gpu, { gpus: 1 }]));
    const { removed, verdicts } = planFor(machines);
    expect(removed).toHaveLength(9);
    expect(Object.values(verdicts).filter((verdict) => verdict === 'Keep NoRoom')).toHaveLength(3);
  });

  test('a pod with more GPUs is evicted before one with more CPU', () => {
    const machines = machinesOf([gpu, { gpus: 1, cpu: 4000 }, { gpus: 2 }], [gpu, { gpus: 1 }, {}, {}]);
    expect(planFor(machines).moves).toEqual(['app-0-1-0 n1', 'app-0-0-0 n1']);
  });
});

test('a node that the search had no work left for is Queued, and one whose pods cannot fit has NoRoom', () => {
  // No two large pods share a node, but the sums cannot tell, and there are too many nodes to try each.
  const type = machineType('a', 8, 32, 1);
  const crowd = (cpu: number) =>
    Object.values(
      planFor(machinesOf(...Array.from({ length: 1500 }, (): [MachineType, Partial<App>] => [type, { cpu }]))).verdicts,
    );
  expect(crowd(4000)).toContain('Keep Queued');
  expect(new Set(crowd(7770))).toEqual(new Set(['Keep NoRoom']));
});

test('a claim on room moves earlier claims to other nodes, and a refused one takes nothing', () => {
  const [a, b, c] = [0, 1, 2].map((index) => ({ index, members: [] }));
  const flow = new Flow();
  for (const set of [a, b, c]) flow.offer(set, 10);
  expect([flow.claim([a, b], 10), flow.claim([b, c], 10)]).toEqual([true, true]);
  expect([flow.claim([a], 11), flow.claim([a], 10), flow.claim([c], 1)]).toEqual([false, true, false]);
});
