import { memo } from '../../../model/index.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import type { Candidate } from '../candidates.js';
import type { NodeSet, PodClass } from './eligibility.js';
import { Flow } from './flow.js';
import type { Part } from './parts.js';
import { isOverdrawn, NO_ROOM, plus, type Room } from './room.js';
import type { UsableRoom } from './usable-room.js';
import type { WorkBudget } from './work-budget.js';

/** Looking at this many sets of nodes is one unit of work. */
const STEPS_PER_UNIT = 8;
/** After this many steps, only the total is checked. That lets too much through, which the simulation then catches. */
const MOST_STEPS = 2_000_000;
/** Other pods take some of the room of tied pods, so an estimate wants this many times their requests on their nodes. */
const ROOM_FOR_TIED_PODS = 1.25;

/**
 * The room of a part while candidates are taken out of it. Each class of pods needs its room on the nodes that it can
 * use: a pod that is tied to a pool in that pool, and a GPU pod on nodes with GPUs.
 */
export class SummedRoom {
  #left = NO_ROOM;
  /** There are none when every pod can use every node, and the total says it all. */
  readonly #checks: Check[] = [];
  readonly #alone = new Map<NodeSet, readonly NodeSet[]>();
  #steps = 0;

  /**
   * By default all free room counts, so a node is refused only if its pods cannot possibly fit. With `usableOf`, only the
   * room that pods are likely to fill counts, and pods that are tied to a pool need some to spare.
   */
  constructor(
    private readonly part: Part,
    private readonly budget: WorkBudget,
    private readonly usableOf?: UsableRoom,
  ) {
    const others = part.eligibility.otherResources.map((name) => (room: Room) => room.others[name] ?? 0);
    const cpuAndMemory = [({ cpu }: Room) => cpu, ({ memory }: Room) => memory];
    const amounts = [...cpuAndMemory, ({ pods }: Room) => pods, ...others];
    if (part.sets.length > 1)
      this.#checks = amounts.map((amountOf) => ({ flow: new Flow(), amountOf, multiplierFor: () => 1 }));
    if (usableOf && part.hasNarrowPods) {
      const multiplierFor = (podClass: PodClass): number => (part.narrownessOf(podClass) > 0 ? ROOM_FOR_TIED_PODS : 0);
      this.#checks.push(...cpuAndMemory.map((amountOf) => ({ flow: new Flow(), amountOf, multiplierFor })));
    }
    for (const set of part.sets) {
      const room = set.members.reduce((sum, { node }) => plus(sum, this.#usableOn(node)), NO_ROOM);
      this.#left = plus(this.#left, room);
      for (const { flow, amountOf } of this.#checks) flow.offer(set, amountOf(room));
    }
    budget.spend(part.free.size);
  }

  /** Takes the candidate out, if there is room for that. */
  take(candidate: Candidate): boolean {
    return this.#tryTaking(candidate, true);
  }

  /** Whether the total would still cover the margin without the candidate. */
  keeps(margin: Room, candidate: Candidate): boolean {
    return (
      margin === NO_ROOM || !isOverdrawn(plus(plus(this.#left, margin, -1), this.part.demandOf(candidate).lost, -1))
    );
  }

  hasRoomFor(candidate: Candidate): boolean {
    return this.#tryTaking(candidate, false);
  }

  #tryTaking(candidate: Candidate, keeps: boolean): boolean {
    const { node } = candidate.stateNode;
    const own = this.part.eligibility.setOf(node);
    const left = plus(
      plus(this.#left, this.part.demandOf(candidate).requested, -1),
      own ? this.#usableOn(node) : NO_ROOM,
      -1,
    );
    if (isOverdrawn(left)) return false;
    if (this.#checks.length > 0 && this.#steps <= MOST_STEPS && !this.#claim(this.#claimsOf(candidate), keeps))
      return false;
    if (keeps) this.#left = left;
    return true;
  }

  #claimsOf(candidate: Candidate): Claim[] {
    const { node } = candidate.stateNode;
    const claims: Claim[] = [];
    const own = this.part.eligibility.setOf(node);
    if (own) claims.push({ sets: memo(this.#alone, own, () => [own]), room: this.#usableOn(node) });
    for (const [podClass, room] of this.part.demandOf(candidate).requests)
      claims.push({ sets: podClass.sets, room, podClass });
    return claims;
  }

  #claim(claims: readonly Claim[], keeps: boolean): boolean {
    const made: (() => void)[] = [];
    const fits = this.#checks.every(({ flow, amountOf, multiplierFor }) =>
      claims.every(({ sets, room, podClass }) => {
        const amount = Math.round(amountOf(room) * (podClass ? multiplierFor(podClass) : 1));
        return amount === 0 || (flow.claim(sets, amount) && made.push(() => flow.release(sets, amount)));
      }),
    );
    if (!fits || !keeps) for (const undo of made) undo();
    const steps = this.#checks.reduce((sum, { flow }) => sum + flow.steps, 0);
    this.budget.spend((steps - this.#steps) / STEPS_PER_UNIT);
    this.#steps = steps;
    return fits;
  }

  #usableOn(node: NodeInfo): Room {
    const free = this.part.free.get(node) ?? NO_ROOM;
    return this.usableOf ? this.usableOf(free) : free;
  }
}

interface Claim {
  readonly sets: readonly NodeSet[];
  readonly room: Room;
  /** Undefined for the room that goes with the node itself. */
  readonly podClass?: PodClass;
}

/** One resource, shared out among the classes. */
interface Check {
  readonly flow: Flow;
  amountOf(room: Room): number;
  /** How many times its requests a class claims. */
  multiplierFor(podClass: PodClass): number;
}
