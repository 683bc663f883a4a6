import { MAX_PLACEHOLDERS } from '../../../api/placeholder.js';
import type { Taint } from '../../../api/pod-spec.js';
import { STATUS_TAINT_PREFIX } from '../../../model/names.js';
import type { PodShape } from '../../../model/pod-shape.js';
import { addUsage, NO_USAGE, type Resources } from '../../../model/resources.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { admits } from '../../../scheduling/static-fit.js';
import type { RequeueClock } from '../../core/requeue-clock.js';
import type { PlaceholderSpec } from './deployment.js';

/** How many placeholders the policy asks for now. */
export function wantedCount(spec: PlaceholderSpec, shape: PodShape, snapshot: Snapshot, clock: RequeueClock): number {
  const active = spec.scheduled
    .filter(({ schedule }) => clock.isActiveOrRequeue(schedule))
    .map(({ replicas }) => replicas);
  const fixed = active.length > 0 ? Math.max(...active) : spec.replicas;
  const percent = 'percent' in spec ? spec.percent : undefined;
  if (!percent) return fixed;
  const share = countForShare(percent, realRequests(shape, snapshot), shape.requests);
  return Math.min(MAX_PLACEHOLDERS, Math.max(fixed, share));
}

/** The next edge of any of its schedules. */
export function nextEdge(spec: PlaceholderSpec, now: number): number {
  return Math.min(...spec.scheduled.map(({ schedule }) => schedule.at(now).until));
}

/** DaemonSet pods are left out: each node that Headroom brought up would otherwise ask for more Headroom. */
function realRequests(shape: PodShape, snapshot: Snapshot): Resources {
  let total = NO_USAGE;
  for (const { name, labels, taints } of snapshot.nodes.values()) {
    if (!admits(shape, { labels, taints: taints.filter(isLasting) })) continue;
    for (const pod of snapshot.podsOn(name)) if (pod.role === 'Workload') total = addUsage(total, pod.shape.requests);
  }
  return total;
}

/** The pods on a node that is being drained still count, or the count would dip with every drain. */
function isLasting({ key }: Taint): boolean {
  return !key.startsWith(STATUS_TAINT_PREFIX) && !key.startsWith('node.kubernetes.io/');
}

/** Enough to hold the share of every resource that a placeholder requests. */
function countForShare(percent: number, used: Resources, size: Resources): number {
  const count = (amount: number, each: number): number => (each > 0 ? Math.ceil((amount * percent) / (each * 100)) : 0);
  const others = Object.entries(size.others).map(([name, each]) => count(used.others[name] ?? 0, each));
  return Math.max(count(used.cpu, size.cpu), count(used.memory, size.memory), ...others);
}
