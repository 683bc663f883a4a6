import { describe, expect, test } from 'vitest';
import { reduceNode, type WireNode } from '../../src/model/node.js';
import type { Pod } from '../../src/model/pod.js';
import type { KubeObject } from '../../src/model/wire.js';
import { describeRefusal } from '../../src/scheduling/refusal.js';
import { type NodeInfo, SimulatedScheduler } from '../../src/scheduling/simulated-scheduler.js';
import { Dice } from '../support/dice.js';
import { daemonSet, node, object, pod, replicaSet } from '../support/objects.js';
import { storeOf } from '../support/store.js';
import { randomCluster, randomNode, randomPod, randomTaints } from './random-cluster.js';

const HOST = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';
const web = { labels: { app: 'web' } };
const ofWeb = (topologyKey: string) => ({ topologyKey, labelSelector: { matchLabels: web.labels } });
const required = (...terms: object[]) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
const awayFromWeb = { affinity: { podAntiAffinity: required(ofWeb(HOST)) } };
const spreadOverZones = {
  topologySpreadConstraints: [{ ...ofWeb(ZONE), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }],
};
const onPort = { containers: [{ name: 'main', ports: [{ containerPort: 80, hostPort: 80 }] }] };
const mounting = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const templateOf = (wire: KubeObject) => reduceNode(wire as WireNode);

function setUp(...objects: (KubeObject | readonly KubeObject[])[]) {
  const store = storeOf(objects);
  const scheduler = new SimulatedScheduler(store);
  const podNamed = (name: string) => store.pods.get(`default/${name}`) as Pod;
  const nodeNamed = (name: string) => scheduler.nodes.get(name) as NodeInfo;
  const why = (name: string, on: string) => {
    const refusal = scheduler.refusal(podNamed(name), nodeNamed(on));
    return refusal && describeRefusal(refusal);
  };
  return { store, scheduler, podNamed, nodeNamed, why };
}

const disk = (name: string, spec: object = {}, accessModes = ['ReadWriteOnce']) => [
  object('v1', 'PersistentVolumeClaim', `default/${name}`, { spec: { volumeName: name, accessModes } }),
  object('v1', 'PersistentVolume', name, { spec: { csi: { driver: 'disk', volumeHandle: name }, ...spec } }),
];
const oneDiskOn = (name: string) =>
  object('storage.k8s.io/v1', 'CSINode', name, { spec: { drivers: [{ name: 'disk', allocatable: { count: 1 } }] } });
const inZoneB = { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: ['b'] }] }] };
const scratch = { volumes: [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: {} } } }] };
const defaultClass = (volumeBindingMode: string) => ({
  ...object('storage.k8s.io/v1', 'StorageClass', 'standard', {
    annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' },
  }),
  provisioner: 'disk',
  volumeBindingMode,
});

describe('a refusal says why', () => {
  const nodes = [node('a', { labels: { [ZONE]: 'a' } }), node('b', { labels: { [ZONE]: 'b' } })];
  const beside = (podSpec: object = {}) => pod('other', { node: 'a', ...web, podSpec });

  test.for<[string, object, KubeObject[]]>([
    ["the pod's node selector needs the label disk=ssd", { nodeSelector: { disk: 'ssd' } }, []],
    [
      "the pod's node affinity does not match",
      { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: inZoneB } } },
      [],
    ],
    ['not enough cpu: the pod requests 100m, with 50m free', {}, [pod('big', { node: 'a', cpu: '3950m' })]],
    ['not enough memory: the pod requests 128Mi, with 0 free', {}, [pod('big', { node: 'a', memory: '17Gi' })]],
    ['host port 80/TCP is taken by pod default/other', onPort, [beside(onPort)]],
    ['spread over topology.kubernetes.io/zone would reach a skew of 2, above 1', spreadOverZones, [beside()]],
    ["the pod's anti-affinity rules out a pod in this kubernetes.io/hostname", awayFromWeb, [beside()]],
    ['the anti-affinity of a pod in this kubernetes.io/hostname keeps the pod out', {}, [beside(awayFromWeb)]],
    ['the node lacks the label rack', { affinity: { podAffinity: required(ofWeb('rack')) } }, []],
    ['the volume of claim d cannot be reached', mounting('d'), disk('d', { nodeAffinity: { required: inZoneB } })],
    ['claim d is ReadWriteOncePod', mounting('d'), [...disk('d', {}, ['ReadWriteOncePod']), beside(mounting('d'))]],
    [
      "no more than 1 of disk's volumes",
      mounting('d'),
      [...disk('d'), ...disk('e'), oneDiskOn('a'), beside(mounting('e'))],
    ],
    ['the pod is placed by another scheduler, volcano', { schedulerName: 'volcano' }, []],
    ['the pod uses resource claims', { resourceClaims: [{ name: 'gpu' }] }, []],
    ['the pod uses claim d, which was not found', mounting('d'), []],
    ['the pod uses claim d, whose volume d was not found', mounting('d'), disk('d').slice(0, 1)],
    ['the pod attaches the disk of volume old without a claim', { volumes: [{ name: 'old', iscsi: {} }] }, []],
    ['the pod needs a volume for claim p-scratch, and where', scratch, [defaultClass('Immediate')]],
    [
      'the pod selects namespaces by label',
      { affinity: { podAffinity: required({ ...ofWeb(HOST), namespaceSelector: { matchLabels: { a: 'b' } } }) } },
      [],
    ],
  ])('%s', ([message, podSpec, others]) => {
    expect(setUp(nodes, pod('p', { ...web, podSpec }), others).why('p', 'a')).toContain(message);
  });

  test.for<[string, object, KubeObject[]]>([
    ['its own size', { containers: [{ name: 'main', resources: { requests: { cpu: 4 } } }] }, []],
    ['its own port', onPort, []],
    ['its own anti-affinity', awayFromWeb, []],
    ['its own spread', spreadOverZones, []],
    ['its own exclusive disk', mounting('d'), [...disk('d', {}, ['ReadWriteOncePod']), oneDiskOn('a')]],
    ['its own ephemeral volume', scratch, [defaultClass('WaitForFirstConsumer'), oneDiskOn('a')]],
  ])('a bound pod is not refused for %s', ([, podSpec, others]) => {
    const { why, scheduler, podNamed } = setUp(nodes, pod('p', { node: 'a', ...web, podSpec }), others);
    expect(why('p', 'a')).toBeUndefined();
    expect(scheduler.nodeOf(podNamed('p'))?.name).toBe('a');
  });
});

