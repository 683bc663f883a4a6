import { hasTaint, isOwnTaint, LEAVING_TAINT, STEER_TAINT } from '../../model/names.js';
import { parseResources } from '../../model/resources.js';
import type { Snapshot } from '../../model/snapshot.js';
import { type NodeInfo, SimulatedScheduler } from '../../scheduling/simulated-scheduler.js';
import { isStartupTaint } from '../autoscalers/taints.js';
import { isCommitted, isPriced, priceOf } from '../pools/billing.js';
import type { Fleet } from '../pools/build.js';
import { missingDevices } from '../pools/devices.js';
import { isBeingRemovedByOthers } from '../pools/managed-nodes.js';
import { type ManagedNode, type Pool, requestedSize, stayingNodes } from '../pools/pool.js';

export const LAUNCH_REASONS = [
  'PendingPods',
  'MinNodes',
  'Waking',
  'Underutilized',
  'Underweight',
  'Turndown',
] as const;
export type LaunchReason = (typeof LAUNCH_REASONS)[number];

/** A node of the trial cluster, with what the planner knows about it. */
export interface StateNode {
  readonly node: NodeInfo;
  readonly pool: Pool | undefined;
  readonly managed: ManagedNode | undefined;
  readonly weight: number;
  readonly price: number | undefined;
  /** What the search takes the node to cost, also when it has no price. */
  readonly cost: number;
  /** `Booting` has been asked for, and `New` only planned. `Closed` takes no pods. */
  readonly state: 'Ready' | 'Booting' | 'New' | 'Closed';
  readonly launchReason?: LaunchReason;
}

/** The bill counts such a node as 0. It is still worth removing, but never worth a launch. */
const UNPRICED_AMONG_PRICED = 1e-6;

export interface Checkpoint {
  readonly scheduler: number;
  readonly launches: number;
}

/** The one trial cluster on which grow, and then shrink, place pods. */
export class ClusterState {
  readonly scheduler: SimulatedScheduler;
  readonly stateNodes = new Map<NodeInfo, StateNode>();
  /** The `New` sites, in the order that they were opened. */
  readonly launches: StateNode[] = [];
  readonly #unpriced: number;

