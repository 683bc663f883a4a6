import { hasTaint, isOwnTaint, LEAVING_TAINT, STEER_TAINT } from '../../model/names.js';
import { parseResources } from '../../model/resources.js';
import type { Snapshot } from '../../model/snapshot.js';
import { TrialCluster, type TrialNode } from '../../scheduling/simulated-scheduler.js';
import { isStartupTaint } from '../autoscalers/taints.js';
import { isCommitted, isPriced, priceOf } from '../pools/billing.js';
import type { Fleet } from '../pools/build.js';
import { missingDevices } from '../pools/devices.js';
import { isBeingRemovedByOthers } from '../pools/managed-nodes.js';
import { type Member, type Pool, requestedSize, stayingMembers } from '../pools/pool.js';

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
export interface Site {
  readonly node: TrialNode;
  readonly pool: Pool | undefined;
  readonly member: Member | undefined;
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
  readonly trial: number;
  readonly launches: number;
}

/** The one trial cluster on which grow, and then shrink, place pods. */
export class Board {
  readonly trial: TrialCluster;
  readonly sites = new Map<TrialNode, Site>();
  /** The `New` sites, in the order that they were opened. */
  readonly launches: Site[] = [];
  readonly #unpriced: number;

  constructor(snapshot: Snapshot, fleet: Fleet) {
    this.trial = new TrialCluster(snapshot);
    this.#unpriced = isPriced(fleet) ? UNPRICED_AMONG_PRICED : 1;
    for (const { node } of fleet.outsiders) {
      this.#addExisting(
        node.name,
        undefined,
        undefined,
        node.ready && !isBeingRemovedByOthers(node) ? 'Ready' : 'Closed',
      );
    }
    for (const pool of fleet.pools) {
      for (const member of pool.members) this.#addExisting(member.node.name, pool, member, stateOf(member));
      for (let index = 0; index < pool.arrivals.booting; index++) this.#addPlanned(pool, 'Booting', index);
    }
  }

  siteOf(node: TrialNode): Site {
    const site = this.sites.get(node);
    if (!site) throw new Error(`node ${node.name} is not on the board`);
    return site;
  }

  /** The nodes that may take pods, and that pass the test. */
  openNodes(test: (site: Site) => boolean = () => true): TrialNode[] {
    const nodes: TrialNode[] = [];
    for (const site of this.sites.values()) if (site.state !== 'Closed' && test(site)) nodes.push(site.node);
    return nodes;
  }

  /** Why the pool cannot take one more node. */
  whyFull(pool: Pool, reason: LaunchReason): string | undefined {
    if (!pool.launcher) return pool.active ? 'nothing adds nodes to it' : 'it is suspended';
    if (!pool.template) return 'the shape of its nodes is unknown; set spec.template';
    if (isCommitted(pool) && isReplacement(reason)) return 'it is committed, so a new node would stay for good';
    if (pool.arrivals.blocked) return pool.arrivals.blocked;
    const planned = this.launches.filter((site) => site.pool === pool).length;
    const size =
      pool.launcher === 'Provider' ? requestedSize(pool) : stayingMembers(pool).length + pool.arrivals.booting;
    if (size + planned >= pool.max) return `it is at its maximum of ${pool.max} nodes`;
    const { cpu = Number.POSITIVE_INFINITY, memory = Number.POSITIVE_INFINITY } = pool.report?.karpenter?.room ?? {};
    // Karpenter launches while anything is left of a limit.
    const each = parseResources(pool.template.allocatable);
    const spent = planned + pool.arrivals.booting;
    const limited = pool.phase !== 'Down' && (cpu <= spent * each.cpu || memory <= spent * each.memory);
    return limited ? 'its NodePool is at its limits' : undefined;
  }

  /** Plans a node in a pool that is not full. */
  launch(pool: Pool, launchReason: LaunchReason): Site | undefined {
    if (this.whyFull(pool, launchReason)) return undefined;
    const site = this.#addPlanned(pool, 'New', this.launches.length, launchReason);
    if (site) this.launches.push(site);
    return site;
  }

  /** Plans as if ebbtide had not steered the node, or closed it. */
  reopen(node: TrialNode): void {
    if (!hasTaint(node, STEER_TAINT) && !hasTaint(node, LEAVING_TAINT)) return;
    const others = node.taints.filter((taint) => !isOwnTaint(taint));
    this.trial.setTaints(node, others);
  }

  checkpoint(): Checkpoint {
    return { trial: this.trial.checkpoint(), launches: this.launches.length };
  }

  rollback(checkpoint: Checkpoint): void {
    this.trial.rollback(checkpoint.trial);
    for (const site of this.launches.splice(checkpoint.launches)) this.sites.delete(site.node);
  }

  #addExisting(name: string, pool: Pool | undefined, member: Member | undefined, state: Site['state']): void {
    const node = this.trial.nodes.get(name);
    if (!node) return;
    if (state === 'Booting' && pool && member) {
      this.trial.setTaints(
        node,
        node.taints.filter((taint) => !isStartupTaint(taint, pool.spec.startupTaints)),
      );
      this.trial.expectDevices(node, missingDevices(member.node, pool.template));
    }
    const price = pool && priceOf(pool.spec.billing, node.labels);
    this.sites.set(node, {
      node,
      pool,
      member,
      weight: pool?.weight ?? 0,
      price,
      cost: price ?? this.#unpriced,
      state,
    });
  }

  #addPlanned(pool: Pool, state: 'Booting' | 'New', index: number, launchReason?: LaunchReason): Site | undefined {
    if (!pool.template) return undefined;
    const { labels, taints, allocatable } = pool.template;
    // No real node's name holds a space.
    const node = this.trial.addNode(`${state} ${pool.name} ${index}`, {
      labels,
      taints,
      allocatable: parseResources(allocatable),
    });
    const price = priceOf(pool.spec.billing, labels);
    const site = {
      node,
      pool,
      member: undefined,
      weight: pool.weight,
      price,
      cost: price ?? this.#unpriced,
      state,
      launchReason,
    };
    this.sites.set(node, site);
    return site;
  }
}

function isReplacement(reason: LaunchReason): boolean {
  return reason === 'Underutilized' || reason === 'Underweight' || reason === 'Turndown';
}

function stateOf({ state }: Member): Site['state'] {
  if (state === 'Starting') return 'Booting';
  return state === 'Ready' ? 'Ready' : 'Closed';
}
