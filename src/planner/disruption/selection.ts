import { memo } from '../../model/memo.js';
import { hasTaint, LEAVING_TAINT } from '../../model/names.js';
import type { Pod } from '../../model/pod.js';
import { qualifiedName } from '../../model/wire.js';
import type { NodeInfo } from '../../scheduling/simulated-scheduler.js';
import type { ClusterState, StateNode } from '../cluster-state/cluster-state.js';
import type { Reason } from '../core/reason.js';
import { type Pool, stayingNodes } from '../pools/pool.js';
import type { Candidate } from './candidates.js';

export interface PlannedMove {
  readonly pod: Pod;
  readonly from: Candidate;
  readonly to: StateNode;
}

/** The nodes chosen to go so far, and where their pods land. The board's trial cluster always agrees with it. */
export class Selection {
  readonly chosen = new Map<NodeInfo, Candidate>();
  /** In the order that the pods should be evicted. */
  readonly moves = new Map<Pod, PlannedMove>();
  readonly refusals = new Map<Candidate, Reason>();
  /** The nodes that must be Ready before a candidate drains, even if none of its own pods is bound for them. */
  readonly awaited = new Map<Candidate, readonly StateNode[]>();
  readonly #removable = new Map<Pool, number>();

  constructor(readonly cluster: ClusterState) {}

  /** How many more nodes the pool can lose. */
  removableIn(pool: Pool): number {
    return memo(this.#removable, pool, () => stayingNodes(pool).length - pool.min);
  }

  /** Takes the candidates, whose moves have already been made in the trial cluster. */
  accept(candidates: readonly Candidate[], moves: readonly PlannedMove[]): void {
    for (const candidate of candidates) {
      this.chosen.set(candidate.stateNode.node, candidate);
      this.refusals.delete(candidate);
      this.writeOff(candidate.stateNode.pool);
    }
    for (const move of moves) this.moves.set(move.pod, move);
  }

  /** For each node that pods are moving to, one of the nodes that they come from. */
  sourcesByDestination(): Map<StateNode, Candidate> {
    const sources = new Map<StateNode, Candidate>();
    for (const { to, from } of this.moves.values()) sources.set(to, from);
    return sources;
  }

  /** Counts one more of the pool's nodes as going. */
  writeOff(pool: Pool): void {
    this.#removable.set(pool, this.removableIn(pool) - 1);
  }

  /** Topology spread still counts a node that is being drained, so it stays in the trial cluster, tainted. */
  close({ stateNode: { node }, podsToStop }: Candidate): void {
    const { scheduler } = this.cluster;
    if (!hasTaint(node, LEAVING_TAINT)) scheduler.setTaints(node, [...node.taints, LEAVING_TAINT]);
    for (const pod of podsToStop) scheduler.unbind(pod);
  }
}

export function noRoomFor(pod: Pod, { minWeight, stateNode }: Candidate, detail = ''): Reason {
  const where = minWeight > stateNode.weight ? 'node of higher weight' : 'other node';
  return { code: 'NoRoom', message: `pod ${qualifiedName(pod)} would fit no ${where}${detail}` };
}

export function destinationOf(source: Candidate): Reason {
  return { code: 'Destination', message: `pods from ${source.stateNode.node.name} are moving to it` };
}

export function atMinimum({ name, min, report, spec }: Pool): Reason {
  const source = min > (spec.minNodes ?? 0) && min === report?.bounds.min ? "its provider's minimum" : 'its minimum';
  return { code: 'MinNodes', message: `PoolPolicy ${name} is at ${source} of ${min}` };
}
