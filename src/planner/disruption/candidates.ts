import type { RemovalReason } from '../../api/pool-policy.js';
import { formatInstant, type Pod, type PodShape, qualifiedName } from '../../model/index.js';
import type { ManagedStateNode, StateNode } from '../cluster-state/cluster-state.js';
import type { OngoingRemoval } from '../cluster-state/ongoing-removals.js';
import type { Reason } from '../core/reason.js';
import { hasPeriods, paidUntil } from '../pools/billing.js';
import { isSteeredForRemoval } from '../pools/managed-nodes.js';
import type { Pool } from '../pools/pool.js';
import { lastPodChange, lastPodLeftAt, quickestDrain, quickestExit } from '../pools/timing.js';
import { isStoppedOrRequeue } from '../pools/turndown-state.js';
import { type NodePods, nodeBlockers } from './blockers/node.js';
import { podBlocker } from './blockers/pod.js';
import type { Context } from './context.js';
import { checkRecentMove } from './recent-move.js';
import { aboveThreshold } from './utilization.js';
import { type Blocker, NOT_ENABLED } from './verdict.js';

type Reasons = readonly RemovalReason[];

/** A node that may go, if its pods find room. */
export interface Candidate {
  readonly stateNode: ManagedStateNode;
  /** The workload pods and placeholders that need room elsewhere. */
  readonly pods: readonly Pod[];
  /** `pods[i].shape` for each of those pods. The search reads shapes many times, and one array is faster than many pods. */
  readonly shapes: readonly PodShape[];
  /** Pods that are evicted and need no room: a turndown ends them for good, or a surge has started their successors. */
  readonly podsToStop: readonly Pod[];
  /** How many workload pods its removal evicts. */
  readonly evictions: number;
  /** The reasons for which its policy and its node budgets let it go now. */
  readonly reasons: Reasons;
  /** The lowest weight that its pods may move to. */
  readonly minWeight: number;
  /** Already steered or draining, so it wins ties and replanning does not flap. */
  readonly wasChosen: boolean;
  /** When `consolidateAfter` has passed since its pods last changed. */
  readonly notBefore: number;
  /** The charge that its removal is to beat. */
  readonly paidUntil: number;
  readonly ongoing: OngoingRemoval | undefined;
}

/** The node as a candidate for removal, or why it is not one. */
export function assess(stateNode: ManagedStateNode, pods: NodePods, context: Context): Candidate | Blocker {
  const [kept, ...alsoKept] = nodeBlockers(stateNode, pods, context);
  // The first blocker gives the reason, but any of them can keep the node from an external autoscaler.
  const isNeeded = alsoKept.some(({ effects }) => effects?.scaleDown === 'Disable');
  if (kept) return isNeeded ? { ...kept, effects: { ...kept.effects, scaleDown: 'Disable' } } : kept;

  const reasons = removalReasonsOf(stateNode, pods, context);
  if ('code' in reasons) return reasons;
  const candidate = candidateOf(stateNode, pods, reasons, context);
  for (const pod of pods.workload) {
    const blocker = podBlocker(pod, stateNode.pool, candidate.wasChosen, context);
    if (blocker) return blocker;
  }
  return checkAge(candidate, context) ?? candidate;
}

export function candidateOf(
  stateNode: ManagedStateNode,
  pods: NodePods,
  reasons: Reasons,
  context: Context,
): Candidate {
  const { pool, managed } = stateNode;
  const ongoing = context.removals.of(managed);
  const evictions = pods.workload.length;
  // An external autoscaler would launch a node for a Job's next pod, so that pod does need room.
  const isStopped = (pod: Pod): boolean =>
    isStoppedOrRequeue(pod, pool, context.turndown) && !(pod.owner && pool.autoscaler.isExternal);
  const podsToStop = pods.workload.filter((pod) => pod.released || (pool.state === 'Down' && isStopped(pod)));
  const moving = podsToStop.length > 0 ? pods.all.filter((pod) => !podsToStop.includes(pod)) : pods.all;
  return {
    stateNode,
    pods: moving,
    shapes: moving.map(({ shape }) => shape),
    podsToStop,
    evictions,
    reasons,
    minWeight: minWeightFor(reasons, pool),
    wasChosen: ongoing !== undefined || isSteeredForRemoval(managed.node),
    notBefore: ongoing || reasons.includes('Turndown') ? 0 : consolidateAt(stateNode, evictions > 0, context),
    paidUntil: chargeToBeat(stateNode, evictions > 0, context),
    ongoing,
  };
}

