import { MINUTE } from '../api/duration.js';
import type { ConfiguredPodSpec } from './hosts.js';
import type { Interner } from './interner.js';
import { keyOf, type Meta, reduceMeta } from './meta.js';
import { LAUNCH_LABEL, PLACEHOLDER_KIND_LABEL, TEMPLATE_HASH_LABEL } from './names.js';
import { type PodShape, reducePodShape, type WirePod } from './pod-shape.js';
import { conditionOf, groupKindOf, type Labels, type ObjectRef } from './wire.js';

const DAEMON_POD = 'cluster-autoscaler.kubernetes.io/daemonset-pod';
const MIRROR_POD = 'kubernetes.io/config.mirror';

export type PodRole =
  /** Any pod that has none of the other roles. */
  | 'Workload'
  /** A DaemonSet or static pod: it lives and dies with its node. */
  | 'Daemon'
  | 'Reservation'
  | 'Headroom'
  /** A pause pod that makes another autoscaler launch a node. */
  | 'Launch';

export interface Pod extends Meta {
  readonly role: PodRole;
  /** Pods with equal shapes, labels or owners usually share one object, so caches may key on identity. */
  readonly shape: PodShape;
  readonly nodeName: string | undefined;
  readonly finished: boolean;
  readonly ready: boolean;
  /** When it last turned Ready, if it is Ready and its status says. */
  readonly readySince: number | undefined;
  readonly startedAt: number | undefined;
  /** For a pod that is being deleted: the end of its grace period. */
  readonly endsAt: number | undefined;
  /** The scheduler has tried the pod and found no node for it. */
  readonly unschedulable: boolean;
  readonly gated: boolean;
  /** The node that the pod will go to, once its preemption victims have left or its volumes have been provisioned. */
  readonly nominatedNode: string | undefined;
  /**
   * ebbtide has taken the pod out of its ReplicaSet, so that a successor starts while it still serves. `owner` still
   * names that ReplicaSet, but the pod does not count among its replicas.
   */
  readonly released: boolean;
  /** It has more than one owner reference. */
  readonly coOwned: boolean;
}

export interface WireTemplate {
  readonly metadata?: Partial<Pick<Meta, 'labels' | 'annotations'>>;
  readonly spec?: WirePod['spec'] &
    ConfiguredPodSpec & { readonly containers?: readonly { name: string; image?: string }[] };
}

export interface PodTemplate {
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly shape: PodShape;
  /** Set when the template names a node, so that its pods bypass the scheduler. */
  readonly nodeName?: string;
}

export function reducePod(pod: WirePod, interner: Interner): Pod {
  const meta = reduceMeta(pod, 'default');
  const { spec, status } = pod;
  const readiness = conditionOf(status, 'Ready');
  const owner = meta.owner ?? formerReplicaSet(pod, meta);
  // Fields that are added to `meta` would be stored apart from it, which costs memory and slows every read. The fields
  // that a pass reads most come first, and `podFromTemplate` has the same order, so that all pods have one layout.
  return {
    role: roleOf(meta),
    deleting: meta.deleting,
    shape: reducePodShape(pod, interner),
    nodeName: spec?.nodeName ? interner.name(spec.nodeName) : undefined,
    owner:
      owner &&
      interner.memo(keyOf(owner), () => ({
        kind: interner.name(owner.kind),
        namespace: owner.namespace,
        name: owner.name,
      })),
    released: owner !== meta.owner && !(TEMPLATE_HASH_LABEL in meta.labels),
    finished: status?.phase === 'Succeeded' || status?.phase === 'Failed',
    ready: readiness ? readiness.status === 'True' : status?.phase === 'Running',
    namespace: interner.name(meta.namespace),
    name: meta.name,
    labels: interner.intern(meta.labels),
    annotations: meta.annotations,
    record: meta.record,
    createdAt: meta.createdAt,
    readySince:
      readiness?.status === 'True' && readiness.lastTransitionTime
        ? Date.parse(readiness.lastTransitionTime)
        : undefined,
    startedAt: status?.startTime ? Date.parse(status.startTime) : undefined,
    endsAt: meta.deleting ? Date.parse(pod.metadata.deletionTimestamp ?? '') : undefined,
    unschedulable: conditionOf(status, 'PodScheduled')?.reason === 'Unschedulable',
    gated: (spec?.schedulingGates?.length ?? 0) > 0,
    nominatedNode: status?.nominatedNodeName || undefined,
    coOwned: (pod.metadata.ownerReferences?.length ?? 0) > 1,
    kind: meta.kind,
    uid: meta.uid,
    resourceVersion: meta.resourceVersion,
    copy: meta.copy,
  };
}

/**
 * The ReplicaSet of a pod that has no controller only because of a surge: ebbtide has released it, or has given it its
 * label back and the ReplicaSet is about to adopt it. Such a pod is not a bare pod.
 */
function formerReplicaSet({ metadata }: WirePod, { namespace, labels, record }: Meta): Meta['owner'] {
  const kind = 'ReplicaSet.apps';
  const name = metadata.ownerReferences?.find((reference) => groupKindOf(reference) === kind)?.name;
  if (name === undefined) return undefined;
  return record?.surge || name.endsWith(`-${labels[TEMPLATE_HASH_LABEL]}`) ? { kind, namespace, name } : undefined;
}

function roleOf({ owner, labels, annotations }: Pick<Meta, 'owner' | 'labels' | 'annotations'>): PodRole {
  // Other projects have DaemonSet-like kinds. Cluster Autoscaler recognises their pods by the same kind and annotation.
  const isDaemon = owner?.kind.startsWith('DaemonSet.') || annotations[DAEMON_POD] === 'true';
  if (isDaemon || MIRROR_POD in annotations) return 'Daemon';
  if (LAUNCH_LABEL in labels) return 'Launch';
  const placeholder = labels[PLACEHOLDER_KIND_LABEL];
  return placeholder === 'Reservation' || placeholder === 'Headroom' ? placeholder : 'Workload';
}

/** Whether evicting the pod loses its work, as with a bare pod, a Job, a CI runner or a step of a workflow. */
export function runsOnce({ owner, shape }: Pod): boolean {
  return !owner || owner.kind === 'Job.batch' || shape.runsToCompletion;
}

/** A static pod. The kubelet runs it from a file, so no eviction can stop it. */
export function isMirrorPod({ annotations }: Pod): boolean {
  return MIRROR_POD in annotations;
}

/** When a terminating pod starts to count as stuck. Its requests still count, but ebbtide stops waiting for it. */
export function stuckAt({ endsAt }: Pod): number {
  return (endsAt ?? Number.POSITIVE_INFINITY) + MINUTE;
}

/** A simulated pod: one that does not exist yet, but that the plan needs capacity for. */
export function podFromTemplate(owner: Required<ObjectRef>, template: PodTemplate, index: number): Pod {
  const { labels, annotations, shape } = template;
  return {
    role: roleOf({ owner, labels, annotations }),
    deleting: false,
    shape,
    nodeName: undefined,
    owner: { kind: owner.kind, namespace: owner.namespace, name: owner.name },
    released: false,
    finished: false,
    ready: false,
    namespace: owner.namespace,
    name: `${owner.name}-${index}`,
    labels,
    annotations,
    record: undefined,
    createdAt: 0,
    readySince: undefined,
    startedAt: undefined,
    endsAt: undefined,
    unschedulable: false,
    gated: false,
    nominatedNode: undefined,
    coOwned: false,
    kind: 'Pod',
    uid: '',
    resourceVersion: '',
    copy: undefined,
  };
}
