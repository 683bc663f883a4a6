import type { Action } from '../../model/action.js';
import type { Snapshot } from '../../model/snapshot.js';
import { Alarm } from '../alarm.js';
import type { Outcome } from '../outcome.js';
import { wantPlaceholders } from '../placeholders/wants.js';
import { keepsSleepersWaiting } from '../pools/phase.js';
import { wantProtection } from '../protection/wants.js';
import { wantTurndown } from '../turndown/wants.js';
import { wakingFirst } from '../waking/head-start.js';
import { diff } from './diff.js';
import { wantEvictions } from './evictions.js';
import { wantNodes } from './nodes.js';
import { poolStatus } from './pool-status.js';
import { wantPool } from './resize.js';
import { Wants } from './wants.js';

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
