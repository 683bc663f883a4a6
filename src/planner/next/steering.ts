import type { Snapshot } from '../../model/snapshot.js';
import { isDeparting, type Managed, type NodeVerdict, type Outcome } from '../outcome.js';
import { isBeingRemovedByOthers } from '../pools/members.js';
import type { Member } from '../pools/pool.js';

/** What all the moves in flight ask of the other nodes. */
export interface Traffic {
  readonly draining: boolean;
  /** Evicted pods must not settle below this weight. */
  readonly minWeight: number;
  readonly destinations: ReadonlySet<Member | undefined>;
  /** Someone else is replacing a node that still has pods. */
  readonly displaced: boolean;
}

export function trafficOf({ nodes }: Outcome, started: ReadonlySet<NodeVerdict>, snapshot: Snapshot): Traffic {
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
  return { draining, minWeight, destinations, displaced };
}

/** Whether the node should be the scheduler's last choice. */
export function isSteered({ pool, member, verdict, departure }: Managed, traffic: Traffic): boolean {
  if (member.instance?.drifted) return false;
  // Karpenter would see no room for those pods on a steered replacement, and launch one after another.
  if (traffic.displaced && pool.spec.autoscaler === 'Karpenter') return false;
  if (pool.weight < traffic.minWeight) return true;
  // Karpenter reads a soft taint as a hard one, and would launch nodes sooner than use this.
  return departure !== undefined && (pool.spec.autoscaler !== 'Karpenter' || verdict === 'Hold' || traffic.draining);
}
