import { createHash } from 'node:crypto';
import { MINUTE } from '../../api/duration.js';
import type { Notice } from '../../model/action.js';
import type { Notes } from '../../model/record.js';
import type { ProviderRequest, Snapshot } from '../../model/snapshot.js';
import { judgeZones } from '../../model/zone-limits.js';
import { backOff, stillRemembered } from '../core/backoff.js';
import type { Alarm } from '../core/requeue-clock.js';
import type { Wants } from '../desired/desired-state.js';
import { periodsOfNeed } from '../disruption/spare.js';
import { isDeparting, type Outcome } from '../plan/plan.js';
import { launchPodsOf } from '../pools/in-flight.js';
import { isUnanswered, type Pool } from '../pools/pool.js';
import { bindGrace } from '../pools/timing.js';
import { isRestored } from '../pools/turndown-state.js';
import { zonesToNote } from '../pools/zones.js';
import { withdrawable } from '../state/launch.js';
import { nextBounds } from './bounds.js';
import { nextLaunch } from './launch.js';
import { wantLaunchPods } from './launch-pods.js';
import { recentRemovals } from './pacing.js';

const WITHDRAW_PATIENCE = 10 * MINUTE;

interface Victim {
  readonly id: string;
  readonly node?: string;
}

/** Declares a pool's record and sends its provider one request at a time, each only once it is on record. */
export function wantPool(wants: Wants, snapshot: Snapshot, pool: Pool, outcome: Outcome, alarm: Alarm): void {
  const { policy, notes, answer } = pool;
  const isBlind = pool.spec.provider !== undefined && (isUnanswered(pool) || answer.calling || answer.outage);
  const hasUnfinishedWork = notes.removing || notes.beforeTurndown || notes.launch;
  if (isBlind && (hasUnfinishedWork || !policy.deleting)) {
    wants.leave(policy);
    if (notes.launch && launchPodsOf(pool, snapshot).length > 0) wantLaunchPods(wants, snapshot, pool, []);
    return;
  }

  const isBusy = Boolean(pool.report?.busy);
  const victims = victimsOf(pool, outcome, alarm);
  const { removing, abandoned } = nextRemoving(pool, victims);
  const withdrawing = !abandoned && isWithdrawing(pool, alarm);
  const { fresh, withdraws, notices, ...launching } = nextLaunch(
    pool,
    // A removal that has to wait for a rollout must not hold up growth for as long.
    (!removing || isBusy) && !withdrawing && !abandoned,
    outcome,
    snapshot,
    alarm,
  );
  const { beforeTurndown, bounds } = nextBounds(pool, outcome);
  const withdrawAt = abandoned || withdraws ? alarm.now : withdrawing ? notes.withdrawAt : undefined;
  const work = { launch: launching.launch, removing, withdrawAt, beforeTurndown };
  // A pool whose policy is being deleted still has to grow back, perhaps from zero.
  const toGrowBack = beforeTurndown ? { template: notes.template, backoff: launching.backoff } : {};
  const memory = policy.deleting ? toGrowBack : Object.assign(memoryOf(pool, outcome, snapshot, alarm), launching);
  wants.mark(policy, policy.id, { notes: Object.assign(memory, work), notices });
  for (const id of turndownsBehind(pool)) if (beforeTurndown) wants.mark(policy, id, {});
  if (pool.launcher === 'PausePods' && launching.launch) wantLaunchPods(wants, snapshot, pool, fresh);

  const recorded = victims.filter(({ id }) => notes.removing?.includes(id));
  const resize = pool.launcher && launching.launch?.resize && notes.launch?.resize;
  const send = (request: ProviderRequest, news?: readonly Notice[]): void =>
    wants.act({ type: 'CallProvider', target: policy, request, notices: news });
  if (withdrawing) send({ type: 'Withdraw', atMost: withdrawable(pool) });
  else if (recorded.length > 0 && !abandoned && !isBusy)
    send({ type: 'Remove', instances: recorded }, removedNotices(recorded, snapshot));
  else if (resize) send({ type: 'Grow', ...resize, launchId: launchIdOf(pool) });
  else if (bounds) send({ type: 'SetBounds', bounds });
}

/** It follows from the record alone, so a new leader that repeats the request gives it the same ID. */
function launchIdOf({ policy, notes: { launch } }: Pool): string {
  const identity = [policy.uid, launch?.lastAt, launch?.resize?.from, launch?.resize?.to].join('/');
  return createHash('sha256').update(identity).digest('hex').slice(0, 16);
}

