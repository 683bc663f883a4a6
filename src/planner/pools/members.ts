import { MINUTE } from '../../api/duration.js';
import type { Taint } from '../../api/pod-spec.js';
import type { PoolPolicySpec } from '../../api/pool-policy.js';
import { hasTaint, STEER_TAINT } from '../../model/names.js';
import type { Node } from '../../model/node.js';
import type { Instance, PoolReport } from '../../model/provider.js';
import type { Alarm } from '../alarm.js';
import type { Member } from './pool.js';

/** A node registers after its meter starts. Guessing early only wastes paid minutes; guessing late buys an hour. */
const BOOT_ALLOWANCE = 3 * MINUTE;

const DEPARTURE_TAINTS = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted'];
const STARTUP_TAINTS = [
  'node.kubernetes.io/not-ready',
  'node.kubernetes.io/network-unavailable',
  'node.cloudprovider.kubernetes.io/uninitialized',
  'node.cluster.x-k8s.io/uninitialized',
  'karpenter.sh/unregistered',
];

export function isStartupTaint({ key }: Taint): boolean {
  return (
    STARTUP_TAINTS.includes(key) ||
    key.endsWith('/agent-not-ready') ||
    key.startsWith('startup-taint.cluster-autoscaler.kubernetes.io/')
  );
}

export function isBeingRemovedByOthers(node: Node): boolean {
  return node.deleting || node.taints.some(({ key }) => DEPARTURE_TAINTS.includes(key));
}

export function isInstanceOf(node: Node, instance: Instance): boolean {
  return (node.providerId !== undefined && instance.providerId === node.providerId) || instance.nodeName === node.name;
}

export function membersOf(
  nodes: readonly Node[],
  spec: PoolPolicySpec,
  report: PoolReport | undefined,
  alarm: Alarm,
): Member[] {
  const instances = new Map<string | undefined, Instance>();
  for (const instance of report?.instances ?? []) {
    instances.set(instance.providerId, instance).set(instance.nodeName, instance);
  }
  instances.delete(undefined);

  return nodes.map((node) => {
    const instance = instances.get(node.providerId) ?? instances.get(node.name);
    // A Node can outlive its machine by minutes.
    const vanished = report !== undefined && !instance && node.record?.removal?.drainedAt !== undefined;
    const leaving = vanished || instance?.state === 'Leaving' || isBeingRemovedByOthers(node);
    const launchedAt = node.launchedAt ?? instance?.launchedAt ?? node.createdAt - BOOT_ALLOWANCE;
    return { node, instance, launchedAt, state: leaving ? 'Leaving' : readinessOf(node, spec, alarm) };
  });
}

function readinessOf(node: Node, spec: PoolPolicySpec, alarm: Alarm): Member['state'] {
  // Only Karpenter knows which of a NodePool's taints are for start-up, and which devices have yet to register.
  const isInitializing = 'karpenter.sh/registered' in node.labels && !('karpenter.sh/initialized' in node.labels);
  if (node.ready && !isInitializing && !node.taints.some(isStartupTaint)) return 'Ready';
  return alarm.reached(node.createdAt + spec.launchTimeout) ? 'NotReady' : 'Starting';
}

/** Whether an earlier pass chose the node to go. */
export function wasChosen(node: Node): boolean {
  return hasTaint(node, STEER_TAINT) && !node.record?.bypassed;
}
