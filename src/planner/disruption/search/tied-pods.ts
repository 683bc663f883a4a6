/** How much room to save for the pods that are tied to some of the nodes, and where. See `saved-room.ts`. */

import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import { BYTES_PER_MILLICORE, sizeOf } from '../../core/pod-order.js';
import type { Candidate } from '../candidates.js';
import type { NodeSet, PodClass } from './eligibility.js';
import type { QueuedEviction } from './eviction-order.js';
import type { Part } from './parts.js';
import { plus } from './room.js';

/**
 * Where tied pods move, no room is saved unless they keep this many nodes to run on, on average. With fewer, their replicas
 * crowd the few saved nodes, and kube-scheduler's default spread can then outweigh a steered node's second taint.
 */
const LEAST_NODES_FOR_TIED_PODS = 16;

/** Gives each class its share of `total` nodes, among those that it can use. Classes that need less than a node share one. */
export function nodesForTiedPods(
  shares: ReadonlyMap<PodClass, number>,
  total: number,
  emptiestFirst: readonly NodeInfo[],
  { eligibility }: Part,
): Set<NodeInfo> {
  const taken = new Map<NodeInfo, number>();
  for (const [podClass, share] of [...shares].sort(([a], [b]) => a.size - b.size)) {
    const sets = new Set<NodeSet | undefined>(podClass.sets);
    const usable = (node: NodeInfo): boolean => sets.has(eligibility.setOf(node));
    let wanted = share * total;
    for (const node of [...taken.keys(), ...emptiestFirst]) {
      if (wanted <= 0) break;
      if (!usable(node)) continue;
      const before = taken.get(node) ?? 0;
      taken.set(node, Math.min(1, before + wanted));
      wanted -= 1 - before;
    }
  }
  return new Set(taken.keys());
}

/** Whether tied pods would keep too few nodes for room to be saved, on average over their classes. */
export function wouldCrowdTiedPods(toRemove: readonly Candidate[], part: Part): boolean {
  const classes = new Set(toRemove.flatMap((candidate) => [...part.demandOf(candidate).requests.keys()]));
  const tied = [...classes].filter((podClass) => part.narrownessOf(podClass) > 0);
  const meanSize = tied.reduce((sum, { size }) => sum + size, 0) / tied.length;
  return meanSize * (1 - toRemove.length / part.free.size) < LEAST_NODES_FOR_TIED_PODS;
}

/**
 * For each class of tied pods, the share of all the saved room that it needs. The saved nodes fill evenly, so a class keeps
 * its share of what is left. That must at all times cover its pods that have yet to move.
 */
export function sharesForTiedPods(
  toRemove: readonly Candidate[],
  order: readonly QueuedEviction[],
  part: Part,
): Map<PodClass, number> {
  const spare = toRemove.reduce((room, candidate) => plus(room, part.demandOf(candidate).lost, -1), part.room);
  const leftAtEnd = Math.max(1, Math.min(spare.cpu, spare.memory / BYTES_PER_MILLICORE));
  let left = leftAtEnd;
  const toCome = new Map<PodClass, number>();
  const shares = new Map<PodClass, number>();
  for (const eviction of order.toReversed()) {
    const size = sizeOf(eviction);
    left += size;
    const podClass = part.eligibility.classOf(eviction);
    if (part.narrownessOf(podClass) === 0) continue;
    const needed = (toCome.get(podClass) ?? 0) + size;
    toCome.set(podClass, needed);
    shares.set(podClass, Math.max(shares.get(podClass) ?? 0, needed / left));
  }
  // Room is not tight when the moves leave more than half of it.
  return left < 2 * leftAtEnd ? new Map() : shares;
}
