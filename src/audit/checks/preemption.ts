/** Finds the pods of higher priority that can preempt a workload. Preemption ignores QoS and annotations. */

import { memo } from '../../model/memo.js';
import type { PodShape } from '../../model/pod-shape.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeRef } from '../../model/wire.js';
import { admits } from '../../scheduling/static-fit.js';
import type { Finding } from '../finding.js';
import { CRITICAL_PRIORITY, priorityOf } from '../priority.js';
import type { Subject } from '../subject.js';

interface Preemptor {
  readonly subject: Subject;
  readonly shape: PodShape;
  readonly priority: number;
}

const RAISE = 'give it a higher PriorityClass, with "ebbtide harden --priority-class"; QoS does not stop preemption';

export function preemptionCheck(snapshot: Snapshot, subjects: readonly Subject[]): (subject: Subject) => Finding[] {
  const preemptors = preemptorsAmong(subjects, snapshot);
  const room = new Map<PodShape, boolean>();
  const lacksRoom = ({ shape }: Preemptor): boolean => !memo(room, shape, () => hasRoomFor(shape, snapshot));

  return (subject) => {
    const priority = priorityOf(subject, snapshot);
    if (priority === undefined) return unknownClass(subject, snapshot);
    const threatens = (preemptor: Preemptor): boolean =>
      preemptor.priority > priority && canShareNode(preemptor, subject);
    const withoutRoom = preemptors.find((preemptor) => threatens(preemptor) && lacksRoom(preemptor));
    const preemptor = withoutRoom ?? preemptors.find(threatens);
    if (!preemptor) return outrankedInTheory(priority, snapshot);
    const outranks = `${describeRef(preemptor.subject)} outranks it (${preemptor.priority} against ${priority})`;
    const message = withoutRoom ? `${outranks}, and no node has room for one more of those pods` : outranks;
    return [{ risk: 'Preemption', likelihood: withoutRoom ? 'High' : 'Medium', message, fix: RAISE }];
  };
}

/**
 * Returns the highest priority first. System-critical pods are left out because nothing should outrank them, and
 * DaemonSet pods because they already have their room on each node.
 */
function preemptorsAmong(subjects: readonly Subject[], snapshot: Snapshot): Preemptor[] {
  const byShape = new Map<PodShape, Preemptor>();
  for (const subject of subjects) {
    const { shape } = subject.pods[0];
    const priority = priorityOf(subject, snapshot) ?? CRITICAL_PRIORITY;
    const counts = shape.preempts && priority < CRITICAL_PRIORITY && !subject.isDaemonSet;
    if (counts && !byShape.has(shape)) byShape.set(shape, { subject, shape, priority });
  }
  return [...byShape.values()].sort((a, b) => b.priority - a.priority);
}

function canShareNode(preemptor: Preemptor, subject: Subject): boolean {
  if (preemptor.subject === subject) return false;
  return subject.nodes.length === 0 || subject.nodes.some((node) => admits(preemptor.shape, node));
}

/** Also true when the input has no nodes, since nothing then shows that the cluster is full. */
function hasRoomFor(shape: PodShape, snapshot: Snapshot): boolean {
  const fits = [...snapshot.nodes.values()].some((node) => {
    const used = snapshot.usageOf(node.name);
    const isFree = (name: 'cpu' | 'memory' | 'pods'): boolean =>
      used[name] + shape.requests[name] <= node.allocatable[name];
    return node.ready && !node.cordoned && isFree('cpu') && isFree('memory') && isFree('pods') && admits(shape, node);
  });
  return fits || snapshot.nodes.size === 0;
}

function outrankedInTheory(priority: number, { priorityClasses }: Snapshot): Finding[] {
  const higher = [...priorityClasses.values()].find(({ value }) => value > priority && value < CRITICAL_PRIORITY);
  if (!higher && priority > 0) return [];
  const message = higher
    ? `a future pod of class ${higher.name} would outrank it (${higher.value} against ${priority})`
    : `its priority is ${priority}, so any future pod with a higher one can take its place`;
  return [{ risk: 'Preemption', likelihood: 'Low', message, fix: RAISE }];
}

function unknownClass({ pods }: Subject, { priorityClasses }: Snapshot): Finding[] {
  // Every cluster has this class. Without it we are looking at manifests, which say nothing of what exists.
  if (!priorityClasses.has('system-node-critical')) return [];
  return [
    {
      risk: 'UnknownPriorityClass',
      likelihood: 'High',
      message: `PriorityClass ${pods[0].shape.priorityClassName} does not exist, so its pods will be refused`,
      fix: 'create the class with "kubectl create priorityclass", or name another',
    },
  ];
}
