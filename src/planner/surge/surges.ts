/**
 * A surge starts a pod's successor before the pod is evicted, with no edit to its Deployment. ebbtide takes the label
 * `pod-template-hash` off the pod, so its ReplicaSet no longer counts it and starts another, while Services still select
 * it. Putting the label back undoes this: the ReplicaSet adopts the pod, and deletes whichever one it has too many.
 */
import { MINUTE } from '../../api/time-units.js';
import { describeRef, keyOf, memo, type Pod, podsUnder, type Snapshot } from '../../model/index.js';
import { SURGE } from '../../model/names.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { Pool } from '../pools/pool.js';
import { isRollingOut, type PodDeployment, replicasOf } from './deployment.js';
import { SurgeRules } from './rules.js';

/**
 * The state of a pod that has been released. It is worked out anew in each pass.
 *
 * - `WaitingForSuccessor`: the pod still serves, and its Deployment has fewer available pods than it had.
 * - `Replaced`: the Deployment has them again, so the pod is evicted.
 * - `Surplus`: its ReplicaSet wants no pods any more. The pod is given back, and so is deleted as it would have been.
 * - `Failed`: the drain is cancelled, and the pod is given back.
 */
export type SurgeState =
  { readonly name: 'WaitingForSuccessor' | 'Replaced' | 'Surplus' } | { readonly name: 'Failed'; readonly why: string };

/** How long a ReplicaSet may fail to create a successor, once any pod that was using the quota has had time to end. */
const CREATE_TIMEOUT = MINUTE;

/** The surges of one pass: which pods get one, and how far each has come. */
export class Surges {
  readonly #rules: SurgeRules;
  readonly #applies = new Map<Pod, boolean>();
  readonly #holdUps = new Map<PodDeployment, { readonly text: string | undefined }>();
  /** While no PoolPolicy or workload has a surge setting, only a pod's own annotation can ask for one. */
  readonly #anyPoolOrWorkloadSetsSurge: boolean;
  readonly #poolOfNode = new Map<string | undefined, Pool>();

  constructor(
    private readonly snapshot: Snapshot,
    pools: readonly Pool[],
  ) {
    this.#rules = new SurgeRules(snapshot);
    this.#anyPoolOrWorkloadSetsSurge =
      snapshot.surgeAnnotated.size > 0 || pools.some(({ spec }) => spec.disruption.surge);
    for (const pool of pools) for (const { node } of pool.nodes) this.#poolOfNode.set(node.name, pool);
  }

  poolOf({ nodeName }: Pod): Pool | undefined {
    return this.#poolOfNode.get(nodeName);
  }

