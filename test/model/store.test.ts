import { expect, test } from 'vitest';
import { MINUTE } from '../../src/api/duration.js';
import { Store } from '../../src/model/store.js';
import { job, pod } from '../support/objects.js';
import { storeOf } from '../support/store.js';

const version = (resourceVersion: number, options = {}) =>
  pod('web', { node: 'n', ...options, metadata: { resourceVersion: `${resourceVersion}` } });
const storeWith = (...objects) => storeOf(objects);

test('a late watch event does not undo the reply to our own write', () => {
  expect(storeWith(version(10, { cpu: 2 }), version(9, { cpu: 1 })).usageOf('n').cpu).toBe(2000);
});

test('a late watch event does not bring back a deleted object', () => {
  const store = storeWith(version(9));
  store.remove(version(11));
  store.put(version(10));
  expect([store.pods.size, store.usageOf('n').pods]).toEqual([0, 0]);
});

test('an object that is missing from a list is dropped, unless it is newer than the list', () => {
  const store = storeWith(version(10));
  store.retain('Pod', new Set(), '9');
  expect(store.pods.size).toBe(1);
  store.retain('Pod', new Set(), '10');
  expect(store.pods.size).toBe(0);
});

test('an object that was missing from one list can come back', () => {
  const store = storeWith(version(10));
  store.retain('Pod', new Set(), '10');
  store.put(version(10));
  expect(store.podsOn('n').size).toBe(1);
});

/** A pod whose labels, owner and shape no other pod has. `life` tells apart pods of the same name. */
const oneOff = (index: number, life = 'first') =>
  pod(`job-${index}`, {
    labels: { job: `${index}` },
    owner: job(`job-${index}`),
    cpu: `${index + 1}m`,
    metadata: { uid: `${life}-${index}` },
  });
const indexes = (count: number) => [...Array(count).keys()];

/** Puts a pod and removes it, and gives what the store made of it. */
function comeAndGo(store: Store, index: number) {
  store.put(oneOff(index));
  const reduced = store.pods.get(`default/job-${index}`);
  store.remove(oneOff(index));
  return reduced;
}

test.each(['labels', 'owner', 'shape'] as const)('the interned %s of a deleted pod is eventually freed', (part) => {
  const store = storeWith();
  const departed = indexes(3000).map((index) => comeAndGo(store, index));
  for (const index of departed.keys()) store.put(oneOff(index, 'second'));
  const stillShared = departed.filter((old, index) => old?.[part] === store.pods.get(`default/job-${index}`)?.[part]);
  expect(stillShared.length).toBeLessThan(40);
});

test('interned values that are in use stay shared, however many other pods come and go', () => {
  const replica = (name: string) => pod(name, { labels: { app: 'web' }, owner: job('web'), memory: '1Gi' });
  const store = storeWith(replica('old'), job('old', { labels: { app: 'idle' }, memory: '2Gi' }));
  for (const index of indexes(3000)) comeAndGo(store, index);
  store.put(replica('new'));
  store.put(job('new', { labels: { app: 'idle' }, memory: '2Gi' }));

  const partsOfPods = [...store.pods.values()].flatMap(({ labels, owner, shape }) => [labels, owner, shape]);
  const partsOfJobs = [...store.workloads.values()].flatMap(({ template, programs, hosts }) => [
    template?.labels,
    template?.shape,
    programs,
    hosts,
  ]);
  expect([new Set(partsOfPods).size, new Set(partsOfJobs).size]).toEqual([3, 4]);
});

test('a deletion is remembered for five minutes, however many follow, and not for ten', () => {
  let now = 0;
  const store = new Store({ now: () => now });
  const pods = indexes(12_001).map((index) => pod(`pod-${index}`));
  for (const [index, each] of pods.entries()) {
    now = (index * MINUTE) / 1000;
    store.remove(each);
  }
  for (const each of pods) store.put(each);
  const isForgotten = (minute: number) => store.pods.has(`default/pod-${minute * 1000}`);
  expect([0, 2, 7, 12].map(isForgotten)).toEqual([true, true, false, false]);
});

test('a refused eviction is dropped once it has lapsed, even if its pod was already gone', () => {
  let now = 0;
  const store = new Store({ now: () => now });
  for (; now < 100; now++) store.noteRefusedEviction(`gone-${now}`, 'No', now + 3);
  expect([...store.refusedEvictions.keys()]).toEqual(['gone-97', 'gone-98', 'gone-99']);
});
