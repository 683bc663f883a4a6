import { describe, expect, test } from 'vitest';
import { HOUR } from '../../src/api/duration.js';
import { SCALE_DOWN_DISABLED } from '../../src/model/names.js';
import { planOf, poolPolicy, worker } from '../planner/scene.js';
import { claim, cronJob, deployment, object, pod, statefulSet } from '../support/objects.js';
import {
  affinity,
  bound,
  consolidating,
  csi,
  disposable,
  EVENING,
  inZone,
  MORNING,
  nights,
  onNode,
  removed,
  simulated,
  volume,
} from './objects.js';

const labels = { 'topology.topolvm.io/node': 'a', 'example.com/host': 'a', 'example.com/rack': 'r1' };
const verdictWith = (...objects) =>
  planOf([poolPolicy(consolidating), worker('a', { labels, zone: 'z1' }), ...objects]).verdicts.a;

describe('an empty node', () => {
  test.each([
    ['a local volume', bound('data', onNode('a'))],
    ["a driver's own node label", bound('data', { ...csi(), ...affinity('topology.topolvm.io/node', 'a') })],
    ['any label that holds its name', bound('data', { ...csi(), ...affinity('example.com/host', 'a') })],
    [
      'a local volume with a label of its own',
      bound('data', { local: { path: '/d' }, ...affinity('example.com/rack', 'r1') }),
    ],
    ['a volume with a copy on two nodes', bound('data', { ...csi(), ...affinity('kubernetes.io/hostname', 'z', 'a') })],
    [
      'a hostPath volume that was made for it',
      bound(
        'data',
        { hostPath: { path: '/d' } },
        { claim: { annotations: { 'volume.kubernetes.io/selected-node': 'a' } } },
      ),
    ],
    ['a bound volume whose claim the files lack', [volume('pv', onNode('a'), { status: { phase: 'Bound' } })]],
    [
      'a retained volume whose claim was deleted',
      [volume('pv', { ...onNode('a'), persistentVolumeReclaimPolicy: 'Retain' }, { status: { phase: 'Released' } })],
    ],
    [
      'a claim of another workload than the disposable one',
      [...bound('data-db-x-0', onNode('a')), statefulSet('db', { ...disposable, replicas: 0, storageClass: 'disks' })],
    ],
    [
      'a claim that only one of its users calls disposable',
      [
        ...bound('data-db-0', onNode('a')),
        statefulSet('db', { replicas: 0, storageClass: 'disks' }),
        cronJob('backup', { ...disposable, claims: ['data-db-0'] }),
      ],
    ],
  ])('stays for %s', (_, objects) => {
    expect(verdictWith(objects)).toBe('Keep LocalVolume');
  });

  const database = object('db.example.com/v1', 'Database', 'default/pg', disposable);
  test.each([
    ['a zonal disk', bound('data', inZone('z1'))],
    ['a local volume that nobody has claimed', [volume('pv', onNode('a'), { status: { phase: 'Available' } })]],
    [
      'a released volume that is about to be deleted',
      [volume('pv', { ...onNode('a'), persistentVolumeReclaimPolicy: 'Delete' }, { status: { phase: 'Released' } })],
    ],
    ['a disposable claim', bound('data', onNode('a'), { claim: disposable })],
    ['a disposable volume', bound('data', onNode('a'), { volume: disposable })],
    [
      'a disposable class',
      [...bound('data', onNode('a')), object('storage.k8s.io/v1', 'StorageClass', 'disks', disposable)],
    ],
    [
      'a disposable StatefulSet',
      [...bound('data-db-3', onNode('a')), statefulSet('db', { ...disposable, replicas: 0, storageClass: 'disks' })],
    ],
    [
      'a disposable Deployment',
      [...bound('data', onNode('a')), deployment('web', { ...disposable, replicas: 0, claims: ['data'] })],
    ],
    ['a disposable custom resource', [...bound('data', onNode('a'), { claim: { owner: database } }), database]],
  ])('goes in spite of %s', (_, objects) => {
    expect(verdictWith(objects)).toBe('Remove Empty');
  });
});

test('the plan names the disposable data that goes with a node', () => {
  const { of } = planOf([poolPolicy(consolidating), worker('a'), bound('cache', onNode('a'), { claim: disposable })]);
  expect(of('a').reason.message).toContain('the disposable data of claim default/cache goes with it');
});

test('the node of a volume that no pod uses outlasts days and nights, and its neighbour does not', async () => {
  const { sim, pool } = simulated(['a', 'b']);
  sim.manage(pool, consolidating);
  sim.apply(nights(), ...bound('data', onNode('a')));
  await sim.runFor(48 * HOUR);
  expect(removed(sim)).toEqual(['b']);
});

test('a turndown that evicts running pods still keeps the node of their volume', async () => {
  const { sim, pool } = simulated(['a']);
  sim.manage(pool);
  sim.apply(
    nights({ runningPods: { policy: 'Evict' } }),
    ...bound('data', onNode('a')),
    pod('run', { node: 'a', claims: ['data'] }),
  );
  await sim.runFor(12 * HOUR);
  expect(removed(sim)).toEqual([]);
});

test.each([{}, { committed: true }])(
  'another autoscaler is kept from taking the node, with billing %j',
  async (billing) => {
    const { sim, pool } = simulated(['a']);
    sim.manage(pool, { autoscaler: 'ClusterAutoscaler', billing });
    sim.apply(...bound('data', onNode('a')));
    await sim.runFor(HOUR);
    expect(sim.snapshot.nodes.get('a').annotations[SCALE_DOWN_DISABLED]).toBe('true');
  },
);

test('scale-down is disabled on an unmanaged node while the workload that uses its volume sleeps', async () => {
  const { sim } = simulated(['a', 'b']);
  sim.apply(nights(), ...bound('data', onNode('a')), deployment('db', { claims: ['data'] }));
  const scaleDownDisabled = () =>
    [...sim.snapshot.nodes.values()].flatMap(({ name, annotations }) =>
      SCALE_DOWN_DISABLED in annotations ? name : [],
    );
  await sim.runUntil(EVENING);
  expect(scaleDownDisabled()).toEqual(['a']);
  await sim.runUntil(MORNING + HOUR);
  expect(scaleDownDisabled()).toEqual([]);
});

test('the node on which a sleeping workload used a hostPath volume stays all night', async () => {
  const { sim, pool } = simulated(['a']);
  sim.apply(nights(), ...bound('data', { hostPath: { path: '/data' } }), deployment('db', { claims: ['data'] }));
  await sim.runFor(0);
  pool.addNode({ name: '0-first-by-name' });
  sim.manage(pool);
  await sim.runUntil(MORNING);
  expect(removed(sim)).toEqual(['0-first-by-name']);
});

test('a volume that is bound during a removal cancels the removal', async () => {
  const { sim, pool } = simulated(['a']);
  sim.manage(pool, consolidating);
  sim.apply(claim('data', 'disks'));
  await sim.runUntil(sim.now + HOUR, () => sim.snapshot.nodes.get('a').record?.removal?.drainedAt !== undefined);
  sim.apply(...bound('data', onNode('a')));
  await sim.runFor(HOUR);
  expect(removed(sim)).toEqual([]);
  expect(sim.snapshot.nodes.get('a').taints).toEqual([]);
});
