import type { Pool } from '../../pools/pool.js';
import { isPriced, type PricedOffering } from '../../pools/prices.js';
import type { Candidate } from '../candidates.js';
import type { Context } from '../context.js';
import { Rescheduling, reschedule, reschedulingTries } from '../rescheduling.js';
import { LEAST_SAVING } from '../search/score.js';
import type { Selection } from '../selection.js';

/** The most nodes that one new node replaces. */
const LARGEST_GROUP = 4;

/** Underutilized: replaces nodes whose pods fit on no other node with one new node that costs less. */
export function replaceWithCheaper(selection: Selection, { cluster, pools }: Context): void {
  const offerings = cluster.pricedOfferings(pools, 'Underutilized');
  // Swapping nodes for others of the same kind only repacks their pods, and that is not worth a launch.
  const hasAlternative = ({ stateNode }: Candidate): boolean =>
    isPriced(stateNode) && offerings.some(({ pool, price }) => pool !== stateNode.pool || price !== stateNode.price);
  const emptiestFirst = selection.triedOnFreeRoom
    .filter((candidate) => candidate.reasons.includes('Underutilized') && hasAlternative(candidate))
    .sort((a, b) => fullness(a) - fullness(b));
  const remaining = (): Candidate[] => emptiestFirst.filter((candidate) => !selection.isChosen(candidate));

  for (const candidate of remaining().slice(0, reschedulingTries(selection))) {
    const others = remaining().filter((other) => other !== candidate);
    for (let more = 0; more < LARGEST_GROUP && more <= others.length && !selection.isChosen(candidate); more++) {
      replaceGroup(selection, [candidate, ...others.slice(0, more)], offerings);
    }
  }
}

function replaceGroup(selection: Selection, group: readonly Candidate[], offerings: readonly PricedOffering[]): void {
  const isRemovable = ({ stateNode: { pool } }: Candidate): boolean =>
    group.filter(({ stateNode }) => stateNode.pool === pool).length <= selection.removableIn(pool);
  if (!group.every(isRemovable)) return;
  const place = (pods: Rescheduling, pool: Pool): void => {
    const { minWeight } = pods;
    pods.ontoFreeRoom(
      (node) => node.weight >= minWeight && (node.state === 'Ready' || node.launchReason !== 'PendingPods'),
    );
    if (pool.weight >= minWeight) pods.ontoNewNodes([pool], 'Underutilized');
  };

  const toBeat = group.reduce((sum, { stateNode }) => sum + stateNode.cost, 0) - LEAST_SAVING;
  let best: { pool: Pool; cost: number } | undefined;
  for (const { pool } of offerings.filter(({ price }) => price < toBeat)) {
    const cost = selection.cluster.preview(() => {
      const pods = new Rescheduling(selection, group);
      place(pods, pool);
      return pods.waiting.length === 0 && pods.launches.length <= 1 ? (pods.launches[0]?.cost ?? 0) : Infinity;
    });
    if (cost < (best?.cost ?? toBeat)) best = { pool, cost };
  }
  if (best) reschedule(selection, group, (pods) => place(pods, best.pool));
}

function fullness({ stateNode: { node } }: Candidate): number {
  return Math.max(node.usage.cpu / node.allocatable.cpu, node.usage.memory / node.allocatable.memory);
}
