/** Taints that say something about one node at one time, as opposed to the pool that it belongs to. */
import type { Taint } from '../../api/pod-spec.js';
import { STATUS_TAINT_PREFIX } from '../../model/names.js';

const STARTUP_KEYS = [
  'node.kubernetes.io/not-ready',
  'node.kubernetes.io/network-unavailable',
  'node.cloudprovider.kubernetes.io/uninitialized',
  'node.cluster.x-k8s.io/uninitialized',
  'karpenter.sh/unregistered',
  'cni.istio.io/not-ready',
];
const STARTUP_PREFIXES = [
  'startup-taint.cluster-autoscaler.kubernetes.io/',
  'ignore-taint.cluster-autoscaler.kubernetes.io/',
  'readiness.k8s.io/',
];

/** Notices of preemption, maintenance, faults and removal. */
const NOTICE_KEYS = [
  'cloud.google.com/impending-node-termination',
  'cloud.google.com/active-node-maintenance',
  'cloud.google.com/maintenance-window-started',
  'NodeWithImpairedVolumes',
  'ToBeDeletedByClusterAutoscaler',
  'DeletionCandidateOfClusterAutoscaler',
  'karpenter.sh/disrupted',
  'node.cluster.x-k8s.io/outdated-revision',
];
const NOTICE_PREFIXES = [
  STATUS_TAINT_PREFIX,
  'node.kubernetes.io/',
  'node.cloudprovider.kubernetes.io/',
  'aws-node-termination-handler/',
];

/** Whether a node loses the taint once it has started. `more` are the keys in the policy's `startupTaints`. */
export function isStartupTaint({ key }: Taint, more: readonly string[]): boolean {
  return (
    STARTUP_KEYS.includes(key) ||
    more.includes(key) ||
    // Cilium and the AWS storage drivers use this suffix.
    key.endsWith('/agent-not-ready') ||
    STARTUP_PREFIXES.some((prefix) => key.startsWith(prefix))
  );
}

/** Whether the taint is known not to be on a new node that has finished starting. */
export function isTemporaryTaint(taint: Taint, startupTaints: readonly string[]): boolean {
  const { key } = taint;
  return (
    isStartupTaint(taint, startupTaints) ||
    NOTICE_KEYS.includes(key) ||
    NOTICE_PREFIXES.some((prefix) => key.startsWith(prefix))
  );
}
