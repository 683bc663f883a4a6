import type { Condition, KubeObject, Labels } from '../../src/model/wire.js';
import { object, ownerReference } from '../../test/support/objects.js';
import type { Named } from '../api.js';

export const SCALED_OBJECT = { apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject' };
export const HPA = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };

export const PAUSED = 'autoscaling.keda.sh/paused';
export const PAUSED_REPLICAS = 'autoscaling.keda.sh/paused-replicas';
/** No trigger ever fires in the lab. Set this to `true` for a ScaledObject that has work. */
export const FORCE_ACTIVATION = 'autoscaling.keda.sh/force-activation';

interface ScalingOptions {
  readonly minReplicaCount?: number;
  readonly maxReplicaCount?: number;
  /** In seconds, as is `cooldownPeriod`. */
  readonly pollingInterval?: number;
  readonly cooldownPeriod?: number;
}

export type ScaledObject = KubeObject<
  ScalingOptions & { readonly scaleTargetRef: { readonly name: string; apiVersion?: string; kind?: string } },
  { readonly conditions?: readonly Condition[]; readonly lastActiveTime?: string }
>;

export type Hpa = KubeObject<{ readonly minReplicas: number; readonly maxReplicas: number }>;

/** It has the namespace and name of its target, and polls every second. */
export function scaledObjectFor(target: KubeObject, options: ScalingOptions = {}, annotations?: Labels): ScaledObject {
  const { apiVersion, kind, metadata } = target;
  const spec = {
    scaleTargetRef: { apiVersion, kind, name: metadata.name },
    pollingInterval: 1,
    triggers: [
      { type: 'cron', metadata: { timezone: 'UTC', start: '0 3 29 2 *', end: '1 3 29 2 *', desiredReplicas: '1' } },
    ],
    ...options,
  };
  const id = `${metadata.namespace}/${metadata.name}`;
  return object(SCALED_OBJECT.apiVersion, SCALED_OBJECT.kind, id, { annotations, spec }) as ScaledObject;
}

export function targetOf({ metadata, spec }: ScaledObject): Named {
  const { apiVersion = 'apps/v1', kind = 'Deployment', name = '' } = spec?.scaleTargetRef ?? {};
  return { apiVersion, kind, metadata: { name, namespace: metadata.namespace } };
}

export function pausedReplicasOf({ metadata }: ScaledObject): number | undefined {
  const count = metadata.annotations?.[PAUSED_REPLICAS];
  return count === undefined ? undefined : Number(count);
}

export const asksForPause = (scaled: ScaledObject): boolean =>
  pausedReplicasOf(scaled) !== undefined || scaled.metadata.annotations?.[PAUSED] === 'true';

export const isActive = ({ metadata }: ScaledObject): boolean => metadata.annotations?.[FORCE_ACTIVATION] === 'true';

/** It carries all the annotations of its ScaledObject. During a pause both bounds are the paused count, or 1 for zero. */
export function hpaFor(scaled: ScaledObject): Hpa {
  const { name, namespace, annotations } = scaled.metadata;
  const { metadata: target, ...type } = targetOf(scaled);
  const paused = pausedReplicasOf(scaled);
  const spec = {
    scaleTargetRef: { ...type, name: target.name },
    minReplicas: Math.max(1, paused ?? scaled.spec?.minReplicaCount ?? 0),
    maxReplicas: Math.max(1, paused ?? scaled.spec?.maxReplicaCount ?? 100),
    metrics: [
      { type: 'External', external: { metric: { name: 's0' }, target: { type: 'AverageValue', averageValue: '1' } } },
    ],
  };
  const metadata = { name: `keda-hpa-${name}`, namespace, annotations, ownerReferences: [ownerReference(scaled)] };
  return { ...HPA, metadata, spec };
}
