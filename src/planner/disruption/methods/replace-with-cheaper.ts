import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import { LEAST_SAVING, newPrice } from '../search/score.js';
import type { Selection } from '../selection.js';
import { Rehoming } from './rescheduling.js';

const LARGEST_GROUP = 4;

/** Replaces nodes whose pods fit nowhere else with one new node that costs less. `tries` bounds the work. */
export function replaceWithCheaper(
  selection: Selection,
  candidates: readonly Candidate[],
  pools: readonly Pool[],
  tries: number,
): void {
  const offers = pools.filter(
    (pool) => newPrice(pool) !== undefined && !selection.board.whyFull(pool, 'Underutilized'),
  );
  // Swapping nodes for others of the same kind is only repacking, and that is not worth a launch.
  const hasOffer = ({ site }: Candidate): boolean =>
    offers.some((pool) => pool !== site.pool || newPrice(pool) !== site.price);
  const priced = candidates.filter((candidate) => candidate.site.price !== undefined && hasOffer(candidate));
  const emptiestFirst = priced.toSorted((a, b) => fullness(a) - fullness(b));
  const remaining = (): Candidate[] => emptiestFirst.filter(({ site }) => !selection.chosen.has(site.node));

  for (const candidate of remaining().slice(0, tries)) {
    const others = remaining().filter((other) => other !== candidate);
    for (
      let size = 0;
      size < LARGEST_GROUP && size <= others.length && !selection.chosen.has(candidate.site.node);
      size++
    ) {
      replaceGroup(selection, [candidate, ...others.slice(0, size)], offers);
    }
  }
}

function replaceGroup(selection: Selection, group: readonly Candidate[], offers: readonly Pool[]): void {
  const isRemovable = ({ site: { pool } }: Candidate): boolean =>
    group.filter(({ site }) => site.pool === pool).length <= selection.removableIn(pool);
  if (!group.every(isRemovable)) return;
  const budget = group.reduce((sum, { site }) => sum + (site.price ?? 0), 0) - LEAST_SAVING;
  const affordable = offers.filter((pool) => (newPrice(pool) ?? budget) < budget);

  const attempt = (pool: Pool): { rehoming: Rehoming; cost: number } => {
    const rehoming = new Rehoming(selection, group);
    const { minWeight } = rehoming;
    rehoming.ontoSpareRoom(
      (site) => site.weight >= minWeight && (site.state === 'Ready' || site.launchReason !== 'PendingPods'),
    );
    if (pool.weight >= minWeight) rehoming.ontoNewNodes([pool], 'Underutilized');
    const isWhole = rehoming.waiting.length === 0 && rehoming.launches.length <= 1;
    return { rehoming, cost: isWhole ? rehoming.launches.reduce((sum, { price = 0 }) => sum + price, 0) : Infinity };
  };

  let best: { pool: Pool; cost: number } | undefined;
  for (const pool of affordable) {
    const { rehoming, cost } = attempt(pool);
    rehoming.undo();
    if (cost < (best?.cost ?? budget)) best = { pool, cost };
  }
  if (best) attempt(best.pool).rehoming.accept();
}

function fullness({ site: { node } }: Candidate): number {
  return Math.max(node.usage.cpu / node.allocatable.cpu, node.usage.memory / node.allocatable.memory);
}
