import { MINUTE } from '../../api/duration.js';
import type { PlannedEvent } from '../../model/action.js';
import type { LaunchRecord, PoolRecord } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import { backOff, LONGEST_WHEN_OUT_OF_STOCK, stillRemembered } from '../core/backoff.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { Launch, Plan } from '../plan/plan.js';
import { launchPodsOf } from '../pools/in-flight.js';
import { emptySize, isUnanswered, type Pool } from '../pools/pool.js';
import { addedSize, adoptedLaunch, countOf } from '../state/launch.js';
import { holdKeyOf, isNewcomer } from './scale-down.js';

/** A replacement that is lost sooner than this was not worth the move. */
const PROBATION = 30 * MINUTE;
const REPLACING = ['Underutilized', 'Underweight', 'Turndown'];

export interface LaunchStep extends Pick<PoolRecord, 'launch' | 'backoff' | 'replacements'> {
  /** The nodes to ask for in this pass. */
  readonly fresh: readonly Launch[];
  /** The provider is still trying to deliver size that we no longer want. */
  readonly withdraws?: boolean;
  readonly events?: readonly PlannedEvent[];
}

/** What a pool's record should say next about launches. `mayResize` is false while another request is in flight. */
export function nextLaunch(
  pool: Pool,
  mayResize: boolean,
  plan: Plan,
  snapshot: Snapshot,
  clock: RequeueClock,
): LaunchStep {
  const { record, inFlight, policy } = pool;
  const backoff = stillRemembered(record.backoff, clock);
  // While the pool is paused, a launch on record may be that of `ebbtide restore`.
  if (!pool.launcher) return { fresh: [], backoff, launch: pool.state === 'Frozen' ? record.launch : undefined };
  if (inFlight.failure) {
    const longest = inFlight.isOutOfStock ? LONGEST_WHEN_OUT_OF_STOCK : undefined;
    const failed = pool.launcher === 'Provider' ? failedLaunch(pool) : undefined;
    return {
      fresh: [],
      launch: failed,
      backoff: backOff(backoff, pool.name, inFlight.failure, clock.now, longest),
      withdraws: failed?.withdrawTo !== undefined,
      events: [{ about: policy, reason: 'LaunchFailed', message: inFlight.failure, warning: true }],
    };
  }

  const kept = { backoff, replacements: replacementsOf(pool, clock) };
  const launch = pool.launcher === 'Provider' ? providerLaunch(pool, clock) : pausePodLaunch(pool, plan, snapshot);
  // A pool that has yet to answer may turn out to be the better choice.
  const mayAsk = !plan.fleet.pools.some((other) => isUnanswered(other) && other.weight >= pool.weight);
  const isFree = pool.launcher === 'PausePods' || (mayResize && !launch?.resize);
  const fresh = mayAsk && isFree ? plan.launches.filter((each) => each.pool === pool && isCalledFor(each)) : [];
  const [first] = fresh;
  if (!first) return { fresh, launch: launch ?? (isOver(pool, plan) ? undefined : record.launch), ...kept };
  // Pause pods are their own record. Renewing the pool's would never let a launch whose pods are refused time out.
  if (pool.launcher === 'PausePods' && record.launch) return { fresh, launch: record.launch, ...kept };

  const size = pool.report?.size ?? 0;
  const isByProvider = pool.launcher === 'Provider';
  const added = isByProvider && launch && !launch.failed ? addedSize(launch, size) : undefined;
  // Instances that somebody else asked for earlier must not pass for those of this launch.
  const earlier = isByProvider && !launch?.added ? undefined : launch;
  const message = `Launching ${fresh.length === 1 ? 'a node' : `${fresh.length} nodes`} (${first.reason})`;
  return {
    ...kept,
    fresh,
    launch: {
      reason:
        [launch?.reason, ...fresh.map(({ reason }) => reason)].find((reason) => REPLACING.includes(reason ?? '')) ??
        first.reason,
      firstAt: earlier?.firstAt ?? clock.now,
      lastAt: clock.now,
      resize: isByProvider ? { from: size, to: size + fresh.length } : undefined,
      added,
    },
    events: [{ about: policy, reason: 'Launching', message, cause: first.reason }],
  };
}

