import type { Reason } from '../../core/reason.js';
import { hasBoundaries } from '../../pools/billing.js';
import type { Pool } from '../../pools/pool.js';
import { type Candidate, isTurnedDown } from '../candidates.js';
import type { Context } from '../context.js';
import { search } from '../search/search.js';
import type { Selection } from '../selection.js';
import { isUnderweight } from './move-up.js';

const BEHIND_DRAINS: Reason = { code: 'Queued', message: 'it is looked at again when the drains under way end' };

/** Empty and Underutilized: removes the nodes whose pods fit on the nodes that stay. It launches nothing. */
export function consolidate(selection: Selection, { removals }: Context): void {
  const draining = new Set<Pool>();
  for (const { pool, managed, removal } of removals.all) {
    const isOver = removal.state === 'Released' || managed.state === 'Leaving';
    if (removal.reason === 'Underutilized' && removal.pods.length > 0 && !isOver) draining.add(pool);
  }
  const mayOnlyMoveUp = (candidate: Candidate): boolean => isUnderweight(candidate) && candidate.reasons.length === 1;
  const open = selection.open((candidate) => !mayOnlyMoveUp(candidate) && !isTurnedDown(candidate));
  for (const candidate of selection.refuseDestinations(open)) {
    // A node that joins drains under way competes with them for the last gaps, and its evictions may save nothing.
    // It waits for them to end, unless it has a charge to beat.
    const { stateNode, wasChosen, evictions } = candidate;
    const waits = draining.has(stateNode.pool) && !wasChosen && evictions > 0;
    if (waits && !hasBoundaries(stateNode.pool.spec.billing)) selection.refuse(candidate, BEHIND_DRAINS);
    else selection.triedOnSpareRoom.push(candidate);
  }
  search(selection, selection.triedOnSpareRoom, { obeysBudgets: true });
}
