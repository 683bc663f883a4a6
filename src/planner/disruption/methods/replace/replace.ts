/**
 * Underutilized: replaces many nodes with many that cost less.
 *
 * 1. Choose the nodes to replace (`sources.ts`): those of a type that is dear for their pods, and the emptiest of the rest.
 * 2. Split them into groups, and find new nodes for one group after another (`replacer.ts`). A later group first uses the
 *    room that earlier ones left. No pod is planned onto a node of a later group, so each pod is evicted once.
 * 3. Consolidate the other nodes, and keep the result only if it beats consolidation alone.
 *
 * Only the first group begins. Its new nodes are launched together, except the smallest (`hold-back.ts`), and its nodes
 * then drain as the node budgets allow.
 */

import { addUsage, NO_USAGE, type Usage } from '../../../../model/index.js';
import type { StateNode } from '../../../cluster-state/cluster-state.js';
import { Packer } from '../../../cluster-state/packing/packer.js';
import type { Pool } from '../../../pools/pool.js';
import { isPriced } from '../../../pools/prices.js';
import { type Candidate, podCount, podsOf } from '../../candidates.js';
import { LEAST_SAVING } from '../../search/score.js';
import type { Selection } from '../../selection.js';
import { groupSizes } from './groups.js';
import { type Replacement, Replacer } from './replacer.js';
import { type Appraisal, appraise, boundOnConsolidation, freeOn, type SourceSet, sourceSets } from './sources.js';
import { costOf, mostToPayFor } from './worth.js';

/** Up to this many pods, several sets of nodes and sizes of group are compared. */
const FEW_PODS = 1000;
/** How many of the emptiest nodes that stay are tried on their own. */
const MOST_SINGLES = 10;

/**
 * The work budget for trimming the new nodes: to compare an approach with the others, and for the approach that wins.
 * A unit is one pod checked against one node.
 */
const WORK = { toCompare: 150_000, forBest: 1_000_000 };

type IsDestination = (stateNode: StateNode) => boolean;

/** Candidates of one weight, which may use the same pools. */
interface WeightTier {
  readonly replacer: Replacer;
  readonly appraisals: readonly Appraisal[];
  readonly approaches: readonly Approach[];
}

/** A set of nodes, and how to go about replacing it. */
interface Approach extends SourceSet {
  readonly groupSize: number;
}

export interface ReplaceOptions {
  readonly isDestination: IsDestination;
  /** Chooses among the candidates that are left, and launches nothing. */
  consolidate(): void;
}

export function replaceIfCheaper(
  selection: Selection,
  candidates: readonly Candidate[],
  options: ReplaceOptions,
): void {
  const { isDestination, consolidate } = options;
  const tiers = tiersOf(selection, candidates, isDestination);
  if (!tiers.some(({ approaches }) => approaches.length > 0)) consolidate();
  else {
    const restore = selection.checkpoint();
    const mostByConsolidating =
      scoreOf(selection).gain + boundOnConsolidation(candidates, freeRoomOf(selection, isDestination));
    const plans = tiers.map((tier) => ({ tier, replacements: bestReplacements(selection, tier, mostByConsolidating) }));
    consolidate();
    const score = scoreOf(
      selection,
      plans.flatMap(({ replacements }) => replacements),
    );
    if (score.gain <= mostByConsolidating && plans.some(({ replacements }) => replacements.length > 0)) {
      restore();
      consolidate();
      const plain = scoreOf(selection);
      if (Math.min(score.gain - plain.gain, score.saving - plain.saving) > LEAST_SAVING) {
        restore();
        for (const { tier, replacements } of plans) tier.replacer.repeat(replacements);
        consolidate();
      }
    }
  }
  for (const tier of tiers) replaceSingly(selection, tier);
}

/**
 * Goes on with the nodes that an earlier pass chose in pools that choose types, and says whether it has. Between two
 * drains it does so for as long as one of them fits on the replacements that have come. Only then are more bought.
 */
