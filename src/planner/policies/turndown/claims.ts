import type { Claim, ClaimTemplate, ObjectRef, Pod, Snapshot, Workload } from '../../../model/index.js';
import {
  describeRef,
  Groups,
  isCustomKind,
  isDisposable,
  isDisposableClaim,
  keyOf,
  memo,
  ownersOf,
  podsUnder,
  qualifiedName,
} from '../../../model/index.js';
import { DISPOSABLE } from '../../../model/names.js';
import type { Reason } from '../../core/reason.js';
import { Descendants } from './descendants.js';
import { hasSleepValue, type SleepField } from './sleep-field.js';
import { needsOperator, startsJobs, type WorkloadGroup } from './workload-groups.js';

const OPT_OUT = `annotate the workload, claim or StorageClass ${DISPOSABLE}: "true" if that data may be lost`;

/** What a sleep does to the workloads below the one that is put to sleep. */
interface SleepEffect {
  /** The workload is asleep already. */
  readonly isAsleep: boolean;
  /**
   * Whether the operator may delete the workloads that it owns. An operator passes a replica count on to them. It may
   * delete them instead if the sleep field is not a number, or if KEDA scales the resource to zero shards.
   */
  readonly mayDelete: boolean;
}

/** Finds the PersistentVolumeClaims that would be deleted if a workload were put to sleep. */
export class ClaimGuard {
  readonly #byOwner = new Groups<Claim>();
  readonly #namespacesWithOwned = new Set<string>();
  readonly #possibleLosses = new Map<string, { readonly loss: string | undefined }>();
  #descendants: Descendants | undefined;
  #bySeries: Groups<Claim> | undefined;

  constructor(private readonly snapshot: Snapshot) {
    for (const claim of snapshot.claims.values()) {
      for (const owner of claim.owners) this.#byOwner.add(keyOf(owner), claim);
      if (claim.owners.length > 0) this.#namespacesWithOwned.add(claim.namespace);
    }
  }

  /** The reason to keep the workload awake, if putting it to sleep would delete a claim. */
  whyMustStayAwake(group: WorkloadGroup, sleepField: SleepField): Reason | undefined {
    const { workload } = group;
    if (startsJobs(workload) || isDisposable(workload)) return undefined;
    const effect = {
      isAsleep: hasSleepValue(workload, sleepField),
      mayDelete:
        workload.scaleTarget !== undefined ||
        (needsOperator(group) && (typeof sleepField.value !== 'number' || group.scaler !== undefined)),
    };
    const loss =
      this.#lostToRetentionPolicy(group, effect) ??
      this.#lostToGarbageCollection(group, effect) ??
      this.#lostBelowUnreadTarget(group) ??
      this.#lostBelowResource(workload.scaleTarget ?? workload, effect);
    if (loss === undefined) return undefined;
    const count = sleepField.nightCount ? 'its night count' : 'zero';
    return { code: 'ClaimsDeleted', message: `its claims would be deleted at ${count}: ${loss}; ${OPT_OUT}` };
  }

  /** The claims that a retention policy deletes, on the workload itself or on a StatefulSet below it. */
  #lostToRetentionPolicy(group: WorkloadGroup, effect: SleepEffect): string | undefined {
    const { workload } = group;
    const sets = [...group.members, ...this.#childrenOfTarget(workload)].filter(({ claimSeries }) => claimSeries);
    for (const maker of sets.length > 0 ? sets : [workload]) {
      // An operator may not have copied its resource's policy to the StatefulSet yet.
      const cause = maker.claimDeletion ?? workload.claimDeletion;
      const loss = cause && this.#lostClaimOf(cause, maker, group.pods, effect);
      if (loss) return loss;
    }
    return undefined;
  }

