/**
 * kube-scheduler fills nodes evenly. When nodes drain a few at a time, the small pods of the first nodes therefore take
 * a part of every gap, and the large pods of the last nodes fit nowhere. A `PreferNoSchedule` taint on the emptiest of the
 * nodes that stay sends pods to the others first, and saves those gaps for the pods that need them.
 *
 * In the same way, pods that could run anywhere take the room of pods that are tied to a pool. So more of the saved nodes
 * are those that the tied pods which move last can use.
 */

import { byName, groupBy, type PodShape } from '../../../model/index.js';
import { hasTaint, SAVE_TAINT, STEER_TAINT } from '../../../model/names.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { Context } from '../context.js';
import type { Selection } from '../selection.js';
import type { NodeSet, PodClass } from './eligibility.js';
import type { QueuedEviction } from './eviction-order.js';
import type { Part } from './parts.js';
import { addTo, emptySum, NO_ROOM, plus, roomOn } from './room.js';
import { nodesForTiedPods, sharesForTiedPods, wouldCrowdTiedPods } from './tied-pods.js';

/** The share of the remaining nodes whose room is saved. */
const SHARE_OF_NODES = 0.25;
/** A large cluster packs better with a smaller share: at most this many times the square root of the remaining nodes. */
const TIMES_SQUARE_ROOT = { forLargePods: 1.5, forTiedPods: 3 };

/** Beside an autoscaler that avoids soft taints, a steered node gets no second taint, and would tie with a saved node. */
export function maySaveRoom({ cluster }: Selection): boolean {
  return cluster.schedulableNodes(({ pool }) => !!pool?.autoscaler.avoidsSoftTaints).length === 0;
}

/** Taints such nodes in the cluster state, if nodes queue to drain and room is tight. */
export function saveRoom(
  selection: Selection,
  toRemove: readonly Candidate[],
  order: readonly QueuedEviction[],
  part: Part,
): void {
  if (!order.some(({ batch }) => batch > 0)) return;
  const { scheduler } = selection.cluster;
  const going = new Set(toRemove.map(({ stateNode }) => stateNode.node));
  const staying = stayingIn(part, going, selection);
  // Choosing again would change where the pods in flight land, and with that the choice, without end.
  if ([...staying, ...part.free.keys()].some((node) => isSaved(node) && !going.has(node))) return;
  const shapes: PodShape[] = [];
  for (const candidate of toRemove) shapes.push(...candidate.shapes);
  if (shapes.some(hasPreferences) || shapes.every((shape) => scheduler.fillsFullestFirst(shape))) return;
  const tied = part.hasNarrowPods ? sharesForTiedPods(toRemove, order, part) : new Map<PodClass, number>();
  if (tied.size > 0 && wouldCrowdTiedPods(toRemove, part)) return;

  const remaining = Math.max(1, part.free.size - toRemove.length);
  const shareFor = (times: number): number => Math.min(SHARE_OF_NODES, times / Math.sqrt(remaining));
  const tiedShare = [...tied.values()].reduce((sum, share) => sum + share, 0);
  const emptiestFirst = staying
    .map((node) => ({ node, free: freeShare(node) }))
    .sort((a, b) => b.free - a.free || byName(a.node, b.node))
    .map(({ node }) => node);
  const total = (remaining * shareFor(TIMES_SQUARE_ROOT.forTiedPods)) / Math.max(1, tiedShare);
  const saved = nodesForTiedPods(tied, total, emptiestFirst, part);
  if (isTight(staying, shapes)) {
    const count = Math.floor(staying.length * shareFor(TIMES_SQUARE_ROOT.forLargePods) * Math.max(0, 1 - tiedShare));
    const others = emptiestFirst.filter((node) => !saved.has(node));
    for (const node of interleaved(others, toRemove, part).slice(0, count)) saved.add(node);
  }
  for (const node of saved) scheduler.setTaints(node, [...node.taints, SAVE_TAINT]);
}

/**
 * Interleaves the nodes of different sets, so that room is saved in each. A set comes up more often the larger it is, and
 * the more of the moving pods can use it.
 */
function interleaved(nodes: readonly NodeInfo[], toRemove: readonly Candidate[], part: Part): NodeInfo[] {
  const pods = new Map<PodClass, number>();
  for (const candidate of toRemove) {
    for (const [podClass, room] of part.demandOf(candidate).requests)
      pods.set(podClass, (pods.get(podClass) ?? 0) + room.pods);
  }
  const users = new Map<NodeSet | undefined, number>();
  for (const [{ sets }, count] of pods) for (const set of sets) users.set(set, (users.get(set) ?? 0) + count);
  const bySet = groupBy(nodes, (node) => [part.eligibility.setOf(node)]);
  return [...bySet]
    .flatMap(([set, members]) =>
      members.map((node, index) => ({ node, turn: (index + 0.5) / (members.length * (users.get(set) ?? 1)) })),
    )
    .sort((a, b) => a.turn - b.turn)
    .map(({ node }) => node);
}

/** The nodes that stay, in the pools whose policies let ebbtide drain nodes. Other pools' nodes are never tainted. */
function stayingIn(part: Part, going: ReadonlySet<NodeInfo>, { cluster, chosen }: Selection): NodeInfo[] {
  const pools = new Set(
    part.candidates.filter(({ evictions }) => evictions > 0).map(({ stateNode }) => stateNode.pool),
  );
  return [...pools]
    .flatMap(({ nodes }) => nodes.flatMap(({ node }) => cluster.scheduler.nodes.get(node.name) ?? []))
    .filter((node) => cluster.stateNodeOf(node).state !== 'Unusable' && !going.has(node) && !chosen.has(node));
}

/**
 * The names of the nodes that are saved in the plan, for as long as a pod has yet to leave their pool or could land in it.
 * Where pods are planned to land must not decide this, because that depends on these very taints.
 */
export function savedNodes({ cluster, chosen, poolsInReach }: Selection, { removals }: Context): Set<string> {
  const moving = new Set<Pool | undefined>([
    ...poolsInReach,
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
