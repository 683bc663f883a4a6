import { describe, expect, test } from 'vitest';
import { FakeAutoScaling } from '../../../lab/clouds/aws.js';
import { FakeEks } from '../../../lab/clouds/eks.js';
import { MINUTE } from '../../../src/api/duration.js';
import { failure, startCloud, victimsOf } from './harness.js';

describe('AZRebalance, with two nodes in each of three zones', () => {
  const start = () => startCloud(FakeEks, { size: 6, zones: 3 });
  const zoneA = ['i-01', 'i-04'];

  test('is reported with the zone of each instance', async () => {
    const { balancedZones, instances } = await (await start()).provider.describe();
    expect(balancedZones).toEqual(['eu-west-1a', 'eu-west-1b', 'eu-west-1c']);
    expect(instances.filter(({ zone }) => zone === 'eu-west-1a').map(({ id }) => id)).toEqual(zoneA);
  });

  test('stops a batch that would empty one zone', async () => {
    const { cloud, provider } = await start();
    await expect(provider.remove(zoneA)).rejects.toMatchObject(failure('Busy', 'eu-west-1a would have 0 nodes'));
    expect([await victimsOf(cloud), cloud.size]).toEqual([[], 6]);
  });

  test('allows a batch that ends even, and is even wherever that batch breaks off', async () => {
    const { cloud, provider } = await start();
    const batch = [...zoneA, 'i-05', 'i-06'];
    cloud.inject({ nth: 3, result: cloud.throttled });
    await expect(provider.remove(batch)).rejects.toMatchObject(failure('Throttled'));
    expect(await victimsOf(cloud)).toEqual([]);
    await provider.remove(batch);
    expect([await victimsOf(cloud), cloud.living()]).toEqual([[], ['i-02', 'i-03']]);
  });

  test('stops nothing once it is suspended', async () => {
    const { cloud, provider } = await start();
    cloud.suspend('AZRebalance');
    expect((await provider.describe()).balancedZones).toBeUndefined();
    await provider.remove(zoneA);
    expect([await victimsOf(cloud), cloud.size]).toEqual([[], 4]);
  });
});

describe('scale-in protection', () => {
  test('keeps that instance, and the rest of its batch', async () => {
    const { cloud, provider, ids } = await startCloud(FakeAutoScaling);
    Object.assign(cloud.history[1] ?? {}, { protected: true });
    const { instances } = await provider.describe();
    expect(instances.map(({ unremovable }) => unremovable)).toEqual([
      undefined,
      expect.stringContaining('protection'),
      undefined,
    ]);
    await expect(provider.remove(ids)).rejects.toMatchObject(failure('Denied', 'i-02 cannot be removed'));
    expect(cloud.size).toBe(3);
  });

  test.for([
    [
      '3 instances have scale-in protection',
      (cloud: FakeAutoScaling) => cloud.history.map((each) => Object.assign(each, { protected: true })),
    ],
    ['Terminate process is suspended', (cloud: FakeAutoScaling) => cloud.suspend('Terminate')],
  ] as const)('a surplus that stays because %s is busy, and the pool can still wake', async ([cause, arrange]) => {
    const { cloud, provider } = await startCloud(FakeAutoScaling);
    arrange(cloud);
    cloud.group.resize(2);
    await cloud.settle();
    expect(await provider.describe()).toMatchObject({ busy: expect.stringContaining(cause), cannotGrow: undefined });
    await provider.setBounds({ min: 1, max: 6 });
    await provider.grow(2, 4, 'launch');
    expect([cloud.min, cloud.living().length]).toEqual([1, 4]);
  });
});

test("an EKS upgrade marks its surge as not the group's own size, and stops removals but not growth", async () => {
  const { cloud, provider, ids } = await startCloud(FakeEks, { zones: 3, max: 4 });
  cloud.startUpgrade();
  const busy = 'EKS node group workers is UPDATING';
  expect(await provider.describe()).toMatchObject({ size: 9, busy, steadySize: false, cannotGrow: undefined });
  await expect(provider.remove(ids.slice(2))).rejects.toMatchObject(failure('Busy', busy));
  await provider.grow(9, 10, 'launch');
  cloud.finishUpgrade();
  expect(await provider.describe()).toMatchObject({ size: 4, bounds: { max: 4 }, busy: undefined });
});

test.for([
  ['is DELETING', { status: 'DELETING' }, {}],
  ['Launch process is suspended', {}, { SuspendedProcesses: [{ ProcessName: 'Launch' }] }],
  ['can only count instances', {}, { DesiredCapacityType: 'vcpu' }],
] as const)('a group cannot grow when it says "%s"', async ([reason, nodegroup, overrides]) => {
  const { cloud, provider } = await startCloud(FakeEks);
  Object.assign(cloud, { nodegroup, overrides });
  expect((await provider.describe()).cannotGrow).toContain(reason);
  await expect(provider.grow(3, 4, 'launch')).rejects.toMatchObject(failure('Busy', reason));
});

describe('an instance refresh', () => {
  test.for(['Pending', 'InProgress', 'Baking', 'RollbackInProgress'])(
    'stops removals while it is %s',
    async (status) => {
      const { cloud, provider, ids } = await startCloud(FakeAutoScaling);
      cloud.refresh = status;
      expect(await provider.describe()).toMatchObject({
        busy: expect.stringContaining('instance refresh'),
        cannotGrow: undefined,
      });
      await expect(provider.remove(ids)).rejects.toMatchObject(failure('Busy', 'instance refresh'));
      cloud.refresh = 'Successful';
      await provider.remove(ids);
      expect(cloud.size).toBe(0);
    },
  );

  test('is a warning that names the right, under an IAM policy that does not allow the read', async () => {
    const { cloud, provider, ids } = await startCloud(FakeAutoScaling);
    cloud.denied = /DescribeInstanceRefreshes/;
    expect((await provider.describe()).warnings).toEqual([
      expect.stringContaining('autoscaling:DescribeInstanceRefreshes'),
    ]);
    await provider.remove(ids);
    expect(cloud.size).toBe(0);
  });

  test('is not taken to be over because the read fails', async () => {
    const { cloud, clock, provider } = await startCloud(FakeAutoScaling);
    cloud.refresh = 'InProgress';
    await provider.describe();
    cloud.denied = /DescribeInstanceRefreshes/;
    clock.advance(MINUTE);
    expect((await provider.describe()).busy).toContain('instance refresh');
  });
});

test.for([
  [{ WarmPoolConfiguration: { PoolState: 'Running' } }, /warm pool.*as much as the node/],
  [{ WarmPoolConfiguration: { PoolState: 'Stopped' } }, /warm pool.*a boot and a disk/],
  [{ NewInstancesProtectedFromScaleIn: true }, /--no-new-instances-protected-from-scale-in/],
] as const)('%j is a warning', async ([overrides, warning]) => {
  const { cloud, provider } = await startCloud(FakeEks);
  cloud.overrides = overrides;
  expect((await provider.describe()).warnings).toEqual([expect.stringMatching(warning)]);
});

test.for([
  ['m5.4xlarge', '110'],
  ['m5.16xlarge', '250'],
] as const)('a managed %s takes %s pods', async ([type, pods]) => {
  const { cloud, provider } = await startCloud(FakeEks, { size: 0 });
  cloud.nodegroup = { instanceTypes: [type] };
  expect((await provider.describe()).template?.allocatable?.pods).toBe(pods);
});
