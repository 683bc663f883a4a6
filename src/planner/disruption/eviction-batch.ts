import { keyOf, type Pdb, type Pod, type Snapshot } from '../../model/index.js';
import type { Checkpoint, StateNode } from '../cluster-state/cluster-state.js';
import { workloadAbove } from '../cluster-state/ongoing-removals.js';
import type { Availability } from './availability.js';
import type { Context } from './context.js';
import { placePods } from './search/place-pods.js';
import type { PlannedMove, Selection } from './selection.js';

/**
 * The pods that may be evicted now, or released if a surge moves them. `selection` must hold the drains in flight and
 * nothing else, with their moves made in the cluster state since `start`.
 */
export function chooseEvictionBatch(selection: Selection, start: Checkpoint, context: Context): Pod[] {
  const { snapshot, removals } = context;
  const { moves } = selection;
  const workloadMoves = moves.filter(({ pod }) => pod.role === 'Workload');
  const podsToStop = [...selection.chosen.values()].flatMap((candidate) => candidate.podsToStop);
  const left = workloadMoves.length + podsToStop.filter(({ released }) => released).length;
  const crowded = crowdedNodes(moves, context);
  // The controller's own pod goes last, so that it sees the rest through.
  const mayGoNow = ({ pod, to }: PlannedMove): boolean => !crowded.has(to) && (left === 1 || !isOwnPod(pod, snapshot));

  // While a provider is busy it takes no node, so an eviction would gain nothing.
  const busy = new Set(
    [...selection.chosen.values()].flatMap(({ stateNode }) => (stateNode.pool.report?.busy ? stateNode.node.name : [])),
  );
  const due = [...workloadMoves.filter(mayGoNow).map(({ pod }) => pod), ...podsToStop].filter(
    (pod) => !busy.has(pod.nodeName ?? ''),
  );
  const recordedFirst = [
    ...due.filter((pod) => removals.isRecorded(pod) && !pod.released),
    ...due.filter((pod) => !removals.isRecorded(pod) && !pod.released),
  ];
  const batch = trimToFit(withinDisruptionBudgets(recordedFirst, context), selection, start);
  return [...replacedAmong(due, context), ...(takesRoomOfSuccessors(batch, selection, context) ? [] : batch)];
}

export function isOwnPod({ name, namespace }: Pod, { settings }: Snapshot): boolean {
  return name === settings.podName && namespace === settings.namespace;
}

/** Destinations whose room is promised, but still taken by pods that have yet to end. */
function crowdedNodes(moves: readonly PlannedMove[], { snapshot, endingPods }: Context): Set<StateNode> {
  const isCrowded = ({ node: { name, usage, allocatable } }: StateNode): boolean => {
    const lingering = [...snapshot.podsOn(name)].filter((pod) => endingPods.has(pod));
    return (['cpu', 'memory', 'pods'] as const).some(
      (resource) =>
        lingering.length > 0 &&
        lingering.reduce((sum, pod) => sum + pod.shape.requests[resource], usage[resource]) > allocatable[resource],
    );
  };
  const destinations = new Set(moves.map(({ to }) => to));
  // While sleeping workloads' pods end, the scheduler sees fuller nodes than were simulated, and would choose others.
  const isEmptying = ({ node, pool }: StateNode): boolean =>
    pool?.state === 'Down' && [...snapshot.podsOn(node.name)].some((pod) => pod.deleting && endingPods.has(pod));
  return [...destinations].some(isEmptying) ? destinations : new Set([...destinations].filter(isCrowded));
}

/**
 * A StatefulSet makes a successor only once the old pod has ended, so pods that are evicted meanwhile reach the scheduler
 * first. They wait if they would then take room that such a successor needs.
 */
function takesRoomOfSuccessors(
  batch: readonly Pod[],
  { cluster, moves, chosen }: Selection,
  { removals }: Context,
): boolean {
  const { scheduler } = cluster;
  const successors = removals.expectedSuccessors.filter((pod) => scheduler.nodeOf(pod));
  if (batch.length === 0 || successors.length === 0) return false;
  const open = cluster.schedulableNodes(({ node, state }) => state === 'Ready' && !chosen.has(node));
  const moving = new Set(moves.map(({ pod }) => pod));
  return cluster.preview(() => {
    for (const pod of [...successors, ...moving]) scheduler.unbind(pod);
    const placesAll = (pods: readonly Pod[]): boolean => pods.every((pod) => scheduler.place(pod, open));
    // Where the successors find no Ready node anyway, waiting for them would gain nothing.
    if (!cluster.preview(() => placesAll(successors))) return false;
    for (const pod of batch) if (moving.has(pod)) scheduler.place(pod, open);
    return !placesAll(successors);
  });
}

