import type { Snapshot } from '../../../model/snapshot.js';
import type { DesiredState } from '../../desired/desired-state.js';

/** A PriorityClass's value cannot be changed, so each value has a class of its own. */
export function priorityClassName(value: number): string {
  return `ebbtide-placeholder-${value < 0 ? 'minus-' : ''}${Math.abs(value)}`;
}

/** Declares the PriorityClass for pause pods that do not name their own. */
export function declarePriorityClass(
  desired: DesiredState,
  snapshot: Snapshot,
  by: string,
  value = snapshot.settings.placeholderPriority,
): void {
  const priorityClass = {
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: priorityClassName(value) },
    value,
    preemptionPolicy: 'Never',
    description: "ebbtide's placeholders, which give way to real pods.",
  };
  desired.own(priorityClass, by);
}
