import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/api/duration.js';
import { EXCLUDE_FROM_LOAD_BALANCERS } from '../../src/model/names.js';
import { NOON } from '../planner/scene.js';
import { daemonSet, deployment, object, pod, statefulSet } from '../support/objects.js';
import { bound, consolidating, csi, removed, simulated } from './objects.js';

const service = (spec: object) =>
  object('v1', 'Service', 'default/web', { spec: { selector: { app: 'web' }, ...spec } });
const attachment = object('storage.k8s.io/v1', 'VolumeAttachment', 'attached', {
  spec: { nodeName: 'a', source: { persistentVolumeName: 'pv-data' } },
});
const isExcluded = (sim) => EXCLUDE_FROM_LOAD_BALANCERS in (sim.snapshot.nodes.get('a')?.labels ?? {});
const podsOn = (sim, node = 'a') => [...sim.snapshot.podsOn(node)];

/** Runs until the condition holds, and says how many seconds after noon that was. */
async function secondsUntil(sim, condition: () => boolean) {
  await sim.runUntil(sim.now + 3 * HOUR, condition);
  expect(condition()).toBe(true);
  return (sim.now - NOON) / SECOND;
}
const secondsUntilRemoved = (sim) => secondsUntil(sim, () => removed(sim).includes('a'));

function emptyNode(objects, spec = {}, options = {}) {
  const { sim, pool } = simulated(['a'], options);
  sim.apply(...objects);
  sim.manage(pool, { ...consolidating, ...spec });
  return sim;
}

/** The workload starts on `a`, and `b` then joins with room for it. */
async function movingOffA(objects, spec = {}, options = {}) {
  const { sim, pool } = simulated(['a'], { ...options, start: NOON - 24 * HOUR });
  sim.apply(...objects);
  await sim.runUntil(NOON);
  pool.addNode({ name: 'b', launched: NOON - HOUR });
  sim.apply(pod('anchor', { node: 'b' }));
  sim.manage(pool, { disruption: { ...consolidating.disruption, consolidateAfter: '0s' }, ...spec });
  return sim;
}

describe('load balancers', () => {
  test.each([
    ['LoadBalancer', 'Cluster', 35],
    ['NodePort', 'Cluster', 35],
    ['LoadBalancer', 'Local', 5],
    ['ClusterIP', undefined, 5],
  ])('with a %s Service of policy %s, an empty node goes after %i s', async (type, externalTrafficPolicy, seconds) => {
    const sim = emptyNode([service({ type, externalTrafficPolicy })]);
    expect(await secondsUntilRemoved(sim)).toBe(seconds);
    expect(isExcluded(sim)).toBe(seconds > 5);
  });

  test('the delay can be set, and a restart does not shorten it', async () => {
    const sim = emptyNode([service({ type: 'LoadBalancer' })], {
      disruption: { consolidationPolicy: ['Empty'], loadBalancerDelay: '15m' },
    });
    sim.at(NOON + MINUTE, () => sim.restart());
    expect(await secondsUntilRemoved(sim)).toBe(905);
  });

  test('the delay overlaps the drain', async () => {
    const sim = await movingOffA(
      [service({ type: 'LoadBalancer' }), deployment('web')],
      {},
      { podStartup: 40 * SECOND },
    );
    expect(await secondsUntilRemoved(sim)).toBe(45);
  });

  test('with the Local policy, a node stays in the load balancer for as long as its pod serves', async () => {
    const local = service({ type: 'LoadBalancer', externalTrafficPolicy: 'Local' });
    const sim = await movingOffA(
      [local, deployment('web', { replicas: 2 })],
      {},
      { podStartup: 20 * SECOND, podShutdown: SECOND },
    );
    const excluded = await secondsUntil(sim, () => isExcluded(sim));
    expect(podsOn(sim).filter(({ deleting }) => !deleting)).toEqual([]);
    expect(await secondsUntilRemoved(sim)).toBe(excluded + 35);
  });

  test('a removal that is given up takes the label off', async () => {
    const sim = emptyNode([service({ type: 'LoadBalancer' })]);
    await secondsUntil(sim, () => isExcluded(sim));
    sim.apply(deployment('web'));
    await sim.runFor(HOUR);
    expect([removed(sim), isExcluded(sim)]).toEqual([[], false]);
  });
});

describe('volumes', () => {
  test('the machine waits for a detach', async () => {
    const sim = emptyNode([attachment]);
    sim.at(NOON + 20 * SECOND, () => sim.delete(attachment));
    expect(await secondsUntilRemoved(sim)).toBe(25);
  });

  test('the machine waits for an unmount too, but for two minutes at most', async () => {
    const sim = emptyNode([]);
    sim.cluster.update(
      { kind: 'Node', name: 'a' },
      { status: { volumesInUse: ['kubernetes.io/csi/disk.example.com^disk'] } },
    );
    expect(await secondsUntilRemoved(sim)).toBe(125);
  });

  test("the machine does not wait for a DaemonSet's own volume", async () => {
    const sim = emptyNode([attachment, ...bound('data', csi()), daemonSet('agent', { claims: ['data'] })]);
    expect(await secondsUntilRemoved(sim)).toBe(5);
  });
});