export function carryOnReplacing(
  selection: Selection,
  chosenBefore: readonly Candidate[],
  { isDestination, isUnderWay }: { readonly isDestination: IsDestination; readonly isUnderWay: boolean },
): boolean {
  const isBeingReplaced = ({ stateNode: { pool }, reasons, pods }: Candidate): boolean =>
    pool.offerings.choosesType &&
    (isUnderWay || !!pool.record.replacements) &&
    (pods.length === 0 || reasons.includes('Underutilized'));
  const candidates = selection.withinMinimums(chosenBefore.filter(isBeingReplaced), (each) => each);
  if (candidates.length === 0) return false;
  const restore = selection.checkpoint();
  for (const weight of weightsOf(candidates)) {
    const own = candidates.filter(({ minWeight }) => minWeight === weight);
    const packer = new Packer(selection.cluster, { pools: poolsFor(weight, selection), reason: 'Underutilized' });
    new Replacer(selection, packer, isDestination).carryOn(own, groupSizes(own)[0] ?? 1);
  }
  const mayDrain = (each: Candidate): boolean =>
    each.evictions > 0 && selection.isChosen(each) && !selection.queued.has(each);
  if (isUnderWay || candidates.some(mayDrain)) return true;
  restore();
  return false;
}

/** Highest first. */
function weightsOf(candidates: readonly Candidate[]): number[] {
  return [...new Set(candidates.map(({ minWeight }) => minWeight))].sort((a, b) => b - a);
}

function poolsFor(weight: number, { cluster }: Selection): Pool[] {
  return cluster.pools.filter((pool) => pool.weight >= weight && pool.launcher && !pool.prices.isEmpty);
}

function tiersOf(selection: Selection, candidates: readonly Candidate[], isDestination: IsDestination): WeightTier[] {
  const { cluster } = selection;
  const priced = candidates.filter((candidate) => isPriced(candidate.stateNode) && mayReplace(candidate));
  return weightsOf(priced).flatMap((weight) => {
    const pools = poolsFor(weight, selection);
    const own = priced.filter(({ minWeight }) => minWeight === weight);
    if (own.every(({ pods }) => pods.length === 0) || !hasAlternative(own, pools)) return [];
    const packer = new Packer(cluster, { pools, reason: 'Underutilized' });
    // A pool at another price is no alternative if its taints or labels keep all of these pods out.
    if (!hasAlternative(own, packer.poolsFor(podsOf(own)))) return [];
    const isUsable = (stateNode: StateNode): boolean => isDestination(stateNode) && stateNode.weight >= weight;
    const replacer = new Replacer(selection, packer, isDestination);
    const appraisals = appraise(own, packer);
    return {
      replacer,
      appraisals,
      approaches: approachesFor(
        sourceSets(
          selection.withinMinimums(appraisals, ({ candidate }) => candidate),
          freeRoomOf(selection, isUsable),
        ),
      ),
    };
  });
}

export function isUnusedReplacement({ pods, stateNode: { pool, node } }: Candidate): boolean {
  return pods.length === 0 && !!pool.record.replacements?.some((each) => each.node === node.name);
}

export function mayReplace(candidate: Candidate): boolean {
  const {
    reasons,
    pods,
    stateNode: { pool },
  } = candidate;
  // A new replacement that is still empty is there for the pods of the nodes that have yet to drain.
  if (pods.length === 0) return !isUnusedReplacement(candidate);
  // Where most of a node's pods request no memory, their requests would fit the smallest type, and the pods would not.
  const unsized = pool.offerings.choosesType ? pods.filter(({ shape }) => shape.requests.memory === 0) : [];
  return reasons.includes('Underutilized') && unsized.length <= pods.length / 2;
}

/** Swapping nodes for others of the same kind only repacks their pods, and that is not worth a launch. */
function hasAlternative(candidates: readonly Candidate[], pools: readonly Pool[]): boolean {
  const kinds = new Set(candidates.map(({ stateNode }) => stateNode.price));
  for (const { offerings } of pools) {
    if (offerings.choosesType) return true;
    if (offerings.usual && isPriced(offerings.usual)) kinds.add(offerings.usual.price);
  }
  return pools.length > 0 && kinds.size > 1;
}

