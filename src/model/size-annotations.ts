/** The annotations that hold the minimum and maximum of a Cluster API pool. */

import type { Labels } from './wire.js';

export const AUTOSCALER_SIZE = {
  min: 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size',
  max: 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size',
};
/** Used for a pool without those. Adding them would hand the pool to Cluster Autoscaler. */
export const OWN_SIZE = { min: 'ebbtide.dev/min-size', max: 'ebbtide.dev/max-size' };

export function isAutoscaled(annotations: Labels): boolean {
  return AUTOSCALER_SIZE.min in annotations || AUTOSCALER_SIZE.max in annotations;
}

/** The annotation that holds the pool's minimum. */
export function minimumKey(annotations: Labels): string {
  return (isAutoscaled(annotations) ? AUTOSCALER_SIZE : OWN_SIZE).min;
}
