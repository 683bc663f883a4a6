/** Nodes that wait behind another group are packed by arithmetic. Their drain is simulated when their turn comes. */

import type { Pod } from '../../../../model/index.js';
import type { StateNode } from '../../../cluster-state/cluster-state.js';
import type { NewNode, Packer } from '../../../cluster-state/packing/packer.js';
import type { Offering } from '../../../pools/pool.js';
import { type Candidate, podsOf } from '../../candidates.js';
import type { PlannedMove, Selection } from '../../selection.js';
import { costOf } from './worth.js';

export interface Estimate {
  readonly nodes: readonly NewNode[];
  /** How much more per hour the new nodes may cost once the drain is simulated. */
  readonly error: number;
}

/** `before` is a group that has been simulated, which shows how far the packer is off. */
export function estimateOf(
  packer: Packer,
  sources: readonly Candidate[],
  before: { readonly sources: readonly Candidate[]; readonly offerings: readonly Offering[] },
): Estimate {
  const packedCost = (nodes: readonly NewNode[]): number => costOf(nodes.map(({ offering }) => offering));
  const nodes = packer.estimate(podsOf(sources));
  const excess = costOf(before.offerings) / packedCost(packer.estimate(podsOf(before.sources))) - 1;
  return { nodes, error: packedCost(nodes) * Math.max(0, excess) };
}

/** Chooses and queues the nodes. One whose pods did not all get a new node, as at a pool's limits, is left out. */
export function acceptEstimate(
  selection: Selection,
  sources: readonly Candidate[],
  nodes: readonly NewNode[],
): Candidate[] {
  const targets = new Map<Pod, StateNode | undefined>();
  for (const { offering, pods } of nodes) {
    const stateNode = selection.cluster.launch(offering, 'Underutilized');
    for (const pod of pods) targets.set(pod, stateNode);
  }
  return sources.filter((from) => {
    const moves: PlannedMove[] = [];
    for (const pod of from.pods) {
      const to = targets.get(pod);
      if (!to) return false;
      moves.push({ pod, shape: pod.shape, from, to });
    }
    selection.accept([from], moves);
    if (moves.length > 0) selection.queued.add(from);
    return true;
  });
}
