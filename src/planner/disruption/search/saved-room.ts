/**
 * kube-scheduler fills nodes evenly. When nodes drain a few at a time, the small pods of the first nodes therefore take
 * a part of every gap, and the large pods of the last nodes fit nowhere. A `PreferNoSchedule` taint on the emptiest of the
 * nodes that stay sends pods to the others first, and saves those gaps for the pods that need them.
 *
 * In the same way, pods that could run anywhere take the room of pods that are tied to a pool. So more of the saved nodes
 * are in the pools whose tied pods move last.
 */

import { byName, memo, type PodShape } from '../../../model/index.js';
import { hasTaint, SAVE_TAINT, STEER_TAINT } from '../../../model/names.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import { BYTES_PER_MILLICORE, sizeOf } from '../../core/pod-order.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { Context } from '../context.js';
import type { Selection } from '../selection.js';
import type { QueuedEviction } from './eviction-order.js';
import type { Part } from './parts.js';
import { addTo, emptySum, NO_ROOM, plus, roomOn } from './room.js';

/** The share of the remaining nodes whose room is saved. */
const SHARE_OF_NODES = 0.25;
/** A large cluster packs better with a smaller share: at most this many times the square root of the remaining nodes. */
const MOST_PER_ROOT = 1.5;
/**
 * Where tied pods move, no room is saved unless they keep this many nodes to run on, on average. With fewer, their replicas
 * crowd the few saved nodes, and kube-scheduler's default spread can then outweigh a steered node's second taint.
 */
const LEAST_NODES_FOR_TIED_PODS = 16;

/** Beside an autoscaler that avoids soft taints, a steered node gets no second taint, and would tie with a saved node. */
export function maySaveRoom({ cluster }: Selection): boolean {
  return cluster.schedulableNodes(({ pool }) => !!pool?.autoscaler.avoidsSoftTaints).length === 0;
}

/** Taints such nodes in the cluster state, in each pool where nodes queue to drain and room is tight. */
export function saveRoom(
  { cluster, chosen }: Selection,
  toRemove: readonly Candidate[],
  order: readonly QueuedEviction[],
  part: Part,
): void {
  const pools = new Map<Pool, Candidate[]>();
  for (const { from, batch } of order) if (batch > 0) memo(pools, from.stateNode.pool, () => []);
  for (const candidate of toRemove) pools.get(candidate.stateNode.pool)?.push(candidate);
  const tied = part.hasNarrowPods && pools.size > 0 ? sharesForTiedPods(toRemove, order, part) : undefined;
  if (tied?.size && nodesLeftForTiedPods(toRemove, part) < LEAST_NODES_FOR_TIED_PODS) return;
  const tiedInAll = [...(tied?.values() ?? [])].reduce((sum, share) => sum + share, 0);
  const remaining = Math.max(1, part.free.size - toRemove.length);
  const savedInAll = Math.min(SHARE_OF_NODES * remaining, MOST_PER_ROOT * Math.sqrt(remaining));
  for (const [pool, leaving] of pools) {
    const going = new Set(leaving.map(({ stateNode }) => stateNode.node));
    const staying = pool.nodes
      .flatMap(({ node }) => cluster.scheduler.nodes.get(node.name) ?? [])
      .filter((node) => cluster.stateNodeOf(node).state !== 'Unusable' && !going.has(node) && !chosen.has(node));
    // Choosing again would change where the pods in flight land, and with that the choice, without end.
    if (staying.some(isSaved)) continue;
    const shapes: PodShape[] = [];
    for (const candidate of leaving) shapes.push(...candidate.shapes);
    if (shapes.some(hasPreferences) || shapes.every((shape) => cluster.scheduler.fillsFullestFirst(shape))) continue;
    const forTiedPods = Math.ceil((savedInAll * (tied?.get(pool) ?? 0)) / Math.max(1, tiedInAll));
    const shareLeft = (savedInAll / remaining) * Math.max(0, 1 - tiedInAll);
    const forLargePods = isTight(staying, shapes) ? Math.floor(staying.length * shareLeft) : 0;
    const emptiestFirst = staying
      .map((node) => ({ node, free: freeShare(node) }))
      .sort((a, b) => b.free - a.free || byName(a.node, b.node));
    for (const { node } of emptiestFirst.slice(0, forTiedPods + forLargePods)) {
      cluster.scheduler.setTaints(node, [...node.taints, SAVE_TAINT]);
    }
  }
}

