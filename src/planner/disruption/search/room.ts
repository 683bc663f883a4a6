/** Free resources summed over nodes. No packing can do better than these sums allow. */

import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import type { StateNode } from '../../cluster-state/cluster-state.js';
import type { Candidate } from '../candidates.js';
import type { Selection } from '../selection.js';
import { isReady } from './place-pods.js';

export interface Room {
  readonly cpu: number;
  readonly memory: number;
  readonly pods: number;
}

export const NO_ROOM: Room = { cpu: 0, memory: 0, pods: 0 };

export function plus(a: Room, b: Room, times = 1): Room {
  return { cpu: a.cpu + times * b.cpu, memory: a.memory + times * b.memory, pods: a.pods + times * b.pods };
}

export function isOverdrawn({ cpu, memory, pods }: Room): boolean {
  return cpu < 0 || memory < 0 || pods < 0;
}

export function roomOn({ allocatable, usage, real }: NodeInfo): Room {
  if (real?.cordoned) return NO_ROOM;
  const { cpu, memory, pods } = plus(allocatable, usage, -1);
  return { cpu: Math.max(0, cpu), memory: Math.max(0, memory), pods: Math.max(0, pods) };
}

export function freeRoom({ cluster, chosen }: Selection, isDestination: (stateNode: StateNode) => boolean): Room {
  return cluster
    .schedulableNodes((stateNode) => isDestination(stateNode) && !chosen.has(stateNode.node))
    .reduce((sum, node) => plus(sum, roomOn(node)), NO_ROOM);
}

/** What the node no longer offers, and what its pods take up elsewhere. */
export function roomLostWith({ stateNode, pods }: Candidate): Room {
  return pods.reduce(
    (sum, { shape }) => plus(sum, shape.requests),
    isReady(stateNode) ? roomOn(stateNode.node) : NO_ROOM,
  );
}
