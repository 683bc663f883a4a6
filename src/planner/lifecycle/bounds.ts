import { sameJson } from '../../model/json.js';
import type { Bounds } from '../../model/provider.js';
import type { PoolRecord } from '../../model/record.js';
import type { Plan } from '../plan/plan.js';
import { type Pool, requestedSize } from '../pools/pool.js';

export interface BoundsStep {
  readonly beforeTurndown?: PoolRecord['beforeTurndown'];
  /** What to ask the provider for, once what it replaces is on record. */
  readonly bounds?: Bounds;
}

/** Saves a pool's size and bounds when it goes down, lowers the bounds, and puts them back when it wakes. */
export function nextBounds(pool: Pool, plan: Plan): BoundsStep {
  const before = pool.record.beforeTurndown;
  if (pool.state === 'Up') return {};
  if (pool.state === 'Down') return lower(pool, plan);
  if (!before || pool.state === 'Frozen') return { beforeTurndown: before };

  const wakingSince = pool.turndown && !pool.policy.deleting ? undefined : (before.wakingSince ?? plan.at);
  const bounds = before.bounds && !hasBounds(pool, before.bounds) ? before.bounds : undefined;
  return { beforeTurndown: { size: before.size, bounds, wakingSince }, bounds };
}

function lower(pool: Pool, plan: Plan): BoundsStep {
  const { report, record } = pool;
  const saved = record.beforeTurndown;
  if (!pool.remover) return { beforeTurndown: saved };
  // An upgrade inflates the size and the maximum. No node is removed meanwhile, so there is nothing to give back yet.
  if (report?.busy) return { beforeTurndown: saved && { size: saved.size, bounds: saved.bounds } };
  const beforeTurndown = { size: saved?.size ?? requestedSize(pool), bounds: saved?.bounds };
  const sharing = plan.fleet.pools.filter(({ spec }) => sameJson(spec.provider, pool.spec.provider));
  // Of two policies over one NodePool, the second would save the first one's cap as if it were the user's.
  const keeper = sharing.find((other) => other.record.beforeTurndown?.bounds) ?? sharing[0];
  if (!report || keeper !== pool) return { beforeTurndown };

  // Whoever owns the minimum has put it back, or would. What they set is not ebbtide's to overwrite in the morning.
  if (report.fixedMinimum && (report.bounds.min > 0 || !saved?.bounds)) {
    return { beforeTurndown: { size: beforeTurndown.size } };
  }

  const original = saved?.bounds ?? report.bounds;
  const cap = capOf(sharing, plan);
  if (original.min === 0 && cap === undefined) {
    const bounds = saved?.bounds && !hasBounds(pool, saved.bounds) ? saved.bounds : undefined;
    return { beforeTurndown: { ...beforeTurndown, bounds }, bounds };
  }
  if (!saved?.bounds) return { beforeTurndown: { ...beforeTurndown, bounds: report.bounds } };
  const wanted = { min: 0, max: cap === undefined ? original.max : Math.min(cap, original.max ?? cap) };
  return { beforeTurndown, bounds: hasBounds(pool, wanted) ? undefined : wanted };
}

/** Karpenter is capped at what stays, with room for one more: a kept pod must always be able to get a node. */
function capOf(sharing: readonly Pool[], { nodes, launches }: Plan): number | undefined {
  const isCapped = sharing.every(
    ({ state, report }) => state === 'Down' && report?.karpenter?.static === false && !report.karpenter.builtIn,
  );
  if (!isCapped) return undefined;
  const staying = nodes.filter(({ pool, managed }) => pool && sharing.includes(pool) && managed?.state !== 'Leaving');
  const coming = launches.filter(({ pool }) => sharing.includes(pool));
  return sharing.reduce((sum, { inFlight }) => sum + inFlight.booting, staying.length + coming.length + 1);
}

/** A provider may only be able to come near the bounds, so having accepted them counts as having them. */
function hasBounds({ report, answer: { last } }: Pool, bounds: Bounds): boolean {
  if (last?.request.type === 'SetBounds') return !last.failure && sameJson(last.request.bounds, bounds);
  const present = report?.bounds;
  return (
    present?.min === bounds.min &&
    present.max === bounds.max &&
    sameJson(bounds.native ?? present.native, present.native)
  );
}
