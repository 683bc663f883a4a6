/**
 * Where periods follow the clock, a node launched at any time in one costs the same as a node kept from its start.
 * So a pool that needs another node in most periods keeps one empty node across the charge, and saves its pods a boot.
 */

import { STEER_TAINT } from '../../model/names.js';
import { byName } from '../../model/order.js';
import type { Pod } from '../../model/pod.js';
import { runsWorkloads, type Snapshot } from '../../model/snapshot.js';
import { tolerates } from '../../scheduling/static-fit.js';
import type { Context } from '../cluster-state/context.js';
import type { Reason } from '../core/reason.js';
import type { NodeVerdict } from '../plan/plan.js';
import { hasBoundaries } from '../pools/billing.js';
import { isSteeredForRemoval } from '../pools/managed-nodes.js';
import type { Pool } from '../pools/pool.js';
import { lastPodLeftAt } from '../pools/timing.js';
import { newPrice } from './search/score.js';

/** How many of the latest periods must have needed another node. One burst, or two, is no pattern. */
const PATTERN = { periods: 3, outOf: 4 };

const SPARE: Reason = {
  code: 'Spare',
  message: `its pool needed another node in ${PATTERN.periods} of the last ${PATTERN.outOf} periods, so it stays for the next`,
};

/** The starts of the latest periods in which the pool launched a node, or took a steered one back into use. */
export function periodsOfNeed(
  pool: Pool,
  verdicts: readonly NodeVerdict[],
  snapshot: Snapshot,
  now: number,
): number[] | undefined {
  if (!mayKeepSpare(pool)) return undefined;
  const { neededIn } = pool.record;
  const start = periodStart(pool, now);
  if (neededIn?.includes(start)) return neededIn;
  // A pod that tolerates the taint goes to the emptiest node, whether or not the others have room.
  const cameForRoom = ({ role, shape }: Pod): boolean =>
    role === 'Workload' && !tolerates(shape.tolerations, STEER_TAINT);
  const isTakenUp = ({ node, managed, planned }: NodeVerdict): boolean => {
    if (planned) return false;
    if ((managed?.launchedAt ?? 0) >= start) return runsWorkloads(snapshot, node.name);
    return isSteeredForRemoval(node) && [...snapshot.podsOn(node.name)].some(cameForRoom);
  };
  const isNeeded = verdicts.some((verdict) => verdict.pool === pool && isTakenUp(verdict));
  return isNeeded ? [...(neededIn ?? []), start].slice(-PATTERN.periods) : neededIn;
}

/** Takes back the removal of each pool's spare. It stays steered, so it is used only when the others are full. */
export function keepingSpares(verdicts: readonly NodeVerdict[], context: Context): NodeVerdict[] {
  const spares = context.fleet.pools.flatMap((pool) => spareOf(pool, verdicts, context) ?? []);
  return verdicts.map((verdict) =>
    spares.includes(verdict) ? { ...verdict, verdict: 'Keep', reason: SPARE } : verdict,
  );
}

function spareOf(pool: Pool, verdicts: readonly NodeVerdict[], context: Context): NodeVerdict | undefined {
  const { snapshot, clock, fleet, turndown } = context;
  if (!mayKeepSpare(pool) || pool.state !== 'Up') return undefined;
  const start = periodStart(pool, clock.now);
  const { period } = pool.spec.billing;
  const recent = pool.record.neededIn?.filter((each) => each > start - PATTERN.outOf * period) ?? [];
  if (recent.length < PATTERN.periods) return undefined;
  const own = verdicts.filter((verdict) => verdict.pool === pool && !verdict.node.record?.removal);
  if (!own.some(isDue)) return undefined;
  const midwayThroughNext = start + 1.5 * period;
  if (turndown.willShrink(pool.name, midwayThroughNext)) return undefined;
  // A spare would draw the pods that should bring up a better node.
  if (fleet.pools.some((other) => other.launcher && isPreferred(other, pool))) return undefined;

  const empty = own.filter(
    ({ node, managed }) =>
      managed?.state === 'Ready' &&
      !node.cordoned &&
      !managed.instance?.drifted &&
      [...snapshot.podsOn(node.name)].every(({ role }) => role === 'Daemon'),
  );
  // One that stays anyway, such as for the pool's minimum, is spare enough.
  if (!empty.every(isDue)) return undefined;
  const usedAt = ({ node }: NodeVerdict): number => lastPodLeftAt(node, snapshot) ?? 0;
  // A spare that goes unused for a whole period is not kept again.
  return empty
    .filter((verdict) => usedAt(verdict) >= start)
    .sort((a, b) => usedAt(b) - usedAt(a) || byName(a.node, b.node))[0];
}

function isPreferred(a: Pool, b: Pool): boolean {
  return (a.weight - b.weight || (newPrice(b) ?? 0) - (newPrice(a) ?? Infinity)) > 0;
}

function isDue({ verdict }: NodeVerdict): boolean {
  return verdict === 'Remove';
}

function mayKeepSpare({ active, spec: { billing, disruption } }: Pool): boolean {
  const removesOnTheClock =
    billing.anchor === 'Clock' && hasBoundaries(billing) && disruption.consolidationPolicy.length > 0;
  return active && billing.keepSpare && removesOnTheClock;
}

function periodStart({ spec: { billing } }: Pool, now: number): number {
  return Math.floor(now / billing.period) * billing.period;
}
