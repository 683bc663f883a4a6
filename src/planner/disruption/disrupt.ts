import { MINUTE } from '../../api/duration.js';
import { memo } from '../../model/memo.js';
import type { Pod } from '../../model/pod.js';
import { qualifiedName } from '../../model/wire.js';
import type { Site } from '../cluster-state/cluster-state.js';
import type { Context } from '../cluster-state/context.js';
import { stillRemembered } from '../core/backoff.js';
import type { Reason } from '../core/reason.js';
import type { NodeVerdict, Outcome } from '../plan/plan.js';
import { hasBoundaries } from '../pools/billing.js';
import { type Limit, limitsOf } from '../pools/budgets.js';
import { isRemovalInDoubt, type Pool } from '../pools/pool.js';
import { leadTime } from '../pools/timing.js';
import type { Growth } from '../provisioning/provision.js';
import { shutdownTimeOf } from '../shutdown/shutdown.js';
import { whyGiveUp } from './blockers/cancellation.js';
import { zoneRefusals } from './blockers/zones.js';
import { assess, type Candidate, type ManagedSite } from './candidates.js';
import { chooseWave } from './methods/eviction-batch.js';
import { replaceWithCheaper } from './methods/replace-with-cheaper.js';
import { moveAsRecorded, moveUp, recordedPools } from './methods/rescheduling.js';
import { paceOf } from './search/eviction-order.js';
import { savedNodes } from './search/saved-room.js';
import { search } from './search/search.js';
import { atMinimum, destinationOf, Selection } from './selection.js';
import { keepingSpares } from './spare.js';
import { departureVerdicts, keepVerdict, leavingVerdict } from './verdicts.js';

/** Each try at a replacement looks at every node, so tries times nodes is what is bounded. */
const REPLACEMENT_WORK = 100_000;
/** A pod that no new node will help would otherwise stop moves for ever. */
const STUCK_POD_PATIENCE = 10 * MINUTE;

/** Gives every node its verdict, and says which pods may be evicted now. */
export function shrink(context: Context, growth: Growth): Pick<Outcome, 'nodes' | 'wave' | 'saved'> {
  const { board, fleet, alarm } = context;
  const selection = new Selection(board);
  const limits = new Map(fleet.pools.map((pool) => [pool, limitsOf(pool, alarm)]));
  const movesPaused = whyMovesPause(growth, context);
  const expected = new Map<Site, Pod[]>();
  for (const [pod, site] of growth.placed) memo(expected, site, () => []).push(pod);

  const nodes: NodeVerdict[] = fleet.outsiders.map(({ node, reason }) => ({ node, verdict: 'Keep', reason }));
  const assessed: Candidate[] = [];
  for (const site of board.sites.values()) {
    if (!isManaged(site)) continue;
    if (site.member.state === 'Leaving' || isRemovalInDoubt(site.pool, site.member)) {
      if (site.member.state !== 'Leaving' && site.member.node.record?.removal) selection.writeOff(site.pool);
      nodes.push(leavingVerdict(site, context));
      continue;
    }
    const surroundings = { expected: expected.get(site) ?? [], limits: limits.get(site.pool) ?? [], movesPaused };
    const found = assess(site, surroundings, context);
    const reason = 'code' in found ? found : found.drain && whyGiveUp(found, found.drain, context);
    if (reason) nodes.push(keepVerdict(site, reason, context));
    else if (!('code' in found)) assessed.push(found);
  }
  const outOfZone = zoneRefusals(assessed);
  for (const [{ site }, reason] of outOfZone) nodes.push(keepVerdict(site, reason, context));
  const candidates = assessed.filter((candidate) => !outOfZone.has(candidate));

  const wave = keepCommitments(selection, candidates, context);
  chooseMore(
    selection,
    candidates.filter(({ drain }) => !drain),
    limits,
    context,
  );
  for (const [candidate, reason] of selection.refusals) nodes.push(keepVerdict(candidate.site, reason, context));
  const verdicts = nodes.concat(departureVerdicts(selection, limits, context));
  return { nodes: keepingSpares(verdicts, context), wave, saved: savedNodes(selection, context) };
}

/** Removals that have begun come first, and are planned with the other nodes steered as the scheduler sees them. */
function keepCommitments(selection: Selection, candidates: readonly Candidate[], context: Context): Pod[] {
  const { board, fleet } = context;
  const begun = candidates.filter(({ drain }) => drain && drain.removal.phase !== 'Waiting');
  // A drain that has to be given up reopens its node, which may save the others.
  for (const { site } of begun) board.reopen(site.node);
  const start = board.checkpoint();
  search(selection, begun);
  const wave =
    selection.moves.size > 0 || begun.some(({ evictions }) => evictions > 0)
      ? chooseWave(selection, start, context)
      : [];
  // A new node can turn Ready and then get a start-up taint back. A drain that needs it pauses, outside the wave.
  if (fleet.pools.some(({ members }) => members.some(({ state }) => state === 'Starting'))) {
    const stalled = begun.filter(({ site }) => !selection.chosen.has(site.node));
    search(selection, unclaimed(selection, stalled), { isDestination: ({ node }) => node.real !== undefined });
  }

  const waiting = unclaimed(
    selection,
    candidates.filter(({ drain }) => drain?.removal.phase === 'Waiting'),
  );
  const isMovingUp = ({ drain }: Candidate): boolean => drain?.removal.reason === 'Underweight';
  for (const candidate of waiting.filter(isMovingUp)) moveUp(selection, candidate, fleet.pools);
  const down = waiting.filter((candidate) => !isMovingUp(candidate) && isTurnedDown(candidate));
  search(selection, down, { pools: recordedPools(down, fleet.pools), isDestination: () => true });
  const rest = waiting.filter((candidate) => !isMovingUp(candidate) && !selection.chosen.has(candidate.site.node));
  moveAsRecorded(selection, unclaimed(selection, rest), fleet.pools);
  return wave;
}

