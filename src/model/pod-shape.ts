import { SECOND } from '../api/duration.js';
import type { Affinity, Toleration, TopologySpreadConstraint } from '../api/pod-spec.js';
import type { Interner } from './interner.js';
import {
  containersWithoutRequests,
  type Qos,
  type Quantities,
  qosOf,
  type Requirements,
  requestsOf,
  type SizedContainer,
  type Sizing,
} from './pod-requests.js';
import type { Usage } from './resources.js';
import { type Condition, conditionOf, type KubeObject, type Labels } from './wire.js';

interface WireContainer {
  readonly name: string;
  readonly resources?: Requirements;
  readonly restartPolicy?: string;
  readonly ports?: readonly {
    readonly containerPort?: number;
    readonly hostPort?: number;
    readonly hostIP?: string;
    readonly protocol?: string;
  }[];
}

interface WireContainerStatus {
  readonly name: string;
  readonly resources?: Requirements;
  readonly allocatedResources?: Quantities;
}

interface WireVolume {
  readonly name: string;
  readonly persistentVolumeClaim?: { readonly claimName: string };
  readonly ephemeral?: { readonly volumeClaimTemplate?: { readonly spec?: { readonly storageClassName?: string } } };
  readonly emptyDir?: { readonly medium?: string } | null;
  readonly [source: string]: unknown;
}

interface WirePodSpec {
  readonly nodeName?: string;
  readonly schedulerName?: string;
  readonly schedulingGates?: readonly unknown[];
  readonly containers?: readonly WireContainer[];
  readonly initContainers?: readonly WireContainer[];
  readonly resources?: Requirements;
  readonly overhead?: Quantities;
  readonly resourceClaims?: readonly unknown[];
  readonly hostNetwork?: boolean;
  readonly priority?: number;
  readonly priorityClassName?: string;
  readonly preemptionPolicy?: string;
  readonly nodeSelector?: Labels;
  readonly affinity?: Affinity;
  readonly tolerations?: readonly Toleration[];
  readonly topologySpreadConstraints?: readonly TopologySpreadConstraint[];
  readonly volumes?: readonly WireVolume[];
  readonly terminationGracePeriodSeconds?: number;
  readonly restartPolicy?: string;
  /** Kubernetes 1.35 calls this field `workloadRef`. */
  readonly schedulingGroup?: unknown;
  readonly workloadRef?: unknown;
}

interface WirePodStatus {
  readonly phase?: string;
  readonly startTime?: string;
  readonly nominatedNodeName?: string;
  readonly conditions?: readonly Condition[];
  readonly containerStatuses?: readonly WireContainerStatus[];
  readonly initContainerStatuses?: readonly WireContainerStatus[];
}

export type WirePod = KubeObject<WirePodSpec, WirePodStatus>;

export interface HostPort {
  readonly port: number;
  readonly protocol: string;
  /** Undefined for every address of the node. */
  readonly address: string | undefined;
}

/** A volume that is made for each pod, and deleted with it. */
export interface EphemeralVolume {
  readonly name: string;
  readonly storageClassName: string | undefined;
}

/** The parts of a pod that decide where it can run and whether it is safe to move. Replicas share one object. */
export interface PodShape {
  readonly requests: Usage;
  /** Zero in a template, where only `priorityClassName` is set. */
  readonly priority: number;
  readonly priorityClassName?: string;
  readonly preempts: boolean;
  readonly nodeSelector: Labels;
  readonly affinity?: Affinity;
  readonly tolerations: readonly Toleration[];
  readonly spread: readonly TopologySpreadConstraint[];
  readonly hostPorts: readonly HostPort[];
  readonly hostNetwork: boolean;
  /** The names of its PersistentVolumeClaims. */
  readonly claims: readonly string[];
  readonly ephemeralVolumes: readonly EphemeralVolume[];
  /** The names of its hostPath and disk-backed emptyDir volumes. */
  readonly localStorage: readonly string[];
  /** The names of its memory-backed emptyDir volumes. */
  readonly memoryVolumes: readonly string[];
  /** The names of volumes that attach a disk with no claim in between. */
  readonly inlineDisks: readonly string[];
  readonly usesResourceClaims: boolean;
  /** The pod is gang-scheduled: its whole group is placed, or none of it. */
  readonly inSchedulingGroup: boolean;
  /** The restart policy is `Never` or `OnFailure`, as in a Job. */
  readonly runsToCompletion: boolean;
  /** Undefined for the default scheduler. */
  readonly schedulerName?: string;
  readonly terminationGrace: number;
  readonly qos: Qos;
  readonly containersWithoutRequests: readonly string[];
}

const DEFAULT_GRACE_SECONDS = 30;
const INLINE_DISKS = [
  'awsElasticBlockStore',
  'gcePersistentDisk',
  'azureDisk',
  'cinder',
  'portworxVolume',
  'vsphereVolume',
  'rbd',
  'iscsi',
];

/** Also accepts a pod template, and fills in the defaults that the API server would give its pods. */
export function reducePodShape({ spec = {}, status }: WirePod, interner: Interner): PodShape {
  const input = shapeInputOf(spec, status);
  return interner.memo(`shape ${JSON.stringify(input)}`, () => shapeOf(input));
}

