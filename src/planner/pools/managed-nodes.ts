import { MINUTE } from '../../api/duration.js';
import type { PoolPolicySpec } from '../../api/pool-policy.js';
import { hasTaint, STEER_TAINT } from '../../model/names.js';
import type { Node } from '../../model/node.js';
import type { Instance, PoolReport } from '../../model/provider.js';
import type { StoredTemplate } from '../../model/record.js';
import { isStartupTaint } from '../autoscalers/taints.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import { type DeviceTemplate, lacksLabelledGpu, missingDevices } from './devices.js';
import type { ManagedNode } from './pool.js';

/** A node registers after its meter starts. Guessing early only wastes paid minutes; guessing late buys an hour. */
const BOOT_ALLOWANCE = 3 * MINUTE;

const DEPARTURE_TAINTS = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted'];
export function isBeingRemovedByOthers(node: Node): boolean {
  return node.deleting || node.taints.some(({ key }) => DEPARTURE_TAINTS.includes(key));
}

export function isInstanceOf(node: Node, instance: Instance): boolean {
  return (node.providerId !== undefined && instance.providerId === node.providerId) || instance.nodeName === node.name;
}

export function managedNodesOf(
  nodes: readonly Node[],
  spec: PoolPolicySpec,
  report: PoolReport | undefined,
  clock: RequeueClock,
  remembered?: StoredTemplate,
): ManagedNode[] {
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
    const templates = [spec.template, remembered ?? report?.template];
    return { node, instance, launchedAt, state: leaving ? 'Leaving' : readinessOf(node, spec, templates, clock) };
  });
}

function readinessOf(
  node: Node,
  spec: PoolPolicySpec,
  templates: readonly (DeviceTemplate | undefined)[],
  clock: RequeueClock,
): ManagedNode['state'] {
  // Only Karpenter knows which of a NodePool's taints are for start-up, and which devices have yet to register.
  const isInitializing = 'karpenter.sh/registered' in node.labels && !('karpenter.sh/initialized' in node.labels);
  const startedBy = node.createdAt + spec.launchTimeout;
  if (!node.ready || isInitializing || node.taints.some((taint) => isStartupTaint(taint, spec.startupTaints))) {
    return clock.reachedOrRequeue(startedBy) ? 'NotReady' : 'Starting';
  }
  if (clock.now >= startedBy || 'karpenter.sh/initialized' in node.labels) return 'Ready';
  const lacksDevice =
    lacksLabelledGpu(node) || templates.some((each) => Object.keys(missingDevices(node, each)).length > 0);
  return lacksDevice && !clock.reachedOrRequeue(startedBy) ? 'Starting' : 'Ready';
}

/** Whether an earlier pass chose the node to go. */
export function isSteeredForRemoval(node: Node): boolean {
  return hasTaint(node, STEER_TAINT) && !node.record?.bypassed;
}
