import type { PoolPolicySpec } from '../../api/pool-policy.js';
import type { Node } from '../../model/node.js';
import type { Policy } from '../../model/policy.js';
import type { Instance, PoolReport } from '../../model/provider.js';
import type { PoolRecord, StoredTemplate } from '../../model/record.js';
import type { ProviderAnswer } from '../../model/snapshot.js';

/** A valid pool policy, joined with its nodes, its provider's last answer and any turndown that holds it. */
export interface Pool extends PoolBasics {
  readonly state: PoolState;
  /** The id of the turndown behind the state. */
  readonly turndown: string | undefined;
  /** The fewest nodes that it may have at present. */
  readonly min: number;
  /** How ebbtide gets a node here, if it can. */
  readonly launcher: 'Provider' | 'PausePods' | undefined;
  /** What its nodes show of a new one, which is remembered for when it has none. */
  readonly learnt: StoredTemplate | undefined;
  readonly template: StoredTemplate | undefined;
  readonly inFlight: InFlightNodes;
}

export interface PoolBasics {
  readonly name: string;
  readonly policy: Policy<'PoolPolicy'>;
  readonly spec: PoolPolicySpec;
  readonly record: PoolRecord;
  readonly answer: ProviderAnswer;
  readonly report: PoolReport | undefined;
  /** Neither frozen nor being deleted. */
  readonly active: boolean;
  readonly weight: number;
  readonly max: number;
  /** Who takes a drained node away, if anyone. */
  readonly remover: 'Provider' | 'Autoscaler' | undefined;
  readonly nodes: readonly ManagedNode[];
}

export type PoolState =
  | 'Up'
  | 'Down'
  /** Its turndown is frozen, so it stays as it was left. */
  | 'Frozen'
  /** Nodes are returning, and all are kept until the workloads have arrived. */
  | 'Waking'
  /** Awake, and giving back nodes that it gained while it was down. */
  | 'Trimming';

/** A node that exactly one valid policy selects. */
export interface ManagedNode {
  readonly node: Node;
  readonly instance: Instance | undefined;
  readonly launchedAt: number;
  readonly state: 'Starting' | 'Ready' | 'NotReady' | 'Leaving';
}

/** Nodes that were asked for. */
export interface InFlightNodes {
  /** How many are expected that have not registered yet. */
  readonly booting: number;
  /** Why the launch in flight has failed. */
  readonly failure?: string;
  /** The failure is the provider's own word that it has no machines. */
  readonly isOutOfStock?: boolean;
  /** Instances of a failed launch that never became Ready nodes. */
  readonly stuck: readonly Instance[];
  /** Instances that should have a Node and have none, and that are not ebbtide's to remove. */
  readonly nodeless: readonly Instance[];
  /** Why nothing may be launched now. */
  readonly blocked?: string;
}

export function hasOwnAutoscaler({ spec }: Pick<PoolBasics, 'spec'>): boolean {
  return spec.autoscaler === 'ClusterAutoscaler' || spec.autoscaler === 'Karpenter';
}

/** Its provider has been asked for the first time, and has neither answered nor failed. */
export function isUnanswered({ spec, answer }: PoolBasics): boolean {
  return spec.provider !== undefined && !answer.report && !answer.outage;
}

export function stayingNodes(pool: PoolBasics): ManagedNode[] {
  return pool.nodes.filter((managed) => managed.state !== 'Leaving');
}

/** The part of the size that has no instance behind it. */
export function emptySize({ size, instances }: PoolReport): number {
  return Math.max(0, size - instances.filter(({ state }) => state !== 'Leaving').length);
}

/**
 * Whether the pool gets back the size that it had before a turndown, because nothing would grow it for pending pods.
 * That is also true of a pool that ebbtide grows, once its policy is being deleted or restored.
 */
export function needsSizeBack({ spec, report, policy }: PoolBasics): boolean {
  return (
    spec.autoscaler === 'None' || !!report?.karpenter?.static || (spec.autoscaler === 'Ebbtide' && policy.deleting)
  );
}

/** The size that its provider has been, or is about to be, asked for. */
export function requestedSize(pool: PoolBasics): number {
  return Math.max(pool.report?.size ?? stayingNodes(pool).length, pool.record.launch?.resize?.to ?? 0);
}

/** Whether a removal's outcome is unknown, so that the node may be going whatever the last report says. */
export function isRemovalInDoubt(pool: PoolBasics, { instance }: Pick<ManagedNode, 'instance'>): boolean {
  const { removing } = pool.record;
  if (!removing) return false;
  if (!pool.report) return pool.spec.provider !== undefined;
  return instance !== undefined && removing.includes(instance.id) && Boolean(pool.answer.calling || pool.answer.outage);
}