  /** Whether its policy or an annotation asks for a surge, safe or not. */
  isWanted(pod: Pod): boolean {
    if (!this.#anyPoolOrWorkloadSetsSurge && pod.annotations[SURGE] === undefined) return false;
    const pool = this.poolOf(pod);
    return pool !== undefined && this.#rules.isWanted(pod, pool.spec.disruption);
  }

  /** Whether the pod is moved by a surge. One that is not Ready serves nobody, and is simply evicted. */
  appliesTo(pod: Pod): boolean {
    if (pod.released) return true;
    if (!pod.ready || pod.role !== 'Workload' || !this.isWanted(pod)) return false;
    return memo(this.#applies, pod, () => this.whyNot(pod) === undefined);
  }

  whyNot(pod: Pod): string | undefined {
    const pool = this.poolOf(pod);
    return pool ? this.#rules.whyNot(pod, pool.spec.disruption) : 'its node is in no pool';
  }

  limitFor(pod: Pod): number {
    return this.#rules.limitFor(pod);
  }

  /** What the pod's Deployment is doing that a surge must wait for, if one applies. */
  holdUpOf(pod: Pod): string | undefined {
    const above = this.isWanted(pod) ? this.#rules.deploymentOf(pod) : undefined;
    const holdUp = above && this.#cachedHoldUpOf(above);
    return holdUp !== undefined && this.appliesTo(pod) ? holdUp : undefined;
  }

  /** Whether releasing the pod now would start a successor. A ReplicaSet that is about to shrink would start none. */
  canRelease(pod: Pod): boolean {
    const above = this.#rules.deploymentOf(pod);
    if (!above || this.#holdUpOf(above) !== undefined) return false;
    const { replicas = 0 } = above.deployment;
    return above.replicaSet?.replicas === replicas && replicasOf(above, this.snapshot).length <= replicas;
  }

  /** How many available pods the Deployment must have without this one, if it is released now. */
  availableNeededBy(pod: Pod): number {
    const above = this.#rules.deploymentOf(pod);
    if (!above) return 0;
    // Pods that were released before it have already lowered the count.
    const earlier = podsUnder(this.snapshot, above.deployment).flatMap(({ deleting, record }) =>
      deleting ? [] : (record?.surge?.available ?? []),
    );
    return Math.max(replicasOf(above, this.snapshot).filter(({ ready }) => ready).length, ...earlier);
  }

  /** How much longer these pods take to leave their node, because their successors must pass `minReadySeconds`. */
  minReadyTimeOf(pods: readonly Pod[]): number {
    const totals = new Map<unknown, number>();
    for (const pod of pods) {
      const minReady = this.isWanted(pod) && this.#rules.deploymentOf(pod)?.strategy.minReady;
      if (minReady) totals.set(pod.owner, (totals.get(pod.owner) ?? 0) + minReady);
    }
    return Math.max(0, ...totals.values());
  }

  /** Undefined for a pod that ebbtide has not released. */
  stateOrRequeue(pod: Pod, clock: RequeueClock): SurgeState | undefined {
    const surge = pod.record?.surge;
    if (!surge) return undefined;
    if (!pod.released) return { name: 'Failed', why: 'something else adopted it, or put its label back' };
    if (this.#isSurplus(pod)) return { name: 'Surplus' };
    const [above, why] = [this.#rules.deploymentOf(pod), this.whyNot(pod)];
    if (!above || why !== undefined) return { name: 'Failed', why: why ?? 'its Deployment has gone' };

    const { deployment, strategy, replicaSet } = above;
    const isAvailable = ({ ready, readySince = Number.POSITIVE_INFINITY }: Pod): boolean =>
      ready && (strategy.minReady === 0 || clock.reachedOrRequeue(readySince + strategy.minReady));
    const available = replicasOf(above, this.snapshot).filter(isAvailable).length;
    if (available >= Math.min(surge.available, deployment.replicas ?? 0)) return { name: 'Replaced' };
    const failure = replicaSet?.createFailure;
    if (failure !== undefined && clock.reachedOrRequeue(surge.since + pod.shape.terminationGrace + CREATE_TIMEOUT)) {
      return { name: 'Failed', why: `its ReplicaSet cannot create one: ${failure}` };
    }
    return { name: 'WaitingForSuccessor' };
  }

  #cachedHoldUpOf(above: PodDeployment): string | undefined {
    return memo(this.#holdUps, above, () => ({ text: this.#holdUpOf(above) })).text;
  }

  #holdUpOf(above: PodDeployment): string | undefined {
    const { deployment, replicaSet } = above;
    if (isRollingOut(above, this.snapshot)) return `${describeRef(deployment)} is rolling out`;
    return replicaSet?.createFailure && `its ReplicaSet cannot create a pod: ${replicaSet.createFailure}`;
  }

  /** The ReplicaSet, or the Deployment above it, has been scaled to zero or deleted. */
  #isSurplus({ owner }: Pod): boolean {
    const { workloads } = this.snapshot;
    const replicaSet = owner && workloads.get(keyOf(owner));
    const top = replicaSet?.owner?.kind === 'Deployment.apps' ? workloads.get(keyOf(replicaSet.owner)) : replicaSet;
    return [replicaSet, top].some((each) => !each || each.deleting || each.replicas === 0);
  }
}
