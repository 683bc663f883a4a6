import { describe, expect, test } from 'vitest';
import { FakeOvh } from '../../../lab/clouds/ovh.js';
import { HOUR, MINUTE } from '../../../src/api/duration.js';
import { endpointOf } from '../../../src/providers/ovh/client.js';
import { connectTo, failure, startCloud } from './harness.js';

describe('credentials', () => {
  test("signs with OVH's time, and measures it again when it moves", async () => {
    const { cloud, provider, callsDuring } = await startCloud(FakeOvh);
    cloud.skew = 10 * MINUTE;
    expect(await callsDuring(() => provider.describe())).toContain('GET time');
    expect(await callsDuring(() => provider.describe())).not.toContain('GET time');
    cloud.skew = -HOUR;
    expect(await callsDuring(() => provider.describe())).toContain('GET time');
  });

  test('keeps an OAuth2 token until it nears its end or is revoked', async () => {
    const { cloud, clock, connect, callsDuring } = await startCloud(FakeOvh);
    const provider = await connect(cloud.oauth2Env);
    await provider.grow(3, 4);
    expect(await callsDuring(() => provider.describe())).not.toContain('POST token');
    clock.advance(HOUR - MINUTE);
    expect(await callsDuring(() => provider.describe())).toEqual(['POST token', 'GET nodes', 'GET pool']);
    cloud.tokens.clear();
    expect(await callsDuring(() => provider.describe())).toContain('POST token');
  });

  test('takes values that end in a newline', async () => {
    const { cloud, connect } = await startCloud(FakeOvh);
    const env = Object.fromEntries(Object.entries(cloud.env).map(([name, value]) => [name, `${value}\n`]));
    expect((await (await connect(env)).describe()).size).toBe(3);
  });

  test.for(['OVH_APPLICATION_SECRET', 'OVH_CLIENT_SECRET'])('a wrong %s is Denied and not repeated', async (name) => {
    const { cloud, connect } = await startCloud(FakeOvh);
    const provider = await connect({ ...(name in cloud.env ? cloud.env : cloud.oauth2Env), [name]: 'hunter2' });
    await expect(provider.describe()).rejects.toMatchObject(failure('Denied', /^(?!.*hunter2)/));
  });

  test('names the variables when they are missing or mixed', async () => {
    const { cloud, connect } = await startCloud(FakeOvh);
    for (const env of [
      { ...cloud.env, OVH_CONSUMER_KEY: '' },
      { ...cloud.env, ...cloud.oauth2Env },
    ]) {
      await expect(connect(env)).rejects.toMatchObject(failure('Denied', 'set either OVH_CLIENT_ID'));
    }
  });

  test.for([
    ['eu', undefined, 'https://eu.api.ovh.com/1.0', 'www.ovh.com'],
    ['ca', 'ovh-eu', 'https://ca.api.ovh.com/1.0', 'ca.ovh.com'],
    ['us', '', 'https://api.us.ovhcloud.com/1.0', 'us.ovhcloud.com'],
    ['us', 'https://eu.api.ovh.com/1.0/', 'https://eu.api.ovh.com/1.0', 'www.ovh.com'],
  ] as const)('region %s with OVH_ENDPOINT=%s is %s', ([region, OVH_ENDPOINT, api, tokenHost]) => {
    expect(endpointOf(region, { OVH_ENDPOINT })).toEqual({ api, token: `https://${tokenHost}/auth/oauth2/token` });
  });
});

