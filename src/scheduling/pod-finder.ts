import { labelOf } from '../model/label-selector.js';
import { memo } from '../model/memo.js';
import type { Pod } from '../model/pod.js';
import type { Snapshot } from '../model/snapshot.js';
import { ANY_NAMESPACE, type PodQuery } from './pod-query.js';

type ByValue = Map<string, Pod[]>;

/** Finds the pods that match a query, in the snapshot or simulated. Its label indexes are built on first use. */
export class PodFinder {
  /** By namespace (or `ANY_NAMESPACE`), then by label key. */
  readonly #indexes = new Map<string, Map<string, ByValue>>();
  readonly #simulated = new Map<string, Set<Pod>>();

  constructor(private readonly snapshot: Snapshot) {}

  /** Adds a pod that is not in the snapshot. */
  addSimulated(pod: Pod): void {
    for (const scope of [pod.namespace, ANY_NAMESPACE]) {
      const simulated = memo(this.#simulated, scope, () => new Set());
      if (simulated.has(pod)) return;
      simulated.add(pod);
      for (const [key, byValue] of this.#indexes.get(scope) ?? []) addToIndex(pod, key, byValue);
    }
  }

  find({ scopes, requiredLabel, matches }: PodQuery): Pod[] {
    const candidatesIn = (scope: string): Pod[] =>
      requiredLabel
        ? requiredLabel.values.flatMap((value) => this.#index(scope, requiredLabel.key).get(value) ?? [])
        : this.#all(scope);
    return scopes.flatMap(candidatesIn).filter(matches);
  }

  #index(scope: string, key: string): ByValue {
    const byKey = memo(this.#indexes, scope, () => new Map());
    return memo(byKey, key, () => {
      const byValue: ByValue = new Map();
      for (const pod of this.#all(scope)) addToIndex(pod, key, byValue);
      return byValue;
    });
  }

  #all(scope: string): Pod[] {
    const known = scope === ANY_NAMESPACE ? this.snapshot.pods.values() : this.snapshot.podsIn(scope);
    return [...known, ...(this.#simulated.get(scope) ?? [])];
  }
}

function addToIndex(pod: Pod, key: string, byValue: ByValue): void {
  const value = labelOf(pod.labels, key);
  if (value !== undefined) memo(byValue, value, () => []).push(pod);
}
