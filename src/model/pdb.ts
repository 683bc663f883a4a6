import type { LabelSelector } from '../api/pod-spec.js';
import { type Meta, reduceMeta } from './meta.js';
import type { KubeObject } from './wire.js';

type WirePdb = KubeObject<
  {
    readonly selector?: LabelSelector;
    readonly minAvailable?: number | string;
    readonly maxUnavailable?: number | string;
    readonly unhealthyPodEvictionPolicy?: string;
  },
  { readonly disruptionsAllowed?: number; readonly currentHealthy?: number; readonly desiredHealthy?: number }
>;

/** A PodDisruptionBudget. */
export interface Pdb extends Meta {
  /** An absent selector matches no pod, and an empty one the whole namespace. */
  readonly selector: LabelSelector | undefined;
  readonly minAvailable: number | string | undefined;
  readonly maxUnavailable: number | string | undefined;
  /** Undefined in a manifest, which has no status. */
  readonly allowed: number | undefined;
  readonly healthy: number | undefined;
  /** Zero in a manifest. */
  readonly desiredHealthy: number;
  readonly letsUnreadyPodsGo: boolean;
}

export function reducePdb(object: KubeObject): Pdb {
  const { spec, status } = object as WirePdb;
  const desired = status?.desiredHealthy ?? 0;
  return Object.assign(reduceMeta(object, 'default'), {
    selector: spec?.selector,
    minAvailable: spec?.minAvailable,
    maxUnavailable: spec?.maxUnavailable,
    allowed: status?.disruptionsAllowed,
    healthy: status?.currentHealthy,
    desiredHealthy: desired,
    letsUnreadyPodsGo:
      spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desired > 0 && (status?.currentHealthy ?? 0) >= desired),
  });
}

/** A count, or a share of the total such as `10%`, which Kubernetes rounds up. */
export function scaledTo(total: number, amount: number | string): number {
  const text = String(amount);
  return text.endsWith('%') ? Math.ceil((Number.parseFloat(text) * total) / 100) : Number(text);
}