  #lostClaimOf(cause: string, maker: Workload, pods: readonly Pod[], { isAsleep }: SleepEffect): string | undefined {
    if (isDisposable(maker)) return undefined;
    const { claims, complete } = maker.claimSeries ? this.#seriesOf(maker) : this.#mountedBy(maker, pods);
    const lost = claims.find((claim) => !isDisposableClaim(claim, this.snapshot));
    if (lost) return `${cause}, which applies to claim ${qualifiedName(lost)}`;
    // Claims that do not exist yet are judged by their templates. A sleeping workload's claims are already gone, and
    // their absence must not wake it.
    if (complete || isAsleep) return undefined;
    if (!maker.claimTemplates.every((each) => this.#isDisposable(each))) return cause;
    // A custom resource may describe its storage in any way. With no template or pod to inspect, assume that its
    // retention policy applies to some claim.
    return maker.claimTemplates.length === 0 && !maker.template && pods.length === 0 ? cause : undefined;
  }

  /**
   * Checks everything that a custom resource's operator may scale. A `WorkloadGroup` follows only controller
   * references, and an operator can also scale workloads that are tied to the resource more loosely.
   */
  #lostBelowResource(resource: ObjectRef, effect: SleepEffect): string | undefined {
    if (!isCustomKind(resource.kind)) return undefined;
    this.#descendants ??= new Descendants(this.snapshot);
    const below = this.#descendants.of(resource);
    let loss = this.#lostAmong(below, [], effect);
    for (const each of [resource, ...below]) {
      if (isCustomKind(each.kind)) loss ??= this.#possiblyLostBelow(each, this.#descendants, effect);
    }
    return loss;
  }

  /**
   * Checks the workloads and pods whose owner ebbtide does not read, and that may belong to the resource. The answer is
   * the same for every resource of a kind in a namespace, so it is cached.
   */
  #possiblyLostBelow(resource: ObjectRef, descendants: Descendants, effect: SleepEffect): string | undefined {
    const { kind, namespace = '' } = resource;
    const { loss } = memo(this.#possibleLosses, `${kind} ${namespace} ${effect.isAsleep} ${effect.mayDelete}`, () => {
      const pods = this.#namespacesWithOwned.has(namespace) ? descendants.podsPossiblyOf(resource) : [];
      return { loss: this.#lostAmong(descendants.possiblyOf(resource), pods, effect) };
    });
    return (
      loss && `${loss} (below an owner that ebbtide does not read, and that may belong to ${describeRef(resource)})`
    );
  }

  #lostAmong(workloads: readonly Workload[], otherPods: readonly Pod[], effect: SleepEffect): string | undefined {
    for (const maker of workloads) {
      const cause = maker.claimDeletion;
      // When a StatefulSet below the resource has its own retention policy, that StatefulSet is checked instead.
      if (!cause || [...this.snapshot.workloadsOwnedBy(maker)].some(({ claimDeletion }) => claimDeletion)) continue;
      const loss = this.#lostClaimOf(cause, maker, podsUnder(this.snapshot, maker), effect);
      if (loss) return `in ${describeRef(maker)}, ${loss}`;
    }
    if (this.#namespacesWithOwned.size === 0) return undefined;
    const pods = workloads.flatMap((workload) => [...this.snapshot.podsOwnedBy(workload)]);
    return this.#lostWithOwners([...otherPods, ...pods, ...(effect.mayDelete ? workloads : [])]);
  }

  /**
   * The claims of a StatefulSet's current ordinals, and whether all of them exist. Claims left by an earlier scale-down
   * have no pod to be deleted with, so they are not counted.
   */
  #seriesOf({ namespace, claimSeries, replicas = 1 }: Workload): { claims: Claim[]; complete: boolean } {
    const { prefixes = [], start = 0 } = claimSeries ?? {};
    const claims = prefixes.flatMap((prefix) =>
      [...this.#inSeries(`${namespace}/${prefix}`)].filter(({ name }) => {
        const ordinal = Number(name.slice(prefix.length));
        return ordinal >= start && ordinal < start + replicas;
      }),
    );
    return { claims, complete: claims.length >= prefixes.length * replicas };
  }

  /** The claims whose qualified name is this prefix and an ordinal. */
  #inSeries(prefix: string): ReadonlySet<Claim> {
    if (!this.#bySeries) {
      this.#bySeries = new Groups();
      for (const [key, claim] of this.snapshot.claims) this.#bySeries.add(key.replace(/\d+$/, ''), claim);
    }
    return this.#bySeries.get(prefix);
  }

  /** The claims that belong to single pods. A claim that the pod template names is shared, and outlives the pods. */
  #mountedBy({ template }: Workload, pods: readonly Pod[]): { claims: Claim[]; complete: boolean } {
    const mounted = pods.flatMap((pod) => claimsOf(pod, this.snapshot));
    const claims = mounted.filter(({ name }) => !template?.shape.claims.includes(name));
    return { claims, complete: claims.length > 0 };
  }

  #isDisposable(template: ClaimTemplate): boolean {
    const classes = [...this.snapshot.storageClasses.values()].filter(({ name, isDefault }) =>
      template.storageClassName === undefined ? isDefault : name === template.storageClassName,
    );
    return isDisposable(template) || (classes.length > 0 && classes.every(isDisposable));
  }

  #lostToGarbageCollection(group: WorkloadGroup, { mayDelete }: SleepEffect): string | undefined {
    if (!this.#namespacesWithOwned.has(group.workload.namespace)) return undefined;
    const { workload, members } = group;
    const pods = workload.scaleTarget ? podsUnder(this.snapshot, workload.scaleTarget) : group.pods;
    const children = mayDelete ? [...members.filter(({ owner }) => owner), ...this.#childrenOfTarget(workload)] : [];
    return this.#lostWithOwners([...pods, ...children]);
  }

  /** Describes a claim that the garbage collector would delete, because all of its owners are among these. */
  #lostWithOwners(owners: readonly (Pod | Workload)[]): string | undefined {
    const deleted = new Map(owners.map((object) => [keyOf(object), object]));
    for (const [key, owner] of deleted) {
      for (const claim of this.#byOwner.get(key)) {
        if (!claim.owners.every((each) => deleted.has(keyOf(each))) || mayBeDeletedWith(owner, claim, this.snapshot))
          continue;
        return `claim ${qualifiedName(claim)} is owned by ${describeRef(owner)}, and goes with it`;
      }
    }
    return undefined;
  }

  /** KEDA can scale a kind that ebbtide does not read, whose retention policy is then unknown. */
  #lostBelowUnreadTarget({ workload: { scaleTarget } }: WorkloadGroup): string | undefined {
    if (!scaleTarget) return undefined;
    const mounted = [...this.snapshot.podsOwnedBy(scaleTarget)].flatMap((pod) => claimsOf(pod, this.snapshot));
    const claim = mounted.find((each) => !isDisposableClaim(each, this.snapshot));
    if (!claim) return undefined;
    return `${describeRef(scaleTarget)} may delete claim ${qualifiedName(claim)}, and its policy can only be read once customKinds names that kind`;
  }

  /**
   * A ScaledObject is the top of its group only when ebbtide does not read its target's kind. The workloads that the
   * target owns can still be seen.
   */
  #childrenOfTarget({ scaleTarget }: Workload): Workload[] {
    return scaleTarget ? [...this.snapshot.workloadsOwnedBy(scaleTarget)] : [];
  }
}

