import { expect, it } from 'vitest';
import { listSleepers, unreadySleeper } from '../../src/cli/overrides/readiness.js';
import { systemClock } from '../../src/model/clock.js';
import { type KubeObject, refOf } from '../../src/model/wire.js';
import { object, pod, statefulSet } from '../support/objects.js';
import { DATABASES, database, NIGHT, turndown } from './fixtures.js';
import { MORNING, Night } from './night.js';

/** Puts the resource to sleep, takes its pods away as its operator would, and wakes it. */
async function woken(spec: object, resource: KubeObject, pods: KubeObject[], ...more: KubeObject[]) {
  const night = new Night(turndown(spec), resource, ...pods, ...more).settle(NIGHT);
  for (const each of pods) night.cluster.finish(refOf(each));
  const sleepers = await listSleepers(night.cluster, undefined, systemClock);
  night.settle(MORNING);
  return { night, missing: () => unreadySleeper(sleepers, night.cluster, undefined, systemClock) };
}

it('a Prometheus is back only when every pod of every shard is Ready', async () => {
  const prometheus = object('monitoring.coreos.com/v1', 'Prometheus', 'watch/k8s', {
    spec: { replicas: 1, shards: 2 },
  });
  const set = statefulSet('watch/prometheus-k8s', {
    owner: prometheus,
    replicas: 0,
    status: { observedGeneration: 1 },
  });
  const { night, missing } = await woken({}, prometheus, [], set);
  expect(await missing()).toBe('Prometheus watch/k8s is not ready: 0 of its 2 pods are');
  night.cluster.add(pod('watch/p-0', { owner: set, node: 'n1' }));
  night.cluster.add(pod('watch/p-1', { owner: set, node: 'n1', ready: false }));
  expect(await missing()).toContain('1 of its 2 pods');
  night.cluster.update(
    { kind: 'Pod', namespace: 'watch', name: 'p-1' },
    { status: { conditions: [{ type: 'Ready', status: 'True' }] } },
  );
  expect(await missing()).toBeUndefined();
});

it.each([
  ['a numeric sleep field', DATABASES],
  ['a boolean sleep field', [{ ...DATABASES[0], path: '/spec/stopped', sleepValue: true }]],
])('a custom resource with %s is back when it has its pods again', async (_, customKinds) => {
  const db = database('shop/db', { instances: 2 });
  const pods = [0, 1].map((index) => pod(`shop/db-${index}`, { owner: db, node: 'n1' }));
  const { night, missing } = await woken({ customKinds }, db, pods);
  expect(await missing()).toContain('0 of its 2 pods');
  for (const index of [2, 3]) night.cluster.add(pod(`shop/db-${index}`, { owner: db, node: 'n1' }));
  expect(await missing()).toBeUndefined();
});

it('a custom resource that had no pods is not waited for', async () => {
  const { missing } = await woken({ customKinds: DATABASES }, database('shop/db'), []);
  expect(await missing()).toBeUndefined();
});