/** A large cluster is simulated only once. A small one also tries more sets of nodes, and smaller groups. */
function approachesFor(sets: readonly SourceSet[]): Approach[] {
  const approaches = sets.flatMap((set, index) =>
    groupSizes(set.sources)
      .slice(0, index === 0 ? undefined : 1)
      .map((groupSize) => ({ groupSize, ...set })),
  );
  return approaches.filter((each, index) => index === 0 || !isLarge(each));
}

function isLarge({ sources }: SourceSet): boolean {
  return podCount(sources) > FEW_PODS;
}

/** Leaves the best replacements accepted, or none if none gains anything. */
function bestReplacements(selection: Selection, tier: WeightTier, mostByConsolidating: number): Replacement[] {
  const { replacer } = tier;
  const restore = selection.checkpoint();
  const soFar = scoreOf(selection).gain;
  // A large set is simulated only if the sums show that consolidation cannot do as well.
  const approaches = tier.approaches.filter(
    (each) => !isLarge(each) || soFar + each.gain > mostByConsolidating + LEAST_SAVING,
  );
  let best = { replacements: [] as Replacement[], gain: soFar, isApplied: true };
  let isUntouched = true;
  const gainOf = ({ sources, groupSize }: Approach, work: number): number => {
    if (!isUntouched) restore();
    isUntouched = false;
    const replacements = replacer.replaceInGroups(sources, groupSize, work);
    const { gain } = scoreOf(selection, replacements);
    const isBetter = gain > best.gain + LEAST_SAVING;
    best = isBetter ? { replacements, gain, isApplied: true } : { ...best, isApplied: false };
    return gain;
  };
  const gains = approaches.map((each) => (approaches.length > 1 ? gainOf(each, WORK.toCompare) : 0));
  const winner = approaches[gains.indexOf(Math.max(...gains))];
  if (winner) gainOf(winner, WORK.forBest);
  if (!best.isApplied) {
    restore();
    replacer.repeat(best.replacements);
  }
  return best.replacements;
}

/** Summed room says little where pods are tied to pools, so the emptiest nodes that stay are also tried one by one. */
function replaceSingly(selection: Selection, { replacer, appraisals }: WeightTier): void {
  const wasteful = appraisals.filter(
    ({ candidate, podCost }) => podCost > 0 && podCost < mostToPayFor([candidate]) && !selection.isChosen(candidate),
  );
  const destinations = new Set(wasteful.length > 0 ? selection.sourcesByDestination().keys() : []);
  const open = wasteful.filter(({ candidate }) => !destinations.has(candidate.stateNode));
  for (const { candidate } of open.slice(0, MOST_SINGLES)) {
    if (destinations.has(candidate.stateNode) || selection.removableIn(candidate.stateNode.pool) <= 0) continue;
    replacer.replaceInGroups([candidate], 1, WORK.toCompare / MOST_SINGLES);
    for (const { from, to } of selection.moves) if (from === candidate) destinations.add(to);
  }
}

/** `saving` is per hour, and `gain` is what is left of that after the margins in `worth.ts`. */
function scoreOf(
  { chosen, cluster }: Selection,
  replacements: readonly Replacement[] = [],
): { readonly saving: number; readonly gain: number } {
  const error = replacements.reduce((sum, { estimate }) => sum + (estimate?.error ?? 0), 0);
  const launched = error + costOf(cluster.launches.filter(({ launchReason }) => launchReason === 'Underutilized'));
  const saving = [...chosen.values()].reduce((sum, { stateNode }) => sum + stateNode.cost, -launched);
  return { saving, gain: mostToPayFor(chosen.values()) - launched };
}

function freeRoomOf({ cluster, chosen }: Selection, isDestination: IsDestination): Usage {
  const nodes = cluster.schedulableNodes((stateNode) => isDestination(stateNode) && !chosen.has(stateNode.node));
  return nodes.reduce((sum, node) => addUsage(sum, freeOn(node)), NO_USAGE);
}