  constructor(snapshot: Snapshot, fleet: Fleet) {
    this.scheduler = new SimulatedScheduler(snapshot);
    this.#unpriced = isPriced(fleet) ? UNPRICED_AMONG_PRICED : 1;
    for (const { node } of fleet.unmanaged) {
      this.#addExisting(
        node.name,
        undefined,
        undefined,
        node.ready && !isBeingRemovedByOthers(node) ? 'Ready' : 'Closed',
      );
    }
    for (const pool of fleet.pools) {
      for (const managed of pool.nodes) this.#addExisting(managed.node.name, pool, managed, stateOf(managed));
      for (let index = 0; index < pool.inFlight.booting; index++) this.#addPlanned(pool, 'Booting', index);
    }
  }

  stateNodeOf(node: NodeInfo): StateNode {
    const stateNode = this.stateNodes.get(node);
    if (!stateNode) throw new Error(`node ${node.name} is not on the board`);
    return stateNode;
  }

  /** The nodes that may take pods, and that pass the test. */
  openNodes(test: (stateNode: StateNode) => boolean = () => true): NodeInfo[] {
    const nodes: NodeInfo[] = [];
    for (const stateNode of this.stateNodes.values())
      if (stateNode.state !== 'Closed' && test(stateNode)) nodes.push(stateNode.node);
    return nodes;
  }

  /** Why the pool cannot take one more node. */
  whyFull(pool: Pool, reason: LaunchReason): string | undefined {
    if (!pool.launcher) return pool.active ? 'nothing adds nodes to it' : 'it is suspended';
    if (!pool.template) return 'the shape of its nodes is unknown; set spec.template';
    if (isCommitted(pool) && isReplacement(reason)) return 'it is committed, so a new node would stay for good';
    if (pool.inFlight.blocked) return pool.inFlight.blocked;
    const planned = this.launches.filter((stateNode) => stateNode.pool === pool).length;
    const size = pool.launcher === 'Provider' ? requestedSize(pool) : stayingNodes(pool).length + pool.inFlight.booting;
    if (size + planned >= pool.max) return `it is at its maximum of ${pool.max} nodes`;
    const { cpu = Number.POSITIVE_INFINITY, memory = Number.POSITIVE_INFINITY } = pool.report?.karpenter?.room ?? {};
    // Karpenter launches while anything is left of a limit.
    const each = parseResources(pool.template.allocatable);
    const spent = planned + pool.inFlight.booting;
    const limited = pool.state !== 'Down' && (cpu <= spent * each.cpu || memory <= spent * each.memory);
    return limited ? 'its NodePool is at its limits' : undefined;
  }

  /** Plans a node in a pool that is not full. */
  launch(pool: Pool, launchReason: LaunchReason): StateNode | undefined {
    if (this.whyFull(pool, launchReason)) return undefined;
    const stateNode = this.#addPlanned(pool, 'New', this.launches.length, launchReason);
    if (stateNode) this.launches.push(stateNode);
    return stateNode;
  }

  /** Plans as if ebbtide had not steered the node, or closed it. */
  reopen(node: NodeInfo): void {
    if (!hasTaint(node, STEER_TAINT) && !hasTaint(node, LEAVING_TAINT)) return;
    const others = node.taints.filter((taint) => !isOwnTaint(taint));
    this.scheduler.setTaints(node, others);
  }

  checkpoint(): Checkpoint {
    return { scheduler: this.scheduler.checkpoint(), launches: this.launches.length };
  }

  rollback(checkpoint: Checkpoint): void {
    this.scheduler.rollback(checkpoint.scheduler);
    for (const stateNode of this.launches.splice(checkpoint.launches)) this.stateNodes.delete(stateNode.node);
  }

  #addExisting(
    name: string,
    pool: Pool | undefined,
    managed: ManagedNode | undefined,
    state: StateNode['state'],
  ): void {
    const node = this.scheduler.nodes.get(name);
    if (!node) return;
    if (state === 'Booting' && pool && managed) {
      this.scheduler.setTaints(
        node,
        node.taints.filter((taint) => !isStartupTaint(taint, pool.spec.startupTaints)),
      );
      this.scheduler.expectDevices(node, missingDevices(managed.node, pool.template));
    }
    const price = pool && priceOf(pool.spec.billing, node.labels);
    this.stateNodes.set(node, {
      node,
      pool,
      managed,
      weight: pool?.weight ?? 0,
      price,
      cost: price ?? this.#unpriced,
      state,
    });
  }

  #addPlanned(pool: Pool, state: 'Booting' | 'New', index: number, launchReason?: LaunchReason): StateNode | undefined {
    if (!pool.template) return undefined;
    const { labels, taints, allocatable } = pool.template;
    // No real node's name holds a space.
    const node = this.scheduler.addNode(`${state} ${pool.name} ${index}`, {
      labels,
      taints,
      allocatable: parseResources(allocatable),
    });
    const price = priceOf(pool.spec.billing, labels);
    const stateNode = {
      node,
      pool,
      managed: undefined,
      weight: pool.weight,
      price,
      cost: price ?? this.#unpriced,
      state,
      launchReason,
    };
    this.stateNodes.set(node, stateNode);
    return stateNode;
  }
}

function isReplacement(reason: LaunchReason): boolean {
  return reason === 'Underutilized' || reason === 'Underweight' || reason === 'Turndown';
}

function stateOf({ state }: ManagedNode): StateNode['state'] {
  if (state === 'Starting') return 'Booting';
  return state === 'Ready' ? 'Ready' : 'Closed';
}
