import type { RemovalReason } from '../../api/pool-policy.js';

/** A limit on how many nodes may be removed at once. It is not a PodDisruptionBudget. */
export interface NodeBudget {
  readonly nodes: number;
  /** With this, the limit is on the removals that begin within so many milliseconds. */
  readonly per?: number;
  /** A node group's own budget counts every node of the group, whichever policy selects it. */
  readonly ofNodeGroup?: boolean;
  covers(reason: RemovalReason, evicts: boolean): boolean;
}
