import type { Billing } from '../../api/pool-policy.js';
import type { PoolBasics } from './pool.js';

/** The instant of the next charge: the end of the time that is already owed for. */
export function paidUntil({ period, minimum, anchor }: Billing, launchedAt: number, now: number): number {
  const start = anchor === 'Clock' ? Math.floor(launchedAt / period) * period : launchedAt;
  const begun = Math.floor(Math.max(0, now - start) / period) + 1;
  return start + period * Math.max(begun, Math.ceil(minimum / period));
}

/** Whether a period is long enough for it to matter when in it a node leaves. */
export function hasPeriods({ period, margin }: Billing): boolean {
  return period > Math.max(margin, 1000);
}

/** Whether its nodes are paid by the month, so that removing one saves nothing. */
export function isCommitted({ spec, report }: PoolBasics): boolean {
  return spec.billing.committed ?? report?.committed ?? false;
}
