import { counted } from './counted.js';
import type { Instance, PoolReport } from './provider.js';

export type ZonedPool = Pick<PoolReport, 'instances' | 'minPerZone' | 'balancedZones'>;

export interface ZoneCheck {
  /** The instances that may go, fullest zone first. The limits are met after each one, so a batch can stop anywhere. */
  readonly allowed: readonly string[];
  /** Why the others must stay. Absent when all may go. */
  readonly objection?: string;
}

/**
 * Checks a batch of removals against a pool's per-zone minimum and its zone balancing. Zones that are already uneven
 * may stay as uneven as they are. Instances that are gone or leaving count as allowed.
 */
export function checkZoneLimits(pool: ZonedPool, instanceIds: readonly string[]): ZoneCheck {
  const { minPerZone = 0, balancedZones = [] } = pool;
  const sizes = new Map<string, number>();
  const zones = new Map<Instance['id'], string>();
  for (const { id, zone, state } of pool.instances) {
    if (zone === undefined || state === 'Leaving') continue;
    sizes.set(zone, (sizes.get(zone) ?? 0) + 1);
    zones.set(id, zone);
  }
  const sizeOf = (zone: string): number => sizes.get(zone) ?? 0;
  const fullest = (): number => Math.max(0, ...balancedZones.map(sizeOf));
  const widestGap = Math.max(1, fullest() - Math.min(...balancedZones.map(sizeOf)));

  const allowed: string[] = [];
  const waiting = new Map<string, string[]>();
  for (const id of new Set(instanceIds)) {
    const zone = zones.get(id);
    if (zone === undefined) allowed.push(id);
    else if (!waiting.get(zone)?.push(id)) waiting.set(zone, [id]);
  }

  let objection: string | undefined;
  while (waiting.size > 0) {
    const zone = [...waiting.keys()].reduce((a, b) => (sizeOf(b) > sizeOf(a) ? b : a));
    const left = sizeOf(zone) - 1;
    const id = waiting.get(zone)?.shift();
    if (id === undefined) {
      waiting.delete(zone);
    } else if (left < minPerZone) {
      objection ??= `zone ${zone} is at the pool's minimum of ${counted(minPerZone, 'node')} for each zone`;
    } else if (balancedZones.includes(zone) && fullest() - left > widestGap) {
      objection ??= `zone ${zone} would have ${counted(left, 'node')} against ${fullest()} in another, so the cloud would replace a node to even them out`;
    } else {
      sizes.set(zone, left);
      allowed.push(id);
    }
  }
  return { allowed, objection };
}