/** Why evicting the pod would delete a claim that it mounts, if it would. The answer completes "pod NAME ...". */
export function claimLostWith(pod: Pod, snapshot: Snapshot): string | undefined {
  return pod.shape.claims.length === 0 ? undefined : lossOfOwnClaim(pod, snapshot);
}

function lossOfOwnClaim(pod: Pod, snapshot: Snapshot): string | undefined {
  const isOwn = ({ owners }: Claim): boolean => owners.length > 0 && owners.every((each) => keyOf(each) === keyOf(pod));
  const claim = claimsOf(pod, snapshot).find((each) => isOwn(each) && !mayBeDeletedWith(pod, each, snapshot));
  return claim && `owns claim ${qualifiedName(claim)}, which would be deleted with it; ${OPT_OUT}`;
}

function claimsOf({ namespace, shape }: Pod, snapshot: Snapshot): Claim[] {
  return shape.claims.flatMap((name) => snapshot.claims.get(`${namespace}/${name}`) ?? []);
}

function mayBeDeletedWith(owner: Pod | Workload, claim: Claim, snapshot: Snapshot): boolean {
  // A generic ephemeral volume is meant to be deleted with its pod.
  const isEphemeral =
    'shape' in owner && owner.shape.ephemeralVolumes.some(({ name }) => claim.name === `${owner.name}-${name}`);
  return isEphemeral || isDisposableClaim(claim, snapshot) || [owner, ...ownersOf(snapshot, owner)].some(isDisposable);
}
