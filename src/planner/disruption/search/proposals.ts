import { memo } from '../../../model/memo.js';
import { INSTANCE_TYPE_LABEL } from '../../../model/names.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { Selection } from '../selection.js';
import type { Proposal } from './drain-simulator.js';
import { isOverdrawn, NO_ROOM, plus, type Room, roomLostWith, roomOn } from './room.js';
import { compareScores, newPrice, type Score, scoreOf } from './score.js';

const MOST_MIXES = 2000;
const MOST_LAUNCHES = 16;

/** Nodes that can stand in for each other. */
export interface NodeKind {
  readonly pool: Pool;
  readonly price: number | undefined;
  /** Best to lose first. */
  readonly candidates: readonly Candidate[];
  /** What it means to lose so many of them. A negative number launches some. */
  readonly steps: ReadonlyMap<number, Step>;
}

interface Step extends Score {
  readonly lost: Room;
}

/** For each sort, how many of its nodes go. */
type Mix = readonly number[];

/** `offers` are the pools that may add nodes. The board must be as the search found it. */
export function nodeKindsOf(ranked: readonly Candidate[], offers: readonly Pool[], selection: Selection): NodeKind[] {
  const groups = new Map<string, { pool: Pool; price: number | undefined; candidates: Candidate[] }>();
  for (const candidate of ranked) {
    const { pool, price, node } = candidate.stateNode;
    const key = [pool.name, price, node.labels[INSTANCE_TYPE_LABEL], node.allocatable.cpu].join(' ');
    memo(groups, key, () => ({ pool, price, candidates: [] })).candidates.push(candidate);
  }
  const kinds = [...groups.values()].map((group) => ({ ...group, steps: removalSteps(group.candidates) }));
  for (const pool of offers) {
    const price = newPrice(pool);
    // Sharing a sort keeps a node from being swapped for another just like it.
    const existing = kinds.find((sort) => sort.pool === pool && sort.price === price);
    const sort = existing ?? { pool, price, candidates: [], steps: removalSteps([]) };
    if (!existing) kinds.push(sort);
    addLaunchSteps(sort.steps, pool, selection);
  }
  return kinds;
}

/** The proposals near `current` that would beat it and for which there is room in total, the least ambitious first. */
export function betterMixes(
  current: Proposal,
  kinds: readonly NodeKind[],
  room: Room,
  selection: Selection,
): Proposal[] {
  const leaving = new Set(current.leaving);
  const toBeat = scoreOf(current);
  const start = kinds.map(
    ({ candidates, pool, price }) =>
      candidates.filter((candidate) => leaving.has(candidate)).length -
      current.launches.filter((each) => each === pool && price === newPrice(pool)).length,
  );
  const keepsMinimums = (mix: Mix): boolean =>
    kinds.every(({ pool }) => {
      const lost = mix.reduce((sum, count, index) => sum + (kinds[index]?.pool === pool ? Math.max(0, count) : 0), 0);
      return lost <= Math.max(0, selection.removableIn(pool));
    });
  return around(start, kinds)
    .map((mix) => ({
      mix,
      total: mix.reduce((sum, count, index) => add(sum, kinds[index]?.steps.get(count) ?? NO_STEP), NO_STEP),
    }))
    .filter(
      ({ mix, total }) =>
        compareScores(total, toBeat) > 0 && !isOverdrawn(plus(room, total.lost, -1)) && keepsMinimums(mix),
    )
    .sort((a, b) => compareScores(a.total, b.total))
    .map(({ mix }) => ({
      leaving: kinds.flatMap(({ candidates }, index) => candidates.slice(0, Math.max(0, mix[index] ?? 0))),
      launches: kinds.flatMap(({ pool }, index) => Array.from({ length: -(mix[index] ?? 0) }, () => pool)),
    }));
}

/** Nearest first. With few sorts that is all of them. */
function around(start: Mix, kinds: readonly NodeKind[]): Mix[] {
  const found = new Map([[start.join(), start]]);
  for (const mix of found.values()) {
    for (const [index, count] of mix.entries()) {
      for (const next of [count + 1, count - 1]) {
        if (found.size >= MOST_MIXES) return [...found.values()];
        const neighbour = kinds[index]?.steps.has(next) && mix.with(index, next);
        if (neighbour) found.set(neighbour.join(), neighbour);
      }
    }
  }
  return [...found.values()];
}

const NO_STEP: Step = { saving: 0, chosenBefore: 0, evictions: 0, lost: NO_ROOM };

function add(a: Step, b: Step): Step {
  return {
    saving: a.saving + b.saving,
    chosenBefore: a.chosenBefore + b.chosenBefore,
    evictions: a.evictions + b.evictions,
    lost: plus(a.lost, b.lost),
  };
}

function removalSteps(candidates: readonly Candidate[]): Map<number, Step> {
  let total = NO_STEP;
  const steps = new Map([[0, total]]);
  for (const candidate of candidates) {
    total = add(total, { ...scoreOf({ leaving: [candidate], launches: [] }), lost: roomLostWith(candidate) });
    steps.set(steps.size, total);
  }
  return steps;
}

function addLaunchSteps(steps: Map<number, Step>, pool: Pool, { cluster }: Selection): void {
  const start = cluster.checkpoint();
  let total = NO_STEP;
  for (let count = 1; count <= MOST_LAUNCHES; count++) {
    const stateNode = cluster.launch(pool, 'Turndown');
    if (!stateNode) break;
    total = add(total, {
      ...scoreOf({ leaving: [], launches: [pool] }),
      lost: plus(NO_ROOM, roomOn(stateNode.node), -1),
    });
    steps.set(-count, total);
  }
  cluster.rollback(start);
}
