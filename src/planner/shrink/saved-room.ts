/**
 * The scheduler fills nodes evenly. When nodes drain in turns, the small pods of the first turns therefore eat into
 * every gap, and the large pods of the last find none. A soft taint on the emptiest of the nodes that stay sends pods
 * to the others first, and saves those gaps for the pods that fit nowhere else.
 */
import { hasTaint, LEAVING_TAINT, SAVE_TAINT } from '../../model/names.js';
import { byName } from '../../model/order.js';
import type { TrialNode } from '../../scheduling/trial-cluster.js';
import type { Site } from '../board.js';
import type { Context } from '../context.js';
import type { Candidate } from './candidates.js';
import type { Eviction } from './eviction-order.js';
import { NO_ROOM, plus, roomOn } from './room.js';
import type { Selection } from './selection.js';

const SHARE_OF_NODES = 0.25;

/** Taints the nodes to save in the trial cluster, if these evictions call for any. */
export function saveRoom(
  { board, chosen }: Selection,
  leaving: readonly Candidate[],
  order: readonly Eviction[],
): void {
  if (!order.at(-1)?.turn) return;
  const going = new Set<Site>(leaving.map(({ site }) => site));
  // Karpenter reads a soft taint as a hard one.
  const pools = new Set(leaving.flatMap(({ site: { pool } }) => (pool.spec.autoscaler === 'Karpenter' ? [] : pool)));
  const staying = board.openNodes(
    (site) => site.pool !== undefined && pools.has(site.pool) && !going.has(site) && !chosen.has(site.node),
  );
  // Choosing again would change where the pods in flight land, and with that the choice, without end.
  if (staying.some((node) => hasTaint(node, SAVE_TAINT)) || !isTight(staying, order)) return;
  const emptiestFirst = staying.sort((a, b) => freeShare(b) - freeShare(a) || byName(a, b));
  for (const node of emptiestFirst.slice(0, Math.floor(staying.length * SHARE_OF_NODES))) {
    board.trial.setTaints(node, [...node.taints, SAVE_TAINT]);
  }
}

/** The names of the nodes that carry the taint in the plan, for as long as any pod has yet to land. */
export function savedNodes({ board, moves }: Selection, { drains }: Context): Set<string> {
  const isMoving = moves.size > 0 || drains.inFlight.some(({ open }) => open.length > 0);
  const saved = isMoving
    ? board.openNodes(({ node }) => hasTaint(node, SAVE_TAINT) && !hasTaint(node, LEAVING_TAINT))
    : [];
  return new Set(saved.map(({ name }) => name));
}

/** Whether the room that will be left, shared out evenly, would be too little for one of the pods. */
function isTight(staying: readonly TrialNode[], order: readonly Eviction[]): boolean {
  const room = staying.reduce((sum, node) => plus(sum, roomOn(node)), NO_ROOM);
  const left = order.reduce((sum, { pod }) => plus(sum, pod.shape.requests, -1), room);
  return order.some(
    ({ pod: { shape } }) =>
      shape.requests.cpu * staying.length > left.cpu || shape.requests.memory * staying.length > left.memory,
  );
}

function freeShare(node: TrialNode): number {
  const { cpu, memory } = roomOn(node);
  return Math.min(cpu / (node.allocatable.cpu || 1), memory / (node.allocatable.memory || 1));
}
