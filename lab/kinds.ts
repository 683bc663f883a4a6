import { type Condition, conditionOf, type KubeObject, type Labels } from '../src/model/wire.js';

export const NODE = { apiVersion: 'v1', kind: 'Node' };
export const POD = { apiVersion: 'v1', kind: 'Pod' };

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
  { readonly allocatable?: Labels; readonly capacity?: Labels; readonly conditions?: readonly Condition[] }
>;

interface PodSpec {
  readonly nodeName?: string;
  readonly priority?: number;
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

export const isFinished = (pod: Pod): boolean => pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';

/** Whether a drain has to move it. */
export const isWorkload = (pod: Pod): boolean =>
  !isFinished(pod) && !pod.metadata.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');
