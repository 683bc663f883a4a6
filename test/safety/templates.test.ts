import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/api/duration.js';
import { EXCLUDE_FROM_LOAD_BALANCERS } from '../../src/model/names.js';
import { NOON, planOf, worker } from '../planner/scene.js';
import { daemonSet, pod, policy, recorded } from '../support/objects.js';
import { consolidating, reporting, simulated } from './objects.js';

const GPU = 'nvidia.com/gpu';
const shape = { cpu: '4000m', memory: String(16 * 2 ** 30), pods: '110' };
const plain = { allocatable: shape, labels: { pool: 'workers' }, taints: [] };
const withGpu = { ...plain, allocatable: { ...shape, [GPU]: '1' } };
const young = { created: NOON - 6 * MINUTE };
const taint = (key: string) => ({ taints: [{ key, effect: 'NoSchedule' }] });

const pool = (template?: object, spec: object = {}) =>
  policy(
    'PoolPolicy',
    'workers',
    { nodeSelector: { pool: 'workers' }, autoscaler: 'Ebbtide', ...consolidating, ...spec },
    template && recorded({ by: ['PoolPolicy/workers'], template }),
  );

/** How many nodes are launched for a pending pod once the pool is empty, and only its learnt template is left. */
function launchesLater(remembered: object | undefined, objects, podOptions = {}) {
  const { learntTemplate: learnt } = planOf([pool(remembered), ...objects]).plan.pools[0];
  return planOf([pool(learnt), pod('later', podOptions)], NOON + 24 * HOUR).launches.length;
}

describe('a young node', () => {
  test.each([
    'ignore-taint.cluster-autoscaler.kubernetes.io/cni',
    'cni.istio.io/not-ready',
    'readiness.k8s.io/network',
    'ebs.csi.aws.com/agent-not-ready',
    'example.com/warming',
  ])('is starting while it has the taint %s, and is not launched again', (key) => {
    const objects = [
      pool(plain, { startupTaints: ['example.com/warming'] }),
      worker('n', { ...young, ...taint(key) }),
      pod('p'),
    ];
    expect(planOf(objects)).toMatchObject({ verdicts: { n: 'Keep Starting' }, launches: [] });
  });

  test.each([
    ['remembered', pool(withGpu)],
    ['written in the policy', pool(undefined, { template: { allocatable: withGpu.allocatable } })],
  ])('is starting while it lacks a GPU that is %s, and is not launched again', (_, policy) => {
    expect(planOf([policy, worker('n', young), pod('train', { gpus: 1 })])).toMatchObject({
      verdicts: { n: 'Keep Starting' },
      launches: [],
    });
  });

  test('is starting while only its label tells of a GPU', () => {
    const labels = { 'cloud.google.com/gke-accelerator': 'l4' };
    expect(planOf([pool(), worker('n', { ...young, labels })]).verdicts.n).toBe('Keep Starting');
  });

  test("of another instance type is not expected to have the template's GPU", () => {
    const typed = (type: string) => ({ 'node.kubernetes.io/instance-type': type });
    const objects = [pool({ ...withGpu, labels: typed('g1') }), worker('n', { ...young, labels: typed('m1') })];
    expect(planOf(objects).verdicts.n).toBe('Remove Empty');
  });
});

describe('a pool can still grow from zero', () => {
  test.each([
    ['a young node that is smaller', plain, [worker('n', { ...young, cpu: 1 })], { cpu: 3 }],
    ['a GPU that registered late', plain, [worker('n', { ...young, allocatable: { [GPU]: '1' } })], { gpus: 1 }],
    ['a device plugin that crashed', withGpu, [worker('n', { allocatable: { [GPU]: '0' } })], { gpus: 1 }],
    [
      'an old node in another zone whose GPU has not registered',
      withGpu,
      [worker('n', { zone: 'z2', memory: '15Gi' })],
      { gpus: 1 },
    ],
    ['a preemption notice', undefined, [worker('n', taint('cloud.google.com/impending-node-termination'))], {}],
    [
      'a preemption notice on every node',
      plain,
      ['a', 'b'].map((name) => worker(name, taint('aws-node-termination-handler/spot-itn'))),
      {},
    ],
    ['an unknown taint on its last node', plain, [worker('n', taint('example.com/repair'))], {}],
    [
      'an unknown taint that only a DaemonSet tolerates',
      undefined,
      [
        worker('n', taint('example.com/repair')),
        pod('agent', {
          node: 'n',
          owner: daemonSet('agent'),
          tolerations: [{ key: 'example.com/repair', operator: 'Exists' }],
        }),
      ],
      {},
    ],
    ['a temporary taint that the first release remembered', { ...plain, ...taint('NodeWithImpairedVolumes') }, [], {}],
    ['only young nodes, and nothing remembered', undefined, [worker('n', young)], {}],
  ])('after %s', (_, remembered, objects, podOptions) => {
    expect(launchesLater(remembered, objects, podOptions)).toBe(1);
  });

  test("with a start-up taint in its provider's settings", async () => {
    const { sim } = simulated([]);
    const cilium = sim.addPool('cilium');
    reporting(cilium, () => ({ template: { ...cilium.shape, ...taint('node.cilium.io/agent-not-ready') } }));
    sim.manage(cilium);
    sim.apply(pod('web'));
    await sim.runFor(10 * MINUTE);
    expect(sim.snapshot.pods.get('default/web').ready).toBe(true);
  });
});

test.each([
  ['two nodes', ['a', 'b'].map((name) => worker(name, taint('dedicated')))],
  [
    'one node and a pod that names it',
    [
      worker('n', taint('dedicated')),
      pod('own', { node: 'n', tolerations: [{ key: 'dedicated', operator: 'Exists' }] }),
    ],
  ],
])("a pool's own taint is learnt from %s", (_, objects) => {
  expect(launchesLater(plain, objects)).toBe(0);
});

test('a taint that two successive nodes have is learnt, so launches stop for a pod that does not tolerate it', async () => {
  const { sim } = simulated([]);
  const dedicated = sim.addPool('dedicated', taint('example.com/team'));
  reporting(dedicated, () => ({ template: { ...dedicated.shape, taints: [] } }));
  sim.manage(dedicated, consolidating);
  sim.apply(pod('web'));
  await sim.runFor(12 * HOUR);
  expect(sim.journal.launches).toHaveLength(2);
});

test('labels that belong to one node are not learnt', () => {
  const { learntTemplate: learnt } = planOf([
    pool(),
    worker('n', {
      labels: { [EXCLUDE_FROM_LOAD_BALANCERS]: 'true', 'openebs.io/nodename': 'x', 'example.com/host': 'n' },
    }),
  ]).plan.pools[0];
  expect(Object.keys(learnt.labels)).toEqual(['kubernetes.io/os', 'kubernetes.io/arch', 'pool']);
});
