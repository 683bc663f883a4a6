import type { Pod } from '../../model/pod.js';
import { shortResource } from '../../scheduling/node-fit.js';
import { describeRefusal } from '../../scheduling/refusal.js';
import type { TrialNode } from '../../scheduling/simulated-scheduler.js';
import { unknownConstraint } from '../../scheduling/unknown.js';
import type { Site } from '../cluster-state/cluster-state.js';
import type { Context } from '../cluster-state/context.js';
import { packOnNewNodes, weightTiers } from '../cluster-state/new-nodes.js';
import { largestFirst } from '../core/pod-order.js';
import type { Reason } from '../core/reason.js';
import { isDismissed } from '../disruption/blockers/lost-work.js';
import { isRemovalInDoubt, type Pool, requestedSize } from '../pools/pool.js';

export interface Growth {
  /** Where each pod that needs room will find it. */
  readonly placed: ReadonlyMap<Pod, Site>;
  /** Why the others get no node. */
  readonly unserved: ReadonlyMap<Pod, Reason>;
}

const DISMISSED: Reason = {
  code: 'Turndown',
  message: 'a turndown evicts such pods, so it waits for the pools to wake',
};

/** Finds room for pods that have none: real pods first, then those about to wake, then placeholders. */
export function grow(context: Context): Growth {
  const { snapshot, turndown, placeholders, drains } = context;
  const growth = { placed: new Map<Pod, Site>(), unserved: new Map<Pod, Reason>() };
  growToMinimum(context);

  const pending = [...snapshot.pendingPods].filter(
    (pod) => !pod.deleting && !turndown.sleepingPods.has(pod) && !placeholders.surplusPods.has(pod),
  );
  const real: Pod[] = [];
  for (const pod of pending) {
    if (isDismissedEverywhere(pod, context)) growth.unserved.set(pod, DISMISSED);
    else if (pod.role === 'Workload') real.push(pod);
  }
  const pause = pending.filter((pod) => pod.role === 'Reservation' || pod.role === 'Headroom');
  findRoom([...real, ...drains.unbornSuccessors], 'PendingPods', growth, context);
  findRoom(turndown.wakingPods, 'Waking', growth, context);
  findRoom([...pause, ...placeholders.missingPods], 'PendingPods', growth, context);
  return growth;
}

/** A Job's pod that a turndown would evict again must not bring a node back. */
function isDismissedEverywhere(pod: Pod, context: Context): boolean {
  const growing = context.fleet.pools.filter(({ launcher }) => launcher !== undefined);
  return pod.role === 'Workload' && growing.length > 0 && growing.every((pool) => isDismissed(pod, pool, context));
}

function growToMinimum({ board, fleet }: Context): void {
  for (const pool of fleet.pools) {
    if (pool.launcher !== 'Provider') continue;
    const reason = pool.phase === 'Waking' ? 'Waking' : 'MinNodes';
    for (let size = requestedSize(pool); size < pool.min; size++) board.launch(pool, reason);
  }
}

function findRoom(
  pods: readonly Pod[],
  reason: 'PendingPods' | 'Waking',
  { placed, unserved }: { placed: Map<Pod, Site>; unserved: Map<Pod, Reason> },
  context: Context,
): void {
  if (pods.length === 0) return;
  const { board, fleet } = context;
  const open = board.openNodes();
  let homeless: Pod[] = [];
  for (const pod of pods.toSorted((a, b) => b.shape.priority - a.shape.priority || largestFirst(a, b))) {
    const nominated = pod.nominatedNode === undefined ? undefined : board.trial.nodes.get(pod.nominatedNode);
    if (nominated) {
      // The scheduler has chosen, and is waiting for preempted pods to end or for a volume to be made.
      if (pod.unschedulable || shortResource(pod.shape.requests, nominated)) unserved.set(pod, preempting(nominated));
      board.trial.bind(pod, nominated);
      placed.set(pod, board.siteOf(nominated));
      continue;
    }
    const excuse = whyNotPlanned(pod, context);
    const node = excuse ? undefined : (board.trial.place(pod, open) ?? reopenDrainingNode(pod, context));
    if (excuse) unserved.set(pod, excuse);
    else if (node) placed.set(pod, board.siteOf(node));
    else homeless.push(pod);
  }
  if (homeless.length === 0) return;

  const used = new Set([...placed.values()].map(({ member }) => member));
  const idle = new Map(fleet.pools.map((pool) => [pool, idleNewcomer(pool, used, context)]));
  for (const tier of weightTiers(fleet.pools.filter((pool) => !idle.get(pool)))) {
    const packing = packOnNewNodes(board, homeless, tier, reason);
    for (const [pod, site] of packing.placed) placed.set(pod, site);
    homeless = packing.unplaced;
  }
  for (const pod of homeless) unserved.set(pod, whyNoPoolFits(pod, idle, context));
}

function preempting({ name }: TrialNode): Reason {
  return { code: 'Preempting', message: `it is waiting for preempted pods to leave node ${name}` };
}

function whyNotPlanned(pod: Pod, { snapshot }: Context): Reason | undefined {
  if (pod.gated) return { code: 'Gated', message: 'a scheduling gate holds it back' };
  const unknown = unknownConstraint(pod, snapshot);
  return unknown === undefined ? undefined : { code: 'UnknownConstraint', message: unknown };
}

/** Keeping a node that we were about to remove is quicker, and no dearer, than launching another. */
function reopenDrainingNode(pod: Pod, { board, drains }: Context): TrialNode | undefined {
  if (pod.role !== 'Workload') return undefined;
  for (const { pool, member } of drains.inFlight) {
    const node = board.trial.nodes.get(member.node.name);
    if (!node || member.state !== 'Ready' || isRemovalInDoubt(pool, member)) continue;
    const checkpoint = board.checkpoint();
    board.reopen(node);
    if (board.trial.place(pod, [node])) return node;
    board.rollback(checkpoint);
  }
  return undefined;
}

/**
 * A fresh node that no waiting pod can use shows that the pool's template is wrong for them. Launching more of the
 * same would run the pool up to its maximum.
 */
function idleNewcomer(pool: Pool, used: ReadonlySet<Site['member']>, { snapshot, alarm }: Context): string | undefined {
  return pool.members.find(
    (member) =>
      member.state === 'Ready' &&
      !used.has(member) &&
      !member.node.cordoned &&
      !member.node.record?.removal &&
      ![...snapshot.podsOn(member.node.name)].some((pod) => pod.role !== 'Resident' && pod.role !== 'Launch') &&
      !alarm.reached(member.node.createdAt + pool.spec.launchTimeout),
  )?.node.name;
}

function whyNoPoolFits(pod: Pod, idle: ReadonlyMap<Pool, string | undefined>, { board, fleet }: Context): Reason {
  const whyNot = (pool: Pool): string | undefined => {
    const checkpoint = board.checkpoint();
    const site = board.launch(pool, 'PendingPods');
    const refusal = site && board.trial.refusal(pod, site.node);
    const message = refusal && describeRefusal(refusal);
    board.rollback(checkpoint);
    return message ?? board.whyFull(pool, 'PendingPods') ?? `it does not fit ${idle.get(pool)}, which is new and empty`;
  };
  const reasons = fleet.pools.map((pool) => `${pool.name}: ${whyNot(pool)}`);
  return { code: 'NoPoolFits', message: `no pool can add a node for it (${reasons.join('; ') || 'no PoolPolicy'})` };
}
