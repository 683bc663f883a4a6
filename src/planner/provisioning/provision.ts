import type { Pod } from '../../model/pod.js';
import { shortResource } from '../../scheduling/node-fit.js';
import { describeRefusal } from '../../scheduling/refusal.js';
import type { NodeInfo } from '../../scheduling/simulated-scheduler.js';
import { unknownConstraint } from '../../scheduling/unknown.js';
import type { StateNode } from '../cluster-state/cluster-state.js';
import type { Context } from '../cluster-state/context.js';
import { packOnNewNodes, weightTiers } from '../cluster-state/new-nodes.js';
import { largestFirst } from '../core/pod-order.js';
import type { Reason } from '../core/reason.js';
import { isStoppedByTurndown } from '../disruption/blockers/lost-work.js';
import { isRemovalInDoubt, type Pool, requestedSize } from '../pools/pool.js';

export interface Provisioning {
  /** Where each pod that needs room will find it. */
  readonly placed: ReadonlyMap<Pod, StateNode>;
  /** Why the others get no node. */
  readonly unserved: ReadonlyMap<Pod, Reason>;
}

const DISMISSED: Reason = {
  code: 'Turndown',
  message: 'a turndown evicts such pods, so it waits for the pools to wake',
};

/** Finds room for pods that have none: real pods first, then those about to wake, then placeholders. */
export function provision(context: Context): Provisioning {
  const { snapshot, turndown, placeholders, removals } = context;
  const provisioning = { placed: new Map<Pod, StateNode>(), unserved: new Map<Pod, Reason>() };
  growToMinimum(context);

  const pending = [...snapshot.pendingPods].filter(
    (pod) => !pod.deleting && !turndown.sleepingPods.has(pod) && !placeholders.surplusPods.has(pod),
  );
  const real: Pod[] = [];
  for (const pod of pending) {
    if (isDismissedEverywhere(pod, context)) provisioning.unserved.set(pod, DISMISSED);
    else if (pod.role === 'Workload') real.push(pod);
  }
  const pause = pending.filter((pod) => pod.role === 'Reservation' || pod.role === 'Headroom');
  findRoom([...real, ...removals.expectedSuccessors], 'PendingPods', provisioning, context);
  findRoom(turndown.wakingPods, 'Waking', provisioning, context);
  findRoom([...pause, ...placeholders.missingPods], 'PendingPods', provisioning, context);
  return provisioning;
}

/** A Job's pod that a turndown would evict again must not bring a node back. */
function isDismissedEverywhere(pod: Pod, context: Context): boolean {
  const growing = context.fleet.pools.filter(({ launcher }) => launcher !== undefined);
  return (
    pod.role === 'Workload' && growing.length > 0 && growing.every((pool) => isStoppedByTurndown(pod, pool, context))
  );
}

function growToMinimum({ cluster, fleet }: Context): void {
  for (const pool of fleet.pools) {
    if (pool.launcher !== 'Provider') continue;
    const reason = pool.state === 'Waking' ? 'Waking' : 'MinNodes';
    for (let size = requestedSize(pool); size < pool.min; size++) cluster.launch(pool, reason);
  }
}

