import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FakeGke } from '../../../lab/clouds/gke.js';
import { googleError } from '../../../lab/clouds/gke-wire.js';
import { HOUR } from '../../../src/api/duration.js';
import { failure, startCloud } from './harness.js';

const zoneSizes = (cloud: FakeGke) => cloud.groups.map(({ size }) => size);

test('per-zone limits count over the whole pool, and are restored as they were', async () => {
  const { cloud, provider } = await startCloud(FakeGke);
  const perZone = { enabled: true, locationPolicy: 'BALANCED', minNodeCount: 1, maxNodeCount: 4 } as const;
  cloud.autoscaling = perZone;
  const { bounds } = await provider.describe();
  expect(bounds).toMatchObject({ min: 2, max: 8 });
  await provider.setBounds({ min: 0, max: 3 });
  expect(cloud.autoscaling).toEqual({ enabled: true, locationPolicy: 'BALANCED', totalMaxNodeCount: 3 });
  await provider.setBounds(bounds);
  expect(cloud.autoscaling).toEqual(perZone);
});

test('a pool with no autoscaler has no bounds, and setting some does not switch it on', async () => {
  const { cloud, provider } = await startCloud(FakeGke);
  await provider.setBounds({ min: 1, max: 4 });
  expect(await provider.describe()).toMatchObject({ autoscaled: false, bounds: { min: 0 } });
  expect(cloud.autoscaling).toEqual({ enabled: false });
});

test('growth adds exactly what was asked, to the smallest zones', async () => {
  const { cloud, provider } = await startCloud(FakeGke);
  await provider.grow(3, 4, 'to-4');
  expect(zoneSizes(cloud)).toEqual([2, 2]);
  await provider.grow(4, 7, 'to-7');
  expect(zoneSizes(cloud)).toEqual([4, 3]);
});

test('a zone that had a stock-out is tried last for a while', async () => {
  const { cloud, clock, provider } = await startCloud(FakeGke);
  for (const group of cloud.groups.slice(1)) group.outOfStock = true;
  await provider.grow(3, 4, 'first');
  await provider.withdraw(1);
  await provider.grow(3, 4, 'second');
  expect(zoneSizes(cloud)).toEqual([3, 1]);
  clock.advance(HOUR);
  await provider.grow(4, 5, 'to-5');
  expect(zoneSizes(cloud)).toEqual([3, 2]);
});

test('growth never undoes what the autoscaler added meanwhile', async () => {
  const { cloud, provider } = await startCloud(FakeGke);
  cloud.inject({ before: () => cloud.groups[1]?.resize(4) });
  await provider.grow(3, 4, 'to-4');
  expect(zoneSizes(cloud)).toEqual([2, 5]);
});

test('a slow operation is awaited, and one that never ends is Busy', async () => {
  const { cloud, provider, callsDuring } = await startCloud(FakeGke);
  cloud.operationPolls = 5;
  expect(
    (await callsDuring(() => provider.grow(3, 4, 'to-4'))).filter((name) => name === 'get operations'),
  ).toHaveLength(6);
  cloud.operationPolls = 1000;
  await expect(provider.grow(4, 5, 'to-5')).rejects.toMatchObject(failure('Busy', 'after 120s'));
});

test.for([
  ['ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS', 'NoCapacity'],
  ['QUOTA_EXCEEDED', 'Quota'],
  ['RESOURCE_OPERATION_RATE_EXCEEDED', 'Throttled'],
  ['PERMISSIONS_ERROR', 'Denied'],
  ['INTERNAL_ERROR', 'Unavailable'],
] as const)('an operation that ends in %s is %s', async ([code, fault]) => {
  const { cloud, provider } = await startCloud(FakeGke);
  cloud.operations.nextError = { errors: [{ code, message: 'No' }] };
  await expect(provider.grow(3, 4, 'to-4')).rejects.toMatchObject(failure(fault, code));
});

test('a change of bounds reports a cluster that is busy, and an operation that failed', async () => {
  const { cloud, provider } = await startCloud(FakeGke, { autoscaled: true });
  cloud.inject({ result: googleError(400, 'FAILED_PRECONDITION', 'CLUSTER_ALREADY_HAS_OPERATION') });
  await expect(provider.setBounds({ min: 1, max: 4 })).rejects.toMatchObject(failure('Busy'));
  cloud.operations.nextError = { code: 8, message: 'Insufficient quota' };
  await expect(provider.setBounds({ min: 1, max: 4 })).rejects.toMatchObject(failure('Quota', 'Insufficient quota'));
});

test('is Busy during an upgrade', async () => {
  const { cloud, provider, ids } = await startCloud(FakeGke);
  cloud.overrides = { status: 'RECONCILING' };
  await expect(provider.remove(ids)).rejects.toMatchObject(failure('Busy', 'workers is RECONCILING'));
});

test('a spot pool says so in its labels', async () => {
  const { cloud, provider } = await startCloud(FakeGke);
  cloud.overrides = { config: { machineType: 'e2-standard-4', spot: true } };
  expect(await provider.describe()).toMatchObject({
    spot: true,
    template: { labels: { 'cloud.google.com/gke-spot': 'true', 'topology.kubernetes.io/region': 'europe-west1' } },
  });
});

test('an instance that vanishes between two reads only lacks its launch time', async () => {
  const { cloud, provider } = await startCloud(FakeGke, { size: 1 });
  cloud.inject({ on: /get instances/, result: googleError(404, 'NOT_FOUND', 'notFound') });
  expect((await provider.describe()).instances.map(({ launchedAt }) => launchedAt)).toEqual([undefined]);
});

test('a broken credentials file is Denied, and is not quoted', async () => {
  const { cloud, connect } = await startCloud(FakeGke);
  writeFileSync(cloud.env.GOOGLE_APPLICATION_CREDENTIALS, '{"private_key": hunter2}');
  await expect(connect()).rejects.toMatchObject(failure('Denied', /^(?!.*hunter2).*is not JSON/));
});