describe('the pool', () => {
  test('is committed when it is billed monthly, and says whether OVH autoscales it', async () => {
    const { cloud, provider } = await startCloud(FakeOvh);
    expect(await provider.describe()).toMatchObject({ committed: false, autoscaled: false });
    Object.assign(cloud, { monthlyBilled: true, autoscaled: true });
    expect(await provider.describe()).toMatchObject({ committed: true, autoscaled: true });
  });

  test('is found by its ID too, and a wrong name lists the right ones', async () => {
    const { cloud, clock } = await startCloud(FakeOvh);
    const describePool = async (nodePool: string) =>
      (await connectTo({ ovh: { ...cloud.spec.ovh, nodePool } }, cloud.env, clock)).describe();
    expect((await describePool('pool-1')).size).toBe(3);
    await expect(describePool('wrokers')).rejects.toMatchObject(failure('NotFound', 'it has system, workers'));
  });

  test('is found again after it was made anew', async () => {
    const { cloud, provider } = await startCloud(FakeOvh);
    await provider.describe();
    cloud.poolId = 'pool-2';
    await expect(provider.describe()).rejects.toMatchObject(failure('NotFound', 'query EU.lab.1'));
    expect((await provider.describe()).size).toBe(3);
  });

  test('is Busy during an upgrade', async () => {
    const { cloud, provider, ids } = await startCloud(FakeOvh);
    cloud.status = 'REDEPLOYING';
    expect((await provider.describe()).busy).toBe('OVH node pool workers is REDEPLOYING');
    await expect(provider.remove(ids)).rejects.toMatchObject(failure('Busy', 'workers is REDEPLOYING'));
  });

  test.for([
    [400, 'Quota exceeded for cores', 'Quota'],
    [400, 'Flavor b2-15 is not available', 'NoCapacity'],
    [409, 'Another operation is in progress', 'Busy'],
  ] as const)('HTTP %i "%s" is %s', async ([status, message, fault]) => {
    const { cloud, provider } = await startCloud(FakeOvh);
    cloud.inject({ result: { status, body: { message } } });
    await expect(provider.grow(3, 4)).rejects.toMatchObject(failure(fault, message));
  });

  test('a reply without sizes stops the write', async () => {
    const { cloud, provider, ids } = await startCloud(FakeOvh);
    cloud.inject({ on: /GET pool/, result: { body: { id: 'pool-1' } } });
    await expect(provider.remove(ids)).rejects.toMatchObject(failure('Unavailable', 'not what the API documents'));
    expect(cloud.size).toBe(3);
  });
});

describe('a size with no precondition, for credentials that may not delete a node', () => {
  async function startWithOldRights() {
    const started = await startCloud(FakeOvh);
    started.cloud.denied = /DELETE/;
    return started;
  }

  test('is read last before a batch is removed in one write, and checked after', async () => {
    const { provider, ids, callsDuring } = await startWithOldRights();
    await provider.describe();
    const calls = await callsDuring(() => provider.remove(ids.slice(1)));
    expect(calls.slice(calls.indexOf('DELETE node') + 1)).toEqual([
      'GET nodes',
      'GET pool',
      'PUT pool',
      'GET nodes',
      'GET pool',
    ]);
  });

  test('is not lowered twice when the reply is lost and the nodes still read as ready', async () => {
    const { cloud, provider, ids } = await startWithOldRights();
    cloud.listingLag = 1000;
    cloud.inject({ on: /PUT/, result: 'LoseReply' });
    await expect(provider.remove(ids.slice(2))).rejects.toMatchObject(failure('Unavailable'));
    await expect(provider.remove(ids.slice(2))).rejects.toMatchObject(failure('Busy'));
    cloud.listingLag = 0;
    await provider.remove(ids.slice(2));
    await cloud.settle();
    expect(cloud.living()).toEqual(ids.slice(0, 2));
  });

  test('a removal resolves only once the nodes show it', async () => {
    const { cloud, provider, ids } = await startWithOldRights();
    cloud.listingLag = 3;
    await provider.remove(ids.slice(2));
    expect((await provider.describe()).instances.at(-1)?.state).toBe('Leaving');
  });

  test.for([
    ['removal', 4],
    ['growth', 5],
  ] as const)("is put back when a %s overwrote the autoscaler's growth", async ([kind, size]) => {
    const { cloud, provider, ids } = await startWithOldRights();
    cloud.inject({ on: /PUT/, before: () => cloud.group.resize(5) });
    await (kind === 'removal' ? provider.remove(ids.slice(2)) : provider.grow(3, 4));
    await cloud.settle();
    expect({ size: cloud.size, victims: cloud.history.filter(({ victim }) => victim) }).toEqual({ size, victims: [] });
  });

  test('names the node that OVH took when that came too late', async () => {
    const { cloud, provider, ids } = await startWithOldRights();
    cloud.inject({ on: /PUT/, before: () => cloud.group.resize(4) });
    cloud.inject({ on: /GET nodes/, nth: 3, before: () => cloud.group.cull() });
    await expect(provider.remove(ids.slice(2))).rejects.toMatchObject(
      failure('Unavailable', 'removing workers-node-id-1'),
    );
  });

  test('growth is Busy when the autoscaler overwrote it', async () => {
    const { cloud, provider } = await startWithOldRights();
    cloud.inject({ on: /GET nodes/, nth: 2, before: () => cloud.group.resize(3) });
    await expect(provider.grow(3, 5)).rejects.toMatchObject(failure('Busy', 'set the size to 3'));
  });
});
