import { type Condition, conditionOf, type KubeObject, type Labels } from '../src/model/wire.js';

export const NODE = { apiVersion: 'v1', kind: 'Node' };
export const POD = { apiVersion: 'v1', kind: 'Pod' };
export const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
export const VOLUME = { apiVersion: 'v1', kind: 'PersistentVolume' };
export const ATTACHMENT = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };

export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const GPU = 'nvidia.com/gpu';

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

export interface Toleration extends Partial<Taint> {
  readonly operator?: string;
}

export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

export type Node = KubeObject<
  { readonly taints?: readonly Taint[]; readonly unschedulable?: boolean; readonly providerID?: string },
  {
    readonly allocatable?: Labels;
    readonly capacity?: Labels;
    readonly conditions?: readonly Condition[];
    readonly volumesAttached?: readonly { readonly name: string }[];
    readonly volumesInUse?: readonly string[];
  }
>;

export type Claim = KubeObject<
  {
    readonly volumeName?: string;
    readonly storageClassName?: string;
    readonly accessModes?: readonly string[];
    readonly resources?: { readonly requests?: Labels };
  },
  { readonly phase?: string }
>;

export type Volume = KubeObject<
  {
    readonly claimRef?: { readonly namespace: string; readonly name: string };
    readonly csi?: { readonly driver: string; readonly volumeHandle: string };
    readonly persistentVolumeReclaimPolicy?: string;
  },
  { readonly phase?: string }
>;

export type Attachment = KubeObject<
  { readonly attacher: string; readonly nodeName: string; readonly source: { readonly persistentVolumeName?: string } },
  { readonly attached?: boolean }
>;

interface PodSpec {
  readonly nodeName?: string;
  readonly priority?: number;
  readonly restartPolicy?: string;
  readonly volumes?: readonly {
    readonly name: string;
    readonly persistentVolumeClaim?: { readonly claimName: string };
    readonly ephemeral?: object;
  }[];
  readonly nodeSelector?: Labels;
  readonly tolerations?: readonly Toleration[];
  readonly affinity?: {
    readonly nodeAffinity?: {
      readonly requiredDuringSchedulingIgnoredDuringExecution?: {
        readonly nodeSelectorTerms: readonly { readonly matchExpressions?: readonly Requirement[] }[];
      };
    };
    readonly podAntiAffinity?: {
      readonly requiredDuringSchedulingIgnoredDuringExecution?: readonly {
        readonly topologyKey: string;
        readonly labelSelector?: { readonly matchLabels?: Labels; readonly matchExpressions?: readonly Requirement[] };
      }[];
    };
  };
  readonly containers: readonly {
    readonly name: string;
    readonly ports?: readonly { readonly hostPort?: number }[];
    readonly resources?: { readonly requests?: Labels };
  }[];
}

export type Pod = KubeObject<PodSpec, { readonly phase?: string; readonly conditions?: readonly Condition[] }>;

export const isReady = (object: Node | Pod): boolean =>
  !object.metadata.deletionTimestamp && conditionOf(object.status, 'Ready')?.status === 'True';

/** Ready, and rid of the taint that every new node gets until the node lifecycle controller has seen it Ready. */
export const hasJoined = (node: Node): boolean =>
  isReady(node) && !node.spec?.taints?.some(({ key }) => key === 'node.kubernetes.io/not-ready');

/** Registered, but not yet able to take pods. An autoscaler counts such a node as one that is on its way. */
export const isStarting = (node: Node): boolean =>
  !hasJoined(node) && conditionOf(node.status, 'Ready')?.status !== 'Unknown';

export const isFinished = (pod: Pod): boolean => pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';

/** Whether a drain has to move it. */
export const isWorkload = (pod: Pod): boolean =>
  !isFinished(pod) && !pod.metadata.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');
