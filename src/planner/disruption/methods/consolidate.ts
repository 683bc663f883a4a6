import type { Reason } from '../../core/reason.js';
import { hasPeriods } from '../../pools/billing.js';
import type { Pool } from '../../pools/pool.js';
import type { Context } from '../context.js';
import { search } from '../search/search.js';
import type { Selection } from '../selection.js';

const BEHIND_DRAINS: Reason = { code: 'Queued', message: 'it is looked at again when the drains under way end' };

/** Empty and Underutilized: removes the nodes whose pods fit on the nodes that stay. It launches nothing. */
export function consolidate(selection: Selection, { removals }: Context): void {
  const draining = new Set<Pool>();
  for (const { pool, managed, removal } of removals.all) {
    const isOver = removal.state === 'Released' || managed.state === 'Leaving';
    if (removal.reason === 'Underutilized' && removal.pods.length > 0 && !isOver) draining.add(pool);
  }
  // An Underweight node with no pods has nothing to move up, and simply goes.
  const candidates = selection.undecided(({ reasons, pods }) =>
    reasons.some(
      (each) => each === 'Empty' || each === 'Underutilized' || (each === 'Underweight' && pods.length === 0),
    ),
  );
  for (const candidate of selection.refuseDestinations(candidates)) {
    // A node that joins drains under way competes with them for the last gaps, and its evictions may save nothing.
    // It waits for them to end, unless it has a charge to beat.
    const { stateNode, wasChosen, evictions } = candidate;
    const waits = draining.has(stateNode.pool) && !wasChosen && evictions > 0;
    if (waits && !hasPeriods(stateNode.pool.spec.billing)) selection.refuse(candidate, BEHIND_DRAINS);
    else selection.triedOnFreeRoom.push(candidate);
  }
  search(selection, selection.triedOnFreeRoom, { obeysBudgets: true });
}
