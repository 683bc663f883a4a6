import { createHash } from 'node:crypto';
import { MINUTE } from '../../api/duration.js';
import type { PlannedEvent } from '../../model/action.js';
import type { PoolRecord } from '../../model/record.js';
import type { ProviderRequest, Snapshot } from '../../model/snapshot.js';
import { checkZoneLimits } from '../../model/zone-limits.js';
import { backOff, stillRemembered } from '../core/backoff.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { DesiredState } from '../desired/desired-state.js';
import { periodsOfNeed } from '../disruption/spare.js';
import { isRemoving, type Plan } from '../plan/plan.js';
import { launchPodsOf } from '../pools/in-flight.js';
import { isUnanswered, type Pool } from '../pools/pool.js';
import { bindGrace } from '../pools/timing.js';
import { isRestored } from '../pools/turndown-state.js';
import { zonesToNote } from '../pools/zones.js';
import { withdrawable } from '../state/launch.js';
import { nextBounds } from './bounds.js';
import { nextLaunch } from './launch.js';
import { declareLaunchPods } from './launch-pods.js';
import { recentRemovals } from './pacing.js';

const WITHDRAW_PATIENCE = 10 * MINUTE;

interface Victim {
  readonly id: string;
  readonly node?: string;
}

/** Declares a pool's record and sends its provider one request at a time, each only once it is on record. */
export function declarePool(
  desired: DesiredState,
  snapshot: Snapshot,
  pool: Pool,
  plan: Plan,
  clock: RequeueClock,
): void {
  const { policy, record, answer } = pool;
  const isBlind = pool.spec.provider !== undefined && (isUnanswered(pool) || answer.calling || answer.outage);
  const hasUnfinishedWork = record.removing || record.beforeTurndown || record.launch;
  if (isBlind && (hasUnfinishedWork || !policy.deleting)) {
    desired.leave(policy);
    if (record.launch && launchPodsOf(pool, snapshot).length > 0) declareLaunchPods(desired, snapshot, pool, []);
    return;
  }

  const isBusy = Boolean(pool.report?.busy);
  const victims = victimsOf(pool, plan, clock);
  const { removing, abandoned } = nextRemoving(pool, victims);
  const withdrawing = !abandoned && isWithdrawing(pool, clock);
  const { fresh, withdraws, events, ...launching } = nextLaunch(
    pool,
    // A removal that has to wait for a rollout must not hold up growth for as long.
    (!removing || isBusy) && !withdrawing && !abandoned,
    plan,
    snapshot,
    clock,
  );
  const { beforeTurndown, bounds } = nextBounds(pool, plan);
  const withdrawAt = abandoned || withdraws ? clock.now : withdrawing ? record.withdrawAt : undefined;
  const work = { launch: launching.launch, removing, withdrawAt, beforeTurndown };
  // A pool whose policy is being deleted still has to grow back, perhaps from zero.
  const toGrowBack = beforeTurndown ? { template: record.template, backoff: launching.backoff } : {};
  const memory = policy.deleting ? toGrowBack : Object.assign(memoryOf(pool, plan, snapshot, clock), launching);
  desired.mark(policy, policy.id, { record: Object.assign(memory, work), events });
  for (const id of turndownsBehind(pool)) if (beforeTurndown) desired.mark(policy, id, {});
  if (pool.launcher === 'PausePods' && launching.launch) declareLaunchPods(desired, snapshot, pool, fresh);

  const recorded = victims.filter(({ id }) => record.removing?.includes(id));
  const resize = pool.launcher && launching.launch?.resize && record.launch?.resize;
  const send = (request: ProviderRequest, news?: readonly PlannedEvent[]): void =>
    desired.act({ type: 'CallProvider', target: policy, request, events: news });
  if (withdrawing) send({ type: 'Withdraw', atMost: withdrawable(pool) });
  else if (recorded.length > 0 && !abandoned && !isBusy)
    send({ type: 'Remove', instances: recorded }, removedEvents(recorded, snapshot));
  else if (resize) send({ type: 'Grow', ...resize, launchId: launchIdOf(pool) });
  else if (bounds) send({ type: 'SetBounds', bounds });
}

/** It follows from the record alone, so a new leader that repeats the request gives it the same ID. */
function launchIdOf({ policy, record: { launch } }: Pool): string {
  const identity = [policy.uid, launch?.lastAt, launch?.resize?.from, launch?.resize?.to].join('/');
  return createHash('sha256').update(identity).digest('hex').slice(0, 16);
}

