import { MINUTE } from '../api/duration.js';
import { type Pod, stuckAt } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Snapshot } from '../model/snapshot.js';
import { admits } from '../scheduling/static-fit.js';
import { Board } from './cluster-state/cluster-state.js';
import type { Context } from './cluster-state/context.js';
import { Drains } from './cluster-state/ongoing-removals.js';
import { Alarm } from './core/requeue-clock.js';
import { Availability } from './disruption/availability.js';
import { UnreadyNodes } from './disruption/blockers/unready.js';
import { shrink } from './disruption/disrupt.js';
import { costOfPlan } from './plan/cost.js';
import { launchesOf } from './plan/launches.js';
import type { Outcome } from './plan/plan.js';
import { planPlaceholders } from './policies/placeholders/plan.js';
import { planProtection } from './policies/protection/plan.js';
import { planTurndown } from './policies/turndown/plan.js';
import { type Fleet, surveyFleet } from './pools/build.js';
import { grow } from './provisioning/provision.js';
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
export function decide(snapshot: Snapshot, now: number, { assumeProviders = false }: DecideOptions = {}): Outcome {
  const alarm = new Alarm(now);
  const protection = planProtection(snapshot, alarm);
  const turndown = planTurndown(snapshot, alarm, protection);
  const fleet = surveyFleet({ snapshot, alarm, turndown, assumeProviders });
  const placeholders = planPlaceholders(
    snapshot,
    alarm,
    (policy, shape) => runsOnlyOnPoolsThatAreDown(shape, fleet) && !turndown.keepsAlive(policy),
  );

  const vanishing = new Set([...turndown.sleepingPods, ...placeholders.surplusPods, ...passingPods(snapshot, alarm)]);
  const board = new Board(snapshot, fleet);
  for (const pod of vanishing) board.trial.unbind(pod);
  const keptForWaking = keepNodesForWaking(turndown.rulings, fleet, board, snapshot);
  const localVolumes = localVolumesByNode(snapshot);
  const loadBalancers = new LoadBalancers(snapshot);
  const drains = new Drains(snapshot, fleet);
  const concerns = { protection, turndown, placeholders, fleet, drains, keptForWaking, loadBalancers, localVolumes };
  const availability = new Availability(snapshot);
  const unready = new UnreadyNodes(fleet, alarm);
  const context: Context = { snapshot, alarm, availability, board, vanishing, assumeProviders, unready, ...concerns };

  const growth = grow(context);
  const { nodes, wave, saved } = shrink(context, growth);
  return {
    at: now,
    wakeAt: alarm.next,
    nodes,
    launches: launchesOf(board, growth, nodes),
    unserved: growth.unserved,
    wave,
    saved,
    hourlyCost: costOfPlan(board, fleet, nodes),
    ...concerns,
  };
}

function passingPods(snapshot: Snapshot, alarm: Alarm): Pod[] {
  const ending = [...snapshot.terminatingPods].filter(
    (pod) => alarm.reached((pod.endsAt ?? 0) - BOOT_TIME) && !alarm.reached(stuckAt(pod)),
  );
  return [...ending, ...[...snapshot.podsIn(snapshot.settings.namespace)].filter((pod) => pod.role === 'Launch')];
}

function runsOnlyOnPoolsThatAreDown(shape: PodShape, { pools }: Fleet): boolean {
  const homes = pools.filter(
    ({ template, members }) => (template && admits(shape, template)) || members.some(({ node }) => admits(shape, node)),
  );
  return homes.length > 0 && homes.every(({ phase }) => phase === 'Down' || phase === 'Paused');
}
