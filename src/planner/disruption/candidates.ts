import type { RemovalReason } from '../../api/pool-policy.js';
import { formatInstant } from '../../model/clock.js';
import type { Pod } from '../../model/pod.js';
import { qualifiedName } from '../../model/wire.js';
import type { StateNode } from '../cluster-state/cluster-state.js';
import type { Context } from '../cluster-state/context.js';
import type { OngoingRemoval } from '../cluster-state/ongoing-removals.js';
import type { Reason } from '../core/reason.js';
import { hasBoundaries, paidUntil } from '../pools/billing.js';
import type { NodeBudget } from '../pools/budgets.js';
import { isSteeredForRemoval } from '../pools/managed-nodes.js';
import { hasOwnAutoscaler, type ManagedNode, type Pool } from '../pools/pool.js';
import { lastPodChange, lastPodLeftAt, quickestExit } from '../pools/timing.js';
import { isStoppedByTurndown } from './blockers/lost-work.js';
import { whyKept } from './blockers/node.js';
import { blockerOf } from './blockers/pod.js';

export interface ManagedStateNode extends StateNode {
  readonly pool: Pool;
  readonly managed: ManagedNode;
}

/** A node that may go, if its pods find room. */
export interface Candidate {
  readonly stateNode: ManagedStateNode;
  /** The real pods and placeholders that need room elsewhere. */
  readonly pods: readonly Pod[];
  /** Pods that are evicted and need none. */
  readonly podsToStop: readonly Pod[];
  /** How many real pods it costs to lose it. */
  readonly evictions: number;
  /** The grounds on which it may go. */
  readonly reasons: readonly RemovalReason[];
  /** The lowest weight that its pods may move to. */
  readonly minWeight: number;
  /** Already steered or draining, so it wins ties and replanning does not flap. */
  readonly wasChosen: boolean;
  /** The end of its quiet time. */
  readonly notBefore: number;
  readonly paidUntil: number;
  readonly ongoing: OngoingRemoval | undefined;
}

export interface Surroundings {
  /** Pods that grow planned onto the node. */
  readonly expected: readonly Pod[];
  readonly budgets: readonly NodeBudget[];
  /** Set while real pods wait for a node. */
  readonly movesPaused: Reason | undefined;
}

/** The node as a candidate for removal, or why it is not one. */
export function assess(stateNode: ManagedStateNode, surroundings: Surroundings, context: Context): Candidate | Reason {
  const { pool, managed } = stateNode;
  const { snapshot, endingPods } = context;
  const pods = [...surroundings.expected];
  for (const pod of snapshot.podsOn(managed.node.name)) {
    if (pod.role !== 'Daemon' && !pod.deleting && !endingPods.has(pod)) pods.push(pod);
  }
  const kept = whyKept(pool, managed, pods, surroundings.expected, context);
  if (kept) return kept;

  const real = pods.filter((pod) => pod.role === 'Workload');
  const ongoing = context.removals.of(managed);
  const reasons = groundsFor(stateNode, real, ongoing, surroundings, context);
  if ('code' in reasons) return reasons;

  const wasChosen = ongoing !== undefined || isSteeredForRemoval(managed.node);
  for (const pod of real) {
    const blocker = blockerOf(pod, pool, wasChosen, context);
    if (blocker) return blocker;
  }

  const isExempt = ongoing !== undefined || reasons.includes('Turndown');
  const notBefore = isExempt ? 0 : quietUntil(stateNode, real.length > 0, context);
  const tooSoon = isExempt || real.length === 0 ? undefined : whyTooSoon(stateNode, wasChosen ? 0 : notBefore, context);
  if (tooSoon) return tooSoon;

  // Another autoscaler would launch a node for a Job's next pod, so that pod does need room.
  const podsToStop = real.filter(
    (pod) => isStoppedByTurndown(pod, pool, context) && !(pod.owner && hasOwnAutoscaler(pool)),
  );
  return {
    stateNode,
    pods: podsToStop.length > 0 ? pods.filter((pod) => !podsToStop.includes(pod)) : pods,
    podsToStop,
    evictions: real.length,
    reasons,
    minWeight: minWeightFor(reasons, pool),
    wasChosen,
    notBefore,
    paidUntil: chargeToBeat(stateNode, real.length === 0 && !ongoing, context),
    ongoing,
  };
}

