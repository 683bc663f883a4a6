/**
 * kube-scheduler's scoring, with its default weights and its rounding. Each plugin gives a node 0 to 100.
 * This runs for every pod on up to 100 nodes, so it uses plain loops.
 */
import { HOSTNAME_LABEL } from '../model/names.js';
import type { PodShape } from '../model/pod-shape.js';
import type { NodeInfo } from './cache.js';
import type { DomainCounts } from './domain-counts.js';
import { NO_DOMAIN } from './domains.js';
import type { AffinityRules } from './pod-affinity.js';
import { MAX_NODE_SCORE } from './profile.js';
import type { SpreadRule } from './spread.js';
import { matchesTerm, tolerates } from './static-fit.js';

const WEIGHTS = { taints: 3, nodeAffinity: 2, spread: 2, podAffinity: 2 };
const MAX_SOFT_TAINTS_COUNTED = 2;

/** kube-scheduler scores every feasible node up to this many. Above it, it samples, so no prediction can be exact. */
export const SCORED_IN_FULL = 100;

/** One plugin's scores before they are normalised, by the node's position in the list. Every call uses the same array. */
const rawScores = new Float64Array(SCORED_IN_FULL);

/** The scoring inputs that depend on where other pods are: preferred pod affinity and ScheduleAnyway spread. */
export interface PreScoreState {
  readonly podAffinity: AffinityRules['preferredTerms'];
  readonly spread: readonly SpreadRule[];
  /** A node that lacks any of the topology keys gets no spread score. False for the default constraints. */
  readonly requireAllTopologies: boolean;
}

/** One feasible node's scores for one pod, before they are normalised against the other nodes. */
export interface NodeScores {
  readonly node: NodeInfo;
  readonly softTaints: number;
  readonly affinityWeight: number;
  resourceScore: number;
  /** Overwritten by `selectNode`. */
  total: number;
}

/** The best of at most `SCORED_IN_FULL` feasible nodes. kube-scheduler breaks ties at random; here the first node wins. */
export function selectNode(state: PreScoreState, nodes: readonly NodeScores[]): NodeInfo | undefined {
  if (nodes.length <= 1) return nodes[0]?.node;
  startTotals(nodes);
  if (state.podAffinity.length > 0) addPodAffinity(state.podAffinity, nodes);
  if (state.spread.length > 0) addSpread(state, nodes);
  let best = nodes[0] as NodeScores;
  for (const each of nodes) if (each.total > best.total) best = each;
  return best.node;
}

/** Added to the resource score, it ranks a node without normalising it against the others. */
export function roughScore({ softTaints, affinityWeight }: NodeScores): number {
  const taints = WEIGHTS.taints * MAX_NODE_SCORE * Math.max(0, MAX_SOFT_TAINTS_COUNTED - softTaints);
  return taints + WEIGHTS.nodeAffinity * affinityWeight;
}

/** How many of the node's `PreferNoSchedule` taints the pod does not tolerate. */
export function softTaints({ tolerations }: PodShape, { taints }: NodeInfo): number {
  let count = 0;
  for (const taint of taints) if (taint.effect === 'PreferNoSchedule' && !tolerates(tolerations, taint)) count++;
  return count;
}

/** The summed weights of the pod's preferred node affinity terms that the node matches. */
export function affinityWeight({ affinity }: PodShape, node: NodeInfo): number {
  const terms = affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
  return terms?.reduce((sum, { weight, preference }) => sum + (matchesTerm(preference, node) ? weight : 0), 0) ?? 0;
}

/** Sets each total to the scores for resources, soft taints and node affinity. */
function startTotals(nodes: readonly NodeScores[]): void {
  let mostTaints = 0;
  let mostAffinity = 0;
  for (const each of nodes) {
    mostTaints = Math.max(mostTaints, each.softTaints);
    mostAffinity = Math.max(mostAffinity, each.affinityWeight);
  }
  for (const each of nodes) {
    each.total =
      each.resourceScore -
      WEIGHTS.taints * normalized(each.softTaints, mostTaints) +
      WEIGHTS.nodeAffinity * normalized(each.affinityWeight, mostAffinity);
  }
}

function addPodAffinity(terms: PreScoreState['podAffinity'], nodes: readonly NodeScores[]): void {
  rawScores.fill(0, 0, nodes.length);
  for (const { weight, pods } of terms) addCounts(pods, nodes, weight, 0);
  const least = lowestRawScore(nodes.length);
  const range = highestRawScore(nodes.length) - least;
  for (let index = 0; index < nodes.length; index++) {
    (nodes[index] as NodeScores).total += WEIGHTS.podAffinity * normalized((rawScores[index] as number) - least, range);
  }
}

function addSpread({ spread, requireAllTopologies }: PreScoreState, feasible: readonly NodeScores[]): void {
  const nodes = requireAllTopologies ? withEveryKey(spread, feasible) : feasible;
  rawScores.fill(0, 0, nodes.length);
  for (const { pods, maxSkew } of spread) {
    const { key, domains } = pods.topology;
    const domainCount = key === HOSTNAME_LABEL ? nodes.length : domains.countAmong(nodes);
    addCounts(pods, nodes, Math.log(domainCount + 2), maxSkew - 1);
  }
  const least = rounded(lowestRawScore(nodes.length));
  const most = rounded(highestRawScore(nodes.length));
  for (let index = 0; index < nodes.length; index++) {
    const own = rounded(rawScores[index] as number);
    const score = most === 0 ? MAX_NODE_SCORE : normalized(most + least - own, most);
    (nodes[index] as NodeScores).total += WEIGHTS.spread * score;
  }
}

/** Adds `weight` for each pod in a node's domain, and `base`, to the raw score of each node that has the topology key. */
function addCounts(pods: DomainCounts, nodes: readonly NodeScores[], weight: number, base: number): void {
  const { perDomain } = pods;
  const { domains } = pods.topology;
  for (let index = 0; index < nodes.length; index++) {
    const domain = domains.of((nodes[index] as NodeScores).node);
    if (domain !== NO_DOMAIN) rawScores[index] = (rawScores[index] as number) + (perDomain.get(domain) * weight + base);
  }
}

function lowestRawScore(count: number): number {
  let lowest = Number.POSITIVE_INFINITY;
  for (let index = 0; index < count; index++)
    if ((rawScores[index] as number) < lowest) lowest = rawScores[index] as number;
  return lowest;
}

function highestRawScore(count: number): number {
  let highest = Number.NEGATIVE_INFINITY;
  for (let index = 0; index < count; index++)
    if ((rawScores[index] as number) > highest) highest = rawScores[index] as number;
  return highest;
}

/** `Math.round` branches on the fraction, which makes it several times slower. */
function rounded(score: number): number {
  return Math.floor(score + 0.5);
}

function withEveryKey(spread: readonly SpreadRule[], nodes: readonly NodeScores[]): NodeScores[] {
  return nodes.filter(({ node }) => spread.every(({ pods }) => pods.inDomainOf(node) !== undefined));
}

/** Scales a value so that the highest becomes `MAX_NODE_SCORE`. */
function normalized(value: number, highest: number): number {
  return highest === 0 ? 0 : Math.floor((MAX_NODE_SCORE * value) / highest);
}
