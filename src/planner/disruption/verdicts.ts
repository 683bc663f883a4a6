import { MINUTE } from '../../api/duration.js';
import type { RemovalReason } from '../../api/pool-policy.js';
import { formatInstant } from '../../model/clock.js';
import { memo } from '../../model/memo.js';
import type { Pod } from '../../model/pod.js';
import type { Site } from '../cluster-state/cluster-state.js';
import type { Context } from '../cluster-state/context.js';
import type { Reason } from '../core/reason.js';
import type { Departure, Move, NodeVerdict } from '../plan/plan.js';
import { hasBoundaries, paidUntil } from '../pools/billing.js';
import type { Limit } from '../pools/budgets.js';
import type { Pool } from '../pools/pool.js';
import { leadTime } from '../pools/timing.js';
import { shutdownTimeOf } from '../shutdown/shutdown.js';
import { describeLocalVolume } from '../storage/local-volumes.js';
import { volumesLostBy } from './blockers/lost-work.js';
import { type Candidate, type ManagedSite, recentPodChange } from './candidates.js';
import type { Selection } from './selection.js';

export function keepVerdict(site: ManagedSite, reason: Reason, context: Context): NodeVerdict {
  const { pool, member } = site;
  return { node: member.node, pool, member, verdict: 'Keep', reason, paidUntil: shownPaidUntil(site, context) };
}

/** For a node that is going, or may be, with nothing left for the planner to decide. */
export function leavingVerdict(site: ManagedSite, context: Context): NodeVerdict {
  const removal = site.member.node.record?.removal;
  if (!removal) {
    const message =
      site.member.state === 'Leaving' ? 'something else is removing it' : 'its provider has not answered yet';
    return keepVerdict(site, { code: site.member.state === 'Leaving' ? 'Leaving' : 'NoProvider', message }, context);
  }
  return { ...keepVerdict(site, { code: removal.reason, message: 'it is being removed' }, context), verdict: 'Remove' };
}

/** Turns the chosen nodes into verdicts: each goes now, or is held until its time comes. */
export function departureVerdicts(
  selection: Selection,
  limits: ReadonlyMap<Pool, readonly Limit[]>,
  context: Context,
): NodeVerdict[] {
  const moves = new Map<Candidate, Move[]>();
  const moveOf = (pod: Pod, to?: Site): Move => ({ pod, to, loses: volumesLostBy(pod, context.snapshot) });
  for (const { pod, from, to } of selection.moves.values()) memo(moves, from, () => []).push(moveOf(pod, to));
  const queues = new Map<string, number>();
  for (const candidate of selection.chosen.values())
    queues.set(queueOf(candidate), (queues.get(queueOf(candidate)) ?? 0) + 1);

  return [...selection.chosen.values()].map((candidate) => {
    const { site, pods, dismissed, evictions } = candidate;
    const own = [...(moves.get(candidate) ?? []), ...dismissed.map((pod) => moveOf(pod))];
    const reason = reasonFor(candidate, own);
    const awaited = selection.awaited.get(candidate) ?? own.flatMap(({ to }) => (to && to.state !== 'Ready' ? to : []));
    const caps = limits.get(site.pool)?.filter((limit) => !limit.per && limit.covers(reason, evictions > 0)) ?? [];
    const lead = leadTime(site.pool, {
      pods: pods.filter(({ role }) => role === 'Workload'),
      needsLaunch: awaited.length > 0,
      queue: queues.get(queueOf(candidate)) ?? 1,
      atOnce: Math.min(Number.MAX_SAFE_INTEGER, ...caps.map(({ nodes }) => nodes)),
      shutdown: shutdownTimeOf(site, context),
    });
    return verdictFor(candidate, { reason, moves: own, awaited, leaveAt: candidate.paidUntil - lead }, context);
  });
}

function verdictFor(candidate: Candidate, departure: Departure, context: Context): NodeVerdict {
  const { alarm } = context;
  const { site, drain, notBefore, paidUntil } = candidate;
  const base = { node: site.member.node, pool: site.pool, member: site.member, departure };
  if (!drain && !alarm.reached(notBefore))
    return { ...keepVerdict(site, recentPodChange(notBefore), context), departure };
  const grounds = describe(departure, site.pool) + describeDataLoss(site, context);
  if (!drain && !alarm.reached(departure.leaveAt)) {
    const message = `${grounds}, but it is paid for until ${formatInstant(paidUntil)}`;
    return { verdict: 'Hold', reason: { code: 'PaidTime', message }, paidUntil, ...base };
  }
  // A removal that has not begun by the boundary waits for the next.
  if (!drain && hasBoundaries(site.pool.spec.billing)) alarm.reached(paidUntil);
  const busy = site.pool.report?.busy;
  if (!drain && busy) {
    const message = `${grounds}, but its provider is busy: ${busy}`;
    return { ...keepVerdict(site, { code: 'ProviderBusy', message }, context), departure };
  }
  const reason = { code: departure.reason, message: grounds };
  return { verdict: 'Remove', reason, paidUntil: shownPaidUntil(site, context), ...base };
}

function reasonFor({ reasons, drain, site }: Candidate, moves: readonly Move[]): RemovalReason {
  if (drain) return drain.removal.reason;
  const movesUp = moves.some(({ to }) => to && to.weight > site.weight);
  return movesUp && reasons.includes('Underweight') ? 'Underweight' : (reasons[0] ?? 'Empty');
}

function describe({ reason, moves }: Departure, { turndown }: Pool): string {
  const count = moves.filter(({ pod }) => pod.role === 'Workload').length;
  const pods = count === 1 ? 'its pod fits' : `its ${count} pods fit`;
  if (reason === 'Turndown') {
    return turndown ? `${turndown.replace('/', ' ')} does not need it` : 'it was only needed during a turndown';
  }
  if (count === 0) return 'it runs no workloads';
  if (reason === 'Underweight') return `${pods} pools of higher weight`;
  return `${pods} ${moves.some(({ to }) => to?.state !== 'Ready') ? 'a cheaper new node' : 'other nodes'}`;
}

function describeDataLoss({ node }: ManagedSite, { localVolumes }: Context): string {
  const lost = [...localVolumes.get(node.name)].map(describeLocalVolume).sort();
  return lost.length > 0 ? `, and the disposable data of ${lost.join(', ')} goes with it` : '';
}

/** Nodes of one pool whose boundaries fall in the same minute wait for each other. */
function queueOf({ site, paidUntil, evictions }: Candidate): string {
  return `${site.pool.name}/${Math.floor(paidUntil / MINUTE)}/${evictions > 0}`;
}

function shownPaidUntil({ pool, member }: ManagedSite, { alarm }: Context): number | undefined {
  const { billing } = pool.spec;
  return hasBoundaries(billing) ? paidUntil(billing, member.launchedAt, alarm.now) : undefined;
}
