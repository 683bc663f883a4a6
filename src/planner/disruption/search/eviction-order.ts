import { byName, memo, type Pod, type PodShape } from '../../../model/index.js';
import { byQualifiedName, bySize, sizeOf } from '../../core/pod-order.js';
import { hasPeriods } from '../../pools/billing.js';
import type { Pool } from '../../pools/pool.js';
import type { Candidate } from '../candidates.js';

/** The largest factor by which a variant changes a pod's size, for the purpose of ordering it. */
const JITTER = 2.5;
/**
 * A larger batch than this is simulated as draining all at once. That keeps pods of one size together, which the
 * simulated scheduler's index needs in order to be fast on a large cluster.
 */
const MOST_STAGGERED = 10;
/** Among more pods than this, those of equal size go in the order of their nodes. Sorting them by name would gain nothing. */
const MOST_SORTED_BY_NAME = 1000;

export interface Eviction {
  readonly pod: Pod;
  readonly shape: PodShape;
  readonly from: Candidate;
}

export function evictionOf(pod: Pod, from: Candidate): Eviction {
  return { pod, shape: pod.shape, from };
}

/** An eviction, with its node's place in the queue. Nodes that drain together share one. */
export type QueuedEviction = Eviction & { readonly batch: number };

/** How few nodes a pod can use, compared with the others. See `narrowness.ts`. */
export type Narrowness = (eviction: Eviction) => number;

/** In millicores. A pod that takes a quarter of its node's GPUs is as large as one that takes a quarter of its CPU. */
export function sizeOn(shape: PodShape, { stateNode }: Candidate): number {
  const { others } = shape.requests;
  let size = sizeOf({ shape });
  for (const name in others) {
    const { allocatable } = stateNode.node;
    size = Math.max(size, (allocatable.cpu * (others[name] ?? 0)) / (allocatable.others[name] || Infinity));
  }
  return size;
}

/**
 * kube-scheduler fills nodes evenly, so the gaps that a large pod needs are the first to go. Nodes with large pods
 * therefore drain first, unless they are charged at different times.
 */
export function inDrainOrder(candidates: readonly Candidate[]): Candidate[] {
  const keyed = candidates.map((candidate) => {
    let total = 0;
    let cubes = 0;
    for (const shape of candidate.shapes) {
      const size = sizeOn(shape, candidate);
      total += size;
      cubes += size * size * size;
    }
    // The mean squared size, weighted by size. It is high when most of what the node holds is in large pods.
    const largeness = cubes / (total || 1);
    return {
      candidate,
      largeness,
      due: hasPeriods(candidate.stateNode.pool.spec.billing) ? candidate.paidUntil : 0,
    };
  });
  keyed.sort(
    (a, b) =>
      a.due - b.due || b.largeness - a.largeness || byName(a.candidate.stateNode.node, b.candidate.stateNode.node),
  );
  return keyed.map(({ candidate }) => candidate);
}

/**
 * Among the nodes that drain together, the pods that can use the fewest nodes go first, and then the largest.
 * ebbtide cannot choose where a pod lands, but it can choose when
 * the pod goes, so each variant above zero jitters the sizes to give another order. The jitter depends only on the pod's
 * name. So when some pods have gone, the same variant still puts the rest in the same order. Odd variants go by size
 * alone, for when a large pod needs a gap more than a small one needs its pool.
 */
export function inEvictionOrder(
  inOrder: readonly Candidate[],
  obeysBudgets: boolean,
  variant: number,
  narrowness?: Narrowness,
): QueuedEviction[] {
  const queues = new Map<Pool, Candidate[]>();
  for (const from of inOrder) if (from.pods.length > 0) memo(queues, from.stateNode.pool, () => []).push(from);
  // Replicas that drain together have the same place in the order, so they are sorted as one run.
  const runs: Run[] = [];
  const batches = new Map<number, Map<PodShape, Run>>();
  for (const queue of queues.values()) {
    for (const [ahead, from] of queue.entries()) {
      const batch = obeysBudgets ? batchOf(from, ahead, queue.length) : 0;
      const byShape = memo(batches, batch, () => new Map());
      for (let index = 0; index < from.pods.length; index++) {
        const shape = from.shapes[index] as PodShape;
        const eviction = { pod: from.pods[index] as Pod, shape, from, batch };
        const size = sizeOn(shape, from) * (variant === 0 ? 1 : JITTER ** stableRandom(eviction.pod.name, variant));
        const narrow = narrowness && variant % 2 === 0 ? narrowness(eviction) : 0;
        const run = byShape.get(shape);
        if (run?.size === size && run.narrow === narrow) run.evictions.push(eviction);
        else {
          const next = { batch, narrow, size, shape, evictions: [eviction] };
          runs.push(next);
          byShape.set(shape, next);
        }
      }
    }
  }

  const order: QueuedEviction[] = [];
  for (const { evictions } of runs.sort(compareRuns)) for (const eviction of evictions) order.push(eviction);
  return order.length > MOST_SORTED_BY_NAME ? order : withTiesByName(runs);
}

function withTiesByName(runs: readonly Run[]): QueuedEviction[] {
  const order: QueuedEviction[] = [];
  let tied: QueuedEviction[] = [];
  for (const [index, run] of runs.entries()) {
    tied.push(...run.evictions);
    const next = runs[index + 1];
    if (next && compareRuns(run, next) === 0) continue;
    order.push(...tied.sort((a, b) => byQualifiedName(a.pod, b.pod)));
    tied = [];
  }
  return order;
}

interface Run {
  readonly batch: number;
  readonly narrow: number;
  readonly size: number;
  readonly shape: PodShape;
  readonly evictions: QueuedEviction[];
}

function compareRuns(a: Run, b: Run): number {
  return a.batch - b.batch || b.narrow - a.narrow || b.size - a.size || bySize(a, b);
}

/** Drains end at different times, so nodes that queue for a small budget soon start one by one, and are simulated so. A pool whose budget is twice another's starts them twice as often. */
function batchOf(from: Candidate, ahead: number, queue: number): number {
  const atOnce = drainsAtOnce(from);
  return queue > atOnce && atOnce <= MOST_STAGGERED ? ahead / atOnce : Math.floor(ahead / atOnce);
}

/** How many nodes of the candidate's pool its node budgets let drain together. */
export function drainsAtOnce({ stateNode, reasons: [reason = 'Underutilized'] }: Candidate): number {
  const applying = stateNode.pool.budgets.filter((budget) => budget.covers(reason, true));
  return Math.max(1, Math.min(...applying.map(({ nodes }) => nodes)));
}

/** A number from 0 up to 1 that looks random, and is the same on every pass for the same name and round. */
export function stableRandom(name: string, round: number): number {
  let bits = Math.imul(round + 1, 0x9e3779b1);
  for (let index = 0; index < name.length; index++) bits = Math.imul(bits ^ name.charCodeAt(index), 0x01000193);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
  return ((bits ^ (bits >>> 13)) >>> 0) / 2 ** 32;
}
