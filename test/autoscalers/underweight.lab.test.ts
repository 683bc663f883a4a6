import { expect, test } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { RECORD_ANNOTATION, serializeRecord } from '../../src/model/record.js';
import { openLab } from '../support/open-lab.js';
import { nameOf, recordOf, storedPolicy } from '../support/traces.js';
import { Harness, poolPolicy } from './harness.js';
import {
  autoscalerAlone,
  autoscalerWithProvider,
  clusterApi,
  mixedNodePool,
  type TestPools,
  twoNodePools,
} from './pools.js';

const lab = await openLab();
const harness = new Harness(lab);

async function sixPodsOnFallback({ fallback }: TestPools) {
  const unseed = await harness.seed(fallback, 2);
  await harness.run('web', { replicas: 6, cpu: '1200m' });
  await unseed();
}

async function expectSixPodsOnSpot({ spot, fallback }: TestPools) {
  await harness.untilSize(fallback, 0);
  await harness.untilRunning('web', 6);
  await eventually(async () => expect(await harness.leftovers()).toEqual([]));
  const hosts = new Set((await lab.pods('app=web')).map(({ spec }) => spec?.nodeName));
  expect([...hosts].sort()).toEqual((await harness.nodesOf(spot)).map(nameOf));
  expect(hosts.size).toBe(2);
  expect(harness.evictions('ebbtide')).toHaveLength(6);
  expect(harness.evictions('autoscaler')).toEqual([]);
}

/** Ends the pool's launch back-off now, instead of waiting minutes for it. */
async function endBackoff(name: string) {
  await eventually(async () => {
    const pool = await storedPolicy(lab, name);
    const record = recordOf(pool);
    if (!record.backoff) return false;
    const annotations = {
      [RECORD_ANNOTATION]: serializeRecord({ ...record, backoff: { ...record.backoff, until: Date.now() } }),
    };
    return lab.api.patch(pool, { metadata: { resourceVersion: pool.metadata.resourceVersion, annotations } });
  });
}

test.each([
  ['Cluster API', clusterApi],
  ['Karpenter with two NodePools', twoNodePools],
  ['Karpenter with one mixed NodePool', mixedNodePool],
  ['Cluster Autoscaler with a provider', autoscalerWithProvider],
  ['Cluster Autoscaler without a provider', autoscalerAlone],
])('under %s, six pods return to spot with six evictions, and none while it is out of stock', async (_, start) => {
  const pools = await start(lab);
  await pools.stockSpot(false);
  await lab.apply(poolPolicy('fallback', pools.fallback, []));
  await harness.startController();
  await sixPodsOnFallback(pools);

  await lab.apply(
    poolPolicy('spot', pools.spot, ['Empty'], { launchTimeout: '1s' }),
    poolPolicy('fallback', pools.fallback, ['Empty', 'Underweight']),
  );
  await eventually(async () => expect(await harness.status('spot')).toHaveProperty('backoffUntil'));
  await eventually(async () => expect(await harness.leftovers()).toEqual([]));
  expect(harness.evictions('ebbtide')).toEqual([]);

  await lab.apply(poolPolicy('spot', pools.spot, ['Empty']));
  await pools.stockSpot(true);
  await endBackoff('spot');
  await expectSixPodsOnSpot(pools);
});

const STEPS = [
  /PATCH \S*nodes.*Waiting/,
  /POST \S*\/ebbtide\/pods/,
  /PATCH \S*nodes.*Draining/,
  /POST \S*\/eviction/,
  /PATCH \S*nodes.*drainedAt/,
];

test.each([
  ['Karpenter', twoNodePools, [...STEPS, /DELETE \S*nodeclaims/]],
  ['Cluster Autoscaler', autoscalerAlone, STEPS],
])(
  'beside %s, kill -9 after each step leaves no pause pod, disabled scale-down or extra node',
  async (_, start, steps) => {
    const pools = await start(lab);
    await sixPodsOnFallback(pools);
    await lab.apply(poolPolicy('spot', pools.spot, []), poolPolicy('fallback', pools.fallback, ['Underweight']));
    const proxy = await lab.proxy();
    for (const step of steps) {
      const controller = await harness.startController({ kubeconfig: proxy.kubeconfig });
      await proxy.after(step, () => controller.kill());
      // Spares the next controller the wait for the lease to expire.
      await lab.api.delete({
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { namespace: 'ebbtide', name: 'ebbtide' },
      });
    }
    await harness.startController();
    await expectSixPodsOnSpot(pools);
    expect(lab.writes().filter(({ verb, resource }) => verb === 'create' && resource === 'pods')).toHaveLength(2);
  },
);