/** The released pods whose successors are available. They need no room, so nothing but a PDB delays them. */
function replacedAmong(pods: readonly Pod[], { clock, removals, surges, availability }: Context): Pod[] {
  const spent = new Map<Pdb, number>();
  return pods.filter((pod) => {
    if (!removals.isRecorded(pod) || surges.stateOrRequeue(pod, clock)?.name !== 'Replaced') return false;
    const [pdb] = availability.pdbsOver(pod);
    return !pdb || spend(pod, pdb, spent, 0, availability);
  });
}

/** Counts the pod's eviction in `spent`, and says whether the PDB allows it with `reserved` evictions to spare. */
function spend(pod: Pod, pdb: Pdb, spent: Map<Pdb, number>, reserved: number, availability: Availability): boolean {
  if (!pod.ready && pdb.letsUnreadyPodsGo) return true;
  const count = spent.get(pdb) ?? 0;
  spent.set(pdb, count + 1);
  // The Eviction API trusts the PDB's status, which stays open for as long as the controller manager lags.
  return count + reserved < Math.min(availability.allowedBy(pdb), availability.allowedByCount(pdb));
}

/**
 * A Deployment's pods are released in rounds of up to its `maxSurge`. `round` counts those that this pass has admitted,
 * by Deployment.
 */
function admitToRound(pod: Pod, round: Map<string, number>, context: Context): boolean {
  const { snapshot, removals, availability, surges } = context;
  const key = keyOf(workloadAbove(pod.owner ?? pod, snapshot));
  const begun = removals.unfinishedFor(pod).filter(({ awaitsSuccessor }) => awaitsSuccessor).length;
  const admitted = round.get(key) ?? 0;
  // A pod that is already recorded belongs to the round that has begun.
  if ((begun > 0 && !removals.isRecorded(pod)) || begun + admitted >= surges.limitFor(pod)) return false;
  const [pdb] = availability.pdbsOver(pod);
  const health = availability.healthAround(pod);
  const isHealthy = pdb ? availability.allowsAfterSurge(pdb) : begun > 0 || !(health?.unready || health?.short);
  if (!isHealthy || !surges.canRelease(pod)) return false;
  round.set(key, admitted + 1);
  return true;
}

/** The first pod of each workload, or as many as its PDB or its `maxSurge` allows. */
function withinDisruptionBudgets(pods: readonly Pod[], context: Context): Pod[] {
  const { snapshot, removals, availability, surges } = context;
  const spent = new Map<Pdb, number>();
  const round = new Map<string, number>();
  const busy = new Set<string>();
  return pods.filter((pod) => {
    if (surges.appliesTo(pod)) return admitToRound(pod, round, context);
    const [pdb] = availability.pdbsOver(pod);
    if (pdb) return spend(pod, pdb, spent, availability.surplusUnder(pdb), availability);
    const health = availability.healthAround(pod);
    if (!pod.owner || !health) return true;
    const key = keyOf(workloadAbove(pod.owner, snapshot));
    const awaitsOther = removals
      .unfinishedFor(pod)
      .some(({ unsent }) => unsent !== pod && (!unsent || !removals.isRecorded(pod)));
    if (busy.has(key) || awaitsOther || (pod.ready && (health.unready || health.short))) return false;
    busy.add(key);
    return true;
  });
}

/**
 * A pod that is evicted ahead of larger ones may take room that they needed. This halves the batch until all pods still
 * fit when the batch goes first. It leaves the cluster state as it found it.
 */
function trimToFit(evictionBatch: Pod[], selection: Selection, start: Checkpoint): Pod[] {
  const { cluster, moves } = selection;
  const movesByPod = new Map(moves.map((move) => [move.pod, move]));
  const candidates = [...selection.chosen.values()];
  const replay = (order: readonly PlannedMove[]): boolean => {
    cluster.rollback(start);
    return placePods(selection, candidates, order).stranded.length === 0;
  };

  let replayed = false;
  let kept = evictionBatch;
  for (; kept.length > 0; kept = kept.slice(0, Math.floor(kept.length / 2))) {
    const first = kept.flatMap((pod) => movesByPod.get(pod) ?? []);
    const isAsPlanned = first.every((move, index) => move === moves[index]);
    if (isAsPlanned && first.length <= 1) break;
    const early = new Set(first);
    const later = moves.filter((move) => !early.has(move));
    replayed = true;
    // Successors that are made together reach the scheduler in no fixed order.
    if (replay([...first.toReversed(), ...later]) && (isAsPlanned || replay([...first, ...later]))) break;
  }
  if (replayed) replay(moves);
  return kept;
}
