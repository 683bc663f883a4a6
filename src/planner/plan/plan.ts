import type { Groups } from '../../model/groups.js';
import type { Pod } from '../../model/pod.js';
import { qualifiedName } from '../../model/wire.js';
import type { OngoingRemovals } from '../cluster-state/ongoing-removals.js';
import type { Reason } from '../core/reason.js';
import type { Disruption } from '../disruption/disrupt.js';
import type { PlaceholderPlan } from '../policies/placeholders/plan.js';
import type { ProtectionPlan } from '../policies/protection/plan.js';
import type { TurndownPlan } from '../policies/turndown/plan.js';
import type { Pools } from '../pools/build.js';
import { warningsOf } from '../pools/warnings.js';
import type { LoadBalancers } from '../shutdown/load-balancers.js';
import type { LocalVolume } from '../storage/local-volumes.js';
import type { KeptForWaking } from '../waking/kept-nodes.js';
import type { HourlyCost } from './cost.js';
import type { Launch } from './launches.js';

/** Where the policies lead at one instant. How fast to get there is for `next` to say. */
export interface Plan extends Pools, Disruption {
  readonly at: number;
  /** When time alone will change it. */
  readonly requeueAt: number;
  /** One for each node that ebbtide will ask for. */
  readonly launches: readonly Launch[];
  /** Pending pods that will get no node, and why. */
  readonly unserved: ReadonlyMap<Pod, Reason>;
  readonly hourlyCost: HourlyCost;
  readonly removals: OngoingRemovals;
  /** The nodes that sleeping workloads could not get again, by name. */
  readonly keptForWaking: ReadonlyMap<string, KeptForWaking>;
  readonly loadBalancers: LoadBalancers;
  /** By the name of their node. */
  readonly localVolumes: Groups<LocalVolume>;
  readonly protection: ProtectionPlan;
  readonly turndown: TurndownPlan;
  readonly placeholders: PlaceholderPlan;
}

/** Everything in a plan that deserves a look. */
export function allWarnings(plan: Plan): string[] {
  const { pools, protection, turndown, placeholders, at } = plan;
  return [
    ...pools.flatMap((pool) => warningsOf(pool, plan, at).map((text) => `PoolPolicy ${pool.name}: ${text}`)),
    ...protection.warnings,
    ...turndown.warnings,
    ...placeholders.warnings,
    ...[...plan.unserved].map(([pod, { message }]) => `Pod ${qualifiedName(pod)} stays pending: ${message}`),
  ];
}
