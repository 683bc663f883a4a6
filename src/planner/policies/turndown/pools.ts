import type { Policy } from '../../../model/policy.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { PoolTurndown } from '../facts.js';
import type { TurndownState } from './state.js';

export function shrinksPool({ spec, whole }: TurndownState, pool: string, phase = whole): boolean {
  return phase.active && (spec.pools?.includes(pool) ?? spec.workloads === undefined);
}

/** A pool stays down while any turndown holds it down. */
export function poolTurndowns(
  snapshot: Snapshot,
  cycles: readonly TurndownState[],
  frozen: ReadonlyMap<string, Policy>,
): Map<string, PoolTurndown> {
  const pools = new Map<string, PoolTurndown>();
  for (const { name, record } of snapshot.policies.PoolPolicy.values()) {
    const holders = cycles.filter((cycle) => shrinksPool(cycle, name));
    const down = holders.find((cycle) => !cycle.wakesSoon(cycle.whole));
    const frozenBy = record?.by?.find((id) => frozen.has(id));
    if (down) pools.set(name, { by: down.policy.id, phase: 'Down' });
    else if (holders[0]) pools.set(name, { by: holders[0].policy.id, phase: 'WakingAhead' });
    else if (frozenBy) pools.set(name, { by: frozenBy, phase: 'Frozen' });
  }
  return pools;
}
