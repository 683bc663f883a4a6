import { addUsage, NO_USAGE, type Pod, type Usage } from '../../../../model/index.js';
import type { StateNode } from '../../../cluster-state/cluster-state.js';
import type { Packer } from '../../../cluster-state/packing/packer.js';
import { sizeOf } from '../../../core/pod-order.js';
import type { Offering } from '../../../pools/pool.js';
import { type Candidate, podCount, podsOf } from '../../candidates.js';
import { inDrainOrder, inEvictionOrder } from '../../search/eviction-order.js';
import { isReady, type Placement, placePods } from '../../search/place-pods.js';
import { LEAST_SAVING } from '../../search/score.js';
import type { Selection } from '../../selection.js';
import { acceptEstimate, type Estimate, estimateOf } from './estimate.js';
import { groupsOf } from './groups.js';
import { type HeldBack, toHoldBack } from './hold-back.js';
import { freeOn } from './sources.js';
import { type Trial, trim } from './trim.js';
import { costOf, mostToPayFor } from './worth.js';

/** How often the new nodes are enlarged for pods that found no room. */
const MOST_ENLARGEMENTS = 6;
/** The work of placing a pod is this much, plus one unit for each node that is checked. */
const WORK_PER_POD = 10;
const MOST_NODES_CHECKED = 100;
/** Trimming is not begun unless its work budget covers this many simulations, and stops after that many. */
const TRIES = { fewest: 5, most: 500 };
/** With more pods than this behind the first group that needs new nodes, they are packed and not simulated. */
const MOST_PODS_AHEAD = 1000;
/** How many groups that fail are tried again in halves. */
const MOST_SPLITS = 8;

/** A group of nodes, and the new nodes that take its place. There may be none, if the nodes that stay have room. */
export interface Replacement {
  readonly sources: readonly Candidate[];
  readonly offerings: readonly Offering[];
  /** The nodes that are to be replaced, now or later. No pod is planned onto one, or it would be evicted twice. */
  readonly closed: ReadonlySet<StateNode>;
  /** Set, in place of `offerings`, if it was not simulated. */
  readonly estimate?: Estimate;
  readonly heldBack?: HeldBack;
}

interface Attempt extends Replacement, Placement, Trial {
  readonly launched: readonly StateNode[];
}

type Simulate = (offerings: readonly Offering[]) => Attempt;

/**
 * Finds the cheapest new nodes for groups of nodes. kube-scheduler, and not ebbtide, places the evicted pods, so the
 * packer's choice is only a start: it is enlarged until a simulated drain works, and then trimmed.
 */
export class Replacer {
  constructor(
    private readonly selection: Selection,
    private readonly packer: Packer,
    private readonly isDestination: (stateNode: StateNode) => boolean,
  ) {}

  /**
   * Accepts each group whose pods find room, if its new nodes save enough. A group that fails is tried in halves. `work` is
   * the work budget for trimming.
   */
  replaceInGroups(candidates: readonly Candidate[], size: number, work: number): Replacement[] {
    const inOrder = inDrainOrder(candidates);
    const groups = groupsOf(inOrder, size);
    let closed: ReadonlySet<StateNode> = new Set(inOrder.map(({ stateNode }) => stateNode));
    const replacements: Replacement[] = [];
    let splits = 0;
    for (let sources = groups.shift(); sources; sources = groups.shift()) {
      const replacement = this.#replace({ sources, offerings: [], closed }, (work * sources.length) / inOrder.length);
      const half = Math.ceil(sources.length / 2);
      if (replacement?.offerings.length && podCount(groups.flat()) > MOST_PODS_AHEAD) {
        return [...replacements, replacement, this.#estimate(groups.flat(), replacement)];
      }
      if (replacement) replacements.push(replacement);
      else if (sources.length > 1 && splits++ < MOST_SPLITS)
        groups.unshift(sources.slice(0, half), sources.slice(half));
      else {
        const staying = new Set<StateNode>(sources.map(({ stateNode }) => stateNode));
        closed = new Set([...closed].filter((stateNode) => !staying.has(stateNode)));
      }
    }
    return replacements;
  }

  /** Accepts again what `replaceInGroups` found, after the selection has been put back. */
  repeat(replacements: readonly Replacement[]): void {
    for (const replacement of replacements) {
      if (replacement.estimate) acceptEstimate(this.selection, replacement.sources, replacement.estimate.nodes);
      else this.#accept(this.#simulator(replacement)(replacement.offerings), replacement.heldBack);
    }
  }

  /**
   * Plans again nodes that an earlier pass chose, while others drain. Those whose pods fit on the free room go on. The
   * rest stay chosen and wait for new nodes. If they were given back, evicted pods would land on them.
   */
  carryOn(candidates: readonly Candidate[], size: number): void {
    const inOrder = inDrainOrder(candidates);
    const closed = new Set<StateNode>(inOrder.map(({ stateNode }) => stateNode));
    const groups = groupsOf(inOrder, size);
    const waiting: Candidate[] = [];
    for (let sources = groups.shift(); sources; sources = groups.shift()) {
      const half = Math.ceil(sources.length / 2);
      const isFull = waiting.length >= MOST_SPLITS;
      if (!isFull && this.#ontoFreeRoom({ sources, offerings: [], closed })) continue;
      if (isFull || sources.length === 1) waiting.push(...sources);
      else groups.unshift(sources.slice(0, half), sources.slice(half));
    }
    if (waiting.length > 0) acceptEstimate(this.selection, waiting, this.packer.estimate(podsOf(waiting)));
  }

  #ontoFreeRoom(group: Replacement): boolean {
    return this.selection.cluster.attempt(() => {
      const attempt = this.#simulator(group)([]);
      if (attempt.shortfall === 0) this.#accept(attempt);
      return attempt.shortfall === 0;
    });
  }

  #estimate(sources: readonly Candidate[], before: Replacement): Replacement {
    const estimate = estimateOf(this.packer, sources, before);
    return {
      sources: acceptEstimate(this.selection, sources, estimate.nodes),
      offerings: [],
      closed: before.closed,
      estimate,
    };
  }

