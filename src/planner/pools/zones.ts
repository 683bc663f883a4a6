import { ZONE_LABEL } from '../../model/names.js';
import type { ManagedNode, PoolBasics } from './pool.js';

export function zoneOf({ instance, node }: ManagedNode): string | undefined {
  return instance?.zone ?? node.labels[ZONE_LABEL];
}

/** Every zone in which the pool is known to launch. Its cloud chooses among them, and ebbtide cannot. */
export function zonesOf({ record, nodes, report }: PoolBasics): string[] {
  const zones = new Set([...(record.zones ?? []), ...(report?.balancedZones ?? [])]);
  const learnt = record.template?.labels[ZONE_LABEL];
  if (learnt) zones.add(learnt);
  for (const { node } of nodes) if (node.labels[ZONE_LABEL]) zones.add(node.labels[ZONE_LABEL]);
  return [...zones].sort();
}

/** A pool that has shrunk into one zone must still be known to span several. */
export function zonesToNote(pool: PoolBasics): string[] | undefined {
  const zones = zonesOf(pool);
  return zones.length > 1 ? zones : undefined;
}
