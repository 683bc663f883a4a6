import type { Pool } from '../../pools/pool.js';
import { type Candidate, isTurnedDown } from '../candidates.js';
import type { Context } from '../context.js';
import { chooseEvictionBatch } from '../eviction-batch.js';
import { noRoomFor } from '../no-room.js';
import { reschedule } from '../rescheduling.js';
import { search } from '../search/search.js';
import type { Selection } from '../selection.js';
import { moveUp } from './move-up.js';
import { resumeReplacement, searchDrains } from './replace/resume.js';
import { offeringsForTurndown } from './turn-down.js';

/** Plans the rest of each drain that has begun, and chooses the pods to evict now. */
export function resumeDrains(selection: Selection, context: Context): void {
  const { cluster, pools } = context;
  const draining = selection.ongoing((candidate) => !isWaiting(candidate));
  // A drain that has to be cancelled opens its node again, and that room may let the others finish.
  for (const { stateNode } of draining) cluster.reopen(stateNode.node);
  const start = searchDrains(selection, draining);
  if (selection.moves.length > 0 || draining.some(({ evictions }) => evictions > 0)) {
    selection.evictionBatch = chooseEvictionBatch(selection, start, context);
  }
  // A new node can turn Ready and then get a start-up taint back. A drain that needs it goes on, but evicts nothing yet.
  if (pools.some(({ nodes }) => nodes.some(({ state }) => state === 'Starting'))) {
    const stalled = selection.refuseDestinations(selection.ongoing((candidate) => !isWaiting(candidate)));
    search(selection, stalled, { isDestination: ({ node }) => node.real !== undefined });
  }
}

/** Plans again each removal that is waiting for a new node, so that it keeps its claim on that node. */
export function resumeReplacements(selection: Selection, { pools }: Context): void {
  const waiting = selection.refuseDestinations(selection.ongoing(isWaiting));
  const movingUp = waiting.filter(({ ongoing }) => ongoing?.removal.reason === 'Underweight');
  for (const candidate of movingUp) moveUp(selection, candidate, pools);

  const recorded = waiting.filter((candidate) => candidate.ongoing?.removal.launches && !isTurnedDown(candidate));
  resumeReplacement(selection, recorded);

  const others = waiting.filter((candidate) => !movingUp.includes(candidate) && !recorded.includes(candidate));
  const down = others.filter(isTurnedDown);
  search(selection, down, {
    offerings: offeringsForTurndown(selection, down, recordedPools(down, pools)),
    isDestination: () => true,
  });

  const rest = selection.refuseDestinations(others.filter((candidate) => !selection.isChosen(candidate)));
  if (!rest[0]) return;
  const reason = isTurnedDown(rest[0]) ? 'Turndown' : 'Underutilized';
  const stranded = reschedule(selection, rest, (pods) => {
    const { minWeight } = pods;
    pods.ontoFreeRoom(({ weight }) => weight >= minWeight);
    pods.ontoNewNodes(recordedPools(rest, pools), reason);
  });
  if (stranded)
    for (const each of rest)
      selection.refuse(each, noRoomFor(stranded, each, selection, '; its replacement did not come'));
}

function isWaiting({ ongoing }: Candidate): boolean {
  return ongoing?.removal.state === 'WaitingForReplacement';
}

/** The pools from which the removals are waiting for nodes. */
function recordedPools(group: readonly Candidate[], pools: readonly Pool[]): Pool[] {
  return pools.filter(({ name }) => group.some(({ ongoing }) => ongoing?.removal.into?.includes(name)));
}
