import { describe, expect, test } from 'vitest';
import { FakeGke } from '../../../lab/clouds/gke.js';
import { SECOND } from '../../../src/api/duration.js';
import { failure, startCloud } from './harness.js';

const zoneSizes = (cloud: FakeGke) => cloud.groups.map(({ size }) => size);

describe('a launch that is repeated', () => {
  const LAG = 10 * SECOND;

  test.for([
    ['the size lags', 1, { size: LAG, listing: 0 }],
    ['the size lags', 2, { size: LAG, listing: 0 }],
    ['the size and the list lag', 1, { size: LAG, listing: LAG }],
    ['the size and the list lag', 2, { size: LAG, listing: LAG }],
  ] as const)('adds its nodes once when %s, reply %i is lost and the controller restarts', async ([, nth, lag]) => {
    const { cloud, clock, connect, provider } = await startCloud(FakeGke);
    clock.advance(LAG);
    cloud.lag = lag;
    cloud.inject({ nth, result: 'LoseReply' });
    await expect(provider.grow(3, 6, 'launch')).rejects.toMatchObject(failure('Unavailable'));
    await (await connect()).grow(3, 6, 'launch');
    expect([cloud.size, (await provider.describe()).size]).toEqual([6, 6]);
  });

  test('is carried out after its first operation failed', async () => {
    const { cloud, provider } = await startCloud(FakeGke);
    cloud.operations.nextError = { errors: [{ code: 'RESOURCE_OPERATION_RATE_EXCEEDED' }] };
    await expect(provider.grow(3, 4, 'launch')).rejects.toMatchObject(failure('Throttled'));
    await provider.grow(3, 4, 'launch');
    expect(cloud.size).toBe(4);
  });
});

test("withdrawing takes ebbtide's own instance, and not the autoscaler's", async () => {
  const { cloud, provider } = await startCloud(FakeGke, { autoscaled: true });
  cloud.runOutOfStock();
  await provider.grow(3, 4, 'launch');
  cloud.groups[0]?.resize(4);
  await provider.withdraw(1);
  expect(zoneSizes(cloud)).toEqual([4, 1]);
});

test('after a restart, withdrawing takes an instance that is failing, and not one that is on its way', async () => {
  const { cloud, provider } = await startCloud(FakeGke);
  Object.assign(cloud.groups[0] ?? {}, { launchDelay: 30 * SECOND });
  Object.assign(cloud.groups[1] ?? {}, { outOfStock: true });
  for (const group of cloud.groups) group.resize(group.size + 1);
  await provider.withdraw(1);
  expect(zoneSizes(cloud)).toEqual([3, 1]);
});

test('a per-zone minimum keeps the last node of a zone, until a turndown lowers it', async () => {
  const { cloud, provider } = await startCloud(FakeGke);
  cloud.autoscaling = { enabled: true, minNodeCount: 1, maxNodeCount: 4 };
  const { minPerZone, instances } = await provider.describe();
  const alone = instances.filter(({ zone }) => zone === 'europe-west1-c').map(({ id }) => id);
  expect([minPerZone, alone.length]).toEqual([1, 1]);
  await expect(provider.remove(alone)).rejects.toMatchObject(failure('Busy', 'minimum of 1 node for each zone'));
  await provider.setBounds({ min: 0, max: 8 });
  expect((await provider.describe()).minPerZone).toBeUndefined();
  await provider.remove(alone);
  expect(zoneSizes(cloud)).toEqual([2, 0]);
});

describe('during an upgrade', () => {
  test('a pool that is reconciling still grows, and one that is stopping does not', async () => {
    const { cloud, provider } = await startCloud(FakeGke);
    cloud.overrides = { status: 'RECONCILING' };
    await provider.grow(3, 4, 'first');
    cloud.overrides = { status: 'STOPPING' };
    expect(await provider.describe()).toMatchObject({ size: 4, cannotGrow: 'GKE node pool workers is STOPPING' });
  });

  test.for([
    ['NODE_POOL_SOAKING', [2, 1, 2, 2]],
    ['ROLLBACK_STARTED', [2, 2, 2, 1]],
  ] as const)('in the blue-green phase %s, a new node goes to the groups that will stay', async ([phase, sizes]) => {
    const { cloud, provider } = await startCloud(FakeGke);
    cloud.startBlueGreenUpgrade(phase);
    expect(await provider.describe()).toMatchObject({
      size: 6,
      busy: expect.stringContaining('blue-green'),
      steadySize: false,
    });
    await provider.grow(6, 7, 'launch');
    expect(zoneSizes(cloud)).toEqual(sizes);
  });

  test('a pool that does not say which groups will stay cannot grow', async () => {
    const { cloud, provider } = await startCloud(FakeGke);
    cloud.startBlueGreenUpgrade();
    cloud.overrides = { updateInfo: undefined };
    expect((await provider.describe()).cannotGrow).toContain('blue-green');
  });
});

test('a pool with queued provisioning is not grown, keeps its queue, and can still lose a node', async () => {
  const { cloud, provider, ids } = await startCloud(FakeGke);
  cloud.overrides = { queuedProvisioning: { enabled: true } };
  expect((await provider.describe()).cannotGrow).toContain('ProvisioningRequest');
  await expect(provider.grow(3, 4, 'launch')).rejects.toMatchObject(failure('Busy', 'queued provisioning'));
  cloud.runOutOfStock();
  cloud.groups[0]?.resize(3);
  await provider.withdraw(1);
  await provider.remove(ids.slice(2));
  expect(zoneSizes(cloud)).toEqual([3, 0]);
});

test('an instance that cannot be recreated is a shortage, but does not end a launch in another zone', async () => {
  const { cloud, provider, ids } = await startCloud(FakeGke);
  cloud.recreating.add(ids[2] ?? '');
  expect((await provider.describe()).shortage).toContain('ZONE_RESOURCE_POOL_EXHAUSTED in europe-west1-c');
  await provider.grow(3, 4, 'launch');
  expect([zoneSizes(cloud), (await provider.describe()).shortage]).toEqual([[3, 1], undefined]);
});

test.for([{ canonicalCode: 'RESOURCE_EXHAUSTED' }, { code: 'GCE_STOCKOUT' }])(
  'the condition %j is a shortage',
  async (code) => {
    const { cloud, provider } = await startCloud(FakeGke);
    for (const group of cloud.groups) group.launchDelay = 30 * SECOND;
    cloud.overrides = { conditions: [{ ...code, message: 'Out of stock' }] };
    await provider.grow(3, 4, 'launch');
    expect((await provider.describe()).shortage).toBe('Out of stock');
  },
);
