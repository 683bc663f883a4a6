import { describe, expect, test } from 'vitest';
import { FakeAutoScaling } from '../../../lab/clouds/aws.js';
import { errorOf } from '../../../lab/clouds/aws-wire.js';
import { FakeEks } from '../../../lab/clouds/eks.js';
import { MINUTE, SECOND } from '../../../src/api/duration.js';
import { failure, startCloud, victimsOf } from './harness.js';

describe('withdrawing a launch that failed', () => {
  async function startShort(to = 4) {
    const started = await startCloud(FakeAutoScaling);
    started.cloud.runOutOfStock();
    await started.provider.grow(3, to, 'launch');
    return started;
  }

  test('waits while AWS tries again, and does not call that a shortage', async () => {
    const { cloud, provider } = await startShort();
    cloud.group.retry(10 * MINUTE);
    expect((await provider.describe()).shortage).toBeUndefined();
    await expect(provider.withdraw(1)).rejects.toMatchObject(failure('Busy', 'still launching'));
    expect([await victimsOf(cloud), cloud.size]).toEqual([[], 4]);
  });

  test.for([0, 10, 55, 200])('loses no node when the launch lands %i s after the write', async (delay) => {
    const { cloud, provider } = await startShort();
    cloud.inject({ on: /SetDesiredCapacity/, before: () => cloud.group.retry(delay * SECOND) });
    await provider.withdraw(1);
    expect([await victimsOf(cloud), cloud.size]).toEqual([[], 4]);
  });

  test('loses no node when the launch lands between the reads', async () => {
    const { cloud, provider } = await startShort();
    const land = () => {
      cloud.group.retry(0);
      cloud.group.advance();
      for (const machine of cloud.group.counted) machine.state = 'Running';
    };
    cloud.inject({ on: /DescribeScalingActivities/, before: land });
    await provider.withdraw(1);
    expect(cloud.calls.filter(({ isWrite }) => isWrite)).toHaveLength(1);
    expect([await victimsOf(cloud), cloud.size]).toEqual([[], 4]);
  });

  test('loses no node when the reply to the write is lost', async () => {
    const { cloud, provider } = await startShort();
    cloud.inject({ on: /SetDesiredCapacity/, before: () => cloud.group.retry(5 * SECOND), result: 'LoseReply' });
    await expect(provider.withdraw(1)).rejects.toMatchObject(failure('Unavailable'));
    expect(await victimsOf(cloud)).toEqual([]);
  });

  test('loses no node when the first try to put the size back is throttled', async () => {
    const { cloud, provider } = await startShort();
    cloud.inject({ on: /SetDesiredCapacity/, before: () => cloud.group.retry(5 * SECOND) });
    cloud.inject({ on: /SetDesiredCapacity/, nth: 2, result: cloud.throttled });
    await provider.withdraw(1);
    expect(await victimsOf(cloud)).toEqual([]);
  });

  test('names the node that AWS took, when AWS was quicker', async () => {
    const { cloud, provider } = await startShort();
    cloud.inject({ on: /SetDesiredCapacity/, before: () => cloud.group.retry(0) });
    cloud.inject({ on: /DescribeAutoScalingGroups/, nth: 3, before: () => cloud.group.cull() });
    await expect(provider.withdraw(1)).rejects.toMatchObject(failure('Unavailable', 'removing i-01'));
  });

  test('writes nothing when it cannot see whether a launch is under way', async () => {
    const { cloud, provider } = await startShort();
    cloud.denied = /DescribeScalingActivities/;
    await expect(provider.withdraw(1)).rejects.toMatchObject(failure('Denied', 'DescribeScalingActivities'));
    expect(cloud.size).toBe(4);
  });

  test('is not held up by a node that is terminating', async () => {
    const { cloud, provider, ids } = await startShort();
    await provider.remove(ids.slice(2));
    await provider.withdraw(1);
    expect([await victimsOf(cloud), cloud.size]).toEqual([[], 2]);
  });

  test('does not blame the next launch for the old failure', async () => {
    const { cloud, provider } = await startShort();
    await provider.withdraw(1);
    // AWS has taken the new size, and has not begun a launch yet.
    cloud.inject({
      result: { body: '<SetDesiredCapacityResponse/>' },
      before: () => Object.assign(cloud.group, { size: 4 }),
    });
    await provider.grow(3, 4, 'next');
    expect(await provider.describe()).toMatchObject({ size: 4, shortage: undefined });
  });
});

describe("EKS's late write of the size", () => {
  test.for([
    ['lowers the minimum', 0, 0],
    ['lowers the minimum, with slow launches', 0, 40],
    ['raises the minimum and the size', 4, 40],
  ] as const)('loses no node when Cluster Autoscaler grows the group while an update %s', async ([, min, delay]) => {
    const { cloud, provider } = await startCloud(FakeEks, { min: 1 });
    cloud.group.launchDelay = delay * SECOND;
    cloud.inject({ on: /DescribeUpdate/, before: () => cloud.group.resize(6) });
    await provider.setBounds({ min, max: 6 });
    expect([await victimsOf(cloud), cloud.min, cloud.size]).toEqual([[], min, 6]);
  });
});

test('an instance that went just before its termination does not fail the batch', async () => {
  const { cloud, provider, ids } = await startCloud(FakeAutoScaling);
  const vanish = () => Object.assign(cloud.history[0] ?? {}, { state: 'Gone' });
  cloud.inject({ on: /Terminate/, before: vanish });
  await provider.remove(ids.slice(0, 2));
  expect(cloud.history.slice(0, 3).map(({ state }) => state)).toEqual(['Gone', 'Leaving', 'Running']);
});

test('a read that fails once is tried again', async () => {
  const { cloud, provider } = await startCloud(FakeAutoScaling);
  cloud.inject({ on: /DescribeAutoScalingGroups/, result: errorOf('autoscaling', 500, 'InternalFailure', 'No') });
  expect((await provider.describe()).size).toBe(3);
});
