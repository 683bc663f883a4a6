import { memo } from '../../model/memo.js';
import { hasTaint, LEAVING_TAINT } from '../../model/names.js';
import type { Pod } from '../../model/pod.js';
import { qualifiedName } from '../../model/wire.js';
import type { TrialNode } from '../../scheduling/simulated-scheduler.js';
import type { Board, Site } from '../cluster-state/cluster-state.js';
import type { Reason } from '../core/reason.js';
import { type Pool, stayingMembers } from '../pools/pool.js';
import type { Candidate } from './candidates.js';

export interface PlannedMove {
  readonly pod: Pod;
  readonly from: Candidate;
  readonly to: Site;
}

/** The nodes chosen to go so far, and where their pods land. The board's trial cluster always agrees with it. */
export class Selection {
  readonly chosen = new Map<TrialNode, Candidate>();
  /** In the order that the pods should be evicted. */
  readonly moves = new Map<Pod, PlannedMove>();
  readonly refusals = new Map<Candidate, Reason>();
  /** The nodes that must be Ready before a candidate drains, even if none of its own pods is bound for them. */
  readonly awaited = new Map<Candidate, readonly Site[]>();
  readonly #removable = new Map<Pool, number>();

  constructor(readonly board: Board) {}

  /** How many more nodes the pool can lose. */
  removableIn(pool: Pool): number {
    return memo(this.#removable, pool, () => stayingMembers(pool).length - pool.min);
  }

  /** Takes the candidates, whose moves have already been made in the trial cluster. */
  accept(candidates: readonly Candidate[], moves: readonly PlannedMove[]): void {
    for (const candidate of candidates) {
      this.chosen.set(candidate.site.node, candidate);
      this.refusals.delete(candidate);
      this.writeOff(candidate.site.pool);
    }
    for (const move of moves) this.moves.set(move.pod, move);
  }

  /** For each node that pods are moving to, one of the nodes that they come from. */
  sourcesByDestination(): Map<Site, Candidate> {
    const sources = new Map<Site, Candidate>();
    for (const { to, from } of this.moves.values()) sources.set(to, from);
    return sources;
  }

  /** Counts one more of the pool's nodes as going. */
  writeOff(pool: Pool): void {
    this.#removable.set(pool, this.removableIn(pool) - 1);
  }

  /** Topology spread still counts a node that is being drained, so it stays in the trial cluster, tainted. */
  close({ site: { node }, dismissed }: Candidate): void {
    const { trial } = this.board;
    if (!hasTaint(node, LEAVING_TAINT)) trial.setTaints(node, [...node.taints, LEAVING_TAINT]);
    for (const pod of dismissed) trial.unbind(pod);
  }
}

export function noRoomFor(pod: Pod, { minWeight, site }: Candidate, detail = ''): Reason {
  const where = minWeight > site.weight ? 'node of higher weight' : 'other node';
  return { code: 'NoRoom', message: `pod ${qualifiedName(pod)} would fit no ${where}${detail}` };
}

export function destinationOf(source: Candidate): Reason {
  return { code: 'Destination', message: `pods from ${source.site.node.name} are moving to it` };
}

export function atMinimum({ name, min, report, spec }: Pool): Reason {
  const source = min > (spec.minNodes ?? 0) && min === report?.bounds.min ? "its provider's minimum" : 'its minimum';
  return { code: 'MinNodes', message: `PoolPolicy ${name} is at ${source} of ${min}` };
}
