/** Finds the risks of node-pressure eviction by the kubelet. This is the only threat against which QoS helps. */

import { memo } from '../../model/memo.js';
import type { Node } from '../../model/node.js';
import type { Snapshot } from '../../model/snapshot.js';
import { qualifiedName } from '../../model/wire.js';
import { listOf } from '../../planner/index.js';
import type { AuditContext } from '../context.js';
import type { Finding } from '../finding.js';
import { isCritical } from '../priority.js';
import type { Subject } from '../subject.js';

const MAKE_GUARANTEED = 'set requests equal to limits, as "ebbtide harden" does; it helps against node pressure only';

export function pressureCheck(snapshot: Snapshot, context: AuditContext): (subject: Subject) => Finding[] {
  const shares = new Map<Node, number>();
  const shareOf = (node: Node): number => memo(shares, node, () => limitShare(node, snapshot, context));
  return (subject) => {
    // The kubelet never evicts a critical pod.
    if (subject.pods.every(({ shape }) => isCritical(shape))) return [];
    return [...qos(subject), ...missingRequests(subject), ...overcommit(subject, shareOf)];
  };
}

function qos({ pods }: Subject): Finding[] {
  if (pods.some(({ shape }) => shape.qos === 'BestEffort')) {
    const message = 'BestEffort: among the first to be evicted when a node runs short of memory';
    return [{ risk: 'QoS', likelihood: 'High', message, fix: MAKE_GUARANTEED }];
  }
  if (pods.every(({ shape }) => shape.qos === 'Guaranteed')) return [];
  const message = 'Burstable: evicted early under node pressure if it uses more memory than it requests';
  return [{ risk: 'QoS', likelihood: 'Medium', message, fix: MAKE_GUARANTEED }];
}

function missingRequests({ pods }: Subject): Finding[] {
  const containers = pods.flatMap(({ shape }) => shape.containersWithoutRequests);
  if (containers.length === 0) return [];
  return [
    {
      risk: 'MissingRequests',
      likelihood: 'Medium',
      message: `a CPU or memory request is missing for container ${listOf(containers)}`,
      fix: 'measure each container, and request both CPU and memory for it',
    },
  ];
}

function overcommit({ pods, nodes, placed }: Subject, shareOf: (node: Node) => number): Finding[] {
  const [worst] = placed ? nodes.toSorted((a, b) => shareOf(b) - shareOf(a)) : [];
  if (!worst || shareOf(worst) <= 1) return [];
  const goesLast = pods.every(({ shape }) => shape.qos === 'Guaranteed');
  return [
    {
      risk: 'Overcommit',
      likelihood: goesLast ? 'Low' : 'High',
      message: `the memory limits on node ${worst.name} add up to ${Math.ceil(shareOf(worst) * 100)}% of what it has`,
      fix: "raise the memory requests of the node's pods towards their limits, or pin the workload to other nodes",
    },
  ];
}

function limitShare({ name, allocatable }: Node, snapshot: Snapshot, { memoryLimits }: AuditContext): number {
  let total = 0;
  for (const pod of snapshot.podsOn(name)) total += memoryLimits.get(qualifiedName(pod)) ?? pod.shape.requests.memory;
  return allocatable.memory > 0 ? total / allocatable.memory : 0;
}
