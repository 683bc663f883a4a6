import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { DrainSimulator, SimulatedDrain } from './drain-simulator.js';
import { shrinkUntilItFits } from './shrink.js';
import { SummedRoom } from './summed-room.js';
import { expectedUse, type UsableRoom } from './usable-room.js';

/** The share of a full work budget for finding the first plan. Where the budget is cut, improving on it is cut first. */
const SHARE_OF_WORK = 0.3;

/**
 * A plan that works, found in few simulations: as many candidates as the summed room allows, less those that must stay
 * for every pod to find a place.
 */
export function simulateFirstPlan(ranked: readonly Candidate[], simulator: DrainSimulator): SimulatedDrain {
  const { stuck, budget } = simulator;
  // What earlier passes chose stands as long as it works.
  const chosenBefore = withinRoom(
    ranked.filter(({ wasChosen }) => wasChosen),
    simulator,
  );
  let plan = chosenBefore.some(({ pods }) => pods.length > 0)
    ? shrinkUntilItFits(simulator.runInAnyOrder({ toRemove: chosenBefore, launches: [] }), new Set(), ranked, simulator)
    : undefined;

  // Each round offers candidates that no earlier round has, on top of those that are known to work.
  const offered = new Set(plan && chosenBefore);
  while (!plan || budget.used < Math.min(budget.limit, SHARE_OF_WORK * budget.ceiling) || plan.moves.length === 0) {
    const settled = new Set(plan?.toRemove);
    const others = ranked.filter((candidate) => !offered.has(candidate) && !stuck.has(candidate));
    let toRemove = withinRoom([...settled, ...others], simulator);
    // There is little work to spare for a second attempt, so the first allows for the gaps that no pod will fill.
    if (simulator.isCostly(toRemove)) {
      const likely = new Set(withinRoom([...settled, ...others], simulator, expectedUse(toRemove)));
      toRemove = [...settled].every((candidate) => likely.has(candidate)) ? [...likely] : [...settled];
    }
    if (plan && toRemove.length <= settled.size) break;
    for (const candidate of toRemove) offered.add(candidate);
    plan = shrinkUntilItFits(simulator.run({ toRemove, launches: [] }), settled, ranked, simulator);
  }
  return plan;
}

/** Takes candidates in order, skipping those that would overdraw the summed room, its margin or their pool's minimum. */
function withinRoom(
  ranked: readonly Candidate[],
  { selection, part, budget, margin }: DrainSimulator,
  usableOf?: UsableRoom,
): Candidate[] {
  if (ranked.length === 0) return [];
  const taken = new Map<Pool, number>();
  const room = new SummedRoom(part, budget, usableOf);
  return ranked.filter((candidate) => {
    const { pool } = candidate.stateNode;
    const count = taken.get(pool) ?? 0;
    const isAllowed = count < selection.removableIn(pool) && (candidate.wasChosen || room.keeps(margin, candidate));
    if (!isAllowed || !room.take(candidate)) return false;
    taken.set(pool, count + 1);
    return true;
  });
}