describe('a new node', () => {
  test('is charged for the DaemonSets that would run on it, and no others', () => {
    const tolerations = [{ operator: 'Exists' }];
    const { scheduler } = setUp(
      daemonSet('logs', { cpu: '200m', tolerations }),
      daemonSet('gpu', { cpu: 1, tolerations, nodeSelector: { gpu: 'yes' } }),
      daemonSet('intolerant', { cpu: 2 }),
    );
    const added = scheduler.addNode(
      'new',
      templateOf(node('old', { taints: [{ key: 'spot', effect: 'NoSchedule' }] })),
    );
    expect(added).toMatchObject({ usage: { cpu: 200, pods: 1 }, labels: { [HOST]: 'new' }, real: undefined });
  });

  test("has its DaemonSets' ports taken", () => {
    const { scheduler, why } = setUp(daemonSet('proxy', { podSpec: onPort }), pod('p', { podSpec: onPort }));
    scheduler.addNode('new', templateOf(node('new')));
    expect(why('p', 'new')).toContain('host port 80/TCP is taken');
  });

  test('copies static pods, DaemonSets missing from a dump, and attach limits from a real node', () => {
    const known = daemonSet('known', { cpu: '1m' });
    const { scheduler, why, podNamed } = setUp(
      [node('a', { labels: { pool: 'x' } }), oneDiskOn('a'), known, ...disk('d'), ...disk('e')],
      pod('known-a', { node: 'a', cpu: '1m', owner: known }),
      pod('unknown-a', { node: 'a', cpu: '20m', owner: daemonSet('unknown') }),
      pod('static-a', { node: 'a', cpu: '300m', annotations: { 'kubernetes.io/config.mirror': 'x' } }),
      [pod('d', { podSpec: mounting('d') }), pod('e', { podSpec: mounting('e') })],
    );
    const added = scheduler.addNode('new', { ...templateOf(node('new')), labels: { pool: 'x' } });
    expect(added.usage.cpu).toBe(321);
    scheduler.bind(podNamed('d'), added);
    expect(why('e', 'new')).toContain('can attach no more than 1');
  });
});

