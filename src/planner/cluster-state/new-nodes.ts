import type { Pod } from '../../model/pod.js';
import { largestFirst, sizeOf } from '../core/pod-order.js';
import { isCommitted } from '../pools/billing.js';
import type { Pool } from '../pools/pool.js';
import type { Board, LaunchReason, Site } from './cluster-state.js';

/** Pods that the scheduler cannot tell apart: where one does not fit, none does. */
interface Kin {
  readonly pods: Pod[];
  placed: number;
}

export interface Packing {
  readonly placed: Map<Pod, Site>;
  readonly unplaced: Pod[];
}

/**
 * Opens nodes for the pods, one at a time, each in the pool that gives the most room used for its price.
 * `pools` are all equally preferred.
 */
export function packOnNewNodes(
  board: Board,
  pods: readonly Pod[],
  pools: readonly Pool[],
  reason: LaunchReason,
): Packing {
  const placed = new Map<Pod, Site>();
  let waiting = groupKin(pods);
  while (waiting.length > 0) {
    const pool = bestValue(board, waiting, pools, reason);
    const site = pool && board.launch(pool, reason);
    if (!site) break;
    for (const [kin, count] of fill(board, site, waiting)) {
      for (const pod of kin.pods.slice(kin.placed, kin.placed + count)) placed.set(pod, site);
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

function groupKin(pods: readonly Pod[]): Kin[] {
  const groups: Kin[] = [];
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
  board: Board,
  waiting: readonly Kin[],
  pools: readonly Pool[],
  reason: LaunchReason,
): Pool | undefined {
  let best: { pool: Pool; rank: number; cost: number; capacity: number } | undefined;
  for (const pool of pools) {
    const checkpoint = board.checkpoint();
    const site = board.launch(pool, reason);
    if (!site) continue;
    let used = 0;
    // A pod that requests nothing is still worth a node.
    for (const [{ pods }, count] of fill(board, site, waiting)) used += count * (1 + (pods[0] ? sizeOf(pods[0]) : 0));
    board.rollback(checkpoint);
    if (used === 0) continue;
    // A committed node stays for good, and an unknown price may be any, so both are last resorts.
    const rank = 2 * Number(isCommitted(pool)) + Number(site.price === undefined);
    const option = { pool, rank, cost: (site.price ?? 1) / used, capacity: site.node.allocatable.cpu };
    if (!best || (option.rank - best.rank || option.cost - best.cost || option.capacity - best.capacity) < 0)
      best = option;
  }
  return best?.pool;
}

/** Binds as many waiting pods as fit, largest first, and says how many of each kin. */
function fill({ trial }: Board, { node }: Site, waiting: readonly Kin[]): Map<Kin, number> {
  const taken = new Map<Kin, number>();
  for (const kin of waiting) {
    let next = kin.placed;
    for (let pod = kin.pods[next]; pod && !trial.refusal(pod, node); pod = kin.pods[++next]) trial.bind(pod, node);
    if (next > kin.placed) taken.set(kin, next - kin.placed);
  }
  return taken;
}
