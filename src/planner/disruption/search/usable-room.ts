/** An estimate of how much of a node's free room pods will fill. The summed room alone takes them to fill all of it. */

import { devicesAmong, memo, type Resources } from '../../../model/index.js';
import type { Candidate } from '../candidates.js';
import { addTo, emptySum, type Room, type Sum } from './room.js';

/** How many nodes are looked at to tell the size of a small pod, and the share of the requests that is in smaller ones. */
const SMALL_PODS = { nodes: 32, share: 0.03 };
/** The part of a small pod's size that is left over on a full node, on average. */
const GAP = 0.5;

export type UsableRoom = (free: Room) => Room;

/** A gap stays on each full node, and so do the GPUs for whose pods it has too little CPU or memory. */
export function expectedUse(toRemove: readonly Candidate[]): UsableRoom {
  const step = Math.ceil(toRemove.length / SMALL_PODS.nodes);
  const sample = toRemove.filter((_, index) => index % step === 0).flatMap(({ shapes }) => shapes);
  const cpuGap = gapAmong(sample.map(({ requests }) => requests.cpu));
  const memoryGap = gapAmong(sample.map(({ requests }) => requests.memory));
  const byDevice = requestsByDevice(toRemove);
  return (free) => {
    let { others } = free;
    for (const [name, total] of byDevice) others = { ...others, [name]: usableDevices(name, free, total) };
    return {
      cpu: Math.max(0, free.cpu - cpuGap),
      memory: Math.max(0, free.memory - memoryGap),
      pods: free.pods,
      others,
    };
  };
}

/** A free GPU is of use only if its node also has the CPU and memory that pods request with one GPU, on average. */
function usableDevices(name: string, free: Room, total: Resources): number {
  const devices = total.others[name] ?? 0;
  const allowedBy = (resource: 'cpu' | 'memory'): number =>
    total[resource] > 0 ? Math.floor((free[resource] * devices) / total[resource]) : Infinity;
  return Math.min(free.others[name] ?? 0, allowedBy('cpu'), allowedBy('memory'));
}

/** Small pods fill the last gaps, so the room that stays unused follows from their size. */
function gapAmong(sizes: number[]): number {
  let below = SMALL_PODS.share * sizes.reduce((sum, size) => sum + size, 0);
  const small = sizes
    .sort((a, b) => a - b)
    .find((size) => {
      below -= size;
      return below <= 0;
    });
  return Math.ceil(GAP * (small ?? 0));
}

/** For each device, such as a GPU, all that its pods request. */
function requestsByDevice(toRemove: readonly Candidate[]): Map<string, Resources> {
  const totals = new Map<string, Sum>();
  for (const { shapes, stateNode } of toRemove) {
    for (const name in devicesAmong(stateNode.node.allocatable)) {
      for (const { requests } of shapes) if (requests.others[name]) addTo(memo(totals, name, emptySum), requests);
    }
  }
  return totals;
}
