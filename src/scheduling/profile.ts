import type { PodShape } from '../model/pod-shape.js';
import type { Settings } from '../model/settings.js';

/** GKE's `optimize-utilization` autoscaling profile sets this scheduler on every pod that names none of its own. */
const GKE_OPTIMIZE_UTILIZATION = 'gke.io/optimize-utilization-scheduler';
const DEFAULT_SCHEDULER = 'default-scheduler';

/** The most that one scoring plugin gives a node. */
export const MAX_NODE_SCORE = 100;

/** The scoring strategy of kube-scheduler's NodeResourcesFit plugin: the emptiest node wins, or the fullest. */
export type ScoringStrategy = 'LeastAllocated' | 'MostAllocated';

/** How the pod's scheduler scores nodes. Undefined for a scheduler that ebbtide cannot simulate. */
export function scoringStrategyOf({ schedulerName }: PodShape, settings: Settings): ScoringStrategy | undefined {
  const name = schedulerName ?? DEFAULT_SCHEDULER;
  if (name === GKE_OPTIMIZE_UTILIZATION || settings.mostAllocatedSchedulers.includes(name)) return 'MostAllocated';
  return name === DEFAULT_SCHEDULER ? 'LeastAllocated' : undefined;
}
