import { formatDuration, MINUTE } from '../../../api/duration.js';
import { formatInstant } from '../../../model/clock.js';
import type { Node } from '../../../model/node.js';
import type { Pod } from '../../../model/pod.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { qualifiedName } from '../../../model/wire.js';
import type { Context } from '../../cluster-state/context.js';
import type { OngoingRemoval } from '../../cluster-state/ongoing-removals.js';
import type { Reason } from '../../core/reason.js';
import { lastPodLeftAt } from '../../pools/timing.js';
import type { Candidate } from '../candidates.js';

/** Why a removal that has begun must be given up, although its node could still go. */
export function whyGiveUp(candidate: Candidate, ongoing: OngoingRemoval, context: Context): Reason | undefined {
  return (
    newcomer(candidate, ongoing) ??
    lostGrounds(candidate, ongoing) ??
    landedLow(ongoing, context) ??
    tooLate(candidate, ongoing, context)
  );
}

function newcomer({ pods, podsToStop }: Candidate, { removal }: OngoingRemoval): Reason | undefined {
  if (removal.phase === 'Waiting') return undefined;
  const expected = removal.phase === 'Released' ? [] : removal.pods;
  const pod = [...pods, ...podsToStop].find(({ role, uid }) => role === 'Workload' && !expected.includes(uid));
  return pod && { code: 'InUse', message: `pod ${qualifiedName(pod)} arrived after its removal began` };
}

function lostGrounds({ reasons }: Candidate, { removal, pool }: OngoingRemoval): Reason | undefined {
  if (reasons.includes(removal.reason) || reasons.includes('Turndown')) return undefined;
  return { code: 'NotEnabled', message: `PoolPolicy ${pool.name} no longer allows ${removal.reason} removals` };
}

/** The scheduler has the last word on where a successor goes. Carrying on would only shuffle pods within the pool. */
function landedLow({ removal, done, pool }: OngoingRemoval, { snapshot, cluster }: Context): Reason | undefined {
  if (removal.reason !== 'Underweight' || pool.spec.disruption.consolidationPolicy.includes('Underutilized'))
    return undefined;
  const isLow = (pod: Pod): boolean => {
    const node = cluster.scheduler.nodeOf(pod);
    return node !== undefined && !node.real?.record?.removal && cluster.stateNodeOf(node).weight <= pool.weight;
  };
  for (const { owner, at } of done) {
    // Creation times have no fraction of a second.
    const successors = owner ? [...snapshot.podsOwnedBy(owner)].filter(({ createdAt }) => createdAt > at - 1000) : [];
    const pod = successors.find(isLow);
    if (pod)
      return { code: 'LandedLow', message: `pod ${qualifiedName(pod)} landed on ${pod.nodeName}, of no higher weight` };
  }
  return undefined;
}

function tooLate(
  { pods }: Candidate,
  ongoing: OngoingRemoval,
  { clock, removals, fleet, snapshot }: Context,
): Reason | undefined {
  const { removal, open, pool, managed } = ongoing;
  const handedOver = pool.remover === 'Autoscaler' && removal.drainedAt !== undefined;
  if (removal.phase === 'Released' || handedOver) return undefined;
  if (removal.before !== undefined && clock.reachedOrRequeue(removal.before) && !outlastsLeadTime(ongoing, snapshot)) {
    return {
      code: 'MissedBoundary',
      message: `it was charged again at ${formatInstant(removal.before)}, so it stays in use`,
    };
  }

  const { drainTimeout } = pool.spec.disruption;
  const timedOut = (what: string, since: number): Reason | undefined =>
    clock.reachedOrRequeue(since + drainTimeout)
      ? { code: 'DrainTimeout', message: `${what} within ${formatDuration(drainTimeout)}` }
      : undefined;
  if (removal.phase === 'Waiting') {
    return timedOut(
      'no replacement was Ready',
      removal.since + Math.max(...fleet.pools.map(({ spec }) => spec.launchTimeout)),
    );
  }
  if (removal.drainedAt !== undefined) return timedOut('its provider did not remove it', removal.drainedAt);
  // The waits that follow the last pod have bounds of their own.
  if (removal.emptiedAt !== undefined) return undefined;
  const [oldest] = open.toSorted((a, b) => removals.waitingSince(a) - removals.waitingSince(b));
  if (!oldest) {
    const ahead = pods.flatMap((pod) => removals.openFor(pod).map(({ eviction }) => removals.waitingSince(eviction)));
    return timedOut(
      'its pods did not leave',
      Math.max(removals.lastProgress, endOfGrace(managed.node, snapshot), ...ahead),
    );
  }
  return timedOut(
    `a pod${oldest.owner ? ` of ${qualifiedName(oldest.owner)}` : ''} was not replaced by a Ready one`,
    removals.waitingSince(oldest),
  );
}

/** When the node's terminating pods must have ended, or the last one did. */
function endOfGrace(node: Node, snapshot: Snapshot): number {
  const ends = [...snapshot.podsOn(node.name)].map(({ role, endsAt }) => (role === 'Workload' ? (endsAt ?? 0) : 0));
  return Math.max(lastPodLeftAt(node, snapshot) ?? 0, ...ends);
}

/**
 * Whether a pod is using a grace period so long that no drain could begin early enough to beat a charge.
 * Giving up would reopen the node, only to close it and evict again in every period.
 */
function outlastsLeadTime({ managed, pool }: OngoingRemoval, snapshot: Snapshot): boolean {
  const longestLead = Math.max(MINUTE, pool.spec.billing.period / 2 - pool.spec.billing.margin);
  return [...snapshot.podsOn(managed.node.name)].some(
    ({ role, deleting, shape }) => role === 'Workload' && deleting && shape.terminationGrace > longestLead,
  );
}
