import { memo } from '../../../model/memo.js';
import { byName } from '../../../model/order.js';
import { checkZoneLimits } from '../../../model/zone-limits.js';
import type { Reason } from '../../core/reason.js';
import { isRemovalInDoubt, type Pool, stayingNodes } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';

/** The candidates that must stay for the sake of their zone. Any of the others can go, in any order. */
export function zoneRefusals(candidates: readonly Candidate[]): Map<Candidate, Reason> {
  const byPool = new Map<Pool, Candidate[]>();
  for (const candidate of candidates) {
    const { pool } = candidate.stateNode;
    if (pool.report?.minPerZone || pool.report?.balancedZones) memo(byPool, pool, () => []).push(candidate);
  }
  const refusals = new Map<Candidate, Reason>();
  for (const [pool, own] of byPool) {
    const ranked = own.sort(firstToGo);
    for (const [candidate, reason] of belowMinimum(pool, ranked)) refusals.set(candidate, reason);
    const rest = ranked.filter((candidate) => !refusals.has(candidate));
    for (const [candidate, reason] of outOfBalance(pool, rest)) refusals.set(candidate, reason);
  }
  return refusals;
}

function firstToGo(a: Candidate, b: Candidate): number {
  return (
    Number(b.ongoing !== undefined) - Number(a.ongoing !== undefined) ||
    Number(b.wasChosen) - Number(a.wasChosen) ||
    a.evictions - b.evictions ||
    byName(a.stateNode.node, b.stateNode.node)
  );
}

function* belowMinimum(pool: Pool, ranked: readonly Candidate[]): Generator<[Candidate, Reason]> {
  const { report, state, nodes, name } = pool;
  // A turndown lowers the minimum before it removes anything.
  if (!report?.minPerZone || (state === 'Down' && !report.fixedMinimum)) return;
  const going = nodes.filter((managed) => isRemovalInDoubt(pool, managed));
  const ids = [...going, ...ranked.map(({ stateNode }) => stateNode.managed)].flatMap(
    ({ instance }) => instance?.id ?? [],
  );
  const allowed = new Set(checkZoneLimits({ instances: report.instances, minPerZone: report.minPerZone }, ids).allowed);
  for (const candidate of ranked) {
    const { instance } = candidate.stateNode.managed;
    if (!instance || allowed.has(instance.id)) continue;
    const message = `PoolPolicy ${name} is at its provider's minimum of ${report.minPerZone} in zone ${instance.zone}`;
    yield [candidate, { code: 'MinNodes', message }];
  }
}

/** Drains end in no fixed order, so only one node goes at a time from each of the fullest zones. */
function* outOfBalance(pool: Pool, ranked: readonly Candidate[]): Generator<[Candidate, Reason]> {
  const zones = pool.report?.balancedZones ?? [];
  const staying = stayingNodes(pool).filter((managed) => !isRemovalInDoubt(pool, managed));
  const sizes = zones.map((zone) => staying.filter(({ instance }) => instance?.zone === zone).length);
  const open = new Set(zones.filter((_, index) => sizes[index] === Math.max(...sizes)));
  for (const candidate of ranked) {
    const zone = candidate.stateNode.managed.instance?.zone;
    if (zone === undefined || !zones.includes(zone) || open.delete(zone)) continue;
    const message = `zone ${zone} would have too few nodes, and the cloud would replace one to even out the zones`;
    yield [candidate, { code: 'ZoneBalance', message }];
  }
}
