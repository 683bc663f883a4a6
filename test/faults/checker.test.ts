import { describe, expect, test } from 'vitest';
import { DELETE_MACHINE, MIN_SIZE } from '../../lab/cluster-api/objects.js';
import { Checker } from '../../lab/faults/checker.js';
import { leftoversIn } from '../../lab/faults/leftovers.js';
import { type Deploy, EXCLUDED_FROM_LOAD_BALANCERS, INTENDED } from '../../lab/faults/readers.js';
import type { KubeObject } from '../../src/model/wire.js';
import { CREATED, claim, deployment, node, object, pdb, pod, policy, replicaSet } from '../support/objects.js';

const API = 'cluster.x-k8s.io/v1beta2';
const deleting = { deletionTimestamp: CREATED };

/** One input to the checker: a written object, a deletion, a user's command, the time of day, or a wake check. */
type Step = KubeObject | { gone: KubeObject } | Deploy | 'dusk' | 'dawn' | 'wake check begins' | 'wake check ends';

/** Feeds the steps to a checker, and returns its violations. Objects are successive writes. */
function violationsIn(steps: Step[], startsAtNight = false) {
  let night = startsAtNight;
  const invariants = { protectedNamespace: 'lab', awakeNamespaces: ['ops'], minNodes: { spot: 2 } };
  const checker = new Checker({ ...invariants, mayBeDown: () => night });
  const latest = new Map<string | undefined, KubeObject>();
  for (const step of steps) {
    if (step === 'wake check begins') checker.waking.beginWakeCheck();
    else if (step === 'wake check ends') checker.waking.endWakeCheck(0);
    else if (typeof step === 'string') {
      night = step === 'dusk';
      // The checker reads the time at the next write, whatever that is.
      checker.see({ after: node('any'), at: 0 });
    } else if ('command' in step) checker.seeDeploy(step);
    else if ('gone' in step) checker.see({ before: step.gone, at: 0 });
    else {
      checker.see({ before: latest.get(step.metadata.uid), after: step, at: 0 });
      latest.set(step.metadata.uid, step);
    }
  }
  return checker.violations.map((line) => line.slice(line.indexOf(' ') + 1));
}

const running = (id: string) => pod(id, { node: 'n1', labels: { app: 'web' } });
const evicted = (id: string) => {
  const conditions = [{ type: 'DisruptionTarget', status: 'True', reason: 'EvictionByEvictionAPI' }];
  return pod(id, { node: 'n1', labels: { app: 'web' }, metadata: deleting, status: { conditions } });
};
const deleted = (id: string) => pod(id, { node: 'n1', labels: { app: 'web' }, metadata: deleting });
const duplicated = [deployment('lab/web'), running('lab/a'), running('lab/b')];
const web = [deployment('web', { replicas: 3 }), running('a'), running('b'), running('c')];
const withPdb = [...web, pdb('web', { maxUnavailable: 2 })];

const scaled = (replicas: number, prior?: number, id = 'web') => {
  const record = JSON.stringify({ v: 1, fields: { '/spec/replicas': { prior, set: 0 } } });
  return deployment(id, {
    replicas,
    labels: { [INTENDED]: '3' },
    annotations: prior ? { 'ebbtide.dev/record': record } : {},
  });
};
const machine = (options: object = {}) =>
  object(API, 'Machine', 'default/m1', { status: { nodeRef: { name: 'n1' } }, ...options });
const removal = [machine(), machine({ metadata: deleting, annotations: { [DELETE_MACHINE]: 'ebbtide' } })];
const sized = (replicas: number, annotations = {}) =>
  object(API, 'MachineDeployment', 'default/spot', { spec: { replicas }, annotations });

const volumeTiedTo = (key: string, value: string) => {
  const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }];
  const spec = { claimRef: { namespace: 'default', name: 'data' }, nodeAffinity: { required: { nodeSelectorTerms } } };
  return object('v1', 'PersistentVolume', 'pv1', { spec });
};
const attachment = (options: object = {}) =>
  object('storage.k8s.io/v1', 'VolumeAttachment', 'va1', {
    spec: { nodeName: 'n1', source: { persistentVolumeName: 'pv1' } },
    ...options,
  });