/** Pods need the scheduler's word, which may be a preemption, and replacements need a source that has committed. */
function isCalledFor({ reason, pods, sources }: Launch): boolean {
  if (reason === 'PendingPods') return pods.some((pod) => pod.unschedulable);
  if (reason === 'Waking' || reason === 'MinNodes') return true;
  return sources.some(({ record }) => record?.removal?.phase === 'Waiting');
}

function providerLaunch({ record, report, inFlight, nodes }: Pool, clock: RequeueClock): LaunchRecord | undefined {
  const { launch } = record;
  if (!report) return launch;
  const isShort = emptySize(report) > 0;
  if (!launch) return isShort && !record.withdrawAt ? adoptedLaunch(clock.now) : undefined;
  if (launch.resize) {
    const isOpen = report.size >= launch.resize.from && report.size < launch.resize.to && !report.cannotGrow;
    return isOpen ? launch : withoutResize(launch, report.size);
  }
  if (record.withdrawAt) return launch;
  const isStarting = nodes.some(({ state }) => state === 'Starting');
  if (inFlight.booting + inFlight.stuck.length > 0 || isStarting) return { ...launch, withdrawTo: undefined };
  // Size that stays empty must not count as booting again, or pods would wait for it instead of trying another pool.
  return launch.failed && isShort ? { ...adoptedLaunch(launch.lastAt), failed: true } : undefined;
}

function withoutResize(launch: LaunchRecord, size: number): LaunchRecord {
  return { ...launch, resize: undefined, added: addedSize(launch, size) ?? { from: size, to: size } };
}

/** Only size that ebbtide added, and that got no instance, is to be withdrawn. */
function failedLaunch({ record: { launch }, report }: Pool): LaunchRecord | undefined {
  if (!launch || !report) return launch && { ...launch, resize: undefined, failed: true };
  const unwanted = Math.min(countOf(addedSize(launch, report.size)), emptySize(report));
  const withdrawTo = unwanted > 0 ? report.size - unwanted : undefined;
  return { ...withoutResize(launch, report.size), withdrawTo, failed: true };
}

/** Pause pods stay until their nodes are Ready and held, or the autoscaler could take them straight back. */
function pausePodLaunch(pool: Pool, { removals }: Plan, snapshot: Snapshot): LaunchRecord | undefined {
  const isWanted =
    pool.state === 'Waking' ||
    removals.all.some(({ removal }) => removal.phase === 'Waiting' && removal.into?.includes(pool.name));
  if (!isWanted) return undefined;
  const isUnsettled = pool.nodes.some(
    ({ node, state }) => isNewcomer(node, pool) && (state === 'Starting' || !(holdKeyOf(pool) in node.annotations)),
  );
  return isUnsettled || launchPodsOf(pool, snapshot).some(({ nodeName }) => nodeName === undefined)
    ? pool.record.launch
    : undefined;
}

/** Pause pods that landed on existing nodes stay while more are needed, so that the next must get a new one. */
function isOver(pool: Pool, { launches }: Plan): boolean {
  return pool.launcher === 'Provider' || !launches.some((launch) => launch.pool === pool && isCalledFor(launch));
}

function replacementsOf(pool: Pool, clock: RequeueClock): PoolRecord['replacements'] {
  const known = pool.record.replacements ?? [];
  const isReplacing = REPLACING.includes(pool.record.launch?.reason ?? '');
  const arrived = pool.nodes.flatMap(({ node }) =>
    isReplacing && isNewcomer(node, pool) && !known.some((each) => each.node === node.name)
      ? { node: node.name, until: node.createdAt + PROBATION }
      : [],
  );
  const isOursToRemove = (name: string): boolean =>
    pool.nodes.some(({ node }) => node.name === name && node.record?.removal);
  const young = [...known, ...arrived].filter(
    ({ node, until }) => !clock.reachedOrRequeue(until) && !isOursToRemove(node),
  );
  return young.length > 0 ? young : undefined;
}
