import { memo } from '../model/memo.js';
import { keyOf } from '../model/meta.js';
import { PLACEHOLDER_KIND_LABEL } from '../model/names.js';
import type { Node } from '../model/node.js';
import { type Pod, podFromTemplate } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import { ownersOf, type Snapshot } from '../model/snapshot.js';
import type { ObjectRef } from '../model/wire.js';
import type { Workload } from '../model/workload.js';
import { admits } from '../scheduling/static-fit.js';

/** The unit of an audit: a top-level workload, or a pod that belongs to no workload. */
export interface Subject extends Required<ObjectRef> {
  /** The workload's live pods or, if it has none, one simulated pod made from its template. */
  readonly pods: readonly [Pod, ...Pod[]];
  readonly replicas: number;
  readonly isDaemonSet: boolean;
  /** The nodes that its pods are on or, when `placed` is false, that they could be put on. */
  readonly nodes: readonly Node[];
  readonly placed: boolean;
}

export function subjectsOf(snapshot: Snapshot): Subject[] {
  const groups = new Map<string, { readonly top: Required<ObjectRef>; readonly pods: [Pod, ...Pod[]] }>();
  const add = (pod: Pod): void => {
    const top = topOf(pod, snapshot);
    const group = groups.get(keyOf(top));
    if (group) group.pods.push(pod);
    else groups.set(keyOf(top), { top, pods: [pod] });
  };
  for (const pod of snapshot.pods.values()) if (isAudited(pod) && !isSuperseded(pod, snapshot)) add(pod);
  for (const workload of snapshot.workloads.values()) {
    const pod = futurePodOf(workload);
    if (pod && !groups.has(keyOf(topOf(pod, snapshot)))) add(pod);
  }

  const admitting = new Map<PodShape, Node[]>();
  const nodesFor = (shape: PodShape): Node[] =>
    memo(admitting, shape, () => [...snapshot.nodes.values()].filter((node) => admits(shape, node)));
  return [...groups.values()].map(({ top: { kind, namespace, name }, pods }) => {
    const hosts = new Set(pods.flatMap(({ nodeName = '' }) => snapshot.nodes.get(nodeName) ?? []));
    return {
      kind,
      namespace,
      name,
      pods,
      replicas: snapshot.workloads.get(keyOf({ kind, namespace, name }))?.replicas || pods.length,
      isDaemonSet: pods[0].role === 'Daemon',
      nodes: hosts.size > 0 ? [...hosts] : nodesFor(pods[0].shape),
      placed: hosts.size > 0,
    };
  });
}

/** Placeholders are meant to be preempted, and static pods cannot be moved, so neither is audited. */
function isAudited({ role, owner, finished, deleting }: Pod): boolean {
  return !finished && !deleting && (role === 'Workload' || owner?.kind === 'DaemonSet.apps');
}

/** When a file holds a new manifest of a live workload, the audit checks that manifest instead of the live pods. */
function isSuperseded(pod: Pod, snapshot: Snapshot): boolean {
  return pod.uid !== '' && ownersOf(snapshot, pod).some(({ uid, template }) => uid === '' && template);
}

function futurePodOf(workload: Workload): Pod | undefined {
  const { kind, owner, template, finished, deleting } = workload;
  // An owned ReplicaSet or Job with no pods is an old revision or a past run. Its owner's template is audited instead.
  const isHistory = finished || (owner && (kind === 'ReplicaSet.apps' || kind === 'Job.batch'));
  if (!template || isHistory || deleting || PLACEHOLDER_KIND_LABEL in template.labels) return undefined;
  return { ...podFromTemplate(workload, template, 0), nodeName: template.nodeName };
}

/** The pod's top-level owner. Pods are grouped by their owner reference even when the snapshot lacks that owner. */
function topOf(pod: Pod, snapshot: Snapshot): Required<ObjectRef> {
  return ownersOf(snapshot, pod).at(-1) ?? pod.owner ?? pod;
}
