/** The default scheduler's scoring, with its weights and its rounding. Each plugin gives a node 0 to 100. */
import { HOSTNAME_LABEL } from '../model/names.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Usage } from '../model/resources.js';
import type { NodeInfo } from './layout.js';
import type { AffinityRules } from './pod-affinity.js';
import type { SpreadRule } from './spread.js';
import { matchesTerm, tolerates } from './static-fit.js';

const FULL = 100;
const WEIGHTS = { taints: 3, nodeAffinity: 2, spread: 2, neighbours: 2 };
const SOFT_TAINTS_TOLD_APART = 2;

/** The preferences that depend on where other pods are. */
export interface Wishes {
  readonly neighbours: AffinityRules['wishes'];
  readonly spread: readonly SpreadRule[];
  /** A node that lacks one of the spread's keys gets no points for it. */
  readonly needsEveryKey: boolean;
}

/** The best of the feasible nodes. The scheduler breaks ties at random, and we by order. */
export function preferred(shape: PodShape, wishes: Wishes, nodes: readonly NodeInfo[]): NodeInfo | undefined {
  if (nodes.length <= 1) return nodes[0];
  const scores = nodes.map((node) => resourceScore(shape.requests, node));
  addScaled(
    scores,
    nodes.map((node) => softTaints(shape, node)),
    -WEIGHTS.taints,
  );
  if (shape.affinity)
    addScaled(
      scores,
      nodes.map((node) => affinityWeight(shape, node)),
      WEIGHTS.nodeAffinity,
    );
  if (wishes.neighbours.length > 0) addNeighbours(scores, wishes.neighbours, nodes);
  if (wishes.spread.length > 0) addSpread(scores, wishes, nodes);
  return nodes[scores.indexOf(highest(scores))];
}

/** The score as far as one node can tell it, without the scaling against the others. */
export function roughScore(shape: PodShape, node: NodeInfo): number {
  const taints = WEIGHTS.taints * FULL * Math.max(0, SOFT_TAINTS_TOLD_APART - softTaints(shape, node));
  return resourceScore(shape.requests, node) + taints + WEIGHTS.nodeAffinity * affinityWeight(shape, node);
}

/** Least allocated, plus the balance between CPU and memory. */
function resourceScore(requests: Usage, { allocatable, usage }: NodeInfo): number {
  const cpuLeft = percentLeft(usage.scoredCpu + requests.scoredCpu, allocatable.cpu);
  const memoryLeft = percentLeft(usage.scoredMemory + requests.scoredMemory, allocatable.memory);
  const leastAllocated = Math.floor((cpuLeft + memoryLeft) / 2);
  if (requests.cpu === 0 && requests.memory === 0) return leastAllocated;
  const cpuShare = share(usage.cpu + requests.cpu, allocatable.cpu);
  const memoryShare = share(usage.memory + requests.memory, allocatable.memory);
  return leastAllocated + Math.floor((1 - Math.abs(cpuShare - memoryShare) / 2) * FULL);
}

function percentLeft(used: number, capacity: number): number {
  return used >= capacity ? 0 : Math.floor(((capacity - used) * FULL) / capacity);
}

function share(used: number, capacity: number): number {
  return used >= capacity ? 1 : used / capacity;
}

function softTaints({ tolerations }: PodShape, { taints }: NodeInfo): number {
  let count = 0;
  for (const taint of taints) if (taint.effect === 'PreferNoSchedule' && !tolerates(tolerations, taint)) count++;
  return count;
}

function affinityWeight({ affinity }: PodShape, node: NodeInfo): number {
  const terms = affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
  return terms?.reduce((sum, { weight, preference }) => sum + (matchesTerm(preference, node) ? weight : 0), 0) ?? 0;
}

function addNeighbours(scores: number[], wishes: Wishes['neighbours'], nodes: readonly NodeInfo[]): void {
  const sums = nodes.map((node) =>
    wishes.reduce((sum, { weight, pods }) => sum + weight * (pods.around(node) ?? 0), 0),
  );
  const least = lowest(sums);
  addScaled(
    scores,
    sums.map((sum) => sum - least),
    WEIGHTS.neighbours,
  );
}

function addSpread(scores: number[], { spread, needsEveryKey }: Wishes, nodes: readonly NodeInfo[]): void {
  const hasEveryKey = (node: NodeInfo): boolean => spread.every(({ pods }) => pods.around(node) !== undefined);
  const scored = needsEveryKey ? nodes.filter(hasEveryKey) : nodes;
  const crowding = scored.map(() => 0);
  for (const { pods, maxSkew } of spread) {
    const { key } = pods.topology;
    const domains = key === HOSTNAME_LABEL ? scored.length : new Set(scored.map(({ labels }) => labels[key])).size;
    const perPod = Math.log(domains + 2);
    scored.forEach((node, index) => {
      const count = pods.around(node);
      if (count !== undefined) add(crowding, index, count * perPod + maxSkew - 1);
    });
  }
  const [least, most] = [Math.round(lowest(crowding)), Math.round(highest(crowding))];
  let next = 0;
  nodes.forEach((node, index) => {
    if (node !== scored[next]) return;
    const own = Math.round(crowding[next++] ?? 0);
    add(scores, index, WEIGHTS.spread * (most === 0 ? FULL : Math.floor((FULL * (most + least - own)) / most)));
  });
}

/** Scales the values so that the highest is worth full marks. */
function addScaled(scores: number[], values: readonly number[], weight: number): void {
  const most = highest(values);
  if (most === 0) return;
  values.forEach((value, index) => {
    add(scores, index, weight * Math.floor((FULL * value) / most));
  });
}

function add(values: number[], index: number, amount: number): void {
  values[index] = (values[index] ?? 0) + amount;
}

function highest(values: readonly number[]): number {
  return values.reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
}

function lowest(values: readonly number[]): number {
  return values.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
}
