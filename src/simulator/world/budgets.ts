import { matchesSelector } from '../../model/label-selector.js';
import { keyOf } from '../../model/meta.js';
import type { Pdb } from '../../model/pdb.js';
import type { Pod } from '../../model/pod.js';
import { ownersOf } from '../../model/snapshot.js';
import type { Actor, Change, Stage } from './actor.js';

/** Keeps the status of each PodDisruptionBudget, by which the Eviction API decides. */
export class Budgets implements Actor {
  readonly #staleNamespaces = new Set<string>();

  constructor(private readonly stage: Stage) {}

  observe({ object }: Change): void {
    const { namespace } = object.metadata;
    if (namespace && this.stage.store.pdbsIn(namespace).size > 0) this.#staleNamespaces.add(namespace);
  }

  act(): void {
    if (this.#staleNamespaces.size === 0) return;
    const budgets = [...this.#staleNamespaces].flatMap((namespace) => [...this.stage.store.pdbsIn(namespace)]);
    this.#staleNamespaces.clear();
    for (const budget of budgets) this.#count(budget);
  }

  #count(budget: Pdb): void {
    const { selector } = budget;
    const pods = [...this.stage.store.podsIn(budget.namespace)].filter(
      (pod) => selector && matchesSelector(selector, pod.labels),
    );
    const currentHealthy = pods.filter((pod) => pod.ready && !pod.deleting).length;
    const expectedPods = this.#expected(pods);
    const desiredHealthy =
      budget.maxUnavailable === undefined
        ? scaled(budget.minAvailable ?? 0, expectedPods)
        : Math.max(0, expectedPods - scaled(budget.maxUnavailable, expectedPods));
    const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
    this.stage.cluster.update(budget, { status: { currentHealthy, desiredHealthy, expectedPods, disruptionsAllowed } });
  }

  /** The replicas of the pods' workloads. A pod without one counts for itself. */
  #expected(pods: readonly Pod[]): number {
    const sizes = new Map<string, number>();
    for (const pod of pods) {
      const owner = ownersOf(this.stage.store, pod).findLast(({ replicas }) => replicas !== undefined);
      sizes.set(keyOf(owner ?? pod), owner?.replicas ?? 1);
    }
    return [...sizes.values()].reduce((sum, size) => sum + size, 0);
  }
}

function scaled(amount: number | string, total: number): number {
  return typeof amount === 'number' ? amount : Math.ceil((Number.parseFloat(amount) * total) / 100);
}
