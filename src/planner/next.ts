import type { Action } from '../model/action.js';
import type { Snapshot } from '../model/snapshot.js';
import { Alarm } from './core/requeue-clock.js';
import { Wants } from './desired/desired-state.js';
import { diff } from './desired/diff.js';
import { wantEvictions } from './lifecycle/evictions.js';
import { wantNodes } from './lifecycle/nodes.js';
import { poolStatus } from './lifecycle/pool-status.js';
import { wantPool } from './lifecycle/pools.js';
import type { Outcome } from './plan/plan.js';
import { wantPlaceholders } from './policies/placeholders/desired.js';
import { wantProtection } from './policies/protection/desired.js';
import { wantTurndown } from './policies/turndown/desired.js';
import { keepsSleepersWaiting } from './pools/turndown-state.js';
import { wakingFirst } from './waking/head-start.js';

export interface Steps {
  readonly actions: readonly Action[];
  /** When time alone will call for more. */
  readonly wakeAt: number;
}

/** Paces an outcome into the writes that are due now, given the budgets and the work in flight. */
export function next(snapshot: Snapshot, outcome: Outcome): Steps {
  const alarm = new Alarm(outcome.at);
  const wants = new Wants();
  const { pools } = outcome.fleet;

  wantProtection(wants, snapshot, outcome.protection);
  const boundsPending = pools.some((pool) => keepsSleepersWaiting(pool, alarm));
  wantTurndown(wants, snapshot, outcome.turndown, alarm, boundsPending, wakingFirst(outcome, snapshot, alarm));
  wantPlaceholders(wants, snapshot, outcome.placeholders);
  wantNodes(wants, snapshot, outcome, alarm);
  wantEvictions(wants, snapshot, outcome);
  for (const pool of pools) {
    wantPool(wants, snapshot, pool, outcome, alarm);
    wants.status(pool.policy, poolStatus(pool, outcome));
  }
  // Without a valid spec there is no provider to undo anything through, so what was saved must not be lost.
  for (const policy of snapshot.policies.PoolPolicy.values()) {
    if (!policy.spec && (!policy.deleting || policy.record?.beforeTurndown)) wants.leave(policy);
  }
  return { actions: diff(snapshot, wants, alarm.now), wakeAt: Math.min(alarm.next, outcome.wakeAt) };
}
