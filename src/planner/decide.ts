import { MINUTE } from '../api/duration.js';
import { type Pod, stuckAt } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Snapshot } from '../model/snapshot.js';
import { admits } from '../scheduling/static-fit.js';
import { ClusterState } from './cluster-state/cluster-state.js';
import type { Context } from './cluster-state/context.js';
import { OngoingRemovals } from './cluster-state/ongoing-removals.js';
import { RequeueClock } from './core/requeue-clock.js';
import { Availability } from './disruption/availability.js';
import { UnreadyNodes } from './disruption/blockers/unready.js';
import { planDisruption } from './disruption/disrupt.js';
import { costOfPlan } from './plan/cost.js';
import { launchesOf } from './plan/launches.js';
import type { Plan } from './plan/plan.js';
import { planPlaceholders } from './policies/placeholders/plan.js';
import { planProtection } from './policies/protection/plan.js';
import { planTurndown } from './policies/turndown/plan.js';
import { buildPools, type Fleet } from './pools/build.js';
import { provision } from './provisioning/provision.js';
import { LoadBalancers } from './shutdown/load-balancers.js';
import { localVolumesByNode } from './storage/local-volumes.js';
import { keepNodesForWaking } from './waking/kept-nodes.js';

/** A terminating pod keeps its room until it is gone. Waiting for that beats a launch only if it ends this soon. */
const BOOT_TIME = 3 * MINUTE;

export interface DecideOptions {
  /** Plan as if every pool had a provider that answers. For showing a plan, never for acting on one. */
  readonly assumeProviders?: boolean;
}

/**
 * The one place that knows the precedence: protection, turndown, real pods that need room, placeholders, billing,
 * consolidation. Each step sees what those before it have claimed.
 */
export function decide(snapshot: Snapshot, now: number, { assumeProviders = false }: DecideOptions = {}): Plan {
  const clock = new RequeueClock(now);
  const protection = planProtection(snapshot, clock);
  const turndown = planTurndown(snapshot, clock, protection);
  const fleet = buildPools({ snapshot, clock, turndown, assumeProviders });
  const placeholders = planPlaceholders(
    snapshot,
    clock,
    (policy, shape) => runsOnlyOnPoolsThatAreDown(shape, fleet) && !turndown.keepsAlive(policy),
  );

  const endingPods = new Set([...turndown.sleepingPods, ...placeholders.surplusPods, ...passingPods(snapshot, clock)]);
  const cluster = new ClusterState(snapshot, fleet);
  for (const pod of endingPods) cluster.scheduler.unbind(pod);
  const keptForWaking = keepNodesForWaking(turndown.decisions, fleet, cluster, snapshot);
  const localVolumes = localVolumesByNode(snapshot);
  const loadBalancers = new LoadBalancers(snapshot);
  const removals = new OngoingRemovals(snapshot, fleet);
  const concerns = { protection, turndown, placeholders, fleet, removals, keptForWaking, loadBalancers, localVolumes };
  const availability = new Availability(snapshot);
  const unready = new UnreadyNodes(fleet, clock);
  const context: Context = {
    snapshot,
    clock,
    availability,
    cluster,
    endingPods,
    assumeProviders,
    unready,
    ...concerns,
  };

  const provisioning = provision(context);
  const { nodes, evictionBatch, saved } = planDisruption(context, provisioning);
  return {
    at: now,
    wakeAt: clock.nextRequeue,
    nodes,
    launches: launchesOf(cluster, provisioning, nodes),
    unserved: provisioning.unserved,
    evictionBatch,
    saved,
    hourlyCost: costOfPlan(cluster, fleet, nodes),
    ...concerns,
    ...fleet,
  };
}

function passingPods(snapshot: Snapshot, clock: RequeueClock): Pod[] {
  const ending = [...snapshot.terminatingPods].filter(
    (pod) => clock.reachedOrRequeue((pod.endsAt ?? 0) - BOOT_TIME) && !clock.reachedOrRequeue(stuckAt(pod)),
  );
  return [...ending, ...[...snapshot.podsIn(snapshot.settings.namespace)].filter((pod) => pod.role === 'Launch')];
}

function runsOnlyOnPoolsThatAreDown(shape: PodShape, { pools }: Fleet): boolean {
  const homes = pools.filter(
    ({ template, nodes }) => (template && admits(shape, template)) || nodes.some(({ node }) => admits(shape, node)),
  );
  return homes.length > 0 && homes.every(({ state }) => state === 'Down' || state === 'Frozen');
}
