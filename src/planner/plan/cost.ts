import type { Board, Site } from '../cluster-state/cluster-state.js';
import { isPriced, priceOf } from '../pools/billing.js';
import type { Fleet } from '../pools/build.js';
import type { Pool } from '../pools/pool.js';
import type { NodeVerdict, Outcome } from './plan.js';

export function costOfPlan(board: Board, fleet: Fleet, verdicts: readonly NodeVerdict[]): Outcome['hourlyCost'] {
  const priced = isPriced(fleet);
  const going = new Set(verdicts.filter(({ verdict }) => verdict !== 'Keep').map(({ node }) => node));
  const cost = (site: Site): number => site.price ?? (priced ? 0 : 1);
  let [before, after] = [0, 0];
  for (const site of board.sites.values()) {
    if (!site.pool) continue;
    if (site.state !== 'New') before += cost(site);
    if (!site.member || !(going.has(site.member.node) || site.member.state === 'Leaving')) after += cost(site);
  }
  return { before: roundMoney(before), after: roundMoney(after), priced };
}

/** What the pool's nodes cost per hour. Undefined when none has a price. */
export function costOfPool({ spec, members }: Pool): number | undefined {
  const prices = members.flatMap(({ node }) => priceOf(spec.billing, node.labels) ?? []);
  return prices.length > 0 ? roundMoney(prices.reduce((sum, price) => sum + price)) : undefined;
}

/** Sheds the noise that adding binary fractions leaves. */
function roundMoney(amount: number): number {
  return Math.round(amount * 1e6) / 1e6;
}