describe('DaemonSet pods', () => {
  const daemonsOn = (sim) =>
    podsOn(sim)
      .map(({ owner, deleting }) => `${owner.name}${deleting ? ' stopping' : ''}`)
      .sort();

  test('stop after the volumes have detached, the critical ones last, and then the machine goes', async () => {
    const network = daemonSet('network', { podSpec: { priority: 2_000_001_000 } });
    const sim = emptyNode([attachment, daemonSet('logs'), network], {}, { podShutdown: 10 * SECOND });
    await sim.runFor(20 * SECOND);
    expect(daemonsOn(sim)).toEqual(['logs', 'network']);
    sim.delete(attachment);
    await sim.runFor(5 * SECOND);
    expect(daemonsOn(sim)).toEqual(['logs stopping', 'network']);
    await sim.runFor(10 * SECOND);
    expect(daemonsOn(sim)).toEqual(['network stopping']);
    expect(await secondsUntilRemoved(sim)).toBe(45);
  });

  test.each([
    ['tolerates every taint, and so comes back', { tolerations: [{ operator: 'Exists' }] }, 10, 15],
    ['is slow to stop', { gracePeriod: 600 }, 600, 65],
    ['opts out', { podAnnotations: { 'cluster-autoscaler.kubernetes.io/enable-ds-eviction': 'false' } }, 10, 5],
  ])('do not block the removal for long when a pod %s', async (_, options, stopSeconds, seconds) => {
    const sim = emptyNode([daemonSet('logs', options)], {}, { podShutdown: stopSeconds * SECOND });
    expect(await secondsUntilRemoved(sim)).toBe(seconds);
  });
});

test.each(['30s', '10m', '40m'])(
  'with a delay of %s and a stuck volume, a node still leaves ahead of its charge',
  async (loadBalancerDelay) => {
    const spec = { billing: { period: '1h' }, disruption: { consolidationPolicy: ['Empty'], loadBalancerDelay } };
    const sim = emptyNode([service({ type: 'LoadBalancer' }), attachment, daemonSet('logs')], spec, {
      podShutdown: HOUR,
    });
    await secondsUntil(sim, () => isExcluded(sim));
    expect(await secondsUntilRemoved(sim)).toSatisfy((seconds) => seconds > 3400 && seconds <= 3540);
  },
);

test('a drain pauses, and is not given up, when its new destination gets a start-up taint back for a moment', async () => {
  const { sim, pool } = simulated(['a'], { podStartup: 10 * SECOND });
  sim.apply(deployment('web', { replicas: 2 }));
  await sim.runFor(MINUTE);
  pool.addNode({ name: 'b' });
  sim.apply(pod('anchor', { node: 'b' }));
  sim.manage(pool, { disruption: { ...consolidating.disruption, consolidateAfter: '0s' } });
  await secondsUntil(sim, () => sim.journal.evictions.length > 0);
  const setTaints = (taints) => sim.cluster.update({ kind: 'Node', name: 'b' }, { spec: { taints } });
  setTaints([{ key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }]);
  await sim.runFor(MINUTE);
  expect(sim.journal.evictions).toHaveLength(1);
  setTaints(null);
  await sim.runFor(MINUTE);
  expect(removed(sim)).toEqual(['a']);
});

describe('a long grace period', () => {
  test.each([
    ['a StatefulSet', statefulSet, {}],
    ['a Deployment', deployment, {}],
    ['a StatefulSet on an hourly pool', statefulSet, { billing: { period: '1h' } }],
  ])('of %s is waited for, so that its pod is evicted once', async (_, workload, spec) => {
    const timing = { podShutdown: 50 * MINUTE, podStartup: MINUTE };
    const sim = await movingOffA([workload('slow', { gracePeriod: 3600 })], spec, timing);
    await sim.runFor(6 * HOUR);
    expect(removed(sim)).toEqual(['a']);
    expect(sim.journal.evictions).toHaveLength(1);
    expect(sim.events.filter(({ reason }) => ['RemovalCancelled', 'MissedBoundary'].includes(reason))).toEqual([]);
  });

  test('of a pod that somebody else deleted is waited out across charges, with one removal', async () => {
    const sim = emptyNode(
      [pod('slow', { node: 'a', gracePeriod: 6 * 3600 })],
      { billing: { period: '1h' } },
      { podShutdown: 5 * HOUR },
    );
    await sim.runFor(MINUTE);
    sim.delete(pod('slow'));
    await sim.runFor(7 * HOUR);
    expect(removed(sim)).toEqual(['a']);
    expect(sim.events.filter(({ reason }) => reason === 'RemovalStarted')).toHaveLength(1);
  });

  test('does not extend the wait for a replacement pod that never turns Ready', async () => {
    const sim = await movingOffA(
      [statefulSet('slow', { gracePeriod: 3600 })],
      {},
      { podShutdown: 15 * MINUTE, podStartup: 24 * HOUR },
    );
    expect(await secondsUntil(sim, () => sim.events.some(({ reason }) => reason === 'RemovalCancelled'))).toBe(25 * 60);
  });
});
