import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import { type Proposal, type Rehearsal, type Rehearsals, VARIANTS } from './drain-simulator.js';
import { betterMixes, type Sort, sortsOf } from './proposals.js';
import type { Room } from './room.js';
import { compareMerit, LEAST_SAVING, meritOf } from './score.js';
import { scatter } from './stable-random.js';

/** How many near misses are worked on. */
const MOST_REPAIRS = 8;
/** For each node that is to go. */
const STEPS_PER_NODE = 16;
/** How many more evictions than the near miss a repaired plan may cost. */
const EVICTION_SLACK = { factor: 1.05, pods: 6 };
/** How often a swap keeps a node whose pod was stranded, and how often it also changes the order. */
const CHANCES = { blame: 0.7, reorder: 0.3 };

export interface Choices {
  /** Best to lose first. */
  readonly ranked: readonly Candidate[];
  /** The pools that may add nodes. */
  readonly offers: readonly Pool[];
  readonly room: Room;
}

/** Builds on a plan that works until nothing better is found or the allowance is spent. */
export function improve(current: Rehearsal, choices: Choices, rehearsals: Rehearsals): Rehearsal {
  const { ranked, offers, room } = choices;
  const { selection } = rehearsals;
  const leaving = new Set(current.leaving);
  const staying = ranked.filter((candidate) => !leaving.has(candidate));
  if (rehearsals.spent >= 1 || staying.length === 0 || rehearsals.isCostly(current.leaving)) return current;
  rehearsals.clear();
  const sorts = sortsOf([...ranked.filter((candidate) => leaving.has(candidate)), ...staying], offers, selection);
  const best = bestOf(current, betterMixes(current, sorts, room, selection), sorts, rehearsals);
  return best === current ? current : improve(best, choices, rehearsals);
}

/** The best of the proposals that can be made to work, or `current`. Each gets one try, and near misses more. */
function bestOf(
  current: Rehearsal,
  proposals: readonly Proposal[],
  sorts: readonly Sort[],
  rehearsals: Rehearsals,
): Rehearsal {
  let best = current;
  const misses: Rehearsal[] = [];
  for (const proposal of proposals) {
    if (rehearsals.spent >= 1) break;
    const rehearsal = rehearsals.run(proposal);
    if (rehearsal.shortfall > 0) misses.push(rehearsal);
    else if (compareMerit(meritOf(rehearsal), meritOf(best)) > 0) best = rehearsal;
  }

  let repairs = 0;
  for (const miss of misses.sort((a, b) => a.shortfall - b.shortfall)) {
    if (meritOf(miss).saving <= meritOf(best).saving + LEAST_SAVING) continue;
    if (repairs++ >= MOST_REPAIRS) break;
    best = repair(miss, sorts, rehearsals) ?? best;
  }
  return best;
}

/** Swaps nodes that go for like ones that stay, and varies the order, keeping each change that strands no more. */
function repair(miss: Rehearsal, sorts: readonly Sort[], rehearsals: Rehearsals): Rehearsal | undefined {
  const mostEvictions = meritOf(miss).evictions * EVICTION_SLACK.factor + EVICTION_SLACK.pods;
  let closest = miss;
  const steps = STEPS_PER_NODE * miss.leaving.length;
  for (let step = 1; step <= steps && rehearsals.spent < 1; step++) {
    const swapped = withSwap(closest, sorts, step);
    const isWorthTrying = swapped && meritOf(swapped).evictions <= mostEvictions;
    if (!isWorthTrying && step >= VARIANTS) continue;
    const variant = !isWorthTrying || scatter('v', step) < CHANCES.reorder ? step % VARIANTS : closest.variant;
    const next = rehearsals.run(isWorthTrying ? swapped : closest, variant);
    if (next.shortfall === 0) return next;
    if (next.shortfall <= closest.shortfall) closest = next;
  }
  return undefined;
}

function withSwap(
  { leaving, launches, stranded }: Rehearsal,
  sorts: readonly Sort[],
  step: number,
): Proposal | undefined {
  // A bias above one favours the front of the list, where the nodes with the fewest pods are.
  const pick = <T>(choices: readonly T[], purpose: string, bias = 1): T | undefined =>
    choices[Math.floor(scatter(purpose, step) ** bias * choices.length)];
  const blamed = scatter('blame', step) < CHANCES.blame ? pick(stranded, 'stranded')?.from : undefined;
  const stays = blamed ?? pick(leaving, 'stays');
  const peers = sorts.find(({ candidates }) => candidates.includes(stays as Candidate))?.candidates ?? [];
  const goes = pick(
    peers.filter((peer) => !leaving.includes(peer)),
    'goes',
    2,
  );
  return goes && { leaving: leaving.map((candidate) => (candidate === stays ? goes : candidate)), launches };
}
