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

/** Any other project's kind may be a workload, since a turndown can name it in `customKinds`. */
export function maySleep(kind: GroupKind): boolean {
  return SLEEPING_KINDS.includes(kind) || (/\..+\./.test(kind) && !kind.endsWith('.k8s.io') && !isPolicy(kind));
}

/**
 * For a record that does not name its object, being unreadable or from the first release: whether ebbtide cannot have
 * written it here. What remains in doubt counts as the object's own, since a restored backup looks like a copy.
 */
export function isOutOfPlace(object: KubeObject, kind: GroupKind, record: OwnershipRecord | undefined): boolean {
  const { name, ownerReferences = [] } = object.metadata;
  // The Prometheus operator copies annotations. Any other owner that is not a controller proves nothing by itself.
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

/** What may show, beside other objects, that a sleeper's record from the first release was copied to it. */
export interface Provenance {
  /** Who wrote the record. Undefined when the object has no `managedFields` that say. */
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

/** Whether a person sent the record in a manifest. Plain `kubectl` is left out, since `rollout undo` has that name too. */
export function isFromManifest({ manager = '' }: Provenance): boolean {
  return /^kubectl-(create|client-side-apply)$/.test(manager);
}

function isPolicy(kind: GroupKind): boolean {
  return kind.endsWith(`.${API_GROUP}`);
}

/** A policy's own record names that policy. */
function namesAnotherPolicy(record: OwnershipRecord | undefined, kind: string, name: string): boolean {
  const ofKind = record?.by?.filter((id) => isPolicyIdOf(kind, id)) ?? [];
  return ofKind.length > 0 && !ofKind.includes(policyId(kind, name));
}

/** A turndown marks no pod or budget, and ebbtide changes no field of a budget or a priority class. */
function isForOtherKind(record: OwnershipRecord | undefined, kind: GroupKind): boolean {
  const { by = [], fields, sleep } = record ?? {};
  if (sleep || kind === 'Node') return sleep !== undefined;
  return by.some((id) => isPolicyIdOf('Turndown', id)) || (kind !== 'Pod' && fields !== undefined);
}

/** The names that the first release gave to what it created. They are history, and must not follow a later renaming. */
export function hasCreatedName({ kind, name }: ObjectRef, { by }: OwnershipRecord): boolean {
  const policy = parsePolicyId(by?.[0] ?? '');
  if (kind === 'Deployment.apps') return name === shortName(`${policy.kind.toLowerCase()}-${policy.name}`);
  if (kind === 'PodDisruptionBudget.policy') return name === shortName(`ebbtide-protection-${policy.name}`);
  if (kind === 'PriorityClass.scheduling.k8s.io') return /^ebbtide-placeholder-(minus-)?\d+$/.test(name);
  return kind === 'Pod' && name.startsWith('launch-');
}
