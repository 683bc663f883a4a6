import { MINUTE } from '../../api/duration.js';
import { memo } from '../../model/memo.js';
import type { Pod } from '../../model/pod.js';
import { qualifiedName } from '../../model/wire.js';
import type { StateNode } from '../cluster-state/cluster-state.js';
import type { Context } from '../cluster-state/context.js';
import { stillRemembered } from '../core/backoff.js';
import type { Reason } from '../core/reason.js';
import type { NodeVerdict, Plan } from '../plan/plan.js';
import { hasBoundaries } from '../pools/billing.js';
import { budgetsOf, type NodeBudget } from '../pools/budgets.js';
import { isRemovalInDoubt, type Pool } from '../pools/pool.js';
import { leadTime } from '../pools/timing.js';
import type { Provisioning } from '../provisioning/provision.js';
import { shutdownTimeOf } from '../shutdown/shutdown.js';
import { whyGiveUp } from './blockers/cancellation.js';
import { zoneRefusals } from './blockers/zones.js';
import { assess, type Candidate, type ManagedStateNode } from './candidates.js';
import { chooseEvictionBatch } from './methods/eviction-batch.js';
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
export function planDisruption(
  context: Context,
  provisioning: Provisioning,
): Pick<Plan, 'nodes' | 'evictionBatch' | 'saved'> {
  const { cluster, fleet, clock } = context;
  const selection = new Selection(cluster);
  const budgets = new Map(fleet.pools.map((pool) => [pool, budgetsOf(pool, clock)]));
  const movesPaused = whyMovesPause(provisioning, context);
  const expected = new Map<StateNode, Pod[]>();
  for (const [pod, stateNode] of provisioning.placed) memo(expected, stateNode, () => []).push(pod);

  const nodes: NodeVerdict[] = fleet.unmanaged.map(({ node, reason }) => ({ node, verdict: 'Keep', reason }));
  const assessed: Candidate[] = [];
  for (const stateNode of cluster.stateNodes.values()) {
    if (!isManaged(stateNode)) continue;
    if (stateNode.managed.state === 'Leaving' || isRemovalInDoubt(stateNode.pool, stateNode.managed)) {
      if (stateNode.managed.state !== 'Leaving' && stateNode.managed.node.record?.removal)
        selection.writeOff(stateNode.pool);
      nodes.push(leavingVerdict(stateNode, context));
      continue;
    }
    const surroundings = {
      expected: expected.get(stateNode) ?? [],
      budgets: budgets.get(stateNode.pool) ?? [],
      movesPaused,
    };
    const found = assess(stateNode, surroundings, context);
    const reason = 'code' in found ? found : found.ongoing && whyGiveUp(found, found.ongoing, context);
    if (reason) nodes.push(keepVerdict(stateNode, reason, context));
    else if (!('code' in found)) assessed.push(found);
  }
  const outOfZone = zoneRefusals(assessed);
  for (const [{ stateNode }, reason] of outOfZone) nodes.push(keepVerdict(stateNode, reason, context));
  const candidates = assessed.filter((candidate) => !outOfZone.has(candidate));

  const evictionBatch = keepCommitments(selection, candidates, context);
  chooseMore(
    selection,
    candidates.filter(({ ongoing }) => !ongoing),
    budgets,
    context,
  );
  for (const [candidate, reason] of selection.refusals) nodes.push(keepVerdict(candidate.stateNode, reason, context));
  const verdicts = nodes.concat(departureVerdicts(selection, budgets, context));
  return { nodes: keepingSpares(verdicts, context), evictionBatch, saved: savedNodes(selection, context) };
}

/** Removals that have begun come first, and are planned with the other nodes steered as the scheduler sees them. */
function keepCommitments(selection: Selection, candidates: readonly Candidate[], context: Context): Pod[] {
  const { cluster, fleet } = context;
  const begun = candidates.filter(({ ongoing }) => ongoing && ongoing.removal.phase !== 'Waiting');
  // A drain that has to be given up reopens its node, which may save the others.
  for (const { stateNode } of begun) cluster.reopen(stateNode.node);
  const start = cluster.checkpoint();
  search(selection, begun);
  const evictionBatch =
    selection.moves.size > 0 || begun.some(({ evictions }) => evictions > 0)
      ? chooseEvictionBatch(selection, start, context)
      : [];
  // A new node can turn Ready and then get a start-up taint back. A drain that needs it pauses, outside the wave.
  if (fleet.pools.some(({ nodes }) => nodes.some(({ state }) => state === 'Starting'))) {
    const stalled = begun.filter(({ stateNode }) => !selection.chosen.has(stateNode.node));
    search(selection, unclaimed(selection, stalled), { isDestination: ({ node }) => node.real !== undefined });
  }

  const waiting = unclaimed(
    selection,
    candidates.filter(({ ongoing }) => ongoing?.removal.phase === 'Waiting'),
  );
  const isMovingUp = ({ ongoing }: Candidate): boolean => ongoing?.removal.reason === 'Underweight';
  for (const candidate of waiting.filter(isMovingUp)) moveUp(selection, candidate, fleet.pools);
  const down = waiting.filter((candidate) => !isMovingUp(candidate) && isTurnedDown(candidate));
  search(selection, down, { pools: recordedPools(down, fleet.pools), isDestination: () => true });
  const rest = waiting.filter((candidate) => !isMovingUp(candidate) && !selection.chosen.has(candidate.stateNode.node));
  moveAsRecorded(selection, unclaimed(selection, rest), fleet.pools);
  return evictionBatch;
}