const run = (options: object = {}) => pod('build', { node: 'n1', podSpec: { restartPolicy: 'Never' }, ...options });
const unreachable = node('n1', { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
const deploy = (command: Deploy['command'], error?: string): Deploy => ({ command, state: 'asleep', at: 0, error });
const copy = (prior?: number) =>
  replicaSet('web-1', { owner: scaled(0), annotations: scaled(0, prior).metadata.annotations });
const undone = deployment('web', { replicas: 0, labels: { [INTENDED]: '3' }, cpu: 2 });
const night: Step[] = [scaled(3), 'dusk', scaled(0, 3), 'dawn'];
const wakeCheck = (...steps: Step[]): Step[] => ['wake check begins', ...steps, 'wake check ends'];

describe('the checker reports', () => {
  test.each<[string, Step[], RegExp, boolean?]>([
    ['a protected pod that ends', [deployment('lab/web'), running('lab/a'), evicted('lab/a')], /lab\/a was moved/],
    ['the eviction of a protected duplicate', [...duplicated, evicted('lab/b')], /lab\/b was moved: evicted/],
    [
      'the deletion of more than the duplicate',
      [...duplicated, deleted('lab/b'), deleted('lab/a')],
      /lab\/a was moved/,
    ],
    [
      'the eviction of a protected pod from a removed node',
      [deployment('lab/web'), ...removal, running('lab/a'), evicted('lab/a')],
      /lab\/a was moved/,
    ],
    ['two pods down with no PDB', [...web, evicted('a'), evicted('b')], /2 evicted pods down, and has no budget/],
    [
      'more evictions than the PDB allows',
      [...withPdb, evicted('a'), evicted('b'), evicted('c')],
      /3 evicted .* against its budget/,
    ],
    ['a sleeper with no saved count', [scaled(3), scaled(0)], /lost its count of 3/, true],
    ['a sleeper with the wrong saved count', [scaled(3), scaled(0, 2)], /lost its count of 3/, true],
    ['waking with too few replicas', [scaled(0, 3), scaled(1)], /lost its count of 3/, true],
    ['a sleeper whose record goes without a rollback', [scaled(0, 3), copy(3), scaled(0)], /lost its count of 3/, true],
    ['a rollback that leaves no copy of the count', [scaled(0, 3), copy(), undone], /lost its count of 3/, true],
    [
      'the loss of the last copy after a rollback',
      [scaled(0, 3), copy(3), undone, copy()],
      /lost its count of 3/,
      true,
    ],
    ['sleep by day', [scaled(3), scaled(0, 3)], /should be awake/],
    ['sleep of what is kept alive', [scaled(3, 0, 'ops/web'), scaled(0, 3, 'ops/web')], /should be awake/, true],
    ['the removal of a busy node', [running('a'), ...removal], /n1 was removed while it ran Pod default\/a/],
    ['a removal that named no victim', [machine(), machine({ metadata: deleting })], /without being named/],
    ['a pool shrunk below its minimum', [sized(2), sized(1)], /shrunk to 1, below its minimum of 2/],
    [
      'a deleted claim',
      [claim('data', 'zonal'), claim('data', 'zonal', { metadata: deleting })],
      /default\/data was deleted/,
    ],
    [
      'the removal of a node with a local volume',
      [volumeTiedTo('kubernetes.io/hostname', 'n1'), ...removal],
      /n1 was removed with the local volume of claim default\/data/,
    ],
    ['the removal of a node with an attached volume', [attachment(), ...removal], /pv1 still attached/],
    [
      'the removal of a node while a volume detaches',
      [attachment(), attachment({ metadata: deleting }), ...removal],
      /pv1 still attached/,
    ],
    [
      'the removal of an unreachable node whose pod cannot have stopped',
      [running('a'), unreachable, deleted('a'), ...removal],
      /n1 was removed while it ran/,
    ],
    ['a killed run', [run(), run({ metadata: deleting })], /run of Pod default\/build was killed/],
    ['a failed Helm upgrade', [deploy('helm upgrade', 'conflict')], /helm upgrade failed .*: conflict/],
    ['a failed Helm rollback', [deploy('helm rollback', 'conflict')], /helm rollback failed .*: conflict/],
    ['a workload that sleeps through a day', [...night, 'dusk'], /slept through a whole day/],
    ['a workload that is asleep at the wake check', [...night, ...wakeCheck()], /0 of its 3 replicas .* not back/],
    [
      'a workload that lacks a Ready pod at the wake check',
      [...night, ...wakeCheck(scaled(3), running('a'), running('b'), pod('c', { labels: { app: 'web' } }))],
      /3 of its 3 replicas and 2 Ready pods, so it is not back/,
    ],
  ])('%s', (_, steps, violation, isNight) => {
    expect(violationsIn(steps, isNight)).toEqual([expect.stringMatching(violation)]);
  });
});

test('a protected pod that was there before its node was removed is not excused', () => {
  const violations = violationsIn([deployment('lab/web'), running('lab/a'), ...removal, deleted('lab/a')]);
  expect(violations).toEqual([
    expect.stringMatching(/removed while it ran/),
    expect.stringMatching(/lab\/a was moved/),
  ]);
});

describe('the checker accepts', () => {
  test.each<[string, Step[], boolean?]>([
    ['one eviction after the last pod has been replaced', [...web, evicted('a'), running('d'), evicted('b')]],
    ['as many evictions as the PDB allows', [...withPdb, evicted('a'), evicted('b')]],
    ['a ReplicaSet that deletes its duplicate of a protected pod', [...duplicated, deleted('lab/b')]],
    [
      'the loss of a protected pod that was bound to a removed node',
      [deployment('lab/web'), ...removal, running('lab/a'), deleted('lab/a')],
    ],
    ['a night of sleep', [scaled(3), scaled(0, 3), scaled(3)], true],
    ['the removal of a drained node', [running('a'), evicted('a'), ...removal]],
    ['a pool below its minimum at night', [sized(2), sized(0)], true],
    [
      'the removal of a node whose zonal volume has detached',
      [volumeTiedTo('topology.kubernetes.io/zone', 'a'), attachment(), { gone: attachment() }, ...removal],
    ],
    ['the deletion of a finished run', [run(), run({ phase: 'Succeeded' }), { gone: run({ phase: 'Succeeded' }) }]],
    ['a count that outlives a rollback on a ReplicaSet', [scaled(0, 3), copy(3), undone, scaled(0, 3), copy()], true],
    ['a deploy that succeeds', [deploy('helm upgrade')]],
    [
      'a workload that is back in the morning',
      [...night, ...wakeCheck(scaled(3), running('a'), running('b'), running('c')), 'dusk', scaled(0, 3)],
    ],
  ])('%s', (_, steps, isNight) => {
    expect(violationsIn(steps, isNight)).toEqual([]);
  });
});

describe('after restore', () => {
  const original = new Map([['spot', { [MIN_SIZE]: '1' }]]);
  const steer = { key: 'status-taint.cluster-autoscaler.kubernetes.io/ebbtide-steer', effect: 'PreferNoSchedule' };

  test.each([
    ['a taint', node('n1', { taints: [steer] })],
    ['a record', node('n1', { annotations: { 'ebbtide.dev/record': '{}' } })],
    ["another tool's annotation", pod('a', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } })],
    ['a label', pod('a', { labels: { 'ebbtide.dev/drain-blocked-by': 'x' } })],
    ['a node that is out of load balancers', node('n1', { labels: { [EXCLUDED_FROM_LOAD_BALANCERS]: 'true' } })],
    ['a finalizer', policy('Turndown', 'nights', {}, { metadata: { finalizers: ['ebbtide.dev/restore'] } })],
    ['a placeholder', deployment('ebbtide/headroom')],
    ['a mark on a Machine', machine({ annotations: { [DELETE_MACHINE]: 'ebbtide' } })],
    ['a lowered bound', sized(2, { [MIN_SIZE]: '0' })],
    ['a workload left asleep', scaled(0)],
  ])('%s is a leftover', (_, left) => {
    expect(leftoversIn([left], original)).toHaveLength(1);
  });

  test("the users' own objects are not", () => {
    expect(leftoversIn([scaled(3), node('n1'), sized(2, { [MIN_SIZE]: '1' })], original)).toEqual([]);
  });
});