/** The pods of all the candidates. `flatMap` takes ten times as long. */
export function podsOf(candidates: readonly Candidate[]): Pod[] {
  const all: Pod[] = [];
  for (const { pods } of candidates) for (const pod of pods) all.push(pod);
  return all;
}

export function podCount(candidates: readonly Candidate[]): number {
  return candidates.reduce((sum, { pods }) => sum + pods.length, 0);
}

export function podsNeedingRoom({ node }: StateNode, incoming: readonly Pod[], context: Context): NodePods {
  const { snapshot, endingPods } = context;
  const all = [...incoming];
  const endWithNode: Pod[] = [];
  for (const pod of snapshot.podsOn(node.name)) {
    if (pod.role === 'Daemon' || (pod.role === 'Workload' && pod.deleting)) endWithNode.push(pod);
    else if (!pod.deleting && (endingPods.size === 0 || !endingPods.has(pod))) all.push(pod);
  }
  return { all, incoming, endWithNode, workload: all.every(isWorkload) ? all : all.filter(isWorkload) };
}

export function isWorkload({ role }: Pod): boolean {
  return role === 'Workload';
}

export function removalReasonsOf(stateNode: ManagedStateNode, pods: NodePods, context: Context): Reasons | Blocker {
  const { pool, managed } = stateNode;
  const { budgets } = pool;
  const evicts = pods.workload.length > 0;
  if (evicts && managed.state === 'NotReady') return { code: 'NotReady', message: 'it has pods and is not Ready' };
  const enabled = enabledReasons(pool, evicts || (managed.removal?.pods.length ?? 0) > 0, context);
  if (enabled.length === 0) return whyNotEnabled(pool, pods.workload, context);
  // Node budgets and pauses only decide whether a removal may begin.
  if (managed.removal) return enabled;

  const closed = budgets.filter(({ nodes }) => nodes === 0);
  const allowed = enabled.filter((reason) => !closed.some((budget) => budget.covers(reason, evicts)));
  if (allowed.length === 0) {
    const owner = closed.some(({ ofNodeGroup }) => !ofNodeGroup) ? `PoolPolicy ${pool.name}` : 'its NodePool';
    return { code: 'NodeBudget', message: `a node budget of ${owner} allows no ${enabled.join(' or ')} removal now` };
  }
  if (!evicts) return allowed.slice(0, 1);
  const paused = allowed.includes('Underweight') ? (context.movesPaused ?? moveBackoff(pool, context)) : undefined;
  const leftAlone = allowed.includes('Underutilized')
    ? (aboveThreshold(stateNode, pods) ?? checkRecentMove(managed.node, context))
    : undefined;
  const reasons = allowed.filter(
    (reason) => !(reason === 'Underweight' ? paused : reason === 'Underutilized' && leftAlone),
  );
  return reasons.length > 0 ? reasons : (paused ?? leftAlone ?? reasons);
}

/** The reasons for which the pool's policy lets a node go. Each method picks its candidates by these. */
function enabledReasons(pool: Pool, evicts: boolean, { pools }: Context): RemovalReason[] {
  if (pool.state === 'Down' || pool.state === 'Trimming') return ['Turndown'];
  const { consolidationPolicy } = pool.spec.disruption;
  const reasons: RemovalReason[] = [];
  if (!evicts && consolidationPolicy.includes('Empty')) reasons.push('Empty');
  if (consolidationPolicy.includes('Underutilized')) reasons.push('Underutilized');
  const hasBetter = (pools[0]?.weight ?? 0) > pool.weight;
  if (hasBetter && consolidationPolicy.includes('Underweight')) reasons.push('Underweight');
  return reasons;
}

