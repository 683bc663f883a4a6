import type { Meta } from '../../model/meta.js';
import type { Pod } from '../../model/pod.js';
import type { Workload } from '../../model/workload.js';
import type { Reason } from '../core/reason.js';

/** What protection, turndown and placeholders tell the rest of the planner. They place no pods themselves. */

export interface ProtectionFacts {
  /** Why the pod must stay put, if it must. */
  protects(pod: Pod): Reason | undefined;
  /** Why the workload must not be put to sleep, even if it has no pods now. */
  protectsWorkload(workload: Workload): Reason | undefined;
  /** For a pod that nothing protects, or a budget over it: whether what a Protection did to it is being undone. */
  isReleasing(object: Meta): boolean;
  /** Set while a Protection is invalid: nobody can tell what it covers, so nothing is evicted or put to sleep. */
  readonly halt: Reason | undefined;
  readonly warnings: readonly string[];
}

export interface PoolTurndown {
  /** The policy's id. */
  readonly by: string;
  /** `WakingAhead`: nodes return while the workloads still sleep. `Frozen`: the pool stays as the turndown left it. */
  readonly phase: 'Down' | 'WakingAhead' | 'Frozen';
}

export interface TurndownFacts {
  /** By the name of the pool policy. A pool that no turndown holds is absent. */
  readonly pools: ReadonlyMap<string, PoolTurndown>;
  /** Pods that will end because their workload sleeps. They need no room, and are never evicted. */
  readonly sleepingPods: ReadonlySet<Pod>;
  /** The namespaces in which a workload sleeps or has yet to be woken, each with the id of the turndown. */
  readonly sleepingNamespaces: ReadonlyMap<string, string>;
  /** Stand-ins for the sleepers that `wakeAhead` is making room for. */
  readonly wakingPods: readonly Pod[];
  /** Nodes that a sleeper can only wake on. */
  readonly pinnedNodes: ReadonlyMap<string, Reason>;
  /** Whether a turndown will hold the pool down at that later instant, if nobody steps in. */
  willShrink(pool: string, instant: number): boolean;
  /** Whether `runningPods` lets this Job or bare pod be evicted now, on a pool that is down. */
  mayEvictRunning(pod: Pod, pool: string): boolean;
  /** Why the pod might not be recreated if it were evicted now. The answer completes "pod NAME ...". */
  whyNoSuccessor(pod: Pod): string | undefined;
  readonly warnings: readonly string[];
}

export interface PlaceholderFacts {
  /** Stand-ins for placeholders that are wanted and do not exist yet. */
  readonly missingPods: readonly Pod[];
  /** Placeholder pods that are no longer wanted. They need no room. */
  readonly surplusPods: ReadonlySet<Pod>;
  readonly warnings: readonly string[];
}
