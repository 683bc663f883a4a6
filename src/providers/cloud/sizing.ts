import { counted } from '../../model/counted.js';
import { type Bounds, type Instance, type PoolReport, ProviderError } from '../../model/provider.js';
import { checkZoneLimits } from '../../model/zone-limits.js';

/** The state of a pool that a write is checked against. It is read again for each write. */
export interface PoolState
  extends Pick<PoolReport, 'size' | 'bounds' | 'instances' | 'cannotGrow' | 'minPerZone' | 'balancedZones'> {
  /** Why nothing may lower the size or change the bounds now, such as an upgrade. */
  readonly locked?: string;
  /** What keeps the cloud from removing instances that exceed the size, with the fix. */
  readonly surplusCause?: string;
}

export function liveInstances<T extends Instance>(instances: readonly T[]): T[] {
  return instances.filter(({ state }) => state !== 'Leaving');
}

/** The report fields that tell the planner which writes would be refused, so that no node is drained in vain. */
export function limitsOf(pool: PoolState): Omit<PoolReport, 'instances' | 'autoscaled'> {
  const { size, bounds, cannotGrow, minPerZone, balancedZones } = pool;
  return { size, bounds, cannotGrow, minPerZone, balancedZones, busy: busyOf(pool), steadySize: !pool.locked };
}

function busyOf({ locked, instances, size, surplusCause }: PoolState): string | undefined {
  const live = liveInstances(instances).length;
  if (locked || live <= size) return locked;
  // The size may already count a removal whose reply was lost. Lowering it again would cost another node.
  const surplus = `the pool is still shrinking from ${counted(live, 'node')} to ${size}`;
  return surplusCause ? `${surplus}, and ${surplusCause}` : surplus;
}

export function refuseFor(reason: string | undefined): void {
  if (reason) throw new ProviderError('Busy', reason);
}

/** Whether `grow` has anything to do. Throws when the pool must not grow. */
export function needsGrowth(pool: PoolState, from: number, to: number): boolean {
  if (pool.size >= to) return false;
  refuseFor(pool.cannotGrow);
  if (pool.size < from) throw new ProviderError('Busy', `something else lowered the size from ${from} to ${pool.size}`);
  if (to > (pool.bounds.max ?? to)) {
    throw new ProviderError('Denied', `a size of ${to} is above the pool's maximum of ${pool.bounds.max}`);
  }
  return true;
}

/** The instances that `remove` has yet to remove, ordered to keep the zones even. Throws when they must not go. */
export function removable(pool: PoolState, ids: readonly string[]): Instance[] {
  const wanted = new Set(ids);
  const named = new Map(
    liveInstances(pool.instances).flatMap((each) => (wanted.has(each.id) ? [[each.id, each]] : [])),
  );
  if (named.size === 0) return [];
  refuseFor(busyOf(pool));
  for (const { id, unremovable } of named.values()) {
    if (unremovable) throw new ProviderError('Denied', `instance ${id} cannot be removed: ${unremovable}`);
  }
  const size = pool.size - named.size;
  if (size < pool.bounds.min) {
    throw new ProviderError('Denied', `a size of ${size} is below the pool's minimum of ${pool.bounds.min}`);
  }
  const { allowed, objection } = checkZoneLimits(pool, [...named.keys()]);
  refuseFor(objection);
  return allowed.flatMap((id) => named.get(id) ?? []);
}

/** How much of the size `withdraw` may drop: only what has no instance behind it, and nothing below the minimum. */
export function withdrawable({ size, instances, bounds }: PoolState, atMost: number): number {
  return Math.max(0, Math.min(atMost, size - liveInstances(instances).length, size - bounds.min));
}

/** A maximum that is never below the size. Given a lower one, a cloud would remove nodes of its own choice. */
export function harmlessMaximum(pool: PoolState, { min, max }: Bounds, ceiling: number): number {
  return Math.max(max ?? ceiling, min, pool.size);
}
