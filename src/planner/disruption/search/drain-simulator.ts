import { memo } from '../../../model/memo.js';
import type { Pod } from '../../../model/pod.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import type { Checkpoint, StateNode } from '../../cluster-state/cluster-state.js';
import { sizeOf } from '../../core/pod-order.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';
import type { Selection } from '../selection.js';
import { inDrainOrder, inEvictionOrder, type Pace } from './eviction-order.js';
import { type Attempt, isReady, placePods } from './place-pods.js';
import { saveRoom } from './saved-room.js';

/** What one search may spend, in looks at one node for one pod. */
const WORK_LIMIT = 2_000_000;
const COSTLY = 0.1;
/** Placing a pod costs this many looks, besides one for each node up to about the point where an index takes over. */
const LOOKS_PER_POD = 20;
const MOST_NODES_LOOKED_AT = 50;

/** How many orders of eviction are tried. Any pass tries the same ones, and so finds again what an earlier one found. */
export const VARIANTS = 16;

export interface Proposal {
  readonly leaving: readonly Candidate[];
  /** One entry for each new node. */
  readonly launches: readonly Pool[];
}

export interface SimulatedDrain extends Proposal, Attempt {
  readonly variant: number;
  /** The size of the stranded pods. Zero when the proposal works. */
  readonly shortfall: number;
}

/** Plays proposals through on the board, each from the same start, and keeps count of the work. */
export class DrainSimulator {
  readonly #start: Checkpoint;
  readonly #everyDestination = new Map<number, NodeInfo[]>();
  #onBoard: SimulatedDrain | undefined;
  #work = 0;

  constructor(
    readonly selection: Selection,
    private readonly pace: Pace,
    private readonly isDestination: (stateNode: StateNode) => boolean,
  ) {
    this.#start = selection.cluster.checkpoint();
  }

  /** The share of the allowance that has been used. */
  get spent(): number {
    return this.#work / WORK_LIMIT;
  }

  /** Whether the allowance covers only a few rehearsals of this size. */
  isCostly(leaving: readonly Candidate[]): boolean {
    return this.#looksFor(podCount(leaving)) >= COSTLY * WORK_LIMIT;
  }

  /** The share of the allowance that `strandedAlone` would take for all the pods of the candidates. */
  shareToTryAlone(candidates: readonly Candidate[]): number {
    return (podCount(candidates) * this.#looksAlone()) / WORK_LIMIT;
  }

  run(proposal: Proposal, variant = 0): SimulatedDrain {
    const { cluster } = this.selection;
    this.clear();
    const launched = proposal.launches.flatMap((pool) => cluster.launch(pool, 'Turndown') ?? []);
    const leaving = inDrainOrder(proposal.leaving);
    const order = inEvictionOrder(leaving, this.pace, variant);
    saveRoom(this.selection, leaving, order);
    const attempt = placePods(
      this.selection,
      leaving,
      order,
      (stateNode) => this.isDestination(stateNode) || launched.includes(stateNode),
    );
    const shortfall = attempt.stranded.reduce((sum, { pod }) => sum + 1 + sizeOf(pod), 0);
    this.#work += this.#looksFor(order.length) + cluster.stateNodes.size;
    this.#onBoard = Object.assign({}, attempt, { leaving, launches: proposal.launches, variant, shortfall });
    return this.#onBoard;
  }

  /** Tries one order after another while there is work left. Gives the first that works, or else the plain one. */
  runInAnyOrder(proposal: Proposal): SimulatedDrain {
    const plain = this.run(proposal);
    if (plain.shortfall === 0 || plain.moves.length === 0 || this.isCostly(plain.leaving)) return plain;
    for (let variant = 1; variant < VARIANTS && this.spent < 1; variant++) {
      const other = this.run(proposal, variant);
      if (other.shortfall === 0) return other;
    }
    return plain;
  }

  /** The first of the pods that finds no room, even when its node is the only one to go. */
  strandedAlone(candidate: Candidate, pods: readonly Pod[]): Pod | undefined {
    const { cluster, chosen } = this.selection;
    const { minWeight, stateNode: own } = candidate;
    this.clear();
    // One list serves every candidate, and is indexed once. The candidate itself is kept out by its taint.
    const among = memo(this.#everyDestination, minWeight, () =>
      cluster.openNodes(
        (stateNode) => this.isDestination(stateNode) && stateNode.weight >= minWeight && !chosen.has(stateNode.node),
      ),
    );
    this.selection.close(candidate);
    return pods.find((pod) => {
      this.#work += this.#looksAlone();
      const node = cluster.scheduler.place(pod, among);
      if (node !== own.node) return !node;
      // It tolerates the taint.
      const others = among.filter((other) => other !== node);
      return !cluster.scheduler.place(pod, others);
    });
  }

  /** Makes a rehearsal that worked part of the selection. */
  commit(drain: SimulatedDrain): void {
    const { leaving, moves } = drain === this.#onBoard ? drain : this.run(drain, drain.variant);
    this.selection.accept(leaving, moves);
    // It was rehearsed with every node there. Pods that left sooner would take other places than planned.
    const coming = [...new Set(moves.map(({ to }) => to))].filter((stateNode) => !isReady(stateNode));
    for (const candidate of leaving) if (candidate.pods.length > 0) this.selection.awaited.set(candidate, coming);
  }

  /** Puts the board back as it was at the start. */
  clear(): void {
    this.selection.cluster.rollback(this.#start);
    this.#onBoard = undefined;
  }

  #looksFor(pods: number): number {
    return pods * (LOOKS_PER_POD + Math.min(MOST_NODES_LOOKED_AT, this.selection.cluster.stateNodes.size));
  }

  /** One node's pods come in no order of size, so most of them have the index built anew. */
  #looksAlone(): number {
    return this.#looksFor(1) + this.selection.cluster.stateNodes.size / 2;
  }
}

function podCount(candidates: readonly Candidate[]): number {
  return candidates.reduce((sum, { pods }) => sum + pods.length, 0);
}
