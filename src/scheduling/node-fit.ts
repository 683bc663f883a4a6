/** The filters that need only the pod's shape and one node. */
import type { Taint } from '../api/pod-spec.js';
import type { HostPort, PodShape } from '../model/pod-shape.js';
import { type Resources, shortAmongOthers } from '../model/resources.js';
import { qualifiedName } from '../model/wire.js';
import { selectsEveryZone } from './any-zone.js';
import type { NodeInfo, SchedulerCache } from './cache.js';
import type { Refusal } from './refusal.js';
import { selects, tolerates, untoleratedTaint } from './static-fit.js';

const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export function staticRefusal(shape: PodShape, node: NodeInfo): Refusal | undefined {
  if (node.real?.cordoned && !tolerates(shape.tolerations, CORDON)) return { code: 'Cordoned' };
  const taint = untoleratedTaint(shape.tolerations, node.taints);
  if (taint) return { code: 'Taint', taint };
  if (selects(shape, node)) return selectsEveryZone(shape, node) ? undefined : { code: 'UnknownZone' };
  const missing = Object.entries(shape.nodeSelector).find(([key, value]) => node.labels[key] !== value);
  return missing ? { code: 'NodeSelector', key: missing[0], value: missing[1] } : { code: 'NodeAffinity' };
}

/** The first resource of which the node has too little. A resource that the pod does not request is not checked. */
export function shortResource(
  requests: Resources,
  { allocatable, usage }: Pick<NodeInfo, 'allocatable' | 'usage'>,
): string | undefined {
  if (requests.cpu > 0 && requests.cpu > allocatable.cpu - usage.cpu) return 'cpu';
  if (requests.memory > 0 && requests.memory > allocatable.memory - usage.memory) return 'memory';
  if (usage.pods >= allocatable.pods) return 'pods';
  return shortAmongOthers(requests.others, allocatable.others, usage.others);
}

export function resourceRefusal(requests: Resources, node: NodeInfo): Refusal | undefined {
  const resource = shortResource(requests, node);
  if (resource === undefined) return undefined;
  const free = amountOf(node.allocatable, resource) - amountOf(node.usage, resource);
  return { code: 'Resources', resource, wanted: amountOf(requests, resource), free };
}

export function amountOf(resources: Resources, name: string): number {
  return name === 'cpu' || name === 'memory' || name === 'pods' ? resources[name] : (resources.others[name] ?? 0);
}

export function portRefusal({ hostPorts }: PodShape, node: NodeInfo, cache: SchedulerCache): Refusal | undefined {
  if (hostPorts.length === 0) return undefined;
  for (const pod of cache.podsOn(node)) {
    const taken = pod.shape.hostPorts.find((used) => hostPorts.some((wanted) => collide(used, wanted)));
    if (taken) return { code: 'HostPort', port: taken.port, protocol: taken.protocol, holder: qualifiedName(pod) };
  }
  return undefined;
}

function collide(a: HostPort, b: HostPort): boolean {
  return a.port === b.port && a.protocol === b.protocol && (!a.address || !b.address || a.address === b.address);
}
