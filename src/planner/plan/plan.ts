import type { RemovalReason } from '../../api/pool-policy.js';
import type { Groups } from '../../model/groups.js';
import type { Node } from '../../model/node.js';
import type { Pod } from '../../model/pod.js';
import type { LaunchReason, StateNode } from '../cluster-state/cluster-state.js';
import type { OngoingRemovals } from '../cluster-state/ongoing-removals.js';
import type { Reason } from '../core/reason.js';
import type { PlaceholderPlan } from '../policies/placeholders/plan.js';
import type { ProtectionPlan } from '../policies/protection/plan.js';
import type { TurndownPlan } from '../policies/turndown/plan.js';
import type { Fleet } from '../pools/build.js';
import type { ManagedNode, Pool } from '../pools/pool.js';
import type { LoadBalancers } from '../shutdown/load-balancers.js';
import type { LocalVolume } from '../storage/local-volumes.js';
import type { KeptForWaking } from '../waking/kept-nodes.js';

/** Where the policies lead at one instant. It says nothing of pace: that is for `next`. */
export interface Plan extends Fleet {
  readonly at: number;
  /** When time alone will change it. */
  readonly wakeAt: number;
  readonly nodes: readonly NodeVerdict[];
  /** One for each node that ebbtide will ask for. */
  readonly launches: readonly Launch[];
  /** Pending pods that will get no node, and why. */
  readonly unserved: ReadonlyMap<Pod, Reason>;
  /** The pods that may be evicted now, in order. */
  readonly evictionBatch: readonly Pod[];
  /** The names of the nodes whose room is saved for large pods that have yet to move. */
  readonly saved: ReadonlySet<string>;
  /** In money when any pool has prices, and otherwise in nodes. Held nodes are not charged again, so `after` omits them. */
  readonly hourlyCost: { readonly before: number; readonly after: number; readonly priced: boolean };
  readonly fleet: Fleet;
  readonly removals: OngoingRemovals;
  /** The nodes that sleeping workloads could not get again, by name. */
  readonly keptForWaking: ReadonlyMap<string, KeptForWaking>;
  readonly loadBalancers: LoadBalancers;
  /** By the name of their node. */
  readonly localVolumes: Groups<LocalVolume>;
  readonly protection: ProtectionPlan;
  readonly turndown: TurndownPlan;
  readonly placeholders: PlaceholderPlan;
}

export interface NodeVerdict {
  readonly node: Node;
  readonly pool?: Pool;
  readonly managed?: ManagedNode;
  /** `Hold`: not needed, but paid for. */
  readonly verdict: 'Keep' | 'Hold' | 'Remove';
  readonly reason: Reason;
  readonly paidUntil?: number;
  /** Set for every node that ebbtide wants to lose, even one whose time has not come. */
  readonly planned?: PlannedRemoval;
}

export type ManagedVerdict = NodeVerdict & { readonly pool: Pool; readonly managed: ManagedNode };

export type RemovingVerdict = NodeVerdict & { readonly pool: Pool; readonly planned: PlannedRemoval };

export interface PlannedRemoval {
  readonly reason: RemovalReason;
  readonly moves: readonly Move[];
  /** The nodes that must be Ready before it drains. */
  readonly awaited: readonly StateNode[];
  /** When its removal should begin. */
  readonly leaveAt: number;
}

export interface Move {
  readonly pod: Pod;
  /** Undefined for a pod that a turndown ends rather than moves. */
  readonly to: StateNode | undefined;
  /** The names of its volumes that the successor will find empty. */
  readonly loses: readonly string[];
}

export interface Launch {
  readonly pool: Pool;
  readonly reason: LaunchReason;
  readonly stateNode: StateNode;
  /** The pods planned onto it. */
  readonly pods: readonly Pod[];
  /** The nodes that it replaces. */
  readonly sources: readonly Node[];
}

/** The moves that cost an eviction of real work. */
export function workloadMoves(planned: PlannedRemoval | undefined): Move[] {
  return planned?.moves.filter(({ pod }) => pod.role === 'Workload') ?? [];
}

export function isManaged(verdict: NodeVerdict): verdict is ManagedVerdict {
  return verdict.managed !== undefined;
}

export function isRemoving<T extends NodeVerdict>(verdict: T): verdict is T & RemovingVerdict {
  return verdict.verdict === 'Remove' && verdict.planned !== undefined;
}