function chooseMore(
  selection: Selection,
  fresh: readonly Candidate[],
  limits: ReadonlyMap<Pool, readonly Limit[]>,
  context: Context,
): void {
  const { board, fleet, alarm } = context;
  const tries = Math.ceil(REPLACEMENT_WORK / Math.max(1, board.sites.size));
  const left = (candidates: readonly Candidate[]): Candidate[] =>
    candidates.filter(({ site }) => !selection.chosen.has(site.node));
  const moveAllUp = (candidates: readonly Candidate[]): void => {
    for (const [index, candidate] of unclaimed(selection, left(candidates)).entries()) {
      const { pool } = candidate.site;
      if (selection.removableIn(pool) <= 0) selection.refusals.set(candidate, atMinimum(pool));
      else if (index < tries) moveUp(selection, candidate, fleet.pools);
      else selection.refusals.set(candidate, QUEUED);
    }
  };

  // A move that must wait for its paid time to run out has no claim on room yet.
  const underweight = fresh.filter(({ reasons, pods }) => reasons.includes('Underweight') && pods.length > 0);
  const isDue = ({ site, pods, paidUntil }: Candidate): boolean =>
    alarm.reached(
      paidUntil -
        leadTime(site.pool, { pods, needsLaunch: true, queue: 1, atOnce: 1, shutdown: shutdownTimeOf(site, context) }),
    );
  moveAllUp(underweight.filter(isDue));

  for (const site of board.sites.values()) {
    if (!selection.chosen.has(site.node) && !site.member?.node.record?.removal) board.reopen(site.node);
  }
  const onlyUp = new Set(underweight.filter(({ reasons }) => reasons.length === 1));

  search(selection, unclaimed(selection, fresh.filter(isTurnedDown)), { pools: poolsForTurndown(context) });
  const rest = unclaimed(
    selection,
    left(fresh.filter((candidate) => !onlyUp.has(candidate) && !isTurnedDown(candidate))),
  );
  const unhindered = notBehindDrains(selection, rest, context);
  search(selection, unhindered, { pace: paceOf(limits) });
  moveAllUp(underweight.filter((candidate) => !isDue(candidate)));
  const mayBeReplaced = ({ reasons }: Candidate): boolean => reasons.includes('Underutilized');
  replaceWithCheaper(selection, left(unhindered).filter(mayBeReplaced), fleet.pools, tries);
}

const BEHIND_DRAINS: Reason = { code: 'Queued', message: 'it is looked at again when the drains under way end' };
const QUEUED: Reason = { code: 'Queued', message: 'other nodes are ahead of it in the queue for a replacement' };

/**
 * A node that joins drains under way competes with them for the last gaps, and its evictions may buy nothing. It waits
 * for them to end, unless it has a charge to get ahead of. Returns the others.
 */
function notBehindDrains(selection: Selection, candidates: readonly Candidate[], { drains }: Context): Candidate[] {
  const draining = new Set<Pool>();
  for (const { pool, member, removal } of drains.inFlight) {
    const isOver = removal.phase === 'Released' || member.state === 'Leaving';
    if (removal.reason === 'Underutilized' && removal.pods.length > 0 && !isOver) draining.add(pool);
  }
  return candidates.filter((candidate) => {
    const { site, incumbent, evictions } = candidate;
    const waits = draining.has(site.pool) && !incumbent && evictions > 0 && !hasBoundaries(site.pool.spec.billing);
    if (waits) selection.refusals.set(candidate, BEHIND_DRAINS);
    return !waits;
  });
}

/** Refuses the candidates that earlier choices need as destinations, and returns the others. */
function unclaimed(selection: Selection, candidates: readonly Candidate[]): Candidate[] {
  if (candidates.length === 0) return [];
  const sources = selection.sourcesByDestination();
  return candidates.filter((candidate) => {
    const source = sources.get(candidate.site);
    if (source) selection.refusals.set(candidate, destinationOf(source));
    return !source;
  });
}

function whyMovesPause({ placed, unserved }: Growth, { snapshot, alarm, drains }: Context): Reason | undefined {
  for (const pod of snapshot.pendingPods) {
    if (pod.role !== 'Workload' || pod.gated || drains.openFor(pod).length > 0) continue;
    const site = placed.get(pod);
    const awaitsNode = site !== undefined && site.state !== 'Ready';
    const isStuck = site ? pod.unschedulable : unserved.has(pod);
    const waits = awaitsNode || (isStuck && !alarm.reached(pod.createdAt + STUCK_POD_PATIENCE));
    if (waits) return { code: 'PendingPods', message: `moves pause while pod ${qualifiedName(pod)} is pending` };
  }
  return undefined;
}

/** A turndown moves to new nodes in one go, and not again soon after a drain has failed, or it might never rest. */
function poolsForTurndown({ fleet, drains, alarm }: Context): readonly Pool[] {
  const isMoving = drains.inFlight.some(
    ({ removal }) => removal.reason === 'Turndown' && removal.pods.length > 0 && removal.drainedAt === undefined,
  );
  const hasFailed = ({ phase, members }: Pool): boolean =>
    phase === 'Down' && members.some(({ node }) => stillRemembered(node.record?.backoff, alarm));
  return isMoving || fleet.pools.some(hasFailed) ? [] : fleet.pools;
}

function isTurnedDown({ reasons }: Candidate): boolean {
  return reasons.includes('Turndown');
}

function isManaged(site: Site): site is ManagedSite {
  return site.member !== undefined;
}