function whyNotEnabled(pool: Pool, workloadPods: readonly Pod[], { protection }: Context): Blocker {
  for (const pod of workloadPods) {
    const reason = protection.protects(pod);
    if (reason) return reason;
  }
  const [pod, ...more] = workloadPods;
  if (pod)
    return { code: 'InUse', message: `it runs ${qualifiedName(pod)}${more[0] ? ` and ${more.length} more` : ''}` };
  const message = `it is empty, but the consolidationPolicy of PoolPolicy ${pool.name} does not list Empty`;
  return { code: 'NotEnabled', message, effects: NOT_ENABLED };
}

function moveBackoff({ record: { moveBackoff: backoff } }: Pool, { clock }: Context): Reason | undefined {
  if (!backoff || clock.reachedOrRequeue(backoff.until)) return undefined;
  return {
    code: 'Backoff',
    message: `no pod is moved from its pool to a higher weight until ${formatInstant(backoff.until)}: ${backoff.why}`,
  };
}

function consolidateAt({ pool, managed }: ManagedStateNode, evicts: boolean, { snapshot }: Context): number {
  // An empty node is held until its charge anyway, so `consolidateAfter` does not apply to it.
  if (!evicts && hasPeriods(pool.spec.billing)) return 0;
  return lastPodChange(managed.node, snapshot) + pool.spec.disruption.consolidateAfter;
}

/** The next charge, or the one after it if a removal that has yet to begin could not finish in time. */
function chargeToBeat({ pool, managed }: ManagedStateNode, evicts: boolean, context: Context): number {
  const { snapshot, clock, loadBalancers } = context;
  const { billing } = pool.spec;
  const chargeAfter = (goneAt: number): number => paidUntil(billing, managed.launchedAt, Math.max(clock.now, goneAt));
  if (managed.removal || !hasPeriods(billing)) return chargeAfter(0);
  if (evicts) return chargeAfter(clock.now + quickestDrain(pool));
  const emptiedAt = lastPodLeftAt(managed.node, snapshot);
  return chargeAfter(emptiedAt ? emptiedAt + quickestExit(pool) + loadBalancers.delayFor(managed.node, pool) : 0);
}

export function recentPodChange(until: number): Blocker {
  const message = `a pod came or went within consolidateAfter; it may go from ${formatInstant(until)}`;
  return { code: 'RecentPodChange', message, effects: { recordsPodChange: true } };
}

/** Blocks the drain of a node that is too young, or whose pods changed too lately. */
export function checkAge(candidate: Candidate, { clock }: Context): Blocker | undefined {
  const { stateNode, evictions, ongoing, wasChosen, notBefore } = candidate;
  if (evictions === 0 || ongoing || isTurnedDown(candidate)) return undefined;
  const { minNodeAge } = stateNode.pool.spec.disruption;
  const oldEnoughAt = stateNode.managed.node.createdAt + minNodeAge;
  if (minNodeAge > 0 && !clock.reachedOrRequeue(oldEnoughAt)) {
    return { code: 'MinNodeAge', message: `it reaches minNodeAge at ${formatInstant(oldEnoughAt)}` };
  }
  return wasChosen || clock.reachedOrRequeue(notBefore) ? undefined : recentPodChange(notBefore);
}

export function isTurnedDown({ reasons }: Candidate): boolean {
  return reasons.includes('Turndown');
}

function minWeightFor(reasons: Reasons, { weight }: Pool): number {
  if (reasons.includes('Turndown')) return Number.NEGATIVE_INFINITY;
  return reasons.every((reason) => reason === 'Underweight') ? weight + 1 : weight;
}
