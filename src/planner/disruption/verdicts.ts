import { MINUTE } from '../../api/duration.js';
import type { RemovalReason } from '../../api/pool-policy.js';
import { formatInstant } from '../../model/clock.js';
import { memo } from '../../model/memo.js';
import type { Pod } from '../../model/pod.js';
import type { StateNode } from '../cluster-state/cluster-state.js';
import type { Context } from '../cluster-state/context.js';
import type { Reason } from '../core/reason.js';
import type { Move, NodeVerdict, PlannedRemoval } from '../plan/plan.js';
import { hasBoundaries, paidUntil } from '../pools/billing.js';
import type { NodeBudget } from '../pools/budgets.js';
import type { Pool } from '../pools/pool.js';
import { leadTime } from '../pools/timing.js';
import { shutdownTimeOf } from '../shutdown/shutdown.js';
import { describeLocalVolume } from '../storage/local-volumes.js';
import { volumesLostBy } from './blockers/lost-work.js';
import { type Candidate, type ManagedStateNode, recentPodChange } from './candidates.js';
import type { Selection } from './selection.js';

export function keepVerdict(stateNode: ManagedStateNode, reason: Reason, context: Context): NodeVerdict {
  const { pool, managed } = stateNode;
  return { node: managed.node, pool, managed, verdict: 'Keep', reason, paidUntil: shownPaidUntil(stateNode, context) };
}

/** For a node that is going, or may be, with nothing left for the planner to decide. */
export function leavingVerdict(stateNode: ManagedStateNode, context: Context): NodeVerdict {
  const removal = stateNode.managed.node.record?.removal;
  if (!removal) {
    const message =
      stateNode.managed.state === 'Leaving' ? 'something else is removing it' : 'its provider has not answered yet';
    return keepVerdict(
      stateNode,
      { code: stateNode.managed.state === 'Leaving' ? 'Leaving' : 'NoProvider', message },
      context,
    );
  }
  return {
    ...keepVerdict(stateNode, { code: removal.reason, message: 'it is being removed' }, context),
    verdict: 'Remove',
  };
}

/** Turns the chosen nodes into verdicts: each goes now, or is held until its time comes. */
export function departureVerdicts(
  selection: Selection,
  budgets: ReadonlyMap<Pool, readonly NodeBudget[]>,
  context: Context,
): NodeVerdict[] {
  const moves = new Map<Candidate, Move[]>();
  const moveOf = (pod: Pod, to?: StateNode): Move => ({ pod, to, loses: volumesLostBy(pod, context.snapshot) });
  for (const { pod, from, to } of selection.moves.values()) memo(moves, from, () => []).push(moveOf(pod, to));
  const queues = new Map<string, number>();
  for (const candidate of selection.chosen.values())
    queues.set(queueOf(candidate), (queues.get(queueOf(candidate)) ?? 0) + 1);

  return [...selection.chosen.values()].map((candidate) => {
    const { stateNode, pods, podsToStop, evictions } = candidate;
    const own = [...(moves.get(candidate) ?? []), ...podsToStop.map((pod) => moveOf(pod))];
    const reason = reasonFor(candidate, own);
    const awaited = selection.awaited.get(candidate) ?? own.flatMap(({ to }) => (to && to.state !== 'Ready' ? to : []));
    const caps =
      budgets.get(stateNode.pool)?.filter((budget) => !budget.per && budget.covers(reason, evictions > 0)) ?? [];
    const lead = leadTime(stateNode.pool, {
      pods: pods.filter(({ role }) => role === 'Workload'),
      needsLaunch: awaited.length > 0,
      queue: queues.get(queueOf(candidate)) ?? 1,
      atOnce: Math.min(Number.MAX_SAFE_INTEGER, ...caps.map(({ nodes }) => nodes)),
      shutdown: shutdownTimeOf(stateNode, context),
    });
    return verdictFor(candidate, { reason, moves: own, awaited, leaveAt: candidate.paidUntil - lead }, context);
  });
}

function verdictFor(candidate: Candidate, planned: PlannedRemoval, context: Context): NodeVerdict {
  const { clock } = context;
  const { stateNode, ongoing, notBefore, paidUntil } = candidate;
  const base = { node: stateNode.managed.node, pool: stateNode.pool, managed: stateNode.managed, planned };
  if (!ongoing && !clock.reachedOrRequeue(notBefore))
    return { ...keepVerdict(stateNode, recentPodChange(notBefore), context), planned };
  const grounds = describe(planned, stateNode.pool) + describeDataLoss(stateNode, context);
  if (!ongoing && !clock.reachedOrRequeue(planned.leaveAt)) {
    const message = `${grounds}, but it is paid for until ${formatInstant(paidUntil)}`;
    return { verdict: 'Hold', reason: { code: 'PaidTime', message }, paidUntil, ...base };
  }
  // A removal that has not begun by the boundary waits for the next.
  if (!ongoing && hasBoundaries(stateNode.pool.spec.billing)) clock.reachedOrRequeue(paidUntil);
  const busy = stateNode.pool.report?.busy;
  if (!ongoing && busy) {
    const message = `${grounds}, but its provider is busy: ${busy}`;
    return { ...keepVerdict(stateNode, { code: 'ProviderBusy', message }, context), planned };
  }
  const reason = { code: planned.reason, message: grounds };
  return { verdict: 'Remove', reason, paidUntil: shownPaidUntil(stateNode, context), ...base };
}

function reasonFor({ reasons, ongoing, stateNode }: Candidate, moves: readonly Move[]): RemovalReason {
  if (ongoing) return ongoing.removal.reason;
  const movesUp = moves.some(({ to }) => to && to.weight > stateNode.weight);
  return movesUp && reasons.includes('Underweight') ? 'Underweight' : (reasons[0] ?? 'Empty');
}

function describe({ reason, moves }: PlannedRemoval, { turndown }: Pool): string {
  const count = moves.filter(({ pod }) => pod.role === 'Workload').length;
  const pods = count === 1 ? 'its pod fits' : `its ${count} pods fit`;
  if (reason === 'Turndown') {
    return turndown ? `${turndown.replace('/', ' ')} does not need it` : 'it was only needed during a turndown';
  }
  if (count === 0) return 'it runs no workloads';
  if (reason === 'Underweight') return `${pods} pools of higher weight`;
  return `${pods} ${moves.some(({ to }) => to?.state !== 'Ready') ? 'a cheaper new node' : 'other nodes'}`;
}

function describeDataLoss({ node }: ManagedStateNode, { localVolumes }: Context): string {
  const lost = [...localVolumes.get(node.name)].map(describeLocalVolume).sort();
  return lost.length > 0 ? `, and the disposable data of ${lost.join(', ')} goes with it` : '';
}

/** Nodes of one pool whose boundaries fall in the same minute wait for each other. */
function queueOf({ stateNode, paidUntil, evictions }: Candidate): string {
  return `${stateNode.pool.name}/${Math.floor(paidUntil / MINUTE)}/${evictions > 0}`;
}

function shownPaidUntil({ pool, managed }: ManagedStateNode, { clock }: Context): number | undefined {
  const { billing } = pool.spec;
  return hasBoundaries(billing) ? paidUntil(billing, managed.launchedAt, clock.now) : undefined;
}
