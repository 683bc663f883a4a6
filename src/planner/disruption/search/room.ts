/** Free resources summed over nodes. No packing can do better than these sums allow. */

import { addOthers, NO_OTHERS, type Resources } from '../../../model/index.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';

export type Room = Resources;

export const NO_ROOM: Room = { cpu: 0, memory: 0, pods: 0, others: NO_OTHERS };

export function plus(a: Room, b: Room, times = 1): Room {
  const others = addOthers(a.others, b.others, times);
  return { cpu: a.cpu + times * b.cpu, memory: a.memory + times * b.memory, pods: a.pods + times * b.pods, others };
}

/** Room that is added to in place, where a new object for each pod would be slow. */
export type Sum = { -readonly [Name in keyof Room]: Room[Name] };

export function emptySum(): Sum {
  return { cpu: 0, memory: 0, pods: 0, others: NO_ROOM.others };
}

export function addTo(sum: Sum, more: Room): void {
  sum.cpu += more.cpu;
  sum.memory += more.memory;
  sum.pods += more.pods;
  sum.others = addOthers(sum.others, more.others, 1);
}

export function isOverdrawn({ cpu, memory, pods, others }: Room): boolean {
  for (const name in others) if ((others[name] ?? 0) < 0) return true;
  return cpu < 0 || memory < 0 || pods < 0;
}

/** Besides CPU, memory and pod slots, it has only the resources that are named. */
export function roomOn({ allocatable, usage, real }: NodeInfo, otherResources: readonly string[] = []): Room {
  if (real?.cordoned) return NO_ROOM;
  let { others } = NO_ROOM;
  for (const name of otherResources) {
    others = { ...others, [name]: Math.max(0, (allocatable.others[name] ?? 0) - (usage.others[name] ?? 0)) };
  }
  return {
    cpu: Math.max(0, allocatable.cpu - usage.cpu),
    memory: Math.max(0, allocatable.memory - usage.memory),
    pods: Math.max(0, allocatable.pods - usage.pods),
    others,
  };
}
