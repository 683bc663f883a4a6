import type { Pod } from '../../../model/index.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import type { Checkpoint } from '../../cluster-state/cluster-state.js';
import { largestFirst } from '../../core/pod-order.js';
import type { PricedOffering } from '../../pools/pool.js';
import { type Candidate, podCount } from '../candidates.js';
import type { Selection } from '../selection.js';
import { evictionOf, inDrainOrder, inEvictionOrder, type Narrowness, sizeOn } from './eviction-order.js';
import { marginFor } from './margin.js';
import type { Part } from './parts.js';
import { isReady, type Placement, placeOnEligible } from './place-pods.js';
import { NO_ROOM, type Room } from './room.js';
import { saveRoom } from './saved-room.js';
import { WORK_LIMIT, type WorkBudget, workToPlace } from './work-budget.js';

/** A simulation that takes this share of a whole search's work budget is costly. */
const COSTLY = 0.1;

/** How many orders of eviction there are. Every pass tries the same ones, and so finds again what an earlier one found. */
export const VARIANTS = 16;

export interface Proposal {
  readonly toRemove: readonly Candidate[];
  /** One entry for each new node. */
  readonly launches: readonly PricedOffering[];
}

export interface SimulatedDrain extends Proposal, Placement {
  /** Which order of eviction was used. */
  readonly variant: number;
  /** The size of the stranded pods. Zero when the proposal works. */
  readonly shortfall: number;
}

export interface DrainRules {
  /** Whether the nodes drain a few at a time, as their node budgets allow. */
  readonly obeysBudgets: boolean;
  readonly maySaveRoom: boolean;
}

/** Simulates proposals for one part in the cluster state, each from the same start. The last one stays applied. */
export class DrainSimulator {
  /** The candidates that are known to be unable to go even alone, each with a pod that would find no room. */
  readonly stuck = new Map<Candidate, Pod>();
  /** The room that a new plan leaves free. */
  readonly margin: Room;
  readonly #start: Checkpoint;
  /** Undefined when all pods can use about as many nodes. */
  readonly #narrowness: Narrowness | undefined;
  #applied: SimulatedDrain | undefined;

  constructor(
    readonly selection: Selection,
    readonly part: Part,
    readonly budget: WorkBudget,
    readonly rules: DrainRules,
  ) {
    this.margin = rules.obeysBudgets ? marginFor(part) : NO_ROOM;
    this.#start = selection.cluster.checkpoint();
    this.#narrowness = part.hasNarrowPods
      ? (eviction) => part.narrownessOf(part.eligibility.classOf(eviction))
      : undefined;
  }

  /** Whether the work budget covers only a few simulations of this size. */
  isCostly(toRemove: readonly Candidate[]): boolean {
    return workToDrain(toRemove, this.part) >= COSTLY * WORK_LIMIT;
  }

  run(proposal: Proposal, variant = 0): SimulatedDrain {
    const { selection, part, rules } = this;
    this.clear();
    const launched = proposal.launches.flatMap((offering) => selection.cluster.launch(offering, 'Turndown') ?? []);
    const toRemove = inDrainOrder(proposal.toRemove);
    const order = inEvictionOrder(toRemove, rules.obeysBudgets, variant, this.#narrowness);
    if (rules.maySaveRoom) saveRoom(selection, toRemove, order, part);
    const placement = placeOnEligible(selection, toRemove, order, part.eligibility, launched);
    const shortfall = placement.stranded.reduce((sum, { shape, from }) => sum + 1 + sizeOn(shape, from), 0);
    this.budget.spend(workToDrain(toRemove, part));
    this.#applied = Object.assign({}, placement, { toRemove, launches: proposal.launches, variant, shortfall });
    return this.#applied;
  }

  /** Tries one order after another while there is work left. Gives the first that works, or else the one that is largest first. */
  runInAnyOrder(proposal: Proposal): SimulatedDrain {
    const plain = this.run(proposal);
    if (plain.shortfall === 0 || plain.moves.length === 0 || this.isCostly(plain.toRemove)) return plain;
    for (let variant = 1; variant < VARIANTS && this.budget.used < this.budget.ceiling; variant++) {
      const other = this.run(proposal, variant);
      if (other.shortfall === 0) return other;
    }
    return plain;
  }

  /** Simulates the candidate as the only node to go, and adds it to `stuck` if one of these pods finds no room. */
  tryAlone(candidate: Candidate, pods: readonly Pod[]): void {
    this.clear();
    const stranded = this.strandedWithout(candidate, pods);
    if (stranded) this.stuck.set(candidate, stranded);
  }

  /** Drains one more node in the cluster state as it stands, and returns the first of these pods that finds no room. */
  strandedWithout(candidate: Candidate, pods: readonly Pod[]): Pod | undefined {
    const { cluster, chosen } = this.selection;
    const { eligibility } = this.part;
    const isClosed = (node: NodeInfo): boolean => node === candidate.stateNode.node || chosen.has(node);
    this.selection.taintForDrain(candidate);
    const narrownessOf = (pod: Pod): number => this.#narrowness?.(evictionOf(pod, candidate)) ?? 0;
    const inOrder = pods.toSorted((a, b) => narrownessOf(b) - narrownessOf(a) || largestFirst(a, b));
    return inOrder.find((pod) => {
      // One list serves every candidate, and is indexed once. The nodes that drain are kept out by their taints.
      const among = eligibility.nodesFor(pod, candidate);
      this.budget.spend(workAlone(among.length));
      const node = cluster.scheduler.place(pod, among);
      if (!node || !isClosed(node)) return !node;
      // The pod tolerates the taint, so it is tried on the other nodes only.
      const others = among.filter((other) => !isClosed(other));
      return !cluster.scheduler.place(pod, others);
    });
  }

  /** Makes a simulated drain that worked part of the selection. */
  commit(drain: SimulatedDrain): SimulatedDrain {
    const applied = drain === this.#applied ? drain : this.run(drain, drain.variant);
    const { toRemove, moves } = applied;
    this.selection.accept(toRemove, moves);
    for (const { members } of moves.length > 0 ? this.part.sets : []) {
      for (const { pool } of members) this.selection.poolsInReach.add(pool);
    }
    // The drain was simulated with all new nodes present. A pod that was evicted before then would land elsewhere.
    const coming = [...new Set(moves.filter(({ to }) => !isReady(to)).map(({ to }) => to))];
    for (const candidate of toRemove) if (candidate.pods.length > 0) this.selection.awaited.set(candidate, coming);
    return applied;
  }

  /** Puts the cluster state back as it was at the start. */
  clear(): void {
    this.selection.cluster.rollback(this.#start);
    this.#applied = undefined;
  }
}

/** The work of one simulation. */
export function workToDrain(toRemove: readonly Candidate[], part: Part): number {
  return toRemove.reduce((sum, candidate) => sum + part.demandOf(candidate).work, part.free.size);
}

/** The scheduler's index is built for one pod size at a time. One node's pods mostly differ, so each pays for a rebuild. */
function workAlone(nodes: number): number {
  return workToPlace(1, nodes) + nodes / 2;
}

/** The work that `tryAlone` would take for all the pods of the part. */
export function workToTryAlone({ candidates, widest }: Part): number {
  return podCount(candidates) * workAlone(widest);
}