/** Drained nodes whose binds in flight have had time to show, and the remains of failed launches. */
function victimsOf(pool: Pool, { nodes }: Outcome, alarm: Alarm): Victim[] {
  const { report, members, arrivals } = pool;
  if (!report) return [];
  const drained = nodes.flatMap((verdict) => {
    const drainedAt = verdict.node.record?.removal?.drainedAt;
    if (verdict.pool !== pool || drainedAt === undefined || !isDeparting(verdict) || !verdict.member?.instance)
      return [];
    return alarm.reached(drainedAt + bindGrace(pool))
      ? { id: verdict.member.instance.id, node: verdict.node.name }
      : [];
  });
  const stuck = (pool.launcher ? arrivals.stuck : [])
    .filter(({ id }) => !drained.some((victim) => victim.id === id))
    .map((instance) => ({ id: instance.id, node: members.find((member) => member.instance === instance)?.node.name }));
  if (drained.length + stuck.length === 0) return [];
  // A recorded batch takes no more members, so one that the provider refuses would stay refused.
  const kept = new Set(report.instances.flatMap(({ id, unremovable }) => (unremovable ? id : [])));
  const victims = new Map<string, Victim>([...drained, ...stuck].map((victim) => [victim.id, victim]));
  const { allowed } = judgeZones(
    report,
    [...victims.keys()].filter((id) => !kept.has(id)),
  );
  return allowed.flatMap((id) => victims.get(id) ?? []).slice(0, Math.max(0, report.size - report.bounds.min));
}

/** A batch on record is seen through before the next is begun. */
function nextRemoving(
  { notes, report }: Pool,
  victims: readonly Victim[],
): { removing?: string[]; abandoned: boolean } {
  const alive = (notes.removing ?? []).filter((id) =>
    report?.instances.some((each) => each.id === id && each.state !== 'Leaving'),
  );
  const wanted = alive.filter((id) => victims.some((victim) => victim.id === id));
  const batch = wanted.length > 0 || notes.launch?.resize || report?.busy ? wanted : victims.map(({ id }) => id);
  return { removing: batch.length > 0 ? batch : undefined, abandoned: wanted.length < alive.length };
}

function isWithdrawing({ notes: { withdrawAt }, answer: { last }, spec }: Pool, alarm: Alarm): boolean {
  if (withdrawAt === undefined || !spec.provider || alarm.reached(withdrawAt + WITHDRAW_PATIENCE)) return false;
  return !(last?.request.type === 'Withdraw' && !last.failure && last.at >= withdrawAt);
}

/** What a pool keeps in mind for later, as opposed to work in flight. */
function memoryOf(pool: Pool, { nodes }: Outcome, snapshot: Snapshot, alarm: Alarm): Notes {
  const { notes, spec } = pool;
  const landedLow = nodes.find((verdict) => verdict.pool === pool && verdict.reason.code === 'LandedLow');
  const earlier = stillRemembered(notes.moveBackoff, alarm);
  const isNews = landedLow && (!earlier || alarm.reached(earlier.until));
  const longestRate = Math.max(0, ...(spec.disruption.budgets ?? []).map(({ per = 0 }) => per));
  const removals = longestRate > 0 ? recentRemovals(pool, longestRate, alarm) : [];
  return {
    template: pool.active ? pool.learnt : notes.template,
    zones: pool.active ? zonesToNote(pool) : notes.zones,
    moveBackoff: isNews ? backOff(earlier, pool.name, landedLow.reason.message, alarm.now) : earlier,
    removals: removals.length > 0 ? removals : undefined,
    neededIn: periodsOfNeed(pool, nodes, snapshot, alarm.now),
  };
}

/** A turndown is not let go, when deleted, until its pools have their bounds and sizes back. */
function turndownsBehind(pool: Pool): string[] {
  if (pool.turndown) return [pool.turndown];
  return isRestored(pool) ? [] : (pool.policy.record?.by?.filter((id) => id !== pool.policy.id) ?? []);
}

function removedNotices(victims: readonly Victim[], snapshot: Snapshot): Notice[] {
  return victims.flatMap(({ id, node: name }) => {
    const node = snapshot.nodes.get(name ?? '');
    const cause = node?.record?.removal?.reason;
    return node && cause
      ? { about: node, reason: 'Removed', message: `Instance ${id} is being removed (${cause})`, cause }
      : [];
  });
}
