import { formatDuration, MINUTE } from '../../api/duration.js';
import { formatInstant } from '../../model/clock.js';
import type { Pod } from '../../model/pod.js';
import type { Instance } from '../../model/provider.js';
import { type ProviderFailure, runsWorkloads, type Snapshot } from '../../model/snapshot.js';
import type { Alarm } from '../alarm.js';
import { isInstanceOf } from './members.js';
import { type Arrivals, type Pool, type PoolBasics, requestedSize } from './pool.js';

/** Between our clock and the cloud's. */
const CLOCK_SKEW = MINUTE;

/** What has become of the nodes that were asked for, and whether more may be. */
export function arrivalsOf(pool: PoolBasics, launcher: Pool['launcher'], snapshot: Snapshot, alarm: Alarm): Arrivals {
  const arrivals =
    launcher === 'PausePods' ? pausePodArrivals(pool, snapshot, alarm) : providerArrivals(pool, snapshot, alarm);
  const failure = arrivals.failure ?? lostReplacement(pool, alarm);
  return Object.assign(arrivals, { failure, blocked: failure ?? whyBlocked(pool, alarm) });
}

export function launchPodsOf(pool: PoolBasics, snapshot: Snapshot): Pod[] {
  return [...snapshot.podsIn(snapshot.settings.namespace)].filter(
    (pod) => pod.role === 'Launch' && !pod.deleting && pod.record?.by?.includes(pool.policy.id),
  );
}

function pausePodArrivals(pool: PoolBasics, snapshot: Snapshot, alarm: Alarm): Arrivals {
  const { launch } = pool.notes;
  if (!launch) return { booting: 0, stuck: [] };
  const pods = launchPodsOf(pool, snapshot);
  const waiting = pods.filter((pod) => pod.nodeName === undefined);
  const starting = pool.members.filter((member) => member.state === 'Starting').length;
  const askedAt = Math.max(launch.lastAt, ...pods.map(({ createdAt }) => createdAt));
  if (!alarm.reached(askedAt + pool.spec.launchTimeout)) {
    return { booting: Math.max(0, waiting.length - starting), stuck: [] };
  }
  const refused = `no pause pod could be created in namespace ${snapshot.settings.namespace}; the controller's log says why`;
  return { booting: 0, stuck: [], failure: pods.length > 0 ? timedOut(pool) : refused };
}

function providerArrivals(pool: PoolBasics, snapshot: Snapshot, alarm: Alarm): Arrivals {
  const { report, notes, spec } = pool;
  if (!report || (report.karpenter && !report.karpenter.static)) return { booting: 0, stuck: [] };
  const live = report.instances.filter((instance) => instance.state !== 'Leaving');
  const unfulfilled = notes.launch?.failed ? 0 : Math.max(0, requestedSize(pool) - live.length);
  const registered = new Set(pool.members.map(({ instance }) => instance));
  const hasNode = (instance: Instance): boolean =>
    registered.has(instance) || [...snapshot.nodes.values()].some((node) => isInstanceOf(node, instance));
  const unregistered = live.filter((instance) => !hasNode(instance));
  const isLate = ({ state, launchedAt = notes.launch?.lastAt ?? 0 }: Instance): boolean =>
    state === 'Failed' || alarm.reached(launchedAt + spec.launchTimeout);

  const booting = unfulfilled + unregistered.filter((instance) => !isLate(instance)).length;
  const { launch } = notes;
  if (!launch) return { booting, stuck: [] };

  const isOurs = ({ launchedAt = launch.firstAt }: Instance): boolean => launchedAt >= launch.firstAt - CLOCK_SKEW;
  const ours = unregistered.filter(isOurs);
  const neverReady = pool.members.flatMap(({ node, instance, state }) => {
    const isUnused = state === 'NotReady' && !runsWorkloads(snapshot, node.name);
    return isUnused && instance && isOurs(instance) ? instance : [];
  });
  const stuck = [...ours.filter(isLate), ...neverReady];
  if (launch.failed) return { booting, stuck };
  const overdue = unfulfilled > 0 && alarm.reached(launch.lastAt + spec.launchTimeout);
  const shortage = !launch.resize && unfulfilled + ours.length > 0 ? report.shortage : undefined;
  const refused = refusal(pool);
  const failure = refused?.message ?? shortage ?? (overdue || stuck.length > 0 ? timedOut(pool, stuck) : undefined);
  if (!failure) return { booting, stuck };
  const isOutOfStock = refused ? refused.fault === 'NoCapacity' : shortage !== undefined;
  // Instances that did start may yet join, and are left to.
  return { booting: ours.filter((instance) => !isLate(instance)).length, stuck, failure, isOutOfStock };
}

function refusal({ answer: { last }, notes: { launch } }: PoolBasics): ProviderFailure | undefined {
  if (!launch?.resize || last?.request.type !== 'Grow' || !last.failure || last.at < launch.lastAt) return undefined;
  return ['NoCapacity', 'Quota', 'Denied', 'NotFound'].includes(last.failure.fault) ? last.failure : undefined;
}

function timedOut({ spec }: PoolBasics, stuck: readonly Instance[] = []): string {
  const failed = stuck.find((instance) => instance.state === 'Failed');
  return failed ? `instance ${failed.id} failed to start` : `no node arrived in ${formatDuration(spec.launchTimeout)}`;
}

function lostReplacement({ notes, members }: PoolBasics, alarm: Alarm): string | undefined {
  const lost = notes.replacements?.find(
    ({ node, until }) =>
      !alarm.reached(until) &&
      !members.some(
        (member) => member.node.name === node && (member.state !== 'Leaving' || member.node.record?.removal),
      ),
  );
  return lost && `replacement node ${lost.node} was lost soon after its launch`;
}

function whyBlocked({ notes: { backoff }, answer }: PoolBasics, alarm: Alarm): string | undefined {
  if (backoff && !alarm.reached(backoff.until))
    return `backing off until ${formatInstant(backoff.until)}: ${backoff.why}`;
  return answer.outage && answer.report && `its provider is failing: ${answer.outage.message}`;
}
