import { isDisposable } from '../../model/disposable.js';
import { Groups } from '../../model/groups.js';
import type { Pod } from '../../model/pod.js';
import { ownersOf, type Snapshot } from '../../model/snapshot.js';
import type { Claim } from '../../model/storage.js';
import { qualifiedName } from '../../model/wire.js';
import type { Workload } from '../../model/workload.js';

/** Finds the workloads and pods that use each claim. Valid for one pass. */
export class ClaimUsers {
  readonly #byClaim = new Groups<Workload | Pod>();
  /** A StatefulSet uses every claim whose name is one of its prefixes and an ordinal. */
  readonly #byPrefix = new Groups<Workload>();
  readonly #isAnyDisposable: boolean;

  constructor(private readonly snapshot: Snapshot) {
    const workloads = [...snapshot.workloads.values()];
    this.#isAnyDisposable = workloads.some(saysDisposable);
    if (!this.#isAnyDisposable) return;
    for (const workload of workloads) {
      const { namespace, template, claimSeries } = workload;
      for (const name of template?.shape.claims ?? []) this.#byClaim.add(`${namespace}/${name}`, workload);
      for (const prefix of claimSeries?.prefixes ?? []) this.#byPrefix.add(`${namespace}/${prefix}`, workload);
    }
    for (const pod of snapshot.pods.values()) {
      for (const name of pod.shape.claims) this.#byClaim.add(`${pod.namespace}/${name}`, pod);
    }
  }

  /**
   * Whether every workload and pod that uses the claim is annotated as disposable. One is not enough, or a disposable
   * backup job that mounts a database's claim would let that data be lost.
   */
  areAllDisposable(claim: Claim): boolean {
    if (!this.#isAnyDisposable) return false;
    const key = qualifiedName(claim);
    const users = [
      ...this.#byClaim.get(key),
      ...this.#byPrefix.get(key.replace(/\d+$/, '')),
      ...ownersOf(this.snapshot, claim).slice(0, 1),
    ];
    return users.length > 0 && users.every((user) => [user, ...ownersOf(this.snapshot, user)].some(saysDisposable));
  }
}

function saysDisposable(user: Workload | Pod): boolean {
  return isDisposable(user) || ('template' in user && isDisposable(user.template));
}
