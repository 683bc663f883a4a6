import type { WorkloadTerm } from '../../../api/workload-selector.js';
import { memo } from '../../../model/memo.js';
import { keyOf, type Meta } from '../../../model/meta.js';
import type { Pod } from '../../../model/pod.js';
import { ownersOf, type Snapshot } from '../../../model/snapshot.js';
import { reachesNamespace, type Selectable, selectsWorkload } from '../../../model/workload-selector.js';

/** What one Protection's terms cover: an object that they select, and everything under it. It lasts for one pass. */
export class Coverage {
  readonly #termsByNamespace = new Map<string, readonly WorkloadTerm[]>();
  readonly #byOwner = new Map<string, boolean>();

  constructor(
    private readonly terms: readonly WorkloadTerm[],
    private readonly snapshot: Snapshot,
  ) {}

  coversPod(pod: Pod): boolean {
    if (pod.role === 'Workload') return this.covers(pod);
    if (pod.role !== 'Daemon') return false;
    // A DaemonSet's pods would keep every node in the cluster, so a term has to ask for that kind.
    const isAskedFor = (kind: string): boolean => kind.toLowerCase().includes('daemonset');
    const terms = this.#termsIn(pod.namespace).filter(({ kinds }) => kinds?.some(isAskedFor));
    return terms.length > 0 && this.#selectsAnOwner(terms, pod);
  }

  covers(object: Meta & Selectable): boolean {
    const terms = this.#termsIn(object.namespace);
    if (terms.length === 0) return false;
    if (selectsWorkload(terms, object, this.snapshot)) return true;
    if (!object.owner) return false;
    return memo(this.#byOwner, keyOf(object.owner), () => this.#selectsAnOwner(terms, object));
  }

  #selectsAnOwner(terms: readonly WorkloadTerm[], object: Meta): boolean {
    const known = ownersOf(this.snapshot, object);
    return [...known, ...unseenOwners(known.at(-1) ?? object)].some((owner) =>
      selectsWorkload(terms, owner, this.snapshot),
    );
  }

  /** The terms that reach the namespace, with that part of them already settled. */
  #termsIn(namespace: string): readonly WorkloadTerm[] {
    return memo(this.#termsByNamespace, namespace, () =>
      this.terms
        .filter((term) => reachesNamespace(term, namespace, this.snapshot))
        .map(({ selector, annotations, kinds, names }) => ({ selector, annotations, kinds, names })),
    );
  }
}

/** Owners that the snapshot lacks, such as an operator's kind or those missing from a dump, still have a name. */
function unseenOwners({ owner, labels, annotations }: Meta): Selectable[] {
  if (!owner) return [];
  const direct = { ...owner, labels, annotations };
  const suffix = `-${labels['pod-template-hash']}`;
  if (owner.kind !== 'ReplicaSet.apps' || !owner.name.endsWith(suffix)) return [direct];
  return [direct, { ...direct, kind: 'Deployment.apps', name: owner.name.slice(0, -suffix.length) }];
}
