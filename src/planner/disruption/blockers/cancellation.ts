import { formatDuration, MINUTE } from '../../../api/duration.js';
import { formatInstant } from '../../../model/clock.js';
import type { Node } from '../../../model/node.js';
import type { Pod } from '../../../model/pod.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { qualifiedName } from '../../../model/wire.js';
import type { Context } from '../../cluster-state/context.js';
import type { Drain } from '../../cluster-state/ongoing-removals.js';
import type { Reason } from '../../core/reason.js';
import { lastDeparture } from '../../pools/timing.js';
import type { Candidate } from '../candidates.js';

/** Why a removal that has begun must be given up, although its node could still go. */
export function whyGiveUp(candidate: Candidate, drain: Drain, context: Context): Reason | undefined {
  return (
    newcomer(candidate, drain) ??
    lostGrounds(candidate, drain) ??
    landedLow(drain, context) ??
    tooLate(candidate, drain, context)
  );
}

function newcomer({ pods, dismissed }: Candidate, { removal }: Drain): Reason | undefined {
  if (removal.phase === 'Waiting') return undefined;
  const expected = removal.phase === 'Released' ? [] : removal.pods;
  const pod = [...pods, ...dismissed].find(({ role, uid }) => role === 'Workload' && !expected.includes(uid));
  return pod && { code: 'InUse', message: `pod ${qualifiedName(pod)} arrived after its removal began` };
}

function lostGrounds({ reasons }: Candidate, { removal, pool }: Drain): Reason | undefined {
  if (reasons.includes(removal.reason) || reasons.includes('Turndown')) return undefined;
  return { code: 'NotEnabled', message: `PoolPolicy ${pool.name} no longer allows ${removal.reason} removals` };
}

/** The scheduler has the last word on where a successor goes. Carrying on would only shuffle pods within the pool. */
function landedLow({ removal, done, pool }: Drain, { snapshot, board }: Context): Reason | undefined {
  if (removal.reason !== 'Underweight' || pool.spec.disruption.consolidationPolicy.includes('Underutilized'))
    return undefined;
  const isLow = (pod: Pod): boolean => {
    const node = board.trial.nodeOf(pod);
    return node !== undefined && !node.real?.record?.removal && board.siteOf(node).weight <= pool.weight;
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

function tooLate({ pods }: Candidate, drain: Drain, { alarm, drains, fleet, snapshot }: Context): Reason | undefined {
  const { removal, open, pool, member } = drain;
  const handedOver = pool.remover === 'Autoscaler' && removal.drainedAt !== undefined;
  if (removal.phase === 'Released' || handedOver) return undefined;
  if (removal.before !== undefined && alarm.reached(removal.before) && !outlastsLeadTime(drain, snapshot)) {
    return {
      code: 'MissedBoundary',
      message: `it was charged again at ${formatInstant(removal.before)}, so it stays in use`,
    };
  }

  const { drainTimeout } = pool.spec.disruption;
  const timedOut = (what: string, since: number): Reason | undefined =>
    alarm.reached(since + drainTimeout)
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
  const [oldest] = open.toSorted((a, b) => drains.waitingSince(a) - drains.waitingSince(b));
  if (!oldest) {
    const ahead = pods.flatMap((pod) => drains.openFor(pod).map(({ eviction }) => drains.waitingSince(eviction)));
    return timedOut(
      'its pods did not leave',
      Math.max(drains.lastProgress, endOfGrace(member.node, snapshot), ...ahead),
    );
  }
  return timedOut(
    `a pod${oldest.owner ? ` of ${qualifiedName(oldest.owner)}` : ''} was not replaced by a Ready one`,
    drains.waitingSince(oldest),
  );
}

/** When the node's terminating pods must have ended, or the last one did. */
function endOfGrace(node: Node, snapshot: Snapshot): number {
  const ends = [...snapshot.podsOn(node.name)].map(({ role, endsAt }) => (role === 'Workload' ? (endsAt ?? 0) : 0));
  return Math.max(lastDeparture(node, snapshot) ?? 0, ...ends);
}

/**
 * Whether a pod is using a grace period so long that no drain could begin early enough to beat a charge.
 * Giving up would reopen the node, only to close it and evict again in every period.
 */
function outlastsLeadTime({ member, pool }: Drain, snapshot: Snapshot): boolean {
  const longestLead = Math.max(MINUTE, pool.spec.billing.period / 2 - pool.spec.billing.margin);
  return [...snapshot.podsOn(member.node.name)].some(
    ({ role, deleting, shape }) => role === 'Workload' && deleting && shape.terminationGrace > longestLead,
  );
}