function chooseMore(
  selection: Selection,
  fresh: readonly Candidate[],
  budgets: ReadonlyMap<Pool, readonly NodeBudget[]>,
  context: Context,
): void {
  const { cluster, fleet, clock } = context;
  const tries = Math.ceil(REPLACEMENT_WORK / Math.max(1, cluster.stateNodes.size));
  const left = (candidates: readonly Candidate[]): Candidate[] =>
    candidates.filter(({ stateNode }) => !selection.chosen.has(stateNode.node));
  const moveAllUp = (candidates: readonly Candidate[]): void => {
    for (const [index, candidate] of unclaimed(selection, left(candidates)).entries()) {
      const { pool } = candidate.stateNode;
      if (selection.removableIn(pool) <= 0) selection.refusals.set(candidate, atMinimum(pool));
      else if (index < tries) moveUp(selection, candidate, fleet.pools);
      else selection.refusals.set(candidate, QUEUED);
    }
  };

  // A move that must wait for its paid time to run out has no claim on room yet.
  const underweight = fresh.filter(({ reasons, pods }) => reasons.includes('Underweight') && pods.length > 0);
  const isDue = ({ stateNode, pods, paidUntil }: Candidate): boolean =>
    clock.reachedOrRequeue(
      paidUntil -
        leadTime(stateNode.pool, {
          pods,
          needsLaunch: true,
          queue: 1,
          atOnce: 1,
          shutdown: shutdownTimeOf(stateNode, context),
        }),
    );
  moveAllUp(underweight.filter(isDue));

  for (const stateNode of cluster.stateNodes.values()) {
    if (!selection.chosen.has(stateNode.node) && !stateNode.managed?.node.record?.removal)
      cluster.reopen(stateNode.node);
  }
  const onlyUp = new Set(underweight.filter(({ reasons }) => reasons.length === 1));

  search(selection, unclaimed(selection, fresh.filter(isTurnedDown)), { pools: poolsForTurndown(context) });
  const rest = unclaimed(
    selection,
    left(fresh.filter((candidate) => !onlyUp.has(candidate) && !isTurnedDown(candidate))),
  );
  const unhindered = notBehindDrains(selection, rest, context);
  search(selection, unhindered, { pace: paceOf(budgets) });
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
function notBehindDrains(selection: Selection, candidates: readonly Candidate[], { removals }: Context): Candidate[] {
  const draining = new Set<Pool>();
  for (const { pool, managed, removal } of removals.all) {
    const isOver = removal.phase === 'Released' || managed.state === 'Leaving';
    if (removal.reason === 'Underutilized' && removal.pods.length > 0 && !isOver) draining.add(pool);
  }
  return candidates.filter((candidate) => {
    const { stateNode, wasChosen, evictions } = candidate;
    const waits =
      draining.has(stateNode.pool) && !wasChosen && evictions > 0 && !hasBoundaries(stateNode.pool.spec.billing);
    if (waits) selection.refusals.set(candidate, BEHIND_DRAINS);
    return !waits;
  });
}

/** Refuses the candidates that earlier choices need as destinations, and returns the others. */
function unclaimed(selection: Selection, candidates: readonly Candidate[]): Candidate[] {
  if (candidates.length === 0) return [];
  const sources = selection.sourcesByDestination();
  return candidates.filter((candidate) => {
    const source = sources.get(candidate.stateNode);
    if (source) selection.refusals.set(candidate, destinationOf(source));
    return !source;
  });
}

function whyMovesPause({ placed, unserved }: Provisioning, { snapshot, clock, removals }: Context): Reason | undefined {
  for (const pod of snapshot.pendingPods) {
    if (pod.role !== 'Workload' || pod.gated || removals.openFor(pod).length > 0) continue;
    const stateNode = placed.get(pod);
    const awaitsNode = stateNode !== undefined && stateNode.state !== 'Ready';
    const isStuck = stateNode ? pod.unschedulable : unserved.has(pod);
    const waits = awaitsNode || (isStuck && !clock.reachedOrRequeue(pod.createdAt + STUCK_POD_PATIENCE));
    if (waits) return { code: 'PendingPods', message: `moves pause while pod ${qualifiedName(pod)} is pending` };
  }
  return undefined;
}

/** A turndown moves to new nodes in one go, and not again soon after a drain has failed, or it might never rest. */
function poolsForTurndown({ fleet, removals, clock }: Context): readonly Pool[] {
  const isMoving = removals.all.some(
    ({ removal }) => removal.reason === 'Turndown' && removal.pods.length > 0 && removal.drainedAt === undefined,
  );
  const hasFailed = ({ state, nodes }: Pool): boolean =>
    state === 'Down' && nodes.some(({ node }) => stillRemembered(node.record?.backoff, clock));
  return isMoving || fleet.pools.some(hasFailed) ? [] : fleet.pools;
}

function isTurnedDown({ reasons }: Candidate): boolean {
  return reasons.includes('Turndown');
}

function isManaged(stateNode: StateNode): stateNode is ManagedStateNode {
  return stateNode.managed !== undefined;
}