describe('choose', () => {
  const set = replicaSet('web');
  const steered = { taints: [{ key: 'steer', effect: 'PreferNoSchedule' }] };

  test.for<[string, KubeObject[], string | undefined]>([
    ['the emptier node', [node('a'), node('b'), pod('x', { node: 'a', cpu: 1 })], 'b'],
    ['the first of equals', [node('a'), node('b')], 'a'],
    ['a busy node over a steered one', [node('a', steered), node('b'), pod('x', { node: 'b', cpu: 3 })], 'b'],
    ['a steered node when nothing else fits', [node('a', steered), node('b'), pod('x', { node: 'b', cpu: 4 })], 'a'],
    [
      'a fuller node over one with a replica',
      [node('a'), node('b'), pod('x', { node: 'a', owner: set }), pod('y', { node: 'b', cpu: 1 })],
      'b',
    ],
    ['no cordoned node', [node('a', { spec: { unschedulable: true } })], undefined],
  ])('takes %s', ([, objects, expected]) => {
    const { scheduler, podNamed } = setUp(objects, pod('p', { owner: set }));
    expect(scheduler.choose(podNamed('p'), [...scheduler.nodes.values()])?.name).toBe(expected);
  });

  test.for([12, 130])(
    'among %i nodes chooses a feasible one, as if afresh, through binds, taints and rollbacks',
    (nodes) => {
      const dice = new Dice(7);
      const pending = Array.from({ length: 60 }, (_, index) => randomPod(dice, `p${index}`));
      const { store, scheduler } = setUp(randomCluster(dice, { nodes, pods: Math.round(1.5 * nodes) }), pending);
      const among = [...scheduler.nodes.values()];
      const pods = [...store.pods.values()].filter(({ finished }) => !finished);
      for (let step = 0; step < 500; step++) {
        const moving = dice.pick(pods);
        const chosen = scheduler.choose(moving, among);
        const feasible = among.filter((each) => !scheduler.refusal(moving, each));
        expect(chosen ? feasible.includes(chosen) : feasible.length === 0).toBe(true);
        // Nothing is remembered about a new array.
        expect(scheduler.choose(moving, [...among])?.name).toBe(chosen?.name);
        if (chosen) scheduler.bind(moving, chosen);
        if (dice.chance(0.1))
          scheduler.setTaints(dice.pick(among), templateOf(node('x', { taints: randomTaints(dice) })).taints);
        if (dice.chance(0.02)) scheduler.rollback(dice.between(0, scheduler.checkpoint()));
      }
    },
  );

  test('lists a pod once on its own node after it has moved away and back', () => {
    const { scheduler, podNamed } = setUp([node('a'), node('b')], pod('p', { node: 'a' }));
    const [a, b] = scheduler.nodes.values();
    const names = () => [a, b].map((each) => scheduler.podsOn(each).map(({ name }) => name));
    scheduler.bind(podNamed('p'), b);
    expect(names()).toEqual([[], ['p']]);
    scheduler.bind(podNamed('p'), a);
    expect(names()).toEqual([['p'], []]);
  });

  test('among many nodes still takes the emptiest', () => {
    const nodes = Array.from({ length: 150 }, (_, index) => node(`n${index}`));
    const { store, scheduler } = setUp(
      nodes,
      Array.from({ length: 450 }, (_, index) => pod(`p${index}`, { cpu: 1, memory: '4Gi' })),
    );
    const among = [...scheduler.nodes.values()];
    for (const each of store.pendingPods) scheduler.bind(each, scheduler.choose(each, among) as NodeInfo);
    expect(new Set(among.map(({ usage }) => usage.pods))).toEqual(new Set([3]));
  });
});

test.for([1, 2, 3, 4, 5, 6])(
  'after any changes and rollbacks the filters answer as in a new scheduler (seed %i)',
  (seed) => {
    const dice = new Dice(seed);
    const objects = randomCluster(dice, { nodes: 8, pods: 25 });
    const { store, scheduler } = setUp(objects);
    // Pods that are not in the snapshot, like the planner's simulated pods.
    const simulated = storeOf(
      Array.from({ length: 25 }, (_, index) => randomPod(dice, `simulated-${index}`, { volumes: false })),
    );
    const pods = [...store.pods.values(), ...simulated.pods.values()].filter(({ finished }) => !finished);
    const answersOf = (cluster: SimulatedScheduler, asked: readonly Pod[]) =>
      asked.map((each) => [...cluster.nodes.values()].map((target) => cluster.refusal(each, target)?.code));
    const atFirst = answersOf(new SimulatedScheduler(store), pods);

    for (let step = 0; step < 120; step++) {
      const target = dice.pick([...scheduler.nodes.values()]);
      const roll = dice.fraction();
      if (roll < 0.55) scheduler.bind(dice.pick(pods), target);
      else if (roll < 0.75) scheduler.unbind(dice.pick(pods));
      else if (roll < 0.87) scheduler.setTaints(target, templateOf(node('x', { taints: randomTaints(dice) })).taints);
      else if (roll < 0.94) scheduler.addNode(`new-${step}`, templateOf(randomNode(dice, `new-${step}`)));
      else scheduler.rollback(Math.max(0, scheduler.checkpoint() - dice.between(1, 10)));
      scheduler.refusal(dice.pick(pods), dice.pick([...scheduler.nodes.values()]));
      if (step % 20 !== 19) continue;

      const fresh = storeOf(objects.filter(({ kind }) => kind !== 'Pod' && kind !== 'Node'));
      for (const { name, labels, taints, allocatable, real } of scheduler.nodes.values()) {
        const copy = { ...templateOf(node(name)), ...real, labels, taints, allocatable };
        (fresh.nodes as Map<string, unknown>).set(name, copy);
      }
      const copies = pods.map((each) => ({ ...each, nodeName: scheduler.nodeOf(each)?.name }));
      for (const copy of copies) fresh.putPod(copy);
      expect(answersOf(scheduler, pods)).toEqual(answersOf(new SimulatedScheduler(fresh), copies));
    }
    scheduler.rollback(0);
    expect(answersOf(scheduler, pods)).toEqual(atFirst);
    for (const { name, usage } of scheduler.nodes.values()) expect(usage.cpu).toBe(store.usageOf(name).cpu);
  },
);
