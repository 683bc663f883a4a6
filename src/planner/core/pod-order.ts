import { byName, compareText, type Pod, type Resources } from '../../model/index.js';

type Shaped = Pick<Pod, 'shape'>;

/** The memory that goes with one millicore on a general-purpose machine. */
export const BYTES_PER_MILLICORE = (4 * 2 ** 30) / 1000;

/** In millicores, by whichever of CPU and memory fills a node sooner. */
export function sizeOf({ shape: { requests } }: Shaped): number {
  return Math.max(requests.cpu, requests.memory / BYTES_PER_MILLICORE);
}

/** Small pods fill the gaps that large ones leave. The order is total, so every pass agrees on it. */
export function largestFirst(a: Pod, b: Pod): number {
  return bySize(a, b) || byQualifiedName(a, b);
}

export function byQualifiedName(a: Pod, b: Pod): number {
  return compareText(a.namespace, b.namespace) || byName(a, b);
}

/** Pods with more GPUs come first. Few nodes have any, and other pods would use up the CPU and memory beside them. */
export function bySize(a: Shaped, b: Shaped): number {
  if (a.shape === b.shape) return 0;
  const [first, second] = [a.shape.requests, b.shape.requests];
  return (
    acceleratorsIn(second) - acceleratorsIn(first) ||
    sizeOf(b) - sizeOf(a) ||
    second.cpu - first.cpu ||
    second.memory - first.memory
  );
}

/** GPUs, TPUs and the like, by their resource names. Other extended resources, such as network interfaces, are plentiful. */
const ACCELERATOR = /gpu|\/(tpu|mig-|neuron|gaudi)/;

export function acceleratorsIn({ others }: Resources): number {
  let count = 0;
  for (const name in others) if (ACCELERATOR.test(name)) count += others[name] ?? 0;
  return count;
}
