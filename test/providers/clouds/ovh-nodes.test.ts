import { describe, expect, test } from 'vitest';
import { FakeOvh } from '../../../lab/clouds/ovh.js';
import { MINUTE, SECOND } from '../../../src/api/duration.js';
import type { PoolReport } from '../../../src/model/provider.js';
import { allWarnings, decide } from '../../../src/planner/index.js';
import { policy } from '../../support/objects.js';
import { storeOf } from '../../support/store.js';
import { failure, START, startCloud, victimsOf } from './harness.js';

describe('deleting a node', () => {
  test('loses no other node, however quick OVH is, when its autoscaler grows the pool at the same time', async () => {
    const { cloud, provider, ids } = await startCloud(FakeOvh);
    cloud.inject({ before: () => cloud.group.resize(4) });
    cloud.inject({ on: /GET nodes/, nth: 2, before: () => cloud.group.cull() });
    await provider.remove(ids.slice(2));
    expect([await victimsOf(cloud), cloud.living()]).toEqual([[], ['id-1', 'id-2', 'id-4']]);
  });

  test('is not repeated when the reply is lost and the node still reads as ready', async () => {
    const { cloud, provider, ids } = await startCloud(FakeOvh);
    cloud.listingLag = 1;
    cloud.inject({ on: /DELETE/, result: 'LoseReply' });
    await expect(provider.remove(ids.slice(2))).rejects.toMatchObject(failure('Unavailable'));
    await expect(provider.remove(ids.slice(2))).rejects.toMatchObject(failure('Busy'));
    await provider.remove(ids.slice(2));
    expect([await victimsOf(cloud), cloud.size]).toEqual([[], 2]);
  });

  test("withdraws a failed launch without overwriting the autoscaler's size", async () => {
    const { cloud, provider } = await startCloud(FakeOvh);
    cloud.runOutOfStock();
    await provider.grow(3, 4, 'launch');
    cloud.inject({ before: () => cloud.group.resize(6) });
    await provider.withdraw(1);
    expect(cloud.size).toBe(5);
  });

  test('falls back to the size without the right, and warns until the right is granted', async () => {
    const { cloud, provider, ids } = await startCloud(FakeOvh);
    cloud.denied = /DELETE/;
    cloud.runOutOfStock();
    await provider.grow(3, 4, 'launch');
    await provider.withdraw(1);
    await provider.remove(ids.slice(2));
    expect([await victimsOf(cloud), cloud.size, cloud.living()]).toEqual([[], 2, ids.slice(0, 2)]);
    expect((await provider.describe()).warnings).toEqual([expect.stringContaining('kube/node/delete')]);
    cloud.denied = undefined;
    await provider.remove(ids.slice(1));
    expect((await provider.describe()).warnings).toEqual([]);
  });
});

describe('withdrawing', () => {
  test('keeps the nodes on later pages', async () => {
    const { cloud, provider, ids } = await startCloud(FakeOvh, { size: 9, max: 9 });
    await provider.withdraw(9);
    expect([await victimsOf(cloud), cloud.living()]).toEqual([[], ids]);
  });

  test('is refused when the pool counts more nodes than it lists', async () => {
    const { cloud, provider, ids } = await startCloud(FakeOvh);
    cloud.unlisted = ids.slice(2);
    await expect(provider.withdraw(1)).rejects.toMatchObject(
      failure('Busy', 'counts 3 nodes in pool workers, and lists only 2'),
    );
    expect(cloud.size).toBe(3);
  });

  test('loses no node when a launch that had no node yet lands afterwards', async () => {
    const { cloud, provider } = await startCloud(FakeOvh);
    cloud.group.launchDelay = 30 * SECOND;
    await provider.grow(3, 4, 'launch');
    await provider.withdraw(1);
    expect([await victimsOf(cloud), cloud.size]).toEqual([[], 4]);
  });
});

