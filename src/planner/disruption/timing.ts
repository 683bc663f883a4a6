import { MINUTE } from '../../api/duration.js';
import type { RemovalReason } from '../../api/pool-policy.js';
import { describePolicyId, formatInstant, type Pod } from '../../model/index.js';
import type { ManagedStateNode, StateNode } from '../cluster-state/cluster-state.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import { hasPeriods } from '../pools/billing.js';
import type { Pool } from '../pools/pool.js';
import { leadTime, quickestDrain, type RemovalWork } from '../pools/timing.js';
import { shutdownTimeOf } from '../shutdown/shutdown.js';
import { describeLocalVolume } from '../storage/local-volumes.js';
import { volumesLostBy } from './blockers/lost-work.js';
import { type Candidate, isWorkload, recentPodChange } from './candidates.js';
import type { Context } from './context.js';
import type { Selection } from './selection.js';
import { SPARE, spareOf } from './spare.js';
import { type Blocker, keepVerdict, type Move, type NodeVerdict, type PlannedRemoval } from './verdict.js';

/** When each chosen node should go. Until then it is held, if it is paid for, or kept. */

/** A chosen node, with why it cannot go yet, if it cannot. */
interface TimedRemoval {
  readonly candidate: Candidate;
  readonly planned: PlannedRemoval;
  readonly waitsFor: 'ConsolidateAfter' | 'PaidTime' | 'Provider' | undefined;
}

export function verdictsForChosen(selection: Selection, context: Context): NodeVerdict[] {
  const moves = new Map<Candidate, Move[]>();
  const moveOf = (pod: Pod, to?: StateNode): Move => ({ pod, to, loses: volumesLostBy(pod, context.snapshot) });
  for (const candidate of selection.chosen.values()) moves.set(candidate, []);
  for (const { pod, from, to } of selection.moves) moves.get(from)?.push(moveOf(pod, to));
  const queues = new Map<string, number>();
  for (const each of selection.chosen.values()) queues.set(queueOf(each), (queues.get(queueOf(each)) ?? 0) + 1);

  const timed = [...selection.chosen.values()].map((candidate): TimedRemoval => {
    const { stateNode, pods, podsToStop, evictions } = candidate;
    const own = moves.get(candidate) ?? [];
    for (const pod of podsToStop) own.push(moveOf(pod));
    const reason = reasonFor(candidate, own);
    const awaited = selection.awaited.get(candidate) ?? awaitedBy(own);
    const caps = stateNode.pool.budgets.filter((budget) => !budget.per && budget.covers(reason, evictions > 0));
    const work = {
      pods: pods.length === evictions && podsToStop.length === 0 ? pods : pods.filter(isWorkload),
      needsLaunch: awaited.length > 0,
      queue: queues.get(queueOf(candidate)),
      atOnce: Math.min(Number.MAX_SAFE_INTEGER, ...caps.map(({ nodes }) => nodes)),
    };
    const isQueued = selection.queued.has(candidate);
    const planned = { reason, moves: own, awaited, isQueued, beginAt: beginAt(candidate, work, context) };
    return { candidate, planned, waitsFor: checkTiming(candidate, planned, context.clock) };
  });
  const due = new Set(timed.flatMap(({ candidate, waitsFor }) => (waitsFor ? [] : candidate.stateNode.managed)));
  const spares = new Set(context.pools.map((pool) => spareOf(pool, due, context)));
  return timed.map((each) => verdictFor(each, spares.has(each.candidate.stateNode.managed), context));
}

/** The latest time at which the node's removal can begin and still beat its next charge. */
export function beginAt(
  { stateNode, paidUntil }: Candidate,
  work: Omit<RemovalWork, 'minReadyTime'>,
  context: Context,
): number {
  const { pool, managed } = stateNode;
  const shutdown = shutdownTimeOf(managed.node, pool, context.loadBalancers, context.snapshot);
  // An object that starts with a spread is several times slower to build.
  return paidUntil - leadTime(pool, { minReadyTime: context.surges.minReadyTimeOf(work.pods), ...work }, shutdown);
}

