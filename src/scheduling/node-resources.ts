/** kube-scheduler's filter and scores for resources, with its rounding. One plan runs them up to millions of times. */
import { addOthers, type Resources, shortAmongOthers, type Usage } from '../model/resources.js';
import { MAX_NODE_SCORE, type ScoringStrategy } from './profile.js';
import type { ScoringClass } from './scoring-class.js';

/** The score of a node that cannot take the pod. */
export const UNFIT = -1;

/** The columns of a node's row. */
const [ALLOCATABLE_CPU, ALLOCATABLE_MEMORY, ALLOCATABLE_PODS] = [0, 1, 2];
const [CPU, MEMORY, PODS, SCORED_CPU, SCORED_MEMORY] = [3, 4, 5, 6, 7];
const COLUMNS = 8;

/** Everything besides CPU, memory and pod slots. */
interface OtherResources {
  allocatable: Resources['others'];
  used: Resources['others'];
}

/**
 * What each node offers and what its pods request, by the node's index. The numbers are in one flat array, because
 * scoring a node is several times slower when they are spread over objects.
 */
export class NodeResources {
  readonly #rows: number[] = [];
  readonly #others: OtherResources[] = [];

  /** Adds the node with the next index. */
  add(allocatable: Resources, { cpu, memory, pods, others, scoredCpu, scoredMemory }: Usage): void {
    this.#rows.push(allocatable.cpu, allocatable.memory, allocatable.pods, cpu, memory, pods, scoredCpu, scoredMemory);
    this.#others.push({ allocatable: allocatable.others, used: others });
  }

  setOtherAllocatable(index: number, allocatable: Resources['others']): void {
    this.#othersOf(index).allocatable = allocatable;
  }

  usageOf(index: number): Usage {
    const row = index * COLUMNS;
    return {
      cpu: this.#at(row + CPU),
      memory: this.#at(row + MEMORY),
      pods: this.#at(row + PODS),
      others: this.#othersOf(index).used,
      scoredCpu: this.#at(row + SCORED_CPU),
      scoredMemory: this.#at(row + SCORED_MEMORY),
    };
  }

  addUsage(index: number, requests: Usage, sign: 1 | -1): void {
    const row = index * COLUMNS;
    this.#add(row + CPU, sign * requests.cpu);
    this.#add(row + MEMORY, sign * requests.memory);
    this.#add(row + PODS, sign * requests.pods);
    this.#add(row + SCORED_CPU, sign * requests.scoredCpu);
    this.#add(row + SCORED_MEMORY, sign * requests.scoredMemory);
    const others = this.#othersOf(index);
    others.used = addOthers(others.used, requests.others, sign);
  }

  /** The score of NodeResourcesFit plus that of NodeResourcesBalancedAllocation, or `UNFIT` if the node lacks a resource. */
  score(index: number, { requests, strategy, needsOthers }: ScoringClass): number {
    const row = index * COLUMNS;
    const cpuLimit = this.#at(row + ALLOCATABLE_CPU);
    const memoryLimit = this.#at(row + ALLOCATABLE_MEMORY);
    const cpu = this.#at(row + CPU) + requests.cpu;
    const memory = this.#at(row + MEMORY) + requests.memory;
    if ((cpu > cpuLimit && requests.cpu > 0) || (memory > memoryLimit && requests.memory > 0)) return UNFIT;
    if (this.#at(row + PODS) >= this.#at(row + ALLOCATABLE_PODS)) return UNFIT;
    if (needsOthers && this.#lacksOthers(index, requests)) return UNFIT;

    const cpuScore = allocationScore(strategy, this.#at(row + SCORED_CPU) + requests.scoredCpu, cpuLimit);
    const memoryScore = allocationScore(strategy, this.#at(row + SCORED_MEMORY) + requests.scoredMemory, memoryLimit);
    const allocation = (cpuScore + memoryScore) >> 1;
    if (requests.cpu === 0 && requests.memory === 0) return allocation;
    const imbalance = Math.abs(share(cpu, cpuLimit) - share(memory, memoryLimit)) / 2;
    return allocation + (((1 - imbalance) * MAX_NODE_SCORE) | 0);
  }

  #lacksOthers(index: number, requests: Resources): boolean {
    const { allocatable, used } = this.#othersOf(index);
    return shortAmongOthers(requests.others, allocatable, used) !== undefined;
  }

  #at(cell: number): number {
    return this.#rows[cell] as number;
  }

  #add(cell: number, amount: number): void {
    this.#rows[cell] = this.#at(cell) + amount;
  }

  #othersOf(index: number): OtherResources {
    return this.#others[index] as OtherResources;
  }
}

/** `used` can exceed the capacity, because a missing request is scored as a small default. */
function allocationScore(strategy: ScoringStrategy, used: number, capacity: number): number {
  if (capacity <= 0) return 0;
  if (used >= capacity) return strategy === 'MostAllocated' ? MAX_NODE_SCORE : 0;
  return (((strategy === 'MostAllocated' ? used : capacity - used) * MAX_NODE_SCORE) / capacity) | 0;
}

function share(used: number, capacity: number): number {
  return used >= capacity ? 1 : used / capacity;
}