function groundsFor(
  { pool, managed }: ManagedStateNode,
  real: readonly Pod[],
  ongoing: OngoingRemoval | undefined,
  { budgets, movesPaused }: Surroundings,
  context: Context,
): RemovalReason[] | Reason {
  const evicts = real.length > 0;
  if (evicts && managed.state === 'NotReady') return { code: 'NotReady', message: 'it has pods and is not Ready' };
  const enabled = enabledReasons(pool, evicts || (ongoing?.removal.pods.length ?? 0) > 0, context);
  if (enabled.length === 0) return whyNotEnabled(pool, real, context);
  // A removal that has begun is past the budgets and the pauses.
  if (ongoing) return enabled;

  const isShut = (reason: RemovalReason): boolean =>
    budgets.some((budget) => budget.nodes === 0 && budget.covers(reason, evicts));
  const open = enabled.filter((reason) => !isShut(reason));
  if (open.length === 0) {
    const owner = budgets.some(({ nodes, ofNodePool }) => nodes === 0 && !ofNodePool)
      ? `PoolPolicy ${pool.name}`
      : 'its NodePool';
    return { code: 'NodeBudget', message: `a budget of ${owner} allows no ${enabled.join(' or ')} removal now` };
  }
  if (!evicts) return open.slice(0, 1);
  const paused = open.includes('Underweight') ? (movesPaused ?? moveBackoff(pool, context)) : undefined;
  const reasons = paused ? open.filter((reason) => reason !== 'Underweight') : open;
  return paused && reasons.length === 0 ? paused : reasons;
}

function enabledReasons(pool: Pool, evicts: boolean, { fleet }: Context): RemovalReason[] {
  if (pool.state === 'Down' || pool.state === 'Trimming') return ['Turndown'];
  const { consolidationPolicy } = pool.spec.disruption;
  const reasons: RemovalReason[] = [];
  if (!evicts && consolidationPolicy.includes('Empty')) reasons.push('Empty');
  if (consolidationPolicy.includes('Underutilized')) reasons.push('Underutilized');
  const hasBetter = (fleet.pools[0]?.weight ?? 0) > pool.weight;
  if (hasBetter && consolidationPolicy.includes('Underweight')) reasons.push('Underweight');
  return reasons;
}

function whyNotEnabled(pool: Pool, real: readonly Pod[], { protection }: Context): Reason {
  for (const pod of real) {
    const reason = protection.protects(pod);
    if (reason) return reason;
  }
  const [pod] = real;
  if (!pod) return { code: 'NotEnabled', message: `it is empty, but PoolPolicy ${pool.name} does not allow Empty` };
  return {
    code: 'InUse',
    message: `it runs ${qualifiedName(pod)}${real.length > 1 ? ` and ${real.length - 1} more` : ''}`,
  };
}

function moveBackoff({ record: { moveBackoff: backoff } }: Pool, { clock }: Context): Reason | undefined {
  if (!backoff || clock.reachedOrRequeue(backoff.until)) return undefined;
  return {
    code: 'Backoff',
    message: `moves out of its pool pause until ${formatInstant(backoff.until)}: ${backoff.why}`,
  };
}

function quietUntil({ pool, managed }: ManagedStateNode, evicts: boolean, { snapshot }: Context): number {
  // For an empty node, the paid time is the grace period.
  if (!evicts && hasBoundaries(pool.spec.billing)) return 0;
  return lastPodChange(managed.node, snapshot) + pool.spec.disruption.consolidateAfter;
}

/** A node that emptied too late to beat a charge may as well use the period that it buys. */
function chargeToBeat(
  { pool, managed }: ManagedStateNode,
  isIdle: boolean,
  { snapshot, clock, loadBalancers }: Context,
): number {
  const { billing } = pool.spec;
  const emptiedAt = isIdle && hasBoundaries(billing) ? lastPodLeftAt(managed.node, snapshot) : undefined;
  const goneAt =
    emptiedAt === undefined ? 0 : emptiedAt + quickestExit(pool) + loadBalancers.delayFor(managed.node, pool);
  return paidUntil(billing, managed.launchedAt, Math.max(clock.now, goneAt));
}

export function recentPodChange(until: number): Reason {
  return { code: 'RecentPodChange', message: `its pods changed recently; it may go from ${formatInstant(until)}` };
}

function whyTooSoon({ pool, managed }: ManagedStateNode, quietAt: number, { clock }: Context): Reason | undefined {
  const { minNodeAge } = pool.spec.disruption;
  const oldEnoughAt = managed.node.createdAt + minNodeAge;
  if (minNodeAge > 0 && !clock.reachedOrRequeue(oldEnoughAt)) {
    return { code: 'MinNodeAge', message: `it is younger than minNodeAge until ${formatInstant(oldEnoughAt)}` };
  }
  return clock.reachedOrRequeue(quietAt) ? undefined : recentPodChange(quietAt);
}

function minWeightFor(reasons: readonly RemovalReason[], { weight }: Pool): number {
  if (reasons.includes('Turndown')) return Number.NEGATIVE_INFINITY;
  return reasons.every((reason) => reason === 'Underweight') ? weight + 1 : weight;
}
