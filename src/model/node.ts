import type { Taint } from '../api/pod-spec.js';
import type { Quantity } from '../api/quantity.js';
import { type Meta, reduceMeta } from './meta.js';
import { LAUNCHED_AT } from './names.js';
import { parseResources, type Resources } from './resources.js';
import { type Condition, conditionOf, type KubeObject } from './wire.js';

export type WireNode = KubeObject<
  { readonly providerID?: string; readonly taints?: readonly Taint[]; readonly unschedulable?: boolean },
  {
    readonly allocatable?: Readonly<Record<string, Quantity>>;
    readonly conditions?: readonly Condition[];
    readonly volumesAttached?: readonly { readonly name: string }[];
    readonly volumesInUse?: readonly string[];
  }
>;

export interface Node extends Meta {
  readonly providerId: string | undefined;
  /** From the `ebbtide.dev/launched-at` annotation, if that holds a valid time. */
  readonly launchedAt: number | undefined;
  readonly taints: readonly Taint[];
  readonly cordoned: boolean;
  readonly ready: boolean;
  /** The last transition of the Ready condition, in either direction. */
  readonly readinessChangedAt: number | undefined;
  readonly allocatable: Resources;
  /** The volumes that are attached or still mounted, each as `plugin/driver^handle`. */
  readonly volumes: readonly string[];
}

export function reduceNode(node: WireNode): Node {
  const readiness = conditionOf(node.status, 'Ready');
  const { volumesAttached, volumesInUse } = node.status ?? {};
  return Object.assign(reduceMeta(node), {
    providerId: node.spec?.providerID,
    launchedAt: Date.parse(node.metadata.annotations?.[LAUNCHED_AT] ?? '') || undefined,
    taints: node.spec?.taints ?? [],
    cordoned: node.spec?.unschedulable === true,
    ready: readiness?.status === 'True',
    readinessChangedAt: Date.parse(readiness?.lastTransitionTime ?? '') || undefined,
    volumes: [...new Set([...(volumesAttached ?? []).map(({ name }) => name), ...(volumesInUse ?? [])])],
    allocatable: parseResources(node.status?.allocatable),
  });
}

export function isControlPlane({ labels }: Node): boolean {
  return 'node-role.kubernetes.io/control-plane' in labels || 'node-role.kubernetes.io/master' in labels;
}
