import { parseDuration } from '../../api/duration.js';
import type { DisruptionBudget, RemovalReason } from '../../api/pool-policy.js';
import { cronWindow } from '../../api/schedule.js';
import { scaledTo } from '../../model/pdb.js';
import type { KarpenterBudget } from '../../model/provider.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { Pool } from './pool.js';

/** A budget that is in force, as a number of nodes. */
export interface NodeBudget {
  readonly nodes: number;
  /** Makes it a rate. */
  readonly per?: number;
  /** A NodePool's own budget counts every node of that NodePool, whichever policy selects it. */
  readonly ofNodePool: boolean;
  covers(reason: RemovalReason, evicts: boolean): boolean;
}

const DEFAULT_SHARE = '10%';

export function budgetsOf(pool: Pool, clock: RequeueClock): NodeBudget[] {
  const { budgets } = pool.spec.disruption;
  const size = pool.nodes.length;
  const own = budgets
    ?.filter(({ schedule }) => clock.isActiveOrRequeue(schedule))
    .map((budget) => limitOf(budget, size)) ?? [
    {
      nodes: scaledTo(size, DEFAULT_SHARE),
      ofNodePool: false,
      covers: (reason: RemovalReason, evicts: boolean) => evicts && reason !== 'Turndown',
    },
  ];
  const nodePoolSize = pool.report?.instances.length ?? 0;
  const theirs = pool.report?.karpenter?.budgets.filter((budget) => isInForce(budget, clock)) ?? [];
  return [...own, ...theirs.map((budget) => nodePoolLimitOf(budget, nodePoolSize))];
}

function limitOf({ nodes, per, reasons }: DisruptionBudget, size: number): NodeBudget {
  return {
    nodes: scaledTo(size, nodes),
    per,
    ofNodePool: false,
    covers: (reason) => reason !== 'Turndown' && (reasons?.includes(reason) ?? true),
  };
}

function nodePoolLimitOf({ nodes, reasons }: KarpenterBudget, size: number): NodeBudget {
  return {
    nodes: scaledTo(size, nodes),
    ofNodePool: true,
    covers: (_, evicts) => reasons?.includes(evicts ? 'Underutilized' : 'Empty') ?? true,
  };
}

function isInForce({ schedule, duration }: KarpenterBudget, clock: RequeueClock): boolean {
  try {
    return !schedule || !duration || clock.isActiveOrRequeue(cronWindow(schedule, parseDuration(duration)));
  } catch {
    // A window that we cannot read may be open now.
    return true;
  }
}