  #replace(group: Replacement, work: number): Replacement | undefined {
    const { cluster } = this.selection;
    const [start, simulate, mostToPay] = [cluster.checkpoint(), this.#simulator(group), mostToPayFor(group.sources)];
    let attempt = simulate([]);
    const wanted: Pod[] = [];
    for (let round = 0; attempt.shortfall > 0 && round <= MOST_ENLARGEMENTS; round++) {
      cluster.rollback(start);
      // The scheduler gives some of the added room to other pods, so later rounds add more than was lacking.
      for (let copy = 0; copy < Math.max(1, round); copy++) for (const { pod } of attempt.stranded) wanted.push(pod);
      const nodes = this.packer.pack(wanted);
      const offerings = nodes.map(({ offering }) => offering);
      const isWhole = nodes.reduce((sum, { pods }) => sum + pods.length, 0) === wanted.length;
      // An enlargement can overshoot, and trimming may yet bring its cost down.
      if (!isWhole || costOf(offerings) >= (round === 0 ? mostToPay : 2 * mostToPay)) break;
      attempt = simulate(offerings);
    }
    const best =
      attempt.shortfall === 0 ? withoutUnused(this.#trim(attempt, wanted, work, simulate), simulate) : undefined;
    if (best && (best.offerings.length === 0 || costOf(best.offerings) < mostToPay - LEAST_SAVING)) {
      const heldBack = toHoldBack(group.sources, best.offerings, simulate);
      this.#accept(simulate(best.offerings), heldBack);
      return { ...best, heldBack };
    }
    cluster.rollback(start);
    return undefined;
  }

  /** Gives a function that simulates the group's drain onto the given new nodes, and leaves the result applied. */
  #simulator({ sources, closed }: Replacement): Simulate {
    const { selection } = this;
    const { cluster } = selection;
    const order = inEvictionOrder(sources, true, 0);
    const start = cluster.checkpoint();
    let last: Attempt | undefined;
    return (offerings) => {
      if (last?.offerings === offerings) return last;
      cluster.rollback(start);
      const launched = offerings
        .map((each) => cluster.launch(each, 'Underutilized'))
        .filter((each) => each !== undefined);
      const { moves, stranded } = placePods(selection, sources, order, this.#openAmong(closed));
      const unplaced = stranded.reduce((sum, { pod }) => sum + 1 + sizeOf(pod), 0);
      const shortfall = launched.length < offerings.length ? Number.POSITIVE_INFINITY : unplaced;
      last = { sources, closed, offerings, launched, moves, stranded, shortfall };
      return last;
    };
  }

  /** `first` must be the attempt that is applied. */
  #trim(first: Attempt, wanted: readonly Pod[], work: number, simulate: Simulate): Attempt {
    if (first.offerings.length === 0 || work === 0) return first;
    const { cluster } = this.selection;
    const open = cluster.schedulableNodes(this.#openAmong(first.closed));
    const workPerTry = first.moves.length * (WORK_PER_POD + Math.min(MOST_NODES_CHECKED, open.length));
    const tries = Math.min(TRIES.most, work / workPerTry);
    if (tries < TRIES.fewest) return first;
    const roomOn = (offering: Offering): Usage => cluster.roomOn(offering);
    const bought = first.offerings.reduce((sum, offering) => addUsage(sum, roomOn(offering)), NO_USAGE);
    const needed = open.reduce((sum, node) => addUsage(sum, freeOn(node), -1), bought);
    return trim(first, { options: this.packer.goodOptions(wanted), needed, tries, roomOn, simulate });
  }

  #accept({ sources, moves, launched }: Attempt, heldBack?: HeldBack): void {
    const { selection } = this;
    const own = new Set(launched);
    const isBehind = selection.cluster.launches.some((each) => each.launchReason === 'Underutilized' && !own.has(each));
    selection.accept(sources, moves);
    // The drain was simulated with all new nodes present. A pod that was evicted before then would land elsewhere.
    const later = new Set(launched.filter((_, index) => heldBack?.offerings.has(index)));
    const all = [...new Set([...launched, ...moves.map(({ to }) => to).filter((to) => !isReady(to))])];
    const first = all.filter((each) => !later.has(each));
    for (const candidate of sources.filter(({ pods }) => pods.length > 0)) {
      const isHeldBack = heldBack?.sources.has(candidate);
      selection.awaited.set(candidate, isHeldBack ? all : first);
      if (isBehind || isHeldBack) selection.queued.add(candidate);
    }
  }

  #openAmong(closed: ReadonlySet<StateNode>): (stateNode: StateNode) => boolean {
    const { chosen } = this.selection;
    return (each) =>
      (this.isDestination(each) || each.launchReason === 'Underutilized') &&
      !closed.has(each) &&
      !chosen.has(each.node);
  }
}

/** The scheduler may leave a new node without a pod. */
function withoutUnused(attempt: Attempt, simulate: Simulate): Attempt {
  const used = new Set(attempt.moves.map(({ to }) => to));
  const offerings = attempt.launched.flatMap((each) => (used.has(each) && each.offering) || []);
  const fewer = offerings.length < attempt.offerings.length ? simulate(offerings) : attempt;
  return fewer.shortfall === 0 ? fewer : attempt;
}
