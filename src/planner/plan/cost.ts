import type { ClusterState, StateNode } from '../cluster-state/cluster-state.js';
import { isPriced, priceOf } from '../pools/billing.js';
import type { Fleet } from '../pools/build.js';
import type { Pool } from '../pools/pool.js';
import type { NodeVerdict, Plan } from './plan.js';

export function costOfPlan(cluster: ClusterState, fleet: Fleet, verdicts: readonly NodeVerdict[]): Plan['hourlyCost'] {
  const priced = isPriced(fleet);
  const going = new Set(verdicts.filter(({ verdict }) => verdict !== 'Keep').map(({ node }) => node));
  const cost = (stateNode: StateNode): number => stateNode.price ?? (priced ? 0 : 1);
  let [before, after] = [0, 0];
  for (const stateNode of cluster.stateNodes.values()) {
    if (!stateNode.pool) continue;
    if (stateNode.state !== 'New') before += cost(stateNode);
    if (!stateNode.managed || !(going.has(stateNode.managed.node) || stateNode.managed.state === 'Leaving'))
      after += cost(stateNode);
  }
  return { before: roundMoney(before), after: roundMoney(after), priced };
}

/** What the pool's nodes cost per hour. Undefined when none has a price. */
export function costOfPool({ spec, nodes }: Pool): number | undefined {
  const prices = nodes.flatMap(({ node }) => priceOf(spec.billing, node.labels) ?? []);
  return prices.length > 0 ? roundMoney(prices.reduce((sum, price) => sum + price)) : undefined;
}

/** Sheds the noise that adding binary fractions leaves. */
function roundMoney(amount: number): number {
  return Math.round(amount * 1e6) / 1e6;
}
