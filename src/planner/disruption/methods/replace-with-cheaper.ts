import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import { LEAST_SAVING, newPrice } from '../search/score.js';
import type { Selection } from '../selection.js';
import { Rescheduling } from './rescheduling.js';

const LARGEST_GROUP = 4;

/** Replaces nodes whose pods fit nowhere else with one new node that costs less. `tries` bounds the work. */
export function replaceWithCheaper(
  selection: Selection,
  candidates: readonly Candidate[],
  pools: readonly Pool[],
  tries: number,
): void {
  const offers = pools.filter(
    (pool) => newPrice(pool) !== undefined && !selection.cluster.whyFull(pool, 'Underutilized'),
  );
  // Swapping nodes for others of the same kind is only repacking, and that is not worth a launch.
  const hasOffer = ({ stateNode }: Candidate): boolean =>
    offers.some((pool) => pool !== stateNode.pool || newPrice(pool) !== stateNode.price);
  const priced = candidates.filter((candidate) => candidate.stateNode.price !== undefined && hasOffer(candidate));
  const emptiestFirst = priced.toSorted((a, b) => fullness(a) - fullness(b));
  const remaining = (): Candidate[] => emptiestFirst.filter(({ stateNode }) => !selection.chosen.has(stateNode.node));

  for (const candidate of remaining().slice(0, tries)) {
    const others = remaining().filter((other) => other !== candidate);
    for (
      let size = 0;
      size < LARGEST_GROUP && size <= others.length && !selection.chosen.has(candidate.stateNode.node);
      size++
    ) {
      replaceGroup(selection, [candidate, ...others.slice(0, size)], offers);
    }
  }
}

function replaceGroup(selection: Selection, group: readonly Candidate[], offers: readonly Pool[]): void {
  const isRemovable = ({ stateNode: { pool } }: Candidate): boolean =>
    group.filter(({ stateNode }) => stateNode.pool === pool).length <= selection.removableIn(pool);
  if (!group.every(isRemovable)) return;
  const budget = group.reduce((sum, { stateNode }) => sum + (stateNode.price ?? 0), 0) - LEAST_SAVING;
  const affordable = offers.filter((pool) => (newPrice(pool) ?? budget) < budget);

  const attempt = (pool: Pool): { rescheduling: Rescheduling; cost: number } => {
    const rescheduling = new Rescheduling(selection, group);
    const { minWeight } = rescheduling;
    rescheduling.ontoSpareRoom(
      (stateNode) =>
        stateNode.weight >= minWeight && (stateNode.state === 'Ready' || stateNode.launchReason !== 'PendingPods'),
    );
    if (pool.weight >= minWeight) rescheduling.ontoNewNodes([pool], 'Underutilized');
    const isWhole = rescheduling.waiting.length === 0 && rescheduling.launches.length <= 1;
    return {
      rescheduling,
      cost: isWhole ? rescheduling.launches.reduce((sum, { price = 0 }) => sum + price, 0) : Infinity,
    };
  };

  let best: { pool: Pool; cost: number } | undefined;
  for (const pool of affordable) {
    const { rescheduling, cost } = attempt(pool);
    rescheduling.undo();
    if (cost < (best?.cost ?? budget)) best = { pool, cost };
  }
  if (best) attempt(best.pool).rescheduling.accept();
}

function fullness({ stateNode: { node } }: Candidate): number {
  return Math.max(node.usage.cpu / node.allocatable.cpu, node.usage.memory / node.allocatable.memory);
}