/**
 * The fields that a shape is computed from. Their JSON is the key under which the shape is interned. This is built for
 * every pod, so it only picks fields and leaves out default values.
 */
interface ShapeInput extends Sizing {
  readonly spec: WirePodSpec;
  readonly hostPorts: readonly HostPort[] | undefined;
}

function shapeInputOf(spec: WirePodSpec, status: WirePodStatus | undefined): ShapeInput {
  return {
    containers: spec.containers?.map((container) => sized(container, status?.containerStatuses)) ?? [],
    initContainers: spec.initContainers?.map((container) =>
      sized(container, container.restartPolicy === 'Always' ? status?.initContainerStatuses : undefined),
    ),
    resources: spec.resources,
    overhead: spec.overhead,
    resizeRefused: conditionOf(status, 'PodResizePending')?.reason === 'Infeasible' || undefined,
    hostPorts: hostPortsOf(spec),
    spec: {
      schedulerName: spec.schedulerName === 'default-scheduler' ? undefined : spec.schedulerName,
      resourceClaims: spec.resourceClaims,
      hostNetwork: spec.hostNetwork,
      priority: spec.priority,
      priorityClassName: spec.priorityClassName,
      preemptionPolicy: spec.preemptionPolicy === 'Never' ? 'Never' : undefined,
      nodeSelector: spec.nodeSelector,
      affinity: spec.affinity,
      tolerations: spec.tolerations,
      topologySpreadConstraints: spec.topologySpreadConstraints,
      volumes: spec.volumes?.filter(affectsPlacement),
      terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds,
      restartPolicy: spec.restartPolicy === 'Always' ? undefined : spec.restartPolicy,
      schedulingGroup: spec.schedulingGroup || spec.workloadRef ? true : undefined,
    },
  };
}

function shapeOf(input: ShapeInput): PodShape {
  const { spec } = input;
  const volumes = spec.volumes ?? [];
  return {
    requests: requestsOf(input),
    priority: spec.priority ?? 0,
    priorityClassName: spec.priorityClassName || undefined,
    preempts: spec.preemptionPolicy !== 'Never',
    nodeSelector: spec.nodeSelector ?? {},
    affinity: spec.affinity ?? undefined,
    tolerations: spec.tolerations ?? [],
    spread: spec.topologySpreadConstraints ?? [],
    hostPorts: input.hostPorts ?? [],
    hostNetwork: spec.hostNetwork === true,
    claims: volumes.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []),
    ephemeralVolumes: volumes.flatMap(({ name, ephemeral }) =>
      ephemeral ? { name, storageClassName: ephemeral.volumeClaimTemplate?.spec?.storageClassName } : [],
    ),
    localStorage: volumes.filter(isLocal).map(({ name }) => name),
    memoryVolumes: volumes.filter((volume) => volume.emptyDir && !isLocal(volume)).map(({ name }) => name),
    inlineDisks: volumes.filter(isInlineDisk).map(({ name }) => name),
    usesResourceClaims: Boolean(spec.resourceClaims?.length),
    inSchedulingGroup: Boolean(spec.schedulingGroup),
    runsToCompletion: Boolean(spec.restartPolicy),
    schedulerName: spec.schedulerName || undefined,
    terminationGrace: (spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * SECOND,
    qos: qosOf(input),
    containersWithoutRequests: containersWithoutRequests(input),
  };
}

function sized(
  { name, resources, restartPolicy }: WireContainer,
  statuses?: readonly WireContainerStatus[],
): SizedContainer {
  const status = statuses?.find((candidate) => candidate.name === name);
  const granted = status?.resources && [status.resources.requests, status.allocatedResources];
  return { name, resources, restartPolicy, granted };
}

function hostPortsOf({ containers, initContainers, hostNetwork }: WirePodSpec): HostPort[] | undefined {
  const sidecars = initContainers?.filter((container) => container.restartPolicy === 'Always');
  let found: HostPort[] | undefined;
  for (const { ports } of sidecars?.concat(containers ?? []) ?? containers ?? []) {
    for (const { containerPort, hostPort, hostIP, protocol } of ports ?? []) {
      const port = hostPort || (hostNetwork && containerPort);
      if (!port) continue;
      found ??= [];
      found.push({ port, protocol: protocol || 'TCP', address: hostIP && hostIP !== '0.0.0.0' ? hostIP : undefined });
    }
  }
  return found;
}

function affectsPlacement(volume: WireVolume): boolean {
  if (volume.projected || volume.configMap || volume.secret) return false;
  return (
    Boolean(volume.persistentVolumeClaim || volume.ephemeral || volume.emptyDir) ||
    isLocal(volume) ||
    isInlineDisk(volume)
  );
}

/** A volume that names no source is an emptyDir. */
function isLocal({ name: _, ...source }: WireVolume): boolean {
  if (source.emptyDir) return !/^(Memory|HugePages)/.test(source.emptyDir.medium ?? '');
  return Boolean(source.hostPath) || Object.values(source).every((value) => value === null);
}

function isInlineDisk(volume: WireVolume): boolean {
  return INLINE_DISKS.some((source) => source in volume);
}
