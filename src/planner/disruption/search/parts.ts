/** Splits a search into parts that do not compete for room, such as pools whose pods are all tied to them. */

import { memo, type Pod, type PodShape } from '../../../model/index.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import type { Candidate } from '../candidates.js';
import type { Eligibility, NodeSet, PodClass } from './eligibility.js';
import { narrownessOf } from './narrowness.js';
import { addTo, emptySum, NO_ROOM, plus, type Room, roomOn, type Sum } from './room.js';
import { workToPlace } from './work-budget.js';

/** What removing a candidate takes from the room. */
export interface Demand {
  /** What its pods request, by class. */
  readonly requests: ReadonlyMap<PodClass, Room>;
  /** The sum of those. */
  readonly requested: Room;
  /** That sum, and the room that the node no longer offers. */
  readonly lost: Room;
  /** The work of placing its pods. */
  readonly work: number;
}

/** Some candidates, and every node that their pods could use. Its room is as the search found it. */
export class Part {
  readonly free = new Map<NodeInfo, Room>();
  readonly room: Room;
  /** The size of the class that can use the most nodes. */
  readonly widest: number;
  /** Whether some pods can use far fewer nodes than others. */
  readonly hasNarrowPods: boolean;
  readonly #narrowness: ReadonlyMap<PodClass, number>;

  constructor(
    readonly candidates: readonly Candidate[],
    readonly sets: readonly NodeSet[],
    readonly eligibility: Eligibility,
    private readonly demands: ReadonlyMap<Candidate, Demand>,
  ) {
    for (const { members } of sets)
      for (const { node } of members) this.free.set(node, roomOn(node, eligibility.otherResources));
    this.room = [...this.free.values()].reduce((sum, room) => plus(sum, room), NO_ROOM);
    const classes = [...new Set(candidates.flatMap((candidate) => [...this.demandOf(candidate).requests.keys()]))];
    this.widest = classes.reduce((most, { size }) => Math.max(most, size), 0);
    this.#narrowness = narrownessOf(classes);
    this.hasNarrowPods = classes.some((podClass) => this.narrownessOf(podClass) > 0);
  }

  demandOf(candidate: Candidate): Demand {
    const demand = this.demands.get(candidate);
    if (!demand) throw new Error(`node ${candidate.stateNode.node.name} is not a candidate of this search`);
    return demand;
  }

  narrownessOf(podClass: PodClass): number {
    return this.#narrowness.get(podClass) ?? 0;
  }
}

/** All the candidates as one part. */
export function wholeOf(candidates: readonly Candidate[], eligibility: Eligibility): Part {
  return new Part(candidates, eligibility.sets, eligibility, demandsOf(candidates, eligibility));
}

/** A pool is never split, because its nodes share a minimum and a queue for its node budgets. */
export function partsOf(candidates: readonly Candidate[], eligibility: Eligibility): Part[] {
  const demands = demandsOf(candidates, eligibility);
  const links = new Links();
  const classes = new Set<PodClass>();
  for (const [{ stateNode }, { requests }] of demands) {
    links.join(stateNode.pool, eligibility.setOf(stateNode.node) ?? stateNode.pool);
    for (const podClass of requests.keys()) {
      links.join(stateNode.pool, podClass);
      classes.add(podClass);
    }
  }
  for (const podClass of classes) for (const set of podClass.sets) links.join(podClass, set);

  const parts = new Map<object, { members: Candidate[]; sets: NodeSet[] }>();
  for (const candidate of candidates)
    memo(parts, links.rootOf(candidate.stateNode.pool), () => ({ members: [], sets: [] })).members.push(candidate);
  for (const set of eligibility.sets) parts.get(links.rootOf(set))?.sets.push(set);
  return [...parts.values()].map(({ members, sets }) => new Part(members, sets, eligibility, demands));
}

function demandsOf(candidates: readonly Candidate[], eligibility: Eligibility): Map<Candidate, Demand> {
  return new Map(
    candidates.map((candidate) => {
      const { node } = candidate.stateNode;
      const requests = requestsByClass(candidate, eligibility);
      const requested = emptySum();
      let work = 0;
      for (const [{ size }, room] of requests) {
        addTo(requested, room);
        work += workToPlace(room.pods, size);
      }
      const lost = eligibility.setOf(node) ? plus(requested, roomOn(node, eligibility.otherResources)) : requested;
      return [candidate, { requests, requested, lost, work }];
    }),
  );
}

function requestsByClass(candidate: Candidate, eligibility: Eligibility): Map<PodClass, Room> {
  const requests = new Map<PodClass, Sum>();
  let lastClass: PodClass | undefined;
  let sum = emptySum();
  const { pods, shapes } = candidate;
  for (let index = 0; index < pods.length; index++) {
    const shape = shapes[index] as PodShape;
    const podClass = eligibility.classOf({ pod: pods[index] as Pod, shape, from: candidate });
    if (podClass !== lastClass) sum = memo(requests, podClass, emptySum);
    lastClass = podClass;
    addTo(sum, shape.requests);
  }
  return requests;
}

/** A union-find: things that are joined, directly or through others, have the same root. */
class Links {
  readonly #parents = new Map<object, object>();

  rootOf(item: object): object {
    let root = item;
    for (let parent = this.#parents.get(root); parent; parent = this.#parents.get(root)) root = parent;
    if (root !== item) this.#parents.set(item, root);
    return root;
  }

  join(a: object, b: object): void {
    const [first, second] = [this.rootOf(a), this.rootOf(b)];
    if (first !== second) this.#parents.set(second, first);
  }
}
