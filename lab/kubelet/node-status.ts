import { conditionOf } from '../../src/model/wire.js';
import { GPU, type Node } from '../kinds.js';
import type { Stopwatch } from '../stopwatch.js';
import { A_MOMENT, NODE_SCRIPT, scripted } from './script.js';

export const BOOTING = { type: 'Ready', status: 'False', reason: 'KubeletNotReady' };

/** What the node lifecycle controller writes into the conditions of a node whose heartbeats have stopped. */
const PRESUMED = ['NodeStatusUnknown', 'NodeStatusNeverUpdated'];

/** The attach-detach controller ignores a node whose kubelet has not set this annotation. */
export function asRegistered(node: Node): Node {
  const managed = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
  return { ...node, metadata: { ...node.metadata, annotations: { ...managed, ...node.metadata.annotations } } };
}

/** What the kubelet has to change in its node's status, if anything. A Ready condition that a test wrote stays. */
export function nodeStatusUpdate(node: Node, volumesInUse: string[], stopwatch: Stopwatch): object | undefined {
  const { uid } = node.metadata;
  const ready = conditionOf(node.status, 'Ready');
  if (!ready || [BOOTING.reason, ...PRESUMED].includes(ready.reason ?? '')) {
    const booted = stopwatch.seconds(`${uid} registered`) >= scripted(node, NODE_SCRIPT.readyAfter, A_MOMENT);
    return booted ? { conditions: readyConditions(node) } : undefined;
  }
  if (`${volumesInUse}` !== `${node.status?.volumesInUse ?? []}`) return { volumesInUse };

  const gpus = scripted(node, NODE_SCRIPT.gpus, 0);
  if (gpus === 0 || node.status?.capacity?.[GPU]) return undefined;
  if (stopwatch.seconds(`${uid} ready`) < scripted(node, NODE_SCRIPT.gpusAfter, A_MOMENT)) return undefined;
  return { capacity: { [GPU]: `${gpus}` }, allocatable: { [GPU]: `${gpus}` } };
}

function readyConditions(node: Node): object[] {
  const now = new Date();
  const others = node.status?.conditions?.filter(
    ({ type, reason }) => type !== 'Ready' && !PRESUMED.includes(reason ?? ''),
  );
  const ready = { type: 'Ready', status: 'True', reason: 'KubeletReady' };
  return [...(others ?? []), { ...ready, lastHeartbeatTime: now, lastTransitionTime: now }];
}
