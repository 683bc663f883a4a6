/** The annotations that keep another autoscaler from removing a node. */

import { DAY, HOUR, SECOND } from '../../api/duration.js';
import { DO_NOT_DISRUPT, KARPENTER_POOL_LABEL, SCALE_DOWN_DISABLED } from '../../model/names.js';
import type { Node } from '../../model/node.js';
import { isControlPlane } from '../../model/node.js';
import type { RemovalRecord } from '../../model/record.js';
import type { ReasonCode } from '../core/reason.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import { annotationPointer, type DesiredState } from '../desired/desired-state.js';
import type { ManagedVerdict, NodeVerdict, Plan } from '../plan/plan.js';
import { turndownsOf } from '../policies/turndown/sleep-field.js';
import { hasBoundaries } from '../pools/billing.js';
import { hasOwnAutoscaler, type Pool } from '../pools/pool.js';
import { whyDataKeeps } from '../storage/local-volumes.js';
import type { MovesInFlight } from './steering.js';

/** A node that stays for one of these looks unneeded to another autoscaler. */
const HELD_FOR: readonly ReasonCode[] = ['PaidTime', 'Destination', 'Waking', 'Pinned', 'Reserved'];
/** ebbtide will never remove a node that stays for one of these, so its autoscaler must be free to. */
const LEFT_FOR: readonly ReasonCode[] = ['NotEnabled', 'NoProvider'];

export function holdKeyOf({ spec }: Pool): string {
  return spec.autoscaler === 'Karpenter' ? DO_NOT_DISRUPT : SCALE_DOWN_DISABLED;
}

/** A paid node is held while still busy, since its autoscaler could otherwise take it the moment that it empties. */
export function isHeld(
  { pool, managed, node, reason }: ManagedVerdict,
  removal: RemovalRecord | undefined,
  moves: MovesInFlight,
  { localVolumes, keptForWaking }: Plan,
): boolean {
  if (!hasOwnAutoscaler(pool) || !pool.remover || managed.instance?.drifted || reason.code === 'UserHold') return false;
  if (keptForWaking.has(node.name) || whyDataKeeps(localVolumes.get(node.name))) return true;
  if (removal) return pool.remover === 'Provider' || (removal.phase !== 'Released' && removal.drainedAt === undefined);
  const { billing, disruption } = pool.spec;
  const removes =
    (disruption.consolidationPolicy.length > 0 || pool.state === 'Down') && !LEFT_FOR.includes(reason.code);
  const timesRemovals = removes && hasBoundaries(billing);
  return timesRemovals || HELD_FOR.includes(reason.code) || moves.destinations.has(managed) || isNewcomer(node, pool);
}

/** Whether the node came during the pool's present launch. Creation times have no fraction of a second. */
export function isNewcomer(node: Node, { record: { launch } }: Pool): boolean {
  return launch !== undefined && node.createdAt > launch.firstAt - SECOND;
}

/** A hold with no end in sight is renewed daily, so that one left by a dead controller still shows as overdue. */
export function holdExpiry({ node, verdict, paidUntil }: NodeVerdict, clock: RequeueClock): number {
  if (verdict === 'Hold' && paidUntil !== undefined) return paidUntil;
  const present = node.record?.holdUntil ?? 0;
  return clock.reachedOrRequeue(present - HOUR) ? clock.now + DAY : present;
}

/**
 * A sleep empties the node of a local volume, and an autoscaler that ebbtide has not been told of would remove it with
 * the data. So such a node is held for the night, although no pool policy manages it.
 */
export function wantUnmanagedHolds(
  desired: DesiredState,
  { nodes, turndown, localVolumes }: Plan,
  clock: RequeueClock,
): void {
  const sleepingUnder = new Map<string, string>();
  for (const decision of turndown.decisions) {
    const { workload } = decision.group;
    const by = decision.state === 'Sleep' ? decision.by[0]?.policy.id : turndownsOf(workload)[0];
    if (by !== undefined) sleepingUnder.set(workload.namespace, by);
  }
  for (const verdict of sleepingUnder.size > 0 ? nodes : []) {
    const { node, pool } = verdict;
    if (pool?.active || isControlPlane(node)) continue;
    const [by] = [...localVolumes.get(node.name)]
      .flatMap(({ claim, disposable }) => (claim && !disposable && sleepingUnder.get(claim.namespace)) || [])
      .sort();
    if (by === undefined) continue;
    const key = KARPENTER_POOL_LABEL in node.labels ? DO_NOT_DISRUPT : SCALE_DOWN_DISABLED;
    desired.mark(node, by, {
      fields: { [annotationPointer(key)]: 'true' },
      record: { holdUntil: holdExpiry(verdict, clock) },
    });
  }
}
