import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../src/model/wire.js';
import type { Change } from './history.js';
import { appOf, describe, intendedReplicas, type Report, savedReplicas, track } from './readers.js';

type Templated = KubeObject<{ readonly replicas?: number; readonly template?: object }>;

/**
 * Reports a workload whose replica count is neither what its owner set, nor zero with that count saved in its record.
 */
export class ReplicaCountChecker {
  readonly #replicaSets = new Map<string, KubeObject>();
  /**
   * Sleeping Deployments whose record `kubectl rollout undo` has wiped, as it does all annotations. Until the record is
   * back, their count has to survive in the copy that Kubernetes made on a ReplicaSet.
   */
  readonly #undone = new Map<string, Templated>();
  /** A loss is reported once, however many writes follow it. */
  readonly #lost = new Set<string>();

  constructor(private readonly report: Report) {}

  see(change: Change): void {
    const object = change.after ?? change.before;
    if (object?.kind === 'ReplicaSet') {
      track(this.#replicaSets, describe(object), change.after);
      for (const deployment of this.#undone.values()) this.#check(deployment, change);
    }
    if (object?.kind !== 'Deployment' && object?.kind !== 'StatefulSet') return;

    const { before, after } = change as { before?: Templated; after?: Templated };
    const app = appOf(object);
    const isUndo = before?.spec?.replicas === 0 && !isDeepStrictEqual(before.spec.template, after?.spec?.template);
    const isWiped = after?.spec?.replicas === 0 && savedReplicas(after) === undefined;
    track(this.#undone, app, isWiped && (isUndo || this.#undone.has(app)) ? after : undefined);
    if (after) this.#check(after, change);
  }

  #check(workload: Templated, change: Change): void {
    const app = appOf(workload);
    const intended = intendedReplicas(workload);
    const replicas = workload.spec?.replicas;
    const holders = this.#undone.has(app) ? this.#replicaSetsOf(workload) : [workload];
    const isSaved = replicas === 0 && holders.some((holder) => savedReplicas(holder) === intended);
    if (intended === undefined || replicas === intended || isSaved) {
      this.#lost.delete(app);
    } else if (!this.#lost.has(app)) {
      this.#lost.add(app);
      const state = `it has ${replicas}, and ${savedReplicas(workload) ?? 'none'} saved`;
      this.report(change, `${describe(workload)} lost its count of ${intended} replicas: ${state}`);
    }
  }

  #replicaSetsOf({ metadata }: Templated): KubeObject[] {
    return [...this.#replicaSets.values()].filter((set) => set.metadata.ownerReferences?.[0]?.uid === metadata.uid);
  }
}
