import type { Taint } from '../../api/pod-spec.js';
import { LEAVING_TAINT, SAVE_TAINT, STEER_TAINT } from '../../model/names.js';
import type { Removal } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isDeparting, type Managed, type NodeVerdict, type Outcome } from '../plan/plan.js';
import { isBeingRemovedByOthers } from '../pools/managed-nodes.js';
import type { Member } from '../pools/pool.js';

/** What all the moves in flight ask of the other nodes. */
export interface Traffic {
  readonly draining: boolean;
  /** Evicted pods must not settle below this weight. */
  readonly minWeight: number;
  readonly destinations: ReadonlySet<Member | undefined>;
  /** Someone else is replacing a node that still has pods. */
  readonly displaced: boolean;
  readonly saved: Outcome['saved'];
  readonly keptForWaking: Outcome['keptForWaking'];
}

export function trafficOf(
  { nodes, saved, keptForWaking }: Outcome,
  started: ReadonlySet<NodeVerdict>,
  snapshot: Snapshot,
): Traffic {
  const destinations = new Set<Member | undefined>();
  let draining = false;
  let minWeight = Number.NEGATIVE_INFINITY;
  for (const verdict of nodes) {
    const removal = verdict.node.record?.removal;
    if (!isDeparting(verdict) || !(removal || started.has(verdict))) continue;
    const { departure, pool } = verdict;
    if (departure.moves.length === 0 && !removal?.evictions) continue;
    draining = true;
    for (const { to } of departure.moves) destinations.add(to?.member);
    if (departure.reason === 'Turndown') continue;
    minWeight = Math.max(minWeight, departure.reason === 'Underweight' ? pool.weight + 1 : pool.weight);
  }
  const displaced = nodes.some(
    ({ node, member }) =>
      (member?.instance?.drifted || member?.state === 'Leaving' || isBeingRemovedByOthers(node)) &&
      [...snapshot.podsOn(node.name)].some(({ role, deleting }) => role !== 'Resident' && !deleting),
  );
  return { draining, minWeight, destinations, displaced, saved, keptForWaking };
}

/** The scheduler counts soft taints, so it fills the open nodes first, then the saved ones, and the steered ones last. */
export function taintsOf(verdict: Managed, removal: Removal | undefined, traffic: Traffic): Taint[] {
  const { saved } = traffic;
  if (!removal && !isSteered(verdict, traffic)) return saved.has(verdict.node.name) ? [SAVE_TAINT] : [];
  const soft =
    saved.size > 0 && verdict.pool.spec.autoscaler !== 'Karpenter' ? [STEER_TAINT, SAVE_TAINT] : [STEER_TAINT];
  // A pod that tolerates the hard taint is still put off by the soft ones.
  return removal?.phase === 'Draining' ? [...soft, LEAVING_TAINT] : soft;
}

function isSteered({ pool, member, verdict, reason, departure }: Managed, traffic: Traffic): boolean {
  if (member.instance?.drifted) return false;
  // Karpenter would see no room for those pods on a steered replacement, and launch one after another.
  if (traffic.displaced && pool.spec.autoscaler === 'Karpenter') return false;
  if (pool.weight < traffic.minWeight) return true;
  // The scheduler prefers an empty node, and would fill the room that sleeping pods need in the morning.
  if (traffic.keptForWaking.has(member.node.name)) return traffic.draining || pool.spec.autoscaler !== 'Karpenter';
  // Karpenter reads a soft taint as a hard one, and would launch nodes sooner than use this.
  const isHeld = verdict === 'Hold' || reason.code === 'Spare';
  return departure !== undefined && (pool.spec.autoscaler !== 'Karpenter' || isHeld || traffic.draining);
}