test("a minimum that raises the size loses no node when the autoscaler's growth came first", async () => {
  const { cloud, provider } = await startCloud(FakeOvh, { size: 1 });
  cloud.inject({ before: () => cloud.group.resize(4) });
  await provider.setBounds({ min: 2, max: 6 });
  expect([await victimsOf(cloud), cloud.size]).toEqual([[], 4]);
});

test('a list whose cursor never advances is an error', async () => {
  const { cloud, provider } = await startCloud(FakeOvh);
  for (const nth of [1, 2])
    cloud.inject({ on: /GET nodes/, nth, result: { headers: { 'X-Pagination-Cursor-Next': 'same' }, body: [] } });
  await expect(provider.describe()).rejects.toMatchObject(failure('Unavailable', 'pages never end'));
});

test.for([
  ['unavailable', 'available', undefined],
  ['available', 'unavailable', 'OVH has no b2-15 in stock'],
] as const)('a flavor that was %s and is now %s is judged as it is now', async ([before, now, shortage]) => {
  const { cloud, provider } = await startCloud(FakeOvh);
  cloud.flavor.state = before;
  await provider.describe();
  cloud.flavor.state = now;
  cloud.group.launchDelay = MINUTE;
  await provider.grow(3, 4, 'launch');
  expect((await provider.describe()).shortage).toBe(shortage);
});

test('a pool cannot grow during an operation, since OVH would refuse', async () => {
  const { cloud, provider } = await startCloud(FakeOvh);
  cloud.status = 'UPDATING';
  expect((await provider.describe()).cannotGrow).toBe('OVH node pool workers is UPDATING');
});

test('a template that cordons new nodes shows as a taint and a warning', async () => {
  const { cloud, provider } = await startCloud(FakeOvh);
  cloud.unschedulable = true;
  const { template, warnings } = await provider.describe();
  expect(template?.taints).toContainEqual({ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' });
  expect(warnings).toEqual([expect.stringContaining('template.spec.unschedulable')]);
});

/** What the status of a policy for this pool would warn of. */
function warningsFor(cloud: FakeOvh, report: PoolReport, spec: object) {
  const { nodeSelector } = cloud;
  const store = storeOf([
    policy('PoolPolicy', 'workers', { nodeSelector, provider: cloud.spec, autoscaler: 'Ebbtide', ...spec }),
  ]);
  store.providers.set('workers', { report });
  return allWarnings(decide(store, START)).join('\n');
}

test('a flavor with a GPU is a warning until launchTimeout allows for it', async () => {
  const { cloud, connect, provider } = await startCloud(FakeOvh, { size: 0 });
  expect(warningsFor(cloud, await provider.describe(), {})).toBe('');
  cloud.flavor.gpus = 1;
  const report = await (await connect()).describe();
  expect(warningsFor(cloud, report, {})).toContain('raise launchTimeout');
  expect(warningsFor(cloud, report, { launchTimeout: '75m' })).toBe('');
});

test('the time that OVH takes to delete a node is measured, and is a warning when it exceeds the margin', async () => {
  const { cloud, clock, provider, ids, callsDuring } = await startCloud(FakeOvh);
  const removeIn = async (index: number, delay: number) => {
    await provider.remove(ids.slice(index, index + 1));
    expect(await callsDuring(() => provider.describe())).not.toContain('GET history');
    clock.advance(delay);
    await cloud.settle();
    clock.advance(MINUTE);
    return (await provider.describe()).removalTime;
  };
  expect(await removeIn(0, 40 * SECOND)).toBe(40 * SECOND);
  expect(await removeIn(1, 4 * MINUTE)).toBe(4 * MINUTE);
  expect(await removeIn(2, 50 * SECOND)).toBe(4 * MINUTE);
  const report = await provider.describe();
  const billing = { preset: 'ovh', anchor: 'Clock' };
  expect(warningsFor(cloud, report, { billing })).toMatch(/took 4m .* raise billing.margin/);
  expect(warningsFor(cloud, report, { billing: { ...billing, margin: '5m' } })).toBe('');
  expect(await callsDuring(() => provider.describe())).not.toContain('GET history');
});
