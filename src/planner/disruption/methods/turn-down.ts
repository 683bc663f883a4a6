import { stillRemembered } from '../../core/backoff.js';
import type { Pool } from '../../pools/pool.js';
import { isTurnedDown } from '../candidates.js';
import type { Context } from '../context.js';
import { search } from '../search/search.js';
import type { Selection } from '../selection.js';

/** Turndown: in pools that are down, pods may move to any weight, and to new nodes that are cheaper than the old. */
export function turnDown(selection: Selection, { pools, removals, clock }: Context): void {
  // A turndown launches all its new nodes at once, and none soon after a drain has failed. It might never settle otherwise.
  const isMoving = removals.all.some(
    ({ removal }) => removal.reason === 'Turndown' && removal.pods.length > 0 && removal.state !== 'Drained',
  );
  const hasFailed = ({ state, nodes }: Pool): boolean =>
    state === 'Down' && nodes.some(({ node }) => stillRemembered(node.record?.backoff, clock));
  const candidates = selection.refuseDestinations(selection.undecided(isTurnedDown));
  search(selection, candidates, { pools: isMoving || pools.some(hasFailed) ? [] : pools });
}
