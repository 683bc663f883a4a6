import type { Pod } from '../../model/pod.js';
import { largestFirst, sizeOf } from '../core/pod-order.js';
import { isCommitted } from '../pools/billing.js';
import type { Pool } from '../pools/pool.js';
import type { ClusterState, LaunchReason, StateNode } from './cluster-state.js';

/** Pods that the scheduler cannot tell apart: where one does not fit, none does. */
interface EquivalentPods {
  readonly pods: Pod[];
  placed: number;
}

export interface Packing {
  readonly placed: Map<Pod, StateNode>;
  readonly unplaced: Pod[];
}

/**
 * Opens nodes for the pods, one at a time, each in the pool that gives the most room used for its price.
 * `pools` are all equally preferred.
 */
export function packOnNewNodes(
  cluster: ClusterState,
  pods: readonly Pod[],
  pools: readonly Pool[],
  reason: LaunchReason,
): Packing {
  const placed = new Map<Pod, StateNode>();
  let waiting = groupKin(pods);
  while (waiting.length > 0) {
    const pool = bestValue(cluster, waiting, pools, reason);
    const stateNode = pool && cluster.launch(pool, reason);
    if (!stateNode) break;
    for (const [kin, count] of fill(cluster, stateNode, waiting)) {
      for (const pod of kin.pods.slice(kin.placed, kin.placed + count)) placed.set(pod, stateNode);
      kin.placed += count;
    }
    waiting = waiting.filter((kin) => kin.placed < kin.pods.length);
  }
  return { placed, unplaced: pods.filter((pod) => !placed.has(pod)) };
}

/** Pools that share a weight, highest first. `pools` must be in that order. */
export function weightTiers(pools: readonly Pool[]): Pool[][] {
  const weights = [...new Set(pools.map((pool) => pool.weight))];
  return weights.map((weight) => pools.filter((pool) => pool.weight === weight));
}

function groupKin(pods: readonly Pod[]): EquivalentPods[] {
  const groups: EquivalentPods[] = [];
  for (const pod of pods.toSorted(largestFirst)) {
    const group = groups.at(-1);
    const [model] = group?.pods ?? [];
    if (model?.shape === pod.shape && model.labels === pod.labels && model.namespace === pod.namespace) {
      group?.pods.push(pod);
    } else {
      groups.push({ pods: [pod], placed: 0 });
    }
  }
  return groups;
}

function bestValue(
  cluster: ClusterState,
  waiting: readonly EquivalentPods[],
  pools: readonly Pool[],
  reason: LaunchReason,
): Pool | undefined {
  let best: { pool: Pool; rank: number; cost: number; capacity: number } | undefined;
  for (const pool of pools) {
    const checkpoint = cluster.checkpoint();
    const stateNode = cluster.launch(pool, reason);
    if (!stateNode) continue;
    let used = 0;
    // A pod that requests nothing is still worth a node.
    for (const [{ pods }, count] of fill(cluster, stateNode, waiting))
      used += count * (1 + (pods[0] ? sizeOf(pods[0]) : 0));
    cluster.rollback(checkpoint);
    if (used === 0) continue;
    // A committed node stays for good, and an unknown price may be any, so both are last resorts.
    const rank = 2 * Number(isCommitted(pool)) + Number(stateNode.price === undefined);
    const option = { pool, rank, cost: (stateNode.price ?? 1) / used, capacity: stateNode.node.allocatable.cpu };
    if (!best || (option.rank - best.rank || option.cost - best.cost || option.capacity - best.capacity) < 0)
      best = option;
  }
  return best?.pool;
}

/** Binds as many waiting pods as fit, largest first, and says how many of each kin. */
function fill(
  { scheduler }: ClusterState,
  { node }: StateNode,
  waiting: readonly EquivalentPods[],
): Map<EquivalentPods, number> {
  const taken = new Map<EquivalentPods, number>();
  for (const kin of waiting) {
    let next = kin.placed;
    for (let pod = kin.pods[next]; pod && !scheduler.refusal(pod, node); pod = kin.pods[++next])
      scheduler.bind(pod, node);
    if (next > kin.placed) taken.set(kin, next - kin.placed);
  }
  return taken;
}
