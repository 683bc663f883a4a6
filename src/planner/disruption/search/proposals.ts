import { memo } from '../../../model/memo.js';
import { INSTANCE_TYPE_LABEL } from '../../../model/names.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { Selection } from '../selection.js';
import type { Proposal } from './drain-simulator.js';
import { isOverdrawn, NO_ROOM, plus, type Room, roomLostWith, roomOn } from './room.js';
import { compareMerit, type Merit, meritOf, newPrice } from './score.js';

const MOST_MIXES = 2000;
const MOST_LAUNCHES = 16;

/** Nodes that can stand in for each other. */
export interface Sort {
  readonly pool: Pool;
  readonly price: number | undefined;
  /** Best to lose first. */
  readonly candidates: readonly Candidate[];
  /** What it means to lose so many of them. A negative number launches some. */
  readonly steps: ReadonlyMap<number, Step>;
}

interface Step extends Merit {
  readonly lost: Room;
}

/** For each sort, how many of its nodes go. */
type Mix = readonly number[];

/** `offers` are the pools that may add nodes. The board must be as the search found it. */
export function sortsOf(ranked: readonly Candidate[], offers: readonly Pool[], selection: Selection): Sort[] {
  const groups = new Map<string, { pool: Pool; price: number | undefined; candidates: Candidate[] }>();
  for (const candidate of ranked) {
    const { pool, price, node } = candidate.site;
    const key = [pool.name, price, node.labels[INSTANCE_TYPE_LABEL], node.allocatable.cpu].join(' ');
    memo(groups, key, () => ({ pool, price, candidates: [] })).candidates.push(candidate);
  }
  const sorts = [...groups.values()].map((group) => ({ ...group, steps: removalSteps(group.candidates) }));
  for (const pool of offers) {
    const price = newPrice(pool);
    // Sharing a sort keeps a node from being swapped for another just like it.
    const existing = sorts.find((sort) => sort.pool === pool && sort.price === price);
    const sort = existing ?? { pool, price, candidates: [], steps: removalSteps([]) };
    if (!existing) sorts.push(sort);
    addLaunchSteps(sort.steps, pool, selection);
  }
  return sorts;
}

/** The proposals near `current` that would beat it and for which there is room in total, the least ambitious first. */
export function betterMixes(current: Proposal, sorts: readonly Sort[], room: Room, selection: Selection): Proposal[] {
  const leaving = new Set(current.leaving);
  const toBeat = meritOf(current);
  const start = sorts.map(
    ({ candidates, pool, price }) =>
      candidates.filter((candidate) => leaving.has(candidate)).length -
      current.launches.filter((each) => each === pool && price === newPrice(pool)).length,
  );
  const keepsMinimums = (mix: Mix): boolean =>
    sorts.every(({ pool }) => {
      const lost = mix.reduce((sum, count, index) => sum + (sorts[index]?.pool === pool ? Math.max(0, count) : 0), 0);
      return lost <= Math.max(0, selection.removableIn(pool));
    });
  return around(start, sorts)
    .map((mix) => ({
      mix,
      total: mix.reduce((sum, count, index) => add(sum, sorts[index]?.steps.get(count) ?? NO_STEP), NO_STEP),
    }))
    .filter(
      ({ mix, total }) =>
        compareMerit(total, toBeat) > 0 && !isOverdrawn(plus(room, total.lost, -1)) && keepsMinimums(mix),
    )
    .sort((a, b) => compareMerit(a.total, b.total))
    .map(({ mix }) => ({
      leaving: sorts.flatMap(({ candidates }, index) => candidates.slice(0, Math.max(0, mix[index] ?? 0))),
      launches: sorts.flatMap(({ pool }, index) => Array.from({ length: -(mix[index] ?? 0) }, () => pool)),
    }));
}

/** Nearest first. With few sorts that is all of them. */
function around(start: Mix, sorts: readonly Sort[]): Mix[] {
  const found = new Map([[start.join(), start]]);
  for (const mix of found.values()) {
    for (const [index, count] of mix.entries()) {
      for (const next of [count + 1, count - 1]) {
        if (found.size >= MOST_MIXES) return [...found.values()];
        const neighbour = sorts[index]?.steps.has(next) && mix.with(index, next);
        if (neighbour) found.set(neighbour.join(), neighbour);
      }
    }
  }
  return [...found.values()];
}

const NO_STEP: Step = { saving: 0, incumbents: 0, evictions: 0, lost: NO_ROOM };

function add(a: Step, b: Step): Step {
  return {
    saving: a.saving + b.saving,
    incumbents: a.incumbents + b.incumbents,
    evictions: a.evictions + b.evictions,
    lost: plus(a.lost, b.lost),
  };
}

function removalSteps(candidates: readonly Candidate[]): Map<number, Step> {
  let total = NO_STEP;
  const steps = new Map([[0, total]]);
  for (const candidate of candidates) {
    total = add(total, { ...meritOf({ leaving: [candidate], launches: [] }), lost: roomLostWith(candidate) });
    steps.set(steps.size, total);
  }
  return steps;
}

function addLaunchSteps(steps: Map<number, Step>, pool: Pool, { board }: Selection): void {
  const start = board.checkpoint();
  let total = NO_STEP;
  for (let count = 1; count <= MOST_LAUNCHES; count++) {
    const site = board.launch(pool, 'Turndown');
    if (!site) break;
    total = add(total, { ...meritOf({ leaving: [], launches: [pool] }), lost: plus(NO_ROOM, roomOn(site.node), -1) });
    steps.set(-count, total);
  }
  board.rollback(start);
}