/** A mean over the classes of tied pods. Pods that are tied to a zone, or kept out of tainted pools, can use several pools. */
function nodesLeftForTiedPods(toRemove: readonly Candidate[], part: Part): number {
  const classes = new Set(toRemove.flatMap((candidate) => [...part.demandOf(candidate).requests.keys()]));
  const tied = [...classes].filter((podClass) => part.narrownessOf(podClass) > 0);
  const meanSize = tied.reduce((sum, { size }) => sum + size, 0) / tied.length;
  return meanSize * (1 - toRemove.length / part.free.size);
}

/**
 * For each pool, the share of all the saved room that its tied pods need. The saved nodes fill evenly, so a pool keeps its
 * share of what is left. That must at all times cover the tied pods that have yet to move.
 */
function sharesForTiedPods(
  toRemove: readonly Candidate[],
  order: readonly QueuedEviction[],
  part: Part,
): Map<Pool, number> {
  const spare = toRemove.reduce((room, candidate) => plus(room, part.demandOf(candidate).lost, -1), part.room);
  const leftAtEnd = Math.max(1, Math.min(spare.cpu, spare.memory / BYTES_PER_MILLICORE));
  let left = leftAtEnd;
  const toCome = new Map<Pool, number>();
  const shares = new Map<Pool, number>();
  for (const eviction of order.toReversed()) {
    const size = sizeOf(eviction);
    left += size;
    if (part.narrownessOf(part.eligibility.classOf(eviction)) === 0) continue;
    const { pool } = eviction.from.stateNode;
    const needed = (toCome.get(pool) ?? 0) + size;
    toCome.set(pool, needed);
    shares.set(pool, Math.max(shares.get(pool) ?? 0, needed / left));
  }
  // Room is not tight when the moves leave more than half of it.
  return left < 2 * leftAtEnd ? new Map() : shares;
}

/** The names of the nodes that are saved in the plan, for as long as any pod of their pool has yet to land. */
export function savedNodes({ cluster, chosen }: Selection, { removals }: Context): Set<string> {
  const moving = new Set<Pool | undefined>([
    ...[...chosen.values()].filter(({ evictions }) => evictions > 0).map(({ stateNode }) => stateNode.pool),
    ...removals.all.filter(({ unfinished }) => unfinished.length > 0).map(({ pool }) => pool),
  ]);
  const saved = cluster.schedulableNodes(({ node, pool }) => moving.has(pool) && isSaved(node) && !chosen.has(node));
  return new Set(saved.map(({ name }) => name));
}

function isSaved(node: NodeInfo): boolean {
  return hasTaint(node, SAVE_TAINT) && !hasTaint(node, STEER_TAINT);
}

/**
 * kube-scheduler divides its TaintToleration score by the highest count of `PreferNoSchedule` taints. While room is saved,
 * steered nodes have two, so one taint is worth half as much. A preferred affinity or a `ScheduleAnyway` spread can
 * outweigh that, so no room is saved for such pods.
 */
function hasPreferences({ affinity, spread }: PodShape): boolean {
  if (!affinity && spread.length === 0) return false;
  const rules = [affinity?.nodeAffinity, affinity?.podAffinity, affinity?.podAntiAffinity];
  return (
    rules.some((rule) => rule?.preferredDuringSchedulingIgnoredDuringExecution?.length) ||
    spread.some(({ whenUnsatisfiable }) => whenUnsatisfiable === 'ScheduleAnyway')
  );
}

/** Whether the room that will be left, shared out evenly, would be too little for one of the pods. */
function isTight(staying: readonly NodeInfo[], shapes: readonly PodShape[]): boolean {
  const room = staying.reduce((sum, node) => plus(sum, roomOn(node)), NO_ROOM);
  const moving = emptySum();
  for (const { requests } of shapes) addTo(moving, requests);
  const { cpu, memory } = plus(room, moving, -1);
  return shapes.some(
    ({ requests }) => requests.cpu * staying.length > cpu || requests.memory * staying.length > memory,
  );
}

function freeShare(node: NodeInfo): number {
  const { cpu, memory } = roomOn(node);
  return Math.min(cpu / (node.allocatable.cpu || 1), memory / (node.allocatable.memory || 1));
}
