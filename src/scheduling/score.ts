/** The default scheduler's scoring, with its weights and its rounding. Each plugin gives a node 0 to 100. */
import { HOSTNAME_LABEL } from '../model/names.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Usage } from '../model/resources.js';
import type { NodeInfo } from './cache.js';
import type { AffinityRules } from './pod-affinity.js';
import type { SpreadRule } from './spread.js';
import { matchesTerm, tolerates } from './static-fit.js';

const MAX_NODE_SCORE = 100;
const WEIGHTS = { taints: 3, nodeAffinity: 2, spread: 2, podAffinity: 2 };
const MAX_SOFT_TAINTS_COUNTED = 2;

/** The scoring inputs that depend on where other pods are: preferred pod affinity and ScheduleAnyway spread. */
export interface PreScoreState {
  readonly podAffinity: AffinityRules['preferredTerms'];
  readonly spread: readonly SpreadRule[];
  /** A node that lacks any of the topology keys gets no spread score. False for the default constraints. */
  readonly requireAllTopologies: boolean;
}

/** The feasible node with the highest score. kube-scheduler breaks ties at random; here the first node wins. */
export function selectNode(shape: PodShape, state: PreScoreState, nodes: readonly NodeInfo[]): NodeInfo | undefined {
  if (nodes.length <= 1) return nodes[0];
  const scores = nodes.map((node) => resourceScore(shape.requests, node));
  addNormalized(
    scores,
    nodes.map((node) => softTaints(shape, node)),
    -WEIGHTS.taints,
  );
  if (shape.affinity)
    addNormalized(
      scores,
      nodes.map((node) => affinityWeight(shape, node)),
      WEIGHTS.nodeAffinity,
    );
  if (state.podAffinity.length > 0) addPodAffinity(scores, state.podAffinity, nodes);
  if (state.spread.length > 0) addSpread(scores, state, nodes);
  return nodes[scores.indexOf(highest(scores))];
}

/** The part of the score that depends on one node alone. It is not normalised against the other nodes. */
export function roughScore(shape: PodShape, node: NodeInfo): number {
  const taints = WEIGHTS.taints * MAX_NODE_SCORE * Math.max(0, MAX_SOFT_TAINTS_COUNTED - softTaints(shape, node));
  return resourceScore(shape.requests, node) + taints + WEIGHTS.nodeAffinity * affinityWeight(shape, node);
}

/** The LeastAllocated score of NodeResourcesFit, plus the score of NodeResourcesBalancedAllocation. */
function resourceScore(requests: Usage, { allocatable, usage }: NodeInfo): number {
  const cpuLeft = percentLeft(usage.scoredCpu + requests.scoredCpu, allocatable.cpu);
  const memoryLeft = percentLeft(usage.scoredMemory + requests.scoredMemory, allocatable.memory);
  const leastAllocated = Math.floor((cpuLeft + memoryLeft) / 2);
  if (requests.cpu === 0 && requests.memory === 0) return leastAllocated;
  const cpuShare = share(usage.cpu + requests.cpu, allocatable.cpu);
  const memoryShare = share(usage.memory + requests.memory, allocatable.memory);
  return leastAllocated + Math.floor((1 - Math.abs(cpuShare - memoryShare) / 2) * MAX_NODE_SCORE);
}

function percentLeft(used: number, capacity: number): number {
  return used >= capacity ? 0 : Math.floor(((capacity - used) * MAX_NODE_SCORE) / capacity);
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

function addPodAffinity(scores: number[], terms: PreScoreState['podAffinity'], nodes: readonly NodeInfo[]): void {
  const sums = nodes.map((node) =>
    terms.reduce((sum, { weight, pods }) => sum + weight * (pods.inDomainOf(node) ?? 0), 0),
  );
  const least = lowest(sums);
  addNormalized(
    scores,
    sums.map((sum) => sum - least),
    WEIGHTS.podAffinity,
  );
}

function addSpread(
  scores: number[],
  { spread, requireAllTopologies }: PreScoreState,
  nodes: readonly NodeInfo[],
): void {
  const hasEveryKey = (node: NodeInfo): boolean => spread.every(({ pods }) => pods.inDomainOf(node) !== undefined);
  const scored = requireAllTopologies ? nodes.filter(hasEveryKey) : nodes;
  const rawScores = scored.map(() => 0);
  for (const { pods, maxSkew } of spread) {
    const { key } = pods.topology;
    const domains = key === HOSTNAME_LABEL ? scored.length : new Set(scored.map(({ labels }) => labels[key])).size;
    const normalizingWeight = Math.log(domains + 2);
    scored.forEach((node, index) => {
      const count = pods.inDomainOf(node);
      if (count !== undefined) add(rawScores, index, count * normalizingWeight + maxSkew - 1);
    });
  }
  const [least, most] = [Math.round(lowest(rawScores)), Math.round(highest(rawScores))];
  let next = 0;
  nodes.forEach((node, index) => {
    if (node !== scored[next]) return;
    const own = Math.round(rawScores[next++] ?? 0);
    add(
      scores,
      index,
      WEIGHTS.spread * (most === 0 ? MAX_NODE_SCORE : Math.floor((MAX_NODE_SCORE * (most + least - own)) / most)),
    );
  });
}

/** Normalises the values so that the highest becomes `MAX_NODE_SCORE`, and adds them to the scores. */
function addNormalized(scores: number[], values: readonly number[], weight: number): void {
  const most = highest(values);
  if (most === 0) return;
  values.forEach((value, index) => {
    add(scores, index, weight * Math.floor((MAX_NODE_SCORE * value) / most));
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
