import type { StateNode } from '../../cluster-state/cluster-state.js';
import type { PricedOffering } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { Selection } from '../selection.js';
import { DrainSimulator, workToDrain, workToTryAlone } from './drain-simulator.js';
import { Eligibility } from './eligibility.js';
import { simulateFirstPlan } from './first-plan.js';
import { improve } from './improve.js';
import { partsOf, wholeOf } from './parts.js';
import { destinationsOf, isReady } from './place-pods.js';
import { maySaveRoom } from './saved-room.js';
import { bestToRemoveFirst } from './score.js';
import { decideTheRest } from './the-rest.js';
import { shareWork, WORK_LIMIT } from './work-budget.js';

/**
 * The search for the best set of nodes to remove: the one that saves most, and among those the one that evicts least.
 *
 * This is bin packing, with one difference: ebbtide cannot choose where an evicted pod lands, only which nodes drain and
 * in what order. So a set counts only once its drain has been simulated, with kube-scheduler's own filters and scores
 * placing each pod (`drain-simulator.ts`). Summed requests rule sets out cheaply before that (`summed-room.ts`). Each pod
 * needs its room on the nodes that it is eligible for (`eligibility.ts`), and the pods with the fewest such nodes go first
 * (`narrowness.ts`).
 *
 * Pools that do not compete for room are searched one after another, as separate parts (`parts.ts`). For each part:
 *
 * 1. Screen out the candidates whose pods would not fit even if that node alone were removed.
 * 2. Find a first plan that works (`first-plan.ts`). Take candidates, best first, while the summed room allows, less a
 *    margin where pods are tied to pools (`margin.ts`) and, in a large part, less the room that no pod is likely to fill
 *    (`usable-room.ts`). Simulate their drain. While any pod finds no room, put back some candidates that it could use,
 *    and simulate again (`shrink.ts`).
 * 3. Improve on it (`improve.ts`). Group the nodes into kinds, and list the nearby counts of each kind to remove or
 *    launch that would save more (`proposals.ts`). Simulate each. Repair those that nearly work, by swapping nodes of one
 *    kind and by varying the order of evictions. Repeat until nothing is better.
 * 4. Say why each of the others stays (`the-rest.ts`).
 *
 * A work budget, counted in pod placements and not in time, bounds these steps (`work-budget.ts`). Only step 2 may overrun
 * it, since it must end in a plan that works, and it then puts back ever more candidates while progress is slow. Nothing is
 * truly random. So the same snapshot always gives the same plan, and a pass in the middle of a drain finds again the plan
 * that began it.
 */

/** The share of the work budget that screening may use. */
const SCREENING = 0.1;
/** Screening is skipped unless its budget covers this share of the candidates' pods. Step 2 finds such candidates too. */
const WORTH_SCREENING = 0.25;
/** A search over more pools than this gets only part of the work budget. */
const FEW_POOLS = 3;
/** That part still covers this many simulations in which every candidate drains. */
const LEAST_SIMULATIONS = 1.5;

export interface SearchOptions {
  /** Whether to simulate the nodes draining a few at a time, as their node budgets allow. By default all drain at once. */
  readonly obeysBudgets?: boolean;
  /** What a turndown may launch in place of dearer nodes. */
  readonly offerings?: readonly PricedOffering[];
  /** By default, the nodes that are Ready. */
  readonly isDestination?: (stateNode: StateNode) => boolean;
}

/** Accepts into the selection the best set of candidates that it finds, and refuses the others. */
export function search(selection: Selection, candidates: readonly Candidate[], options: SearchOptions = {}): void {
  if (candidates.length === 0) return;
  const { obeysBudgets = false, offerings = [], isDestination = isReady } = options;
  const eligibility = new Eligibility(destinationsOf(selection, isDestination), candidates, selection.cluster.snapshot);
  // A new node could take the pods of any part.
  const parts = offerings.length > 0 ? [wholeOf(candidates, eligibility)] : partsOf(candidates, eligibility);
  const rules = { obeysBudgets, maySaveRoom: obeysBudgets && maySaveRoom(selection) };

  const sizes = new Map(parts.map((part) => [part, 1 + workToDrain(part.candidates, part)]));
  const limit = offerings.length > 0 ? WORK_LIMIT : workLimitFor(candidates, [...sizes.values()]);
  const screens = WORTH_SCREENING * parts.reduce((sum, part) => sum + workToTryAlone(part), 0) <= SCREENING * limit;
  shareWork(sizes, limit, (part, budget) =>
    searchPart(new DrainSimulator(selection, part, budget, rules), offerings, screens),
  );
}

/** With many pools there are countless nearby plans that each gain next to nothing, so less work goes into trying them. */
function workLimitFor(candidates: readonly Candidate[], sizes: readonly number[]): number {
  const pools = new Set(candidates.map(({ stateNode }) => stateNode.pool)).size;
  const least = LEAST_SIMULATIONS * sizes.reduce((sum, size) => sum + size);
  return Math.min(WORK_LIMIT, Math.max(least, WORK_LIMIT * (FEW_POOLS / pools) ** 2));
}

function searchPart(simulator: DrainSimulator, offerings: readonly PricedOffering[], screens: boolean): void {
  const ranked = bestToRemoveFirst(simulator.part);
  if (screens) screen(ranked, simulator);

  const first = simulateFirstPlan(ranked, simulator);
  // Once nodes are steered, the plan is not improved further. Otherwise taints would move from node to node on every pass.
  const isUnderWay = first.toRemove.some(({ wasChosen, evictions }) => wasChosen && evictions > 0);
  const possible = ranked.filter((candidate) => offerings.length > 0 || !simulator.stuck.has(candidate));
  const best =
    isUnderWay && offerings.length === 0 ? first : improve(first, { ranked: possible, offerings }, simulator);
  decideTheRest(ranked, simulator.commit(best), simulator);
}

/** Finds the candidates that cannot go even alone. */
function screen(ranked: readonly Candidate[], simulator: DrainSimulator): void {
  const { budget } = simulator;
  for (const candidate of ranked) {
    if (budget.spent >= SCREENING) break;
    if (!candidate.wasChosen && candidate.pods.length > 0) simulator.tryAlone(candidate, candidate.pods);
  }
  simulator.clear();
}