function awaitedBy(moves: readonly Move[]): StateNode[] {
  const awaited: StateNode[] = [];
  for (const { to } of moves) if (to && to.state !== 'Ready') awaited.push(to);
  return awaited;
}

function checkTiming(candidate: Candidate, planned: PlannedRemoval, clock: RequeueClock): TimedRemoval['waitsFor'] {
  const { stateNode, ongoing, notBefore, paidUntil } = candidate;
  if (ongoing) return undefined;
  if (!clock.reachedOrRequeue(notBefore)) return 'ConsolidateAfter';
  if (!clock.reachedOrRequeue(planned.beginAt)) return 'PaidTime';
  // A removal that has not begun in time waits for the next charge.
  const { pool } = stateNode;
  if (hasPeriods(pool.spec.billing)) clock.requeueAt(paidUntil - (candidate.evictions > 0 ? quickestDrain(pool) : 0));
  return pool.report?.busy ? 'Provider' : undefined;
}

function verdictFor({ candidate, planned, waitsFor }: TimedRemoval, isSpare: boolean, context: Context): NodeVerdict {
  const { stateNode, notBefore, paidUntil } = candidate;
  const verdictWith = (blocker: Blocker, more?: Partial<NodeVerdict>): NodeVerdict =>
    Object.assign(keepVerdict(stateNode, blocker, context.clock.now), { planned }, more);
  const { pool } = stateNode;
  const why = describe(planned, pool) + describeDataLoss(stateNode, context);
  switch (waitsFor) {
    case 'ConsolidateAfter':
      return verdictWith(recentPodChange(notBefore));
    case 'PaidTime': {
      const message = `${why}, but it is paid for until ${formatInstant(paidUntil)}`;
      const effects = { scaleDown: 'Disable', steerAlways: true } as const;
      return verdictWith({ code: 'PaidTime', message, effects }, { verdict: 'Hold', paidUntil });
    }
    case 'Provider':
      return verdictWith({ code: 'ProviderBusy', message: `${why}, but its provider is busy: ${pool.report?.busy}` });
    case undefined:
      return isSpare ? verdictWith(SPARE) : verdictWith({ code: planned.reason, message: why }, { verdict: 'Remove' });
  }
}

function reasonFor({ reasons, ongoing, stateNode }: Candidate, moves: readonly Move[]): RemovalReason {
  if (ongoing) return ongoing.removal.reason;
  const movesUp = reasons.includes('Underweight') && moves.some(({ to }) => to && to.weight > stateNode.weight);
  return movesUp ? 'Underweight' : (reasons[0] ?? 'Empty');
}

function describe({ reason, moves }: PlannedRemoval, { turndown }: Pool): string {
  const count = moves.reduce((sum, { pod }) => sum + Number(isWorkload(pod)), 0);
  const pods = count === 1 ? 'its pod fits' : `its ${count} pods fit`;
  if (reason === 'Turndown') {
    return turndown
      ? `nothing that stays awake under ${describePolicyId(turndown)} needs it`
      : 'it was added during a turndown that has ended';
  }
  if (count === 0) return 'it runs no workloads';
  if (reason === 'Underweight') return `${pods} in pools of higher weight`;
  return `${pods} ${awaitedBy(moves).length > 0 ? 'on new nodes that cost less' : 'on other nodes'}`;
}

function describeDataLoss({ node }: ManagedStateNode, { localVolumes }: Context): string {
  const lost = [...localVolumes.get(node.name)].map(describeLocalVolume).sort();
  return lost.length > 0 ? `, and the disposable data of ${lost.join(', ')} goes with it` : '';
}

/** Nodes of one pool that are charged in the same minute queue for the same node budget. */
function queueOf({ stateNode, paidUntil, evictions }: Candidate): string {
  return `${stateNode.pool.name}/${Math.floor(paidUntil / MINUTE)}/${evictions > 0}`;
}
