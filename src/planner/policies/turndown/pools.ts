import type { Policy } from '../../../model/policy.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { PoolTurndown } from '../facts.js';
import type { TurndownState } from './state.js';

export function turnsPoolDown(turndown: TurndownState, pool: string, phase = turndown.phase): boolean {
  const { spec } = turndown;
  return phase.active && (spec.pools?.includes(pool) ?? spec.workloads === undefined);
}

/** A pool stays down for as long as any turndown turns it down. */
export function poolTurndowns(
  snapshot: Snapshot,
  turndowns: readonly TurndownState[],
  frozen: ReadonlyMap<string, Policy>,
): Map<string, PoolTurndown> {
  const pools = new Map<string, PoolTurndown>();
  for (const { name, record } of snapshot.policies.PoolPolicy.values()) {
    const applying = turndowns.filter((turndown) => turnsPoolDown(turndown, name));
    const down = applying.find((turndown) => !turndown.wakesSoonOrRequeue(turndown.phase));
    const frozenBy = record?.by?.find((id) => frozen.has(id));
    if (down) pools.set(name, { by: down.policy.id, phase: 'Down' });
    else if (applying[0]) pools.set(name, { by: applying[0].policy.id, phase: 'WakingAhead' });
    else if (frozenBy) pools.set(name, { by: frozenBy, phase: 'Frozen' });
  }
  return pools;
}
