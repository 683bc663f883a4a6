import { matchesSelector } from '../../model/label-selector.js';
import { memo } from '../../model/memo.js';
import { keyOf } from '../../model/meta.js';
import { type Pdb, scaledTo } from '../../model/pdb.js';
import type { Pod } from '../../model/pod.js';
import { runsOnce } from '../../model/pod.js';
import { podsUnder, type Snapshot } from '../../model/snapshot.js';
import type { Labels, ObjectRef } from '../../model/wire.js';
import type { Workload } from '../../model/workload.js';
import { workloadAbove } from '../cluster-state/ongoing-removals.js';

const NO_BUDGETS: readonly Pdb[] = [];

export interface Health {
  /** One of the workload's pods that is not Ready. */
  readonly unready: Pod | undefined;
  /** It has fewer pods than it wants. */
  readonly short: boolean;
}

/** How much disruption each workload can take at present. Answers are cached, so it lives for one pass. */
export class Availability {
  readonly #budgets = new Map<string, Map<Labels, readonly Pdb[]>>();
  readonly #covered = new Map<string, Map<Pdb, Pod[]>>();
  readonly #allowed = new Map<Pdb, number>();
  readonly #health = new Map<ObjectRef, Health>();
  readonly #pinned = new Map<ObjectRef, boolean>();

  constructor(private readonly snapshot: Snapshot) {}

  pdbsOver({ namespace, labels }: Pod): readonly Pdb[] {
    const budgets = this.snapshot.pdbsIn(namespace);
    if (budgets.size === 0) return NO_BUDGETS;
    const byLabels = memo(this.#budgets, namespace, () => new Map<Labels, readonly Pdb[]>());
    return memo(byLabels, labels, () =>
      [...budgets].filter(({ selector }) => selector && matchesSelector(selector, labels)),
    );
  }

  podsUnder(budget: Pdb): readonly Pod[] {
    const byBudget = memo(this.#covered, budget.namespace, () => {
      const covered = new Map<Pdb, Pod[]>();
      for (const pod of this.snapshot.podsIn(budget.namespace)) {
        for (const over of this.pdbsOver(pod)) memo(covered, over, () => []).push(pod);
      }
      return covered;
    });
    return byBudget.get(budget) ?? [];
  }

  /** How many evictions the budget allows. For one from a manifest, that follows from its spec. */
  allowedBy(budget: Pdb): number {
    return budget.allowed ?? this.allowedByCount(budget);
  }

  /** How many it allows by the pods that we see, which is what its status will say once it has caught up. */
  allowedByCount(budget: Pdb): number {
    return memo(this.#allowed, budget, () => {
      const total = this.#expectedUnder(budget);
      const { minAvailable = 0, maxUnavailable, desiredHealthy } = budget;
      const needed =
        maxUnavailable === undefined ? scaledTo(total, minAvailable) : total - scaledTo(total, maxUnavailable);
      return Math.max(0, this.#readyUnder(budget) - Math.max(needed, desiredHealthy));
    });
  }

  /** The budget's status has yet to notice a pod that turned Ready. */
  isBehind(budget: Pdb): boolean {
    return budget.healthy !== undefined && budget.healthy < this.#readyUnder(budget);
  }

  /** Undefined for pods that serve nothing together with others. */
  healthAround(pod: Pod): Health | undefined {
    const { owner } = pod;
    if (!owner || runsOnce(pod)) return undefined;
    return memo(this.#health, owner, () => {
      const workload = workloadAbove(owner, this.snapshot);
      const pods = podsUnder(this.snapshot, workload).filter((pod) => !pod.deleting);
      const wanted = this.snapshot.workloads.get(keyOf(workload))?.replicas ?? 0;
      return { unready: pods.find((pod) => !pod.ready), short: pods.length < wanted };
    });
  }

  /** Its owner's template names a node, so its successor would go back there. */
  isPinned({ owner }: Pod): boolean {
    if (!owner) return false;
    return memo(this.#pinned, owner, () => Boolean(this.snapshot.workloads.get(keyOf(owner))?.template?.nodeName));
  }

  /**
   * As Kubernetes counts: the replicas of each pod's owner, or of the Deployment above it, and no bare pod. A higher
   * count would close the budget for good, so an owner that states none counts only for its Ready pods.
   */
  #expectedUnder(budget: Pdb): number {
    const workloads = new Set<Workload>();
    let total = 0;
    for (const pod of this.podsUnder(budget)) {
      if (!pod.owner) continue;
      const above = workloadAbove(pod.owner, this.snapshot);
      const workload = this.snapshot.workloads.get(keyOf(above.kind === 'Deployment.apps' ? above : pod.owner));
      if (workload?.replicas !== undefined) workloads.add(workload);
      else if (isServing(pod)) total++;
    }
    for (const { replicas = 0 } of workloads) total += replicas;
    return total;
  }

  #readyUnder(budget: Pdb): number {
    return this.podsUnder(budget).filter(isServing).length;
  }
}

function isServing({ ready, deleting }: Pod): boolean {
  return ready && !deleting;
}