function findRoom(
  pods: readonly Pod[],
  reason: 'PendingPods' | 'Waking',
  { placed, unserved }: { placed: Map<Pod, StateNode>; unserved: Map<Pod, Reason> },
  context: Context,
): void {
  if (pods.length === 0) return;
  const { cluster, fleet } = context;
  const open = cluster.openNodes();
  let unplaced: Pod[] = [];
  for (const pod of pods.toSorted((a, b) => b.shape.priority - a.shape.priority || largestFirst(a, b))) {
    const nominated = pod.nominatedNode === undefined ? undefined : cluster.scheduler.nodes.get(pod.nominatedNode);
    if (nominated) {
      // The scheduler has chosen, and is waiting for preempted pods to end or for a volume to be made.
      if (pod.unschedulable || shortResource(pod.shape.requests, nominated)) unserved.set(pod, preempting(nominated));
      cluster.scheduler.bind(pod, nominated);
      placed.set(pod, cluster.stateNodeOf(nominated));
      continue;
    }
    const excuse = whyNotPlanned(pod, context);
    const node = excuse ? undefined : (cluster.scheduler.place(pod, open) ?? reopenDrainingNode(pod, context));
    if (excuse) unserved.set(pod, excuse);
    else if (node) placed.set(pod, cluster.stateNodeOf(node));
    else unplaced.push(pod);
  }
  if (unplaced.length === 0) return;

  const used = new Set([...placed.values()].map(({ managed }) => managed));
  const idle = new Map(fleet.pools.map((pool) => [pool, idleNewcomer(pool, used, context)]));
  for (const tier of weightTiers(fleet.pools.filter((pool) => !idle.get(pool)))) {
    const packing = packOnNewNodes(cluster, unplaced, tier, reason);
    for (const [pod, stateNode] of packing.placed) placed.set(pod, stateNode);
    unplaced = packing.unplaced;
  }
  for (const pod of unplaced) unserved.set(pod, whyNoPoolFits(pod, idle, context));
}

function preempting({ name }: NodeInfo): Reason {
  return { code: 'Preempting', message: `it is waiting for preempted pods to leave node ${name}` };
}

function whyNotPlanned(pod: Pod, { snapshot }: Context): Reason | undefined {
  if (pod.gated) return { code: 'Gated', message: 'a scheduling gate holds it back' };
  const unknown = unknownConstraint(pod, snapshot);
  return unknown === undefined ? undefined : { code: 'UnknownConstraint', message: unknown };
}

/** Keeping a node that we were about to remove is quicker, and no dearer, than launching another. */
function reopenDrainingNode(pod: Pod, { cluster, removals }: Context): NodeInfo | undefined {
  if (pod.role !== 'Workload') return undefined;
  for (const { pool, managed } of removals.all) {
    const node = cluster.scheduler.nodes.get(managed.node.name);
    if (!node || managed.state !== 'Ready' || isRemovalInDoubt(pool, managed)) continue;
    const checkpoint = cluster.checkpoint();
    cluster.reopen(node);
    if (cluster.scheduler.place(pod, [node])) return node;
    cluster.rollback(checkpoint);
  }
  return undefined;
}

/**
 * A fresh node that no waiting pod can use shows that the pool's template is wrong for them. Launching more of the
 * same would run the pool up to its maximum.
 */
function idleNewcomer(
  pool: Pool,
  used: ReadonlySet<StateNode['managed']>,
  { snapshot, clock }: Context,
): string | undefined {
  return pool.nodes.find(
    (managed) =>
      managed.state === 'Ready' &&
      !used.has(managed) &&
      !managed.node.cordoned &&
      !managed.node.record?.removal &&
      ![...snapshot.podsOn(managed.node.name)].some((pod) => pod.role !== 'Daemon' && pod.role !== 'Launch') &&
      !clock.reachedOrRequeue(managed.node.createdAt + pool.spec.launchTimeout),
  )?.node.name;
}

function whyNoPoolFits(pod: Pod, idle: ReadonlyMap<Pool, string | undefined>, { cluster, fleet }: Context): Reason {
  const whyNot = (pool: Pool): string | undefined => {
    const checkpoint = cluster.checkpoint();
    const stateNode = cluster.launch(pool, 'PendingPods');
    const refusal = stateNode && cluster.scheduler.refusal(pod, stateNode.node);
    const message = refusal && describeRefusal(refusal);
    cluster.rollback(checkpoint);
    return (
      message ?? cluster.whyFull(pool, 'PendingPods') ?? `it does not fit ${idle.get(pool)}, which is new and empty`
    );
  };
  const reasons = fleet.pools.map((pool) => `${pool.name}: ${whyNot(pool)}`);
  return { code: 'NoPoolFits', message: `no pool can add a node for it (${reasons.join('; ') || 'no PoolPolicy'})` };
}
