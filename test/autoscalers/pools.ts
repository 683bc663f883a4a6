import { startClusterAutoscaler } from '../../lab/autoscalers/cluster-autoscaler.js';
import { startKarpenter } from '../../lab/autoscalers/karpenter.js';
import { CAPACITY_TYPE } from '../../lab/autoscalers/karpenter-objects.js';
import { eventually } from '../../lab/eventually.js';
import type { Lab } from '../../lab/lab.js';
import type { Labels } from '../../src/model/wire.js';

/** The part of a PoolPolicy's spec that names a pool, and says who grows it. */
export interface PoolSpec {
  readonly nodeSelector: Labels;
  readonly [field: string]: unknown;
}

/**
 * Two empty pools of 4-CPU nodes under one autoscaler, which removes empty nodes unless their scale-down is disabled.
 */
export interface TestPools {
  readonly spot: PoolSpec;
  readonly fallback: PoolSpec;
  stockSpot(inStock: boolean): unknown;
}

export async function clusterApi(lab: Lab): Promise<TestPools> {
  const [spot, fallback] = await Promise.all([lab.addPool('spot'), lab.addPool('fallback')]);
  return {
    spot: { ...spot.policy, autoscaler: 'Ebbtide', weight: 10 },
    fallback: { ...fallback.policy, autoscaler: 'Ebbtide' },
    async stockSpot(inStock) {
      // A Machine that is being withdrawn would boot, and be lost at once.
      await eventually(async () => (await spot.machines()).length === 0);
      spot.outOfStock = !inStock;
    },
  };
}

export async function twoNodePools(lab: Lab): Promise<TestPools & { drift(node: string): Promise<unknown> }> {
  const karpenter = await startKarpenter(lab);
  return {
    spot: await karpenter.addNodePool('spot', { weight: 10, capacityTypes: ['spot'], consolidateAfter: '1s' }),
    fallback: await karpenter.addNodePool('fallback', { consolidateAfter: '1s' }),
    stockSpot: (inStock) => karpenter.outOfStock[inStock ? 'delete' : 'add']('spot'),
    drift: (node) => karpenter.drift(node),
  };
}

export async function mixedNodePool(lab: Lab): Promise<TestPools> {
  const karpenter = await startKarpenter(lab);
  const main = await karpenter.addNodePool('main', { capacityTypes: ['spot', 'on-demand'], consolidateAfter: '1s' });
  return {
    spot: { ...main, nodeSelector: { ...main.nodeSelector, [CAPACITY_TYPE]: 'spot' }, weight: 10 },
    fallback: { ...main, nodeSelector: { ...main.nodeSelector, [CAPACITY_TYPE]: 'on-demand' } },
    stockSpot: (inStock) => karpenter.outOfStock[inStock ? 'delete' : 'add']('spot'),
  };
}

export async function autoscalerWithProvider(lab: Lab): Promise<TestPools> {
  const bounds = { min: 0, max: 5 };
  const [spot, fallback] = await Promise.all([lab.addPool('spot', bounds), lab.addPool('fallback', bounds)]);
  startClusterAutoscaler(lab, [fallback, spot]);
  return {
    spot: { ...spot.policy, autoscaler: 'ClusterAutoscaler', weight: 10 },
    fallback: { ...fallback.policy, autoscaler: 'ClusterAutoscaler' },
    stockSpot: (inStock) => Object.assign(spot, { outOfStock: !inStock }),
  };
}

export async function autoscalerAlone(lab: Lab): Promise<TestPools> {
  const { spot, fallback, stockSpot } = await autoscalerWithProvider(lab);
  // Nothing else can say what a node is like in a pool that has never had one.
  const template = { allocatable: { cpu: 4, memory: '16Gi' } };
  const withoutProvider = { provider: undefined, template, clusterAutoscaler: { unneededTime: '1s' } };
  return { spot: { ...spot, ...withoutProvider }, fallback: { ...fallback, ...withoutProvider }, stockSpot };
}