/** Drained nodes whose binds in flight have had time to show, and the remains of failed launches. */
function victimsOf(pool: Pool, { nodes }: Plan, clock: RequeueClock): Victim[] {
  const { report, inFlight } = pool;
  if (!report) return [];
  const drained = nodes.flatMap((verdict) => {
    const drainedAt = verdict.node.record?.removal?.drainedAt;
    if (verdict.pool !== pool || drainedAt === undefined || !isRemoving(verdict) || !verdict.managed?.instance)
      return [];
    return clock.reachedOrRequeue(drainedAt + bindGrace(pool))
      ? { id: verdict.managed.instance.id, node: verdict.node.name }
      : [];
  });
  const stuck = (pool.launcher ? inFlight.stuck : [])
    .filter(({ id }) => !drained.some((victim) => victim.id === id))
    .map((instance) => ({
      id: instance.id,
      node: pool.nodes.find((managed) => managed.instance === instance)?.node.name,
    }));
  if (drained.length + stuck.length === 0) return [];
  // A recorded batch takes no more members, so one that the provider refuses would stay refused.
  const kept = new Set(report.instances.flatMap(({ id, unremovable }) => (unremovable ? id : [])));
  const victims = new Map<string, Victim>([...drained, ...stuck].map((victim) => [victim.id, victim]));
  const { allowed } = checkZoneLimits(
    report,
    [...victims.keys()].filter((id) => !kept.has(id)),
  );
  return allowed.flatMap((id) => victims.get(id) ?? []).slice(0, Math.max(0, report.size - report.bounds.min));
}

/** A batch on record is seen through before the next is begun. */
function nextRemoving(
  { record, report }: Pool,
  victims: readonly Victim[],
): { removing?: string[]; abandoned: boolean } {
  const alive = (record.removing ?? []).filter((id) =>
    report?.instances.some((each) => each.id === id && each.state !== 'Leaving'),
  );
  const wanted = alive.filter((id) => victims.some((victim) => victim.id === id));
  const batch = wanted.length > 0 || record.launch?.resize || report?.busy ? wanted : victims.map(({ id }) => id);
  return { removing: batch.length > 0 ? batch : undefined, abandoned: wanted.length < alive.length };
}

function isWithdrawing({ record: { withdrawAt }, answer: { last }, spec }: Pool, clock: RequeueClock): boolean {
  if (withdrawAt === undefined || !spec.provider || clock.reachedOrRequeue(withdrawAt + WITHDRAW_PATIENCE))
    return false;
  return !(last?.request.type === 'Withdraw' && !last.failure && last.at >= withdrawAt);
}

/** What a pool keeps in mind for later, as opposed to work in flight. */
function memoryOf(pool: Pool, { nodes }: Plan, snapshot: Snapshot, clock: RequeueClock): PoolRecord {
  const { record, spec } = pool;
  const landedLow = nodes.find((verdict) => verdict.pool === pool && verdict.reason.code === 'LandedLow');
  const earlier = stillRemembered(record.moveBackoff, clock);
  const isNews = landedLow && (!earlier || clock.reachedOrRequeue(earlier.until));
  const longestRate = Math.max(0, ...(spec.disruption.budgets ?? []).map(({ per = 0 }) => per));
  const removals = longestRate > 0 ? recentRemovals(pool, longestRate, clock) : [];
  return {
    template: pool.active ? pool.learnt : record.template,
    zones: pool.active ? zonesToNote(pool) : record.zones,
    moveBackoff: isNews ? backOff(earlier, pool.name, landedLow.reason.message, clock.now) : earlier,
    removals: removals.length > 0 ? removals : undefined,
    neededIn: periodsOfNeed(pool, nodes, snapshot, clock.now),
  };
}

/** A turndown is not let go, when deleted, until its pools have their bounds and sizes back. */
function turndownsBehind(pool: Pool): string[] {
  if (pool.turndown) return [pool.turndown];
  return isRestored(pool) ? [] : (pool.policy.record?.by?.filter((id) => id !== pool.policy.id) ?? []);
}

function removedEvents(victims: readonly Victim[], snapshot: Snapshot): PlannedEvent[] {
  return victims.flatMap(({ id, node: name }) => {
    const node = snapshot.nodes.get(name ?? '');
    const cause = node?.record?.removal?.reason;
    return node && cause
      ? { about: node, reason: 'Removed', message: `Instance ${id} is being removed (${cause})`, cause }
      : [];
  });
}
