import { type Condition, conditionOf, type KubeObject, type Labels } from '../../src/model/wire.js';
import { type NodeOptions, ownerReference } from '../../test/support/objects.js';
import type { Requirement, Taint } from '../kinds.js';

export const NODE_POOL = { apiVersion: 'karpenter.sh/v1', kind: 'NodePool' };
export const NODE_CLAIM = { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim' };
export const POOL_LABEL = 'karpenter.sh/nodepool';
export const CAPACITY_TYPE = 'karpenter.sh/capacity-type';
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
export const DISRUPTED_TAINT = 'karpenter.sh/disrupted';

export type CapacityType = 'spot' | 'on-demand';

interface Budget {
  readonly nodes: string;
  readonly reasons?: readonly string[];
  readonly schedule?: string;
  readonly duration?: string;
}

interface ClaimSpec {
  readonly nodeClassRef: object;
  readonly requirements: readonly Requirement[];
  readonly taints?: readonly Taint[];
}

export type NodePool = KubeObject<{
  readonly weight?: number;
  readonly replicas?: number;
  readonly limits?: Labels;
  readonly disruption: { readonly consolidateAfter: string; readonly budgets?: readonly Budget[] };
  readonly template: { readonly metadata?: { readonly labels?: Labels }; readonly spec: ClaimSpec };
}>;

export type NodeClaim = KubeObject<
  ClaimSpec,
  { readonly providerID?: string; readonly nodeName?: string; readonly conditions?: readonly Condition[] }
>;

export interface NodePoolOptions extends Pick<NodeOptions, 'cpu' | 'memory' | 'labels' | 'taints'> {
  readonly weight?: number;
  /** Default on-demand. With both, spot is launched while it is in stock. */
  readonly capacityTypes?: readonly CapacityType[];
  /** Makes it a static pool. */
  readonly replicas?: number;
  readonly limits?: Labels;
  /** For `WhenEmpty`: whole seconds such as `1s`, or `Never`, the default. */
  readonly consolidateAfter?: string;
  /** Default 100%. */
  readonly budgets?: readonly Budget[];
}

export function nodePool(name: string, options: NodePoolOptions): NodePool {
  const { weight, replicas, limits, taints, capacityTypes = ['on-demand'] } = options;
  const { consolidateAfter = 'Never', budgets = [{ nodes: '100%' }] } = options;
  const disruption = { consolidationPolicy: 'WhenEmpty', consolidateAfter, budgets };
  const spec = {
    nodeClassRef: { group: 'lab.ebbtide.dev', kind: 'LabNodeClass', name: 'default' },
    requirements: [{ key: CAPACITY_TYPE, operator: 'In', values: capacityTypes }],
    taints,
  };
  const template = { metadata: { labels: options.labels }, spec };
  return { ...NODE_POOL, metadata: { name }, spec: { weight, replicas, limits, disruption, template } };
}

export function nodeClaim(pool: NodePool, name: string, capacityType: string): NodeClaim {
  const labels = {
    ...pool.spec?.template.metadata?.labels,
    [POOL_LABEL]: pool.metadata.name,
    [CAPACITY_TYPE]: capacityType,
  };
  const metadata = { name, labels, finalizers: ['karpenter.sh/termination'], ownerReferences: [ownerReference(pool)] };
  return { ...NODE_CLAIM, metadata, spec: pool.spec?.template.spec };
}

export const poolNameOf = ({ metadata }: KubeObject): string => metadata.labels?.[POOL_LABEL] ?? '';
export const hasCondition = (claim: NodeClaim, type: string): boolean =>
  conditionOf(claim.status, type)?.status === 'True';
export const isLeaving = (claim: NodeClaim): boolean =>
  Boolean(claim.metadata.deletionTimestamp) || hasCondition(claim, 'DisruptionReason');
export const isProtected = ({ metadata }: KubeObject): boolean => metadata.annotations?.[DO_NOT_DISRUPT] === 'true';
