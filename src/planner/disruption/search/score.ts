import { byName } from '../../../model/order.js';
import { priceOf } from '../../pools/billing.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { Proposal } from './drain-simulator.js';

const GIBIBYTE = 2 ** 30;
/** Prices are decimals, and a tie must not look like a saving. */
export const LEAST_SAVING = 1e-9;

export interface Merit {
  readonly saving: number;
  readonly incumbents: number;
  readonly evictions: number;
}

export function newPrice({ spec, template }: Pool): number | undefined {
  return template && priceOf(spec.billing, template.labels);
}

export function meritOf({ leaving, launches }: Proposal): Merit {
  const merit = { saving: 0, incumbents: 0, evictions: 0 };
  for (const pool of launches) merit.saving -= newPrice(pool) ?? 0;
  for (const candidate of leaving) {
    merit.saving += candidate.site.cost;
    merit.incumbents += Number(candidate.incumbent);
    merit.evictions += candidate.evictions;
  }
  return merit;
}

/** Positive when `a` is better: it saves more, or else stays closer to the last plan, or else evicts less. */
export function compareMerit(a: Merit, b: Merit): number {
  const saving = a.saving - b.saving;
  return Math.abs(saving) > LEAST_SAVING ? saving : a.incumbents - b.incumbents || b.evictions - a.evictions;
}

/** Those that cost most for the scarcer resource come first, and among equals those that evict least. */
export function bestToLoseFirst(candidates: readonly Candidate[]): Candidate[] {
  const share = (resource: 'cpu' | 'memory'): number =>
    candidates.reduce((sum, { site: { node } }) => sum + node.usage[resource] / (node.allocatable[resource] || 1), 0);
  const isCpuScarcer = share('cpu') >= share('memory');
  const keyed = candidates.map((candidate) => {
    const { allocatable, usage } = candidate.site.node;
    // Machines of one type differ by a few pages of memory.
    const capacity = isCpuScarcer ? allocatable.cpu : Math.round(allocatable.memory / GIBIBYTE);
    const load = isCpuScarcer ? usage.cpu : usage.memory;
    return { candidate, waste: candidate.site.cost / (capacity || 1), load };
  });
  keyed.sort(
    (a, b) =>
      Number(b.candidate.incumbent) - Number(a.candidate.incumbent) ||
      b.waste - a.waste ||
      a.candidate.evictions - b.candidate.evictions ||
      a.load - b.load ||
      a.candidate.paidUntil - b.candidate.paidUntil ||
      byName(a.candidate.site.node, b.candidate.site.node),
  );
  return keyed.map(({ candidate }) => candidate);
}
