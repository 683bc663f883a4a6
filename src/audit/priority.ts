import type { PodShape } from '../model/pod-shape.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Subject } from './subject.js';

/** Only Kubernetes' own classes may go this high. */
export const CRITICAL_PRIORITY = 2_000_000_000;

const BUILT_IN_CLASSES = new Map([
  ['system-cluster-critical', CRITICAL_PRIORITY],
  ['system-node-critical', CRITICAL_PRIORITY + 1000],
]);

export function isCritical({ priorityClassName = '' }: PodShape): boolean {
  return BUILT_IN_CLASSES.has(priorityClassName);
}

/**
 * The lowest priority among the subject's pods. Undefined when a manifest names a PriorityClass that the input lacks.
 */
export function priorityOf({ pods }: Subject, { priorityClasses }: Snapshot): number | undefined {
  const admitted = pods.filter(({ uid }) => uid !== '');
  if (admitted.length > 0) return admitted.reduce((least, { shape }) => Math.min(least, shape.priority), Infinity);
  const { priority, priorityClassName: name } = pods[0].shape;
  if (name) return priorityClasses.get(name)?.value ?? BUILT_IN_CLASSES.get(name) ?? (priority || undefined);
  return priority || ([...priorityClasses.values()].find(({ globalDefault }) => globalDefault)?.value ?? 0);
}
