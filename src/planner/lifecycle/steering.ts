import type { Taint } from '../../api/pod-spec.js';
import { LEAVING_TAINT, SAVE_TAINT, STEER_TAINT } from '../../model/names.js';
import type { RemovalRecord } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isRemoving, type ManagedVerdict, type NodeVerdict, type Plan } from '../plan/plan.js';
import { isBeingRemovedByOthers } from '../pools/managed-nodes.js';
import type { ManagedNode } from '../pools/pool.js';

/** What all the moves in flight ask of the other nodes. */
export interface MovesInFlight {
  readonly draining: boolean;
  /** Evicted pods must not settle below this weight. */
  readonly minWeight: number;
  readonly destinations: ReadonlySet<ManagedNode | undefined>;
  /** Someone else is replacing a node that still has pods. */
  readonly displaced: boolean;
  readonly saved: Plan['saved'];
  readonly keptForWaking: Plan['keptForWaking'];
}

export function movesInFlight(
  { nodes, saved, keptForWaking }: Plan,
  started: ReadonlySet<NodeVerdict>,
  snapshot: Snapshot,
): MovesInFlight {
  const destinations = new Set<ManagedNode | undefined>();
  let draining = false;
  let minWeight = Number.NEGATIVE_INFINITY;
  for (const verdict of nodes) {
    const removal = verdict.node.record?.removal;
    if (!isRemoving(verdict) || !(removal || started.has(verdict))) continue;
    const { planned, pool } = verdict;
    if (planned.moves.length === 0 && !removal?.evictions) continue;
    draining = true;
    for (const { to } of planned.moves) destinations.add(to?.managed);
    if (planned.reason === 'Turndown') continue;
    minWeight = Math.max(minWeight, planned.reason === 'Underweight' ? pool.weight + 1 : pool.weight);
  }
  const displaced = nodes.some(
    ({ node, managed }) =>
      (managed?.instance?.drifted || managed?.state === 'Leaving' || isBeingRemovedByOthers(node)) &&
      [...snapshot.podsOn(node.name)].some(({ role, deleting }) => role !== 'Daemon' && !deleting),
  );
  return { draining, minWeight, destinations, displaced, saved, keptForWaking };
}

/** The scheduler counts soft taints, so it fills the open nodes first, then the saved ones, and the steered ones last. */
export function taintsOf(verdict: ManagedVerdict, removal: RemovalRecord | undefined, moves: MovesInFlight): Taint[] {
  const { saved } = moves;
  if (!removal && !isSteered(verdict, moves)) return saved.has(verdict.node.name) ? [SAVE_TAINT] : [];
  const soft =
    saved.size > 0 && verdict.pool.spec.autoscaler !== 'Karpenter' ? [STEER_TAINT, SAVE_TAINT] : [STEER_TAINT];
  // A pod that tolerates the hard taint is still put off by the soft ones.
  return removal?.phase === 'Draining' ? [...soft, LEAVING_TAINT] : soft;
}

function isSteered({ pool, managed, verdict, reason, planned }: ManagedVerdict, moves: MovesInFlight): boolean {
  if (managed.instance?.drifted) return false;
  // Karpenter would see no room for those pods on a steered replacement, and launch one after another.
  if (moves.displaced && pool.spec.autoscaler === 'Karpenter') return false;
  if (pool.weight < moves.minWeight) return true;
  // The scheduler prefers an empty node, and would fill the room that sleeping pods need in the morning.
  if (moves.keptForWaking.has(managed.node.name)) return moves.draining || pool.spec.autoscaler !== 'Karpenter';
  // Karpenter reads a soft taint as a hard one, and would launch nodes sooner than use this.
  const isHeld = verdict === 'Hold' || reason.code === 'Spare';
  return planned !== undefined && (pool.spec.autoscaler !== 'Karpenter' || isHeld || moves.draining);
}
