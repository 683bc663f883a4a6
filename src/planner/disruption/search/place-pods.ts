import { memo } from '../../../model/index.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import type { StateNode } from '../../cluster-state/cluster-state.js';
import type { Candidate } from '../candidates.js';
import type { PlannedMove, Selection } from '../selection.js';
import { Eligibility, type PodClass } from './eligibility.js';
import type { Eviction } from './eviction-order.js';

export interface Placement {
  readonly moves: PlannedMove[];
  /** The pods that found no room. */
  readonly stranded: Eviction[];
}

export function isReady({ state }: StateNode): boolean {
  return state === 'Ready';
}

/** The nodes that may take pods, pass the test, and have not been chosen to go. */
export function destinationsOf({ cluster, chosen }: Selection, test: (stateNode: StateNode) => boolean): StateNode[] {
  return cluster
    .schedulableNodes((each) => test(each) && !chosen.has(each.node))
    .map((node) => cluster.stateNodeOf(node));
}

/** Drains the candidates in the cluster state, letting the simulated scheduler place each pod in turn. */
export function placePods(
  selection: Selection,
  candidates: readonly Candidate[],
  order: readonly Eviction[],
  isDestination: (stateNode: StateNode) => boolean = isReady,
): Placement {
  const eligibility = new Eligibility(
    destinationsOf(selection, isDestination),
    [{ pods: order.map(({ pod }) => pod), shapes: order.map(({ shape }) => shape) }],
    selection.cluster.snapshot,
  );
  return placeOnEligible(selection, candidates, order, eligibility);
}

/** The same, for a caller that knows which nodes each pod can use. `launched` are new nodes that any pod may try. */
export function placeOnEligible(
  selection: Selection,
  candidates: readonly Candidate[],
  order: readonly Eviction[],
  eligibility: Eligibility,
  launched: readonly StateNode[] = [],
): Placement {
  const { cluster } = selection;
  const closed = new Set(candidates.map(({ stateNode }) => stateNode.node));
  for (const candidate of candidates) selection.taintForDrain(candidate);
  const lists = new Map<number, Map<PodClass, NodeInfo[]>>();
  const destinations = (podClass: PodClass, minWeight: number): NodeInfo[] =>
    memo(
      memo(lists, minWeight, () => new Map()),
      podClass,
      () => [
        ...eligibility.nodesOf(podClass).filter((node) => !closed.has(node)),
        ...launched.filter(({ weight }) => weight >= minWeight).map(({ node }) => node),
      ],
    );

  const placement: Placement = { moves: [], stranded: [] };
  let among: readonly NodeInfo[] = [];
  let lastClass: PodClass | undefined;
  let lastWeight = 0;
  for (const eviction of order) {
    const { pod, shape, from } = eviction;
    const podClass = eligibility.classOf(eviction);
    if (podClass !== lastClass || from.minWeight !== lastWeight) among = destinations(podClass, from.minWeight);
    lastClass = podClass;
    lastWeight = from.minWeight;
    const node = cluster.scheduler.place(pod, among);
    if (node) placement.moves.push({ pod, shape, from, to: cluster.stateNodeOf(node) });
    else placement.stranded.push(eviction);
  }
  return placement;
}
