import { API_GROUP } from '../api/kinds.js';
import { FIELD_MANAGER, recordManager } from './field-managers.js';
import { BUILT_IN_WORKLOAD_KINDS, OPERATOR_KINDS } from './kinds.js';
import { isPolicyIdOf, parsePolicyId, policyId } from './policy-id.js';
import type { OwnershipRecord } from './record.js';
import { shortName } from './short-name.js';
import { bareKind, type GroupKind, groupKindOf, type KubeObject, type ObjectRef } from './wire.js';

const SLEEPING_KINDS = ['Deployment.apps', 'StatefulSet.apps', 'ReplicaSet.apps', 'CronJob.batch'];
const CREATED_KINDS = ['Deployment.apps', 'Pod', 'PodDisruptionBudget.policy', 'PriorityClass.scheduling.k8s.io'];
const MARKED_KINDS = ['Node', ...CREATED_KINDS];

/** Any custom resource may be a workload, since a turndown can name its kind in `customKinds`. */
export function maySleep(kind: GroupKind): boolean {
  return SLEEPING_KINDS.includes(kind) || (/\..+\./.test(kind) && !kind.endsWith('.k8s.io') && !isPolicy(kind));
}

/**
 * Whether a record must have been copied here, because ebbtide would not write it on such an object. This is for
 * records that do not name their object: unreadable ones, and those from the first release. In doubt the record counts
 * as the object's own, since an object restored from a backup looks like a copy.
 */
export function isOutOfPlace(object: KubeObject, kind: GroupKind, record: OwnershipRecord | undefined): boolean {
  const { name, ownerReferences = [] } = object.metadata;
  // The Prometheus operator copies annotations to the objects that it owns, even where it is not their controller. Any
  // other owner counts only if it is the controller.
  const isOwned = ownerReferences.some(
    (owner) => owner.controller || groupKindOf(owner).endsWith('.monitoring.coreos.com'),
  );
  if (record?.created !== undefined) return isOwned || !CREATED_KINDS.includes(kind);
  if (isPolicy(kind)) return namesAnotherPolicy(record, bareKind(kind), name);
  if (!maySleep(kind)) return !MARKED_KINDS.includes(kind) || isForOtherKind(record, kind);
  if (!isOwned) return false;
  const manager = recordManager(object);
  if (manager) return manager !== FIELD_MANAGER;
  // Of the kinds that ebbtide knows, only a ScaledObject is changed even though something owns it.
  return kind !== 'ScaledObject.keda.sh' && (BUILT_IN_WORKLOAD_KINDS.includes(kind) || OPERATOR_KINDS.includes(kind));
}

/**
 * Evidence about a sleeping workload's record from the first release, which does not name its object. The planner
 * compares it with other workloads to tell whether the record was copied.
 */
export interface Provenance {
  /** The field manager that wrote the record. Undefined when `managedFields` does not say. */
  readonly manager: string | undefined;
  readonly owners: readonly ObjectRef[];
}

/** Undefined when there is no doubt that the record is the object's own. */
export function provenanceOf(
  object: KubeObject,
  ref: ObjectRef,
  record: OwnershipRecord | undefined,
): Provenance | undefined {
  if (!record?.fields || record.of !== undefined || !maySleep(ref.kind)) return undefined;
  const manager = recordManager(object);
  if (manager === FIELD_MANAGER) return undefined;
  const { ownerReferences = [] } = object.metadata;
  const owners = ownerReferences.map((owner) => ({
    kind: groupKindOf(owner),
    namespace: ref.namespace,
    name: owner.name,
  }));
  return { manager, owners };
}

/**
 * Whether a person applied the record as part of a manifest. The plain `kubectl` manager does not count, since
 * `kubectl rollout undo` uses that name too.
 */
export function isFromManifest({ manager = '' }: Provenance): boolean {
  return /^kubectl-(create|client-side-apply)$/.test(manager);
}

function isPolicy(kind: GroupKind): boolean {
  return kind.endsWith(`.${API_GROUP}`);
}

/** A policy's own record lists that policy in `by`. A record that lists only others of its kind is a copy. */
function namesAnotherPolicy(record: OwnershipRecord | undefined, kind: string, name: string): boolean {
  const ofKind = record?.by?.filter((id) => isPolicyIdOf(kind, id)) ?? [];
  return ofKind.length > 0 && !ofKind.includes(policyId(kind, name));
}

/**
 * Whether the record holds something that ebbtide never writes on this kind. Only workloads sleep, a turndown marks no
 * pod or PDB, and ebbtide changes no field of a PDB or a PriorityClass.
 */
function isForOtherKind(record: OwnershipRecord | undefined, kind: GroupKind): boolean {
  const { by = [], fields, sleep } = record ?? {};
  if (sleep || kind === 'Node') return sleep !== undefined;
  return by.some((id) => isPolicyIdOf('Turndown', id)) || (kind !== 'Pod' && fields !== undefined);
}

/**
 * Whether the object has the name that the first release gave to what it created. Such objects are still in clusters,
 * so these patterns must not change when the current names do.
 */
export function hasCreatedName({ kind, name }: ObjectRef, { by }: OwnershipRecord): boolean {
  const policy = parsePolicyId(by?.[0] ?? '');
  if (kind === 'Deployment.apps') return name === shortName(`${policy.kind.toLowerCase()}-${policy.name}`);
  if (kind === 'PodDisruptionBudget.policy') return name === shortName(`ebbtide-protection-${policy.name}`);
  if (kind === 'PriorityClass.scheduling.k8s.io') return /^ebbtide-placeholder-(minus-)?\d+$/.test(name);
  return kind === 'Pod' && name.startsWith('launch-');
}
