import { LEAVING_TAINT } from '../../model/names.js';
import type { Pod } from '../../model/pod.js';
import type { Snapshot } from '../../model/snapshot.js';
import { tolerates } from '../../scheduling/static-fit.js';
import type { Wants } from '../desired/desired-state.js';
import { isDeparting, type Outcome, realMoves } from '../plan/plan.js';
import { daemonsToEvict } from '../shutdown/daemons.js';

/** Sends the evictions that an earlier pass has written down. */
export function wantEvictions(wants: Wants, snapshot: Snapshot, { wave, drains, nodes, protection }: Outcome): void {
  for (const pod of wave) {
    const removal = snapshot.nodes.get(pod.nodeName ?? '')?.record?.removal;
    if (!removal || !drains.isRecorded(pod)) continue;
    const message = `Evicted so that node ${pod.nodeName} can go (${removal.reason})`;
    wants.act({
      type: 'Evict',
      target: pod,
      notices: [{ about: pod, reason: 'Evicted', message, cause: removal.reason }],
    });
  }

  // Placeholders serve nobody, so they need no record. They go after the real pods have had first pick of the room.
  for (const verdict of nodes) {
    if (!isDeparting(verdict) || verdict.node.record?.removal?.phase !== 'Draining') continue;
    if (realMoves(verdict.departure).length > 0) continue;
    for (const { pod } of verdict.departure.moves) if (wouldStayAway(pod)) wants.act({ type: 'Evict', target: pod });
    if (protection.halt) continue;
    for (const pod of daemonsToEvict(verdict.node, snapshot)) wants.act({ type: 'Evict', target: pod });
  }
}

function wouldStayAway({ nodeName, shape }: Pod): boolean {
  return nodeName !== undefined && !tolerates(shape.tolerations, LEAVING_TAINT);
}
