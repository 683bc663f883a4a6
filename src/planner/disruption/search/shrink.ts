import { memo } from '../../../model/index.js';
import type { Candidate } from '../candidates.js';
import type { DrainSimulator, SimulatedDrain } from './drain-simulator.js';
import type { NodeSet, PodClass } from './eligibility.js';
import type { Eviction } from './eviction-order.js';
import { isOverdrawn, NO_ROOM, plus } from './room.js';

/** When simulations are costly, at least this share of the nodes is kept in the first round. */
const LEAST_SHARE = 0.002;
/** When work is short, a round that fails to halve the shortfall makes the later ones keep this many times more. */
const GROWTH = 4;
/** Pods of other classes take some of the room that is put back. When simulations are costly, this many times the need is. */
const OVERSHOOT = 2;
/** Passing over this many candidates is one unit of work. */
const CANDIDATES_PER_UNIT = 8;
/** The share of the work budget that one round may spend on finding the candidates that cannot go even alone. */
const SHARE_TO_TRY_ALONE = 0.05;

/**
 * Takes candidates out of a drain that strands pods, and simulates again, until the rest can go. `settled` are known to
 * work together, and are taken out only when no others are left.
 */
export function shrinkUntilItFits(
  first: SimulatedDrain,
  settled: ReadonlySet<Candidate>,
  ranked: readonly Candidate[],
  simulator: DrainSimulator,
): SimulatedDrain {
  const { budget } = simulator;
  let drain = first;
  for (let growth = 1; drain.shortfall > 0; ) {
    const workLimit = budget.used + SHARE_TO_TRY_ALONE * budget.limit;
    for (const [candidate, pod] of new Map(drain.stranded.toReversed().map(({ from, pod }) => [from, pod]))) {
      if (budget.used <= workLimit) simulator.tryAlone(candidate, [pod]);
    }
    const toRemove = new Set(drain.toRemove);
    const unsettled = ranked.filter((candidate) => toRemove.has(candidate) && !settled.has(candidate)).reverse();
    const kept = toKeep(drain.stranded, unsettled, growth, simulator);
    const { shortfall } = drain;
    const rest = { toRemove: drain.toRemove.filter((candidate) => !kept.has(candidate)), launches: [] };
    drain = unsettled.length === kept.size ? simulator.runInAnyOrder(rest) : simulator.run(rest);
    const isWorkShort = budget.used >= budget.ceiling || simulator.isCostly(unsettled);
    if (isWorkShort && drain.shortfall > shortfall / 2) growth *= GROWTH;
    if (unsettled.length === 0) return shrinkUntilItFits(drain, new Set(), ranked, simulator);
  }
  return drain;
}

/**
 * Enough candidates to make room for each class of stranded pods, on nodes that it can use: first the nodes that those pods
 * came from, and then the worst candidates. It is at least one, if there are any.
 */
function toKeep(
  stranded: readonly Eviction[],
  worstFirst: readonly Candidate[],
  growth: number,
  simulator: DrainSimulator,
): Set<Candidate> {
  const { stuck, part, budget } = simulator;
  const { eligibility } = part;
  const kept = new Set(worstFirst.filter((candidate) => stuck.has(candidate)));
  const byClass = new Map<PodClass, Eviction[]>();
  for (const each of stranded) memo(byClass, eligibility.classOf(each), () => []).push(each);
  const isCostly = simulator.isCostly(worstFirst);

  for (const [podClass, evictions] of [...byClass].sort(([a], [b]) => a.size - b.size)) {
    const sets = new Set(podClass.sets);
    const sources = new Set(evictions.map(({ from }) => from));
    const helping = worstFirst.filter((candidate) => {
      const set = eligibility.setOf(candidate.stateNode.node);
      return sources.has(candidate) || (set !== undefined && sets.has(set));
    });
    budget.spend(worstFirst.length / CANDIDATES_PER_UNIT);
    const atLeast = isCostly ? 1 : growth;
    let missing = evictions.reduce(
      (sum, { pod, from }) =>
        stuck.has(from) ? sum : plus(sum, pod.shape.requests, isCostly && part.sets.length > 1 ? -OVERSHOOT : -1),
      NO_ROOM,
    );
    let count = 0;
    const rank = (candidate: Candidate): number => (kept.has(candidate) ? 0 : sources.has(candidate) ? 1 : 2);
    for (const candidate of helping.sort((a, b) => rank(a) - rank(b))) {
      if (count >= atLeast && !isOverdrawn(missing)) break;
      kept.add(candidate);
      count++;
      if (!stuck.has(candidate)) missing = plus(missing, part.demandOf(candidate).lost);
    }
  }
  if (isCostly) {
    // One minimum covers all the classes. A minimum for each would keep too many nodes, since there can be hundreds.
    const atLeast = Math.ceil(growth * worstFirst.length * LEAST_SHARE);
    const sets = new Set<NodeSet | undefined>([...byClass.keys()].flatMap(({ sets }) => sets));
    for (const candidate of worstFirst) {
      if (kept.size < atLeast && sets.has(eligibility.setOf(candidate.stateNode.node))) kept.add(candidate);
    }
  }
  // Pods can strand for the sake of nodes that they cannot use, whose pods took their room.
  return kept.size > 0 ? kept : new Set(worstFirst.slice(0, growth));
}
