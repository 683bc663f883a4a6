import { describe, expect, test } from 'vitest';
import { FakeAutoScaling } from '../../../lab/clouds/aws.js';
import { errorOf } from '../../../lab/clouds/aws-wire.js';
import { FakeEks } from '../../../lab/clouds/eks.js';
import { HOUR } from '../../../src/api/duration.js';
import { connectTo, failure, startCloud } from './harness.js';

describe('an Auto Scaling group', () => {
  test('warns of AZRebalance over several zones, until it is suspended', async () => {
    const { cloud, provider } = await startCloud(FakeAutoScaling);
    expect((await provider.describe()).warnings).toEqual([]);
    cloud.overrides = { AvailabilityZones: ['eu-west-1a', 'eu-west-1b'] };
    const report = await provider.describe();
    expect(report.warnings).toEqual([
      expect.stringContaining(
        'suspend-processes --auto-scaling-group-name eks-workers-lab --scaling-processes AZRebalance',
      ),
    ]);
    expect(report.template?.labels).not.toHaveProperty(['topology.kubernetes.io/zone']);
    cloud.overrides = {
      ...cloud.overrides,
      SuspendedProcesses: [{ ProcessName: 'AZRebalance' }, { ProcessName: 'Launch' }],
    };
    expect((await provider.describe()).warnings).toEqual([expect.stringContaining('Launch process is suspended')]);
  });

  test('reports the smallest of mixed instance types, and knows spot from the mix', async () => {
    const { cloud, provider } = await startCloud(FakeAutoScaling, { size: 0 });
    const Overrides = [{ InstanceType: 'm5.xlarge' }, { InstanceType: 'm5.large' }];
    const InstancesDistribution = { OnDemandBaseCapacity: 0, OnDemandPercentageAboveBaseCapacity: 0 };
    cloud.overrides = { MixedInstancesPolicy: { LaunchTemplate: { Overrides }, InstancesDistribution } };
    const { template, spot } = await provider.describe();
    expect({ spot, ...template?.allocatable }).toEqual({ spot: true, cpu: '1930m', memory: '6903Mi', pods: '29' });
    expect(template?.labels).not.toHaveProperty(['node.kubernetes.io/instance-type']);
  });

  test.for([
    ['weights', { MixedInstancesPolicy: { LaunchTemplate: { Overrides: [{ WeightedCapacity: '2' }] } } }],
    ['vCPUs', { DesiredCapacityType: 'vcpu' }],
  ] as const)('is not resized when it is sized in %s', async ([, overrides]) => {
    const { cloud, provider, ids } = await startCloud(FakeAutoScaling);
    cloud.overrides = overrides;
    await expect(provider.remove(ids.slice(1))).rejects.toMatchObject(failure('Busy', 'can only count instances'));
  });

  test('leaves out instances on standby', async () => {
    const { cloud, provider } = await startCloud(FakeAutoScaling, { size: 0 });
    cloud.overrides = { Instances: [{ InstanceId: 'i-9', LifecycleState: 'Standby' }] };
    expect((await provider.describe()).instances).toEqual([]);
  });

  test('does not call an old failure a shortage', async () => {
    const { cloud, clock, provider } = await startCloud(FakeAutoScaling);
    cloud.runOutOfStock();
    await provider.grow(3, 4);
    clock.advance(HOUR);
    expect((await provider.describe()).shortage).toBeUndefined();
  });

  test('loses no other node when something grows it during a removal', async () => {
    const { cloud, provider, ids } = await startCloud(FakeAutoScaling);
    cloud.inject({ before: () => cloud.group.resize(5) });
    await provider.remove(ids.slice(2));
    await cloud.settle();
    expect(cloud.living()).toEqual(['i-01', 'i-02', 'i-04', 'i-05']);
  });

  test.for([
    [400, 'ScalingActivityInProgress', 'Busy'],
    [500, 'ResourceContention', 'Busy'],
    [400, 'LimitExceeded', 'Quota'],
    [503, 'RequestLimitExceeded', 'Throttled'],
    [403, 'ExpiredToken', 'Denied'],
    [500, 'InternalFailure', 'Unavailable'],
  ] as const)('HTTP %i %s is %s, and names the IAM action', async ([status, code, fault]) => {
    const { cloud, provider } = await startCloud(FakeAutoScaling);
    cloud.inject({ result: errorOf('autoscaling', status, code, 'No') });
    await expect(provider.grow(3, 4)).rejects.toMatchObject(failure(fault, 'autoscaling:SetDesiredCapacity'));
  });

  test('a wrong secret is Denied, without the session token that AWS quotes', async () => {
    const { cloud, connect } = await startCloud(FakeAutoScaling);
    const provider = await connect({ ...cloud.env, AWS_SECRET_ACCESS_KEY: 'wrong', AWS_SESSION_TOKEN: 'hunter2' });
    await expect(provider.describe()).rejects.toMatchObject(failure('Denied', /^(?!.*hunter2).*AWS_SECRET_ACCESS_KEY/));
  });

  test('a region cannot name a host', async () => {
    const { cloud, clock } = await startCloud(FakeAutoScaling);
    const spec = { aws: { region: 'host.invalid/eu-west-1', autoScalingGroup: 'workers' } };
    await expect(connectTo(spec, cloud.env, clock)).rejects.toMatchObject(failure('NotFound', 'not an AWS region'));
  });
});

describe('an EKS node group', () => {
  test("keeps its nodes when the bounds change while EKS's copy of the size is old", async () => {
    const { cloud, provider } = await startCloud(FakeEks);
    await provider.grow(3, 5);
    await provider.setBounds({ min: 1, max: 9 });
    await cloud.settle();
    expect([cloud.min, cloud.living().length, cloud.max]).toEqual([1, 5, 9]);
  });

  test('is Busy, and says so, while an update outlasts the timeout', async () => {
    const { cloud, provider, ids } = await startCloud(FakeEks);
    cloud.operationPolls = 1000;
    await expect(provider.setBounds({ min: 1, max: 6 })).rejects.toMatchObject(failure('Busy', 'after 300s'));
    await expect(provider.remove(ids)).rejects.toMatchObject(failure('Busy', 'workers is UPDATING'));
  });

  test('reports an update that failed', async () => {
    const { cloud, provider } = await startCloud(FakeEks);
    cloud.failUpdates = true;
    await expect(provider.setBounds({ min: 1, max: 6 })).rejects.toMatchObject(failure('Denied', 'cannot be assumed'));
  });

  test('takes spot and a shortage from its own description', async () => {
    const { cloud, provider } = await startCloud(FakeEks);
    const issues = [{ code: 'InstanceLimitExceeded', message: 'vCPU limit reached' }];
    cloud.nodegroup = { status: 'DEGRADED', capacityType: 'SPOT', health: { issues } };
    cloud.overrides = { DesiredCapacity: 4 };
    expect(await provider.describe()).toMatchObject({ spot: true, busy: undefined, shortage: 'vCPU limit reached' });
  });
});
