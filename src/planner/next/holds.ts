/** The annotations that keep another autoscaler from removing a node. */
import { DAY, HOUR, SECOND } from '../../api/duration.js';
import { AUTOSCALER_NODE_HOLD, KARPENTER_DO_NOT_DISRUPT } from '../../model/names.js';
import type { Node } from '../../model/node.js';
import type { Removal } from '../../model/record.js';
import type { Alarm } from '../alarm.js';
import { hasBoundaries } from '../billing.js';
import type { Managed } from '../outcome.js';
import { hasOwnAutoscaler, type Pool } from '../pools/pool.js';
import type { ReasonCode } from '../reason.js';
import type { Traffic } from './steering.js';

/** A node that stays for one of these looks unneeded to another autoscaler. */
const HELD_FOR: readonly ReasonCode[] = ['PaidTime', 'Destination', 'Waking', 'Pinned', 'LocalVolume', 'Reserved'];
/** ebbtide will never remove a node that stays for one of these, so its autoscaler must be free to. */
const LEFT_FOR: readonly ReasonCode[] = ['NotEnabled', 'NoProvider'];

export function holdKeyOf({ spec }: Pool): string {
  return spec.autoscaler === 'Karpenter' ? KARPENTER_DO_NOT_DISRUPT : AUTOSCALER_NODE_HOLD;
}

/** A paid node is held while still busy, since its autoscaler could otherwise take it the moment that it empties. */
export function isHeld(
  { pool, member, node, reason }: Managed,
  removal: Removal | undefined,
  traffic: Traffic,
): boolean {
  if (!hasOwnAutoscaler(pool) || !pool.remover || member.instance?.drifted || reason.code === 'UserHold') return false;
  if (removal) return pool.remover === 'Provider' || (removal.phase !== 'Released' && removal.drainedAt === undefined);
  const { billing, disruption } = pool.spec;
  const removes =
    (disruption.consolidationPolicy.length > 0 || pool.phase === 'Down') && !LEFT_FOR.includes(reason.code);
  const timesRemovals = removes && hasBoundaries(billing);
  return timesRemovals || HELD_FOR.includes(reason.code) || traffic.destinations.has(member) || isNewcomer(node, pool);
}

/** Whether the node came during the pool's present launch. Creation times have no fraction of a second. */
export function isNewcomer(node: Node, { notes: { launch } }: Pool): boolean {
  return launch !== undefined && node.createdAt > launch.firstAt - SECOND;
}

/** A hold with no end in sight is renewed daily, so that one left by a dead controller still shows as overdue. */
export function holdExpiry({ node, verdict, paidUntil }: Managed, alarm: Alarm): number {
  if (verdict === 'Hold' && paidUntil !== undefined) return paidUntil;
  const present = node.record?.holdUntil ?? 0;
  return alarm.reached(present - HOUR) ? alarm.now + DAY : present;
}
