import type { Pod } from '../../../model/pod.js';
import { qualifiedName } from '../../../model/wire.js';
import type { StateNode } from '../../cluster-state/cluster-state.js';
import { largestFirst } from '../../core/pod-order.js';
import type { Reason } from '../../core/reason.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import { atMinimum, destinationOf, noRoomFor, type Selection } from '../selection.js';
import { DrainSimulator } from './drain-simulator.js';
import { ALL_AT_ONCE, type Pace } from './eviction-order.js';
import { firstPlan } from './first-plan.js';
import { improve } from './improve.js';
import { isReady } from './place-pods.js';
import { spareRoom } from './room.js';
import { bestToLoseFirst, newPrice } from './score.js';

/** The share of the allowance that may go on finding the candidates that cannot leave even alone. */
const SCREENING = 0.1;
/** It is not begun unless it would get through this share of their pods. The rehearsals find such candidates too. */
const WORTH_SCREENING = 0.25;

export interface SearchOptions {
  readonly pace?: Pace;
  /** The pools in which a turndown may launch nodes that are cheaper than the ones it has. */
  readonly pools?: readonly Pool[];
  /** By default, the nodes that are Ready. */
  readonly isDestination?: (stateNode: StateNode) => boolean;
}

/**
 * Chooses, all at once, the candidates whose pods fit the nodes that remain: as much cost as it can, for as few
 * evictions as it can. Those it takes are accepted into the selection, and the rest get a refusal.
 *
 * A set counts only once it has been rehearsed, with the scheduler's own preference placing each pod.
 */
export function search(selection: Selection, candidates: readonly Candidate[], options: SearchOptions = {}): void {
  if (candidates.length === 0) return;
  const { pace = ALL_AT_ONCE, pools = [], isDestination = isReady } = options;
  const simulator = new DrainSimulator(selection, pace, isDestination);
  const ranked = bestToLoseFirst(candidates);
  const room = spareRoom(selection, isDestination);
  const offers = pools.filter((pool) => newPrice(pool) !== undefined && !selection.cluster.whyFull(pool, 'Turndown'));
  const stuck = screen(ranked, simulator);

  const first = firstPlan(ranked, room, stuck, simulator);
  // Trading one steered node for another would have taints flit from node to node on every pass.
  const isUnderWay = first.leaving.some(({ wasChosen, evictions }) => wasChosen && evictions > 0);
  const hopeful = ranked.filter((candidate) => offers.length > 0 || !stuck.has(candidate));
  simulator.commit(
    isUnderWay && offers.length === 0 ? first : improve(first, { ranked: hopeful, offers, room }, simulator),
  );
  settleTheRest(selection, ranked, stuck);
}

/** The candidates that cannot go even alone, each with the pod that would find no room. */
function screen(ranked: readonly Candidate[], simulator: DrainSimulator): Map<Candidate, Pod> {
  const stuck = new Map<Candidate, Pod>();
  if (simulator.shareToTryAlone(ranked) * WORTH_SCREENING > SCREENING) return stuck;
  for (const candidate of ranked) {
    if (simulator.spent >= SCREENING) break;
    if (candidate.wasChosen || candidate.pods.length === 0) continue;
    const pod = simulator.strandedAlone(candidate, candidate.pods.toSorted(largestFirst));
    if (pod) stuck.set(candidate, pod);
  }
  simulator.clear();
  return stuck;
}

/** Says why each of the others stays. An empty node that no pod is moving to has no reason to. */
function settleTheRest(selection: Selection, ranked: readonly Candidate[], stuck: ReadonlyMap<Candidate, Pod>): void {
  const rest = ranked.filter(({ stateNode }) => !selection.chosen.has(stateNode.node));
  const sources = rest.some(({ pods }) => pods.length === 0) ? selection.sourcesByDestination() : undefined;
  for (const candidate of rest) {
    const { stateNode, pods } = candidate;
    const [stranded, source] = [stuck.get(candidate), sources?.get(stateNode)];
    if (selection.removableIn(stateNode.pool) <= 0) selection.refusals.set(candidate, atMinimum(stateNode.pool));
    else if (stranded) selection.refusals.set(candidate, noRoomFor(stranded, candidate));
    else if (pods.length > 0) selection.refusals.set(candidate, tooFull(pods));
    else if (source) selection.refusals.set(candidate, destinationOf(source));
    else {
      selection.close(candidate);
      selection.accept([candidate], []);
    }
  }
}

function tooFull(pods: readonly Pod[]): Reason {
  const largest = qualifiedName(pods.reduce((a, b) => (largestFirst(a, b) <= 0 ? a : b)));
  const what = pods.length > 1 ? `${largest} and ${pods.length - 1} more` : largest;
  return { code: 'NoRoom', message: `the nodes that stay have no room left for pod ${what}` };
}
