import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { Selection } from '../selection.js';
import type { DrainSimulator, SimulatedDrain } from './drain-simulator.js';
import { isOverdrawn, NO_ROOM, plus, type Room, roomLostWith } from './room.js';

/** The share of the work budget for finding the first plan. The rest is for improving on it. */
const SHARE_OF_WORK = 0.3;

/**
 * On a large cluster one simulation takes a tenth of the work budget or more, so there is little room to retry. This share
 * of the candidates' requests is left as slack, so that fragmentation does not fail the first attempt.
 */
const SLACK = 0.02;

/** The room that the cluster loses with each candidate. The best candidates to remove come first. */
type Losses = ReadonlyMap<Candidate, Room>;

/**
 * A plan that works, found in few simulations: as many candidates as the summed room allows, less those that must stay
 * for every pod to find a place.
 */
export function simulateFirstPlan(ranked: readonly Candidate[], room: Room, simulator: DrainSimulator): SimulatedDrain {
  const { selection, stuck } = simulator;
  // This is computed first, because a simulation leaves its moves in the cluster state.
  const losses = new Map(ranked.map((candidate) => [candidate, roomLostWith(candidate)]));
  const requested = ranked.reduce((sum, { stateNode }) => plus(sum, stateNode.node.usage), NO_ROOM);
  // What earlier passes chose stands as long as it works.
  const chosenBefore = withinRoom(
    ranked.filter(({ wasChosen }) => wasChosen),
    room,
    losses,
    selection,
  );
  let plan = chosenBefore.some(({ pods }) => pods.length > 0)
    ? shrinkUntilItFits(simulator.runInAnyOrder({ toRemove: chosenBefore, launches: [] }), new Set(), losses, simulator)
    : undefined;

  // Each round offers candidates that no earlier round has, on top of those that are known to work.
  const offered = new Set(plan && chosenBefore);
  while (!plan || simulator.spent < SHARE_OF_WORK || plan.moves.length === 0) {
    const settled = new Set(plan?.toRemove);
    const others = ranked.filter((candidate) => !offered.has(candidate) && !stuck.has(candidate));
    let toRemove = withinRoom([...settled, ...others], room, losses, selection);
    if (simulator.isCostly(toRemove)) {
      toRemove = [...new Set([...settled, ...withinRoom(toRemove, plus(room, requested, -SLACK), losses, selection)])];
    }
    if (plan && toRemove.length <= settled.size) break;
    for (const candidate of toRemove) offered.add(candidate);
    plan = shrinkUntilItFits(simulator.run({ toRemove, launches: [] }), settled, losses, simulator);
  }
  return plan;
}

/** Takes candidates in order, skipping those that would overdraw the summed room or their pool's minimum. */
function withinRoom(ranked: readonly Candidate[], room: Room, losses: Losses, selection: Selection): Candidate[] {
  const taken = new Map<Pool, number>();
  let left = room;
  return ranked.filter((candidate) => {
    const { pool } = candidate.stateNode;
    const count = taken.get(pool) ?? 0;
    const after = plus(left, losses.get(candidate) ?? NO_ROOM, -1);
    if (count >= selection.removableIn(pool) || isOverdrawn(after)) return false;
    left = after;
    taken.set(pool, count + 1);
    return true;
  });
}

/**
 * Takes candidates out of a drain that strands pods, and simulates again, until the rest can go. Each round takes out
 * enough to make room for the stranded pods: first the nodes that those pods came from, and then the worst candidates.
 * `settled` are known to work together, and are taken out only when no others are left.
 */
function shrinkUntilItFits(
  first: SimulatedDrain,
  settled: ReadonlySet<Candidate>,
  losses: Losses,
  simulator: DrainSimulator,
): SimulatedDrain {
  const { stuck } = simulator;
  let drain = first;
  for (let round = 0; drain.shortfall > 0; round++) {
    const failed = new Map(drain.stranded.toReversed().map(({ from, pod }) => [from, pod]));
    const toRemove = new Set(drain.toRemove);
    for (const [candidate, pod] of failed) simulator.tryAlone(candidate, [pod]);
    const unsettled = [...losses.keys()]
      .filter((candidate) => toRemove.has(candidate) && !settled.has(candidate))
      .reverse();
    const kept = unsettled.filter((candidate) => stuck.has(candidate));
    let missing = drain.stranded.reduce(
      (sum, { pod, from }) => (stuck.has(from) ? sum : plus(sum, pod.shape.requests, -1)),
      NO_ROOM,
    );
    // When simulations are costly or the work budget is spent, the number doubles each round, so that few rounds are needed.
    const fewest = simulator.spent < 1 ? 1 : 2 ** round;
    const atLeast = simulator.isCostly(unsettled) ? Math.ceil(unsettled.length * SLACK * 2 ** round) : fewest;
    for (const candidate of [
      ...unsettled.filter((each) => failed.has(each)),
      ...unsettled.filter((each) => !failed.has(each)),
    ]) {
      if (kept.length >= atLeast && !isOverdrawn(missing)) break;
      if (stuck.has(candidate)) continue;
      kept.push(candidate);
      missing = plus(missing, losses.get(candidate) ?? NO_ROOM);
    }
    for (const candidate of kept) toRemove.delete(candidate);
    const rest = { toRemove: [...toRemove], launches: [] };
    drain = unsettled.length === kept.length ? simulator.runInAnyOrder(rest) : simulator.run(rest);
    if (unsettled.length === 0) return shrinkUntilItFits(drain, new Set(), losses, simulator);
  }
  return drain;
}
