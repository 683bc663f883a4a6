import { counted, memo, type Pod } from '../../model/index.js';
import { DRAIN_TAINT, hasTaint } from '../../model/names.js';
import type { NodeInfo } from '../../scheduling/simulated-scheduler.js';
import type { ClusterState, StateNode } from '../cluster-state/cluster-state.js';
import { type ManagedNode, type Pool, stayingNodes } from '../pools/pool.js';
import type { Candidate } from './candidates.js';
import type { Eviction } from './search/eviction-order.js';
import type { Blocker } from './verdict.js';

export interface PlannedMove extends Eviction {
  readonly to: StateNode;
}

/** What the methods have decided so far: the nodes chosen to go, and where their pods land in the cluster state. */
export class Selection {
  readonly chosen = new Map<NodeInfo, Candidate>();
  /** In the order that the pods should be evicted. */
  moves: PlannedMove[] = [];
  /** For each candidate that stays, why the last method to try it refused it. */
  readonly refusals = new Map<Candidate, Blocker>();
  /** The nodes that must be Ready before a candidate drains, even if none of its own pods is bound for them. */
  readonly awaited = new Map<Candidate, readonly StateNode[]>();
  /** The chosen candidates whose replacement waits its turn behind another. */
  readonly queued = new Set<Candidate>();
  /** The pools on whose nodes the moving pods could land, whether or not one is planned to. */
  readonly poolsInReach = new Set<Pool | undefined>();
  evictionBatch: readonly Pod[] = [];
  /** The size of the cluster before any method launched a node. */
  readonly nodeCount: number;
  readonly #removable = new Map<Pool, number>();

  constructor(
    readonly cluster: ClusterState,
    private readonly candidates: readonly Candidate[],
  ) {
    this.nodeCount = cluster.stateNodes.size;
  }

  /** Returns a function that puts the selection and the cluster state back as they are now. */
  checkpoint(): () => void {
    const start = this.cluster.checkpoint();
    const restorers = [this.chosen, this.refusals, this.awaited, this.#removable].map(restorerOf<unknown, unknown>);
    restorers.push(restorerOfSet(this.queued), restorerOfSet(this.poolsInReach));
    const moves = [...this.moves];
    return () => {
      this.cluster.rollback(start);
      for (const restore of restorers) restore();
      this.moves = [...moves];
    };
  }

  /** The candidates that pass the test, have not been chosen yet, and whose removal has not begun. */
  undecided(test: (candidate: Candidate) => boolean): Candidate[] {
    return this.candidates.filter((each) => !each.ongoing && !this.isChosen(each) && test(each));
  }

  /** The same, for candidates whose removal has begun. */
  ongoing(test: (candidate: Candidate) => boolean): Candidate[] {
    return this.candidates.filter((each) => each.ongoing && !this.isChosen(each) && test(each));
  }

  isChosen({ stateNode }: Candidate): boolean {
    return this.chosen.has(stateNode.node);
  }

  /** How many more nodes the pool can lose. A node whose removal is in doubt counts as lost. */
  removableIn(pool: Pool): number {
    const isStaying = ({ removal, isRemovalInDoubt }: ManagedNode): boolean => !(removal && isRemovalInDoubt);
    return memo(this.#removable, pool, () => stayingNodes(pool).filter(isStaying).length - pool.min);
  }

  /** The first items of each pool, as many as it can lose. */
  withinMinimums<T>(items: readonly T[], candidateOf: (item: T) => Candidate): T[] {
    const taken = new Map<Pool, number>();
    return items.filter((item) => {
      const { pool } = candidateOf(item).stateNode;
      taken.set(pool, (taken.get(pool) ?? 0) + 1);
      return (taken.get(pool) ?? 0) <= this.removableIn(pool);
    });
  }

  /** Chooses the candidates. Their moves must already have been made in the cluster state. */
  accept(candidates: readonly Candidate[], moves: readonly PlannedMove[]): void {
    for (const move of moves) {
      if (this.isChosen(move.from)) this.#redirect(move);
      else this.moves.push(move);
    }
    for (const candidate of candidates) {
      const { node, pool } = candidate.stateNode;
      this.chosen.set(node, candidate);
      this.refusals.delete(candidate);
      this.#removable.set(pool, this.removableIn(pool) - 1);
    }
  }

  refuse(candidate: Candidate, blocker: Blocker): void {
    this.refusals.set(candidate, blocker);
  }

  /** Refuses those of the candidates that pods are moving to, and returns the others. */
  refuseDestinations(candidates: readonly Candidate[]): Candidate[] {
    if (candidates.length === 0) return [];
    const sources = this.sourcesByDestination();
    return candidates.filter((candidate) => {
      const source = sources.get(candidate.stateNode);
      if (source) this.refuse(candidate, destinationOf(source));
      return !source;
    });
  }

  /** For each node that pods are moving to, one of the nodes that they come from. */
  sourcesByDestination(): Map<StateNode, Candidate> {
    const sources = new Map<StateNode, Candidate>();
    for (const { to, from } of this.moves) sources.set(to, from);
    return sources;
  }

  /** Taints the node in the cluster state. It is not deleted there, because topology spread still counts a draining node. */
  taintForDrain({ stateNode: { node }, podsToStop }: Candidate): void {
    const { scheduler } = this.cluster;
    if (!hasTaint(node, DRAIN_TAINT)) scheduler.setTaints(node, [...node.taints, DRAIN_TAINT]);
    for (const pod of podsToStop) scheduler.unbind(pod);
  }

  /** Gives another destination to a pod of a node that was chosen earlier. The pod keeps its place in the order. */
  #redirect(move: PlannedMove): void {
    const place = this.moves.findIndex(({ pod }) => pod === move.pod);
    this.moves[place < 0 ? this.moves.length : place] = move;
  }
}

function restorerOf<K, V>(map: Map<K, V>): () => void {
  const entries = [...map];
  return () => {
    map.clear();
    for (const [key, value] of entries) map.set(key, value);
  };
}

function restorerOfSet<T>(set: Set<T>): () => void {
  const items = [...set];
  return () => {
    set.clear();
    for (const item of items) set.add(item);
  };
}

export function destinationOf(source: Candidate): Blocker {
  const message = `pods from ${source.stateNode.node.name} are moving to it`;
  return { code: 'Destination', message, effects: { scaleDown: 'Disable' } };
}

export function atMinimum({ name, min, report, spec }: Pool): Blocker {
  const source = min > (spec.minNodes ?? 0) && min === report?.bounds.min ? "its provider's minimum" : 'its minimum';
  const message = `PoolPolicy ${name} is at ${source} of ${counted(min, 'node')}`;
  return { code: 'MinNodes', message, effects: { backOff: false } };
}
