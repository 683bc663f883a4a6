import type { PolicyKind } from '../api/kinds.js';
import type { Activator, ActivatorSlice } from './activator.js';
import { keyOf, type Meta } from './meta.js';
import type { NetworkPolicy } from './network-policy.js';
import type { Node } from './node.js';
import type { Pdb } from './pdb.js';
import type { Pod } from './pod.js';
import type { Policy } from './policy.js';
import type { PriorityClass } from './priority-class.js';
import type { PoolReport, ProviderFault } from './provider.js';
import type { ResourceQuota } from './quota.js';
import type { Usage } from './resources.js';
import type { Backend, Service } from './service.js';
import type { Settings } from './settings.js';
import type { Attachment, Claim, CsiNode, StorageClass, Volume } from './storage.js';
import type { GroupKind, ObjectRef } from './wire.js';
import type { Workload } from './workload.js';

/**
 * Everything that the planner may know. Maps are keyed by `qualifiedName`, or by `keyOf` where they mix kinds. Finished
 * pods appear only in `pods`, and in none of the indexes.
 */
export interface Snapshot {
  readonly settings: Settings;
  readonly policies: { readonly [K in PolicyKind]: ReadonlyMap<string, Policy<K>> };
  /** By the name of the pool policy. */
  readonly providers: ReadonlyMap<string, ProviderAnswer>;
  /** Evictions that were refused for a reason that a retry will not fix, by pod UID. Each entry expires at `until`. */
  readonly refusedEvictions: ReadonlyMap<string, { readonly message: string; readonly until: number }>;
  /** Other writes that admission or RBAC denied, by `keyOf` the object. */
  readonly refusedWrites: ReadonlyMap<string, RefusedWrite>;
  /** The namespaces in which another install's controller is running. */
  readonly otherInstalls: ReadonlySet<string>;
  /** Custom kinds that could not be listed. Objects of these kinds may exist although the snapshot has none. */
  readonly unreadKinds: ReadonlySet<GroupKind>;
  /** The activators that are alive. Undefined where that is not known, as when only files are read. */
  readonly activators: readonly Activator[] | undefined;

  readonly nodes: ReadonlyMap<string, Node>;
  readonly pods: ReadonlyMap<string, Pod>;
  readonly workloads: ReadonlyMap<string, Workload>;
  readonly namespaces: ReadonlyMap<string, Meta>;
  readonly services: ReadonlyMap<string, Service>;
  /** Only ebbtide's own EndpointSlices. */
  readonly slices: ReadonlyMap<string, ActivatorSlice>;
  /** Read from a cluster only while a policy has `wakeOnRequest`. */
  readonly networkPolicies: ReadonlyMap<string, NetworkPolicy>;
  readonly backends: ReadonlyMap<string, Backend>;
  readonly pdbs: ReadonlyMap<string, Pdb>;
  readonly priorityClasses: ReadonlyMap<string, PriorityClass>;
  readonly quotas: ReadonlyMap<string, ResourceQuota>;
  readonly claims: ReadonlyMap<string, Claim>;
  readonly volumes: ReadonlyMap<string, Volume>;
  readonly csiNodes: ReadonlyMap<string, CsiNode>;
  readonly storageClasses: ReadonlyMap<string, StorageClass>;

  readonly pendingPods: ReadonlySet<Pod>;
  readonly terminatingPods: ReadonlySet<Pod>;
  /** Bound pods whose required anti-affinity limits where other pods may go. */
  readonly podsWithRequiredAntiAffinity: ReadonlySet<Pod>;
  readonly daemonSets: ReadonlySet<Workload>;
  /** Workloads whose pod template sets `nodeName`. */
  readonly pinnedWorkloads: ReadonlySet<Workload>;
  /** Workloads that have the annotation `ebbtide.dev/surge`, whatever its value. */
  readonly surgeAnnotated: ReadonlySet<Workload>;
  /** Objects that carry ebbtide's record, readable or not, or one of its taints. */
  readonly marked: ReadonlySet<Meta>;

  podsOn(nodeName: string): ReadonlySet<Pod>;
  podsIn(namespace: string): ReadonlySet<Pod>;
  unreadyPodsIn(namespace: string): ReadonlySet<Pod>;
  podsOwnedBy(owner: ObjectRef): ReadonlySet<Pod>;
  workloadsOwnedBy(owner: ObjectRef): ReadonlySet<Workload>;
  pdbsIn(namespace: string): ReadonlySet<Pdb>;
  attachmentsOn(nodeName: string): ReadonlySet<Attachment>;
  usageOf(nodeName: string): Usage;
  /** When a workload pod was last seen to leave the node. */
  lastPodLeftAt(nodeName: string): number | undefined;
}

export interface RefusedWrite {
  readonly message: string;
  /** The ids of the policies that asked for it. */
  readonly by: readonly string[];
}

export interface ProviderFailure {
  readonly fault: ProviderFault;
  readonly message: string;
  readonly at: number;
  /** With `NoCapacity`: the zones that are out of stock, where the provider knows. */
  readonly zones?: readonly string[];
}

export type ProviderRequest =
  | {
      readonly type: 'Grow';
      readonly from: number;
      readonly to: number;
      readonly launchId: string;
      readonly zones?: readonly string[];
    }
  | { readonly type: 'Remove'; readonly instances: readonly { readonly id: string; readonly node?: string }[] }
  | { readonly type: 'Withdraw'; readonly atMost: number }
  | { readonly type: 'SetBounds'; readonly bounds: PoolReport['bounds'] };

/** The latest known state of one pool's provider. */
export interface ProviderAnswer {
  readonly report?: PoolReport;
  /** Set while `describe` fails. `report` is then out of date. */
  readonly outage?: ProviderFailure;
  /** A request is on its way, or the report does not reflect it yet. */
  readonly calling?: boolean;
  /** The last request that this process sent, and how it ended. */
  readonly last?: { readonly request: ProviderRequest; readonly at: number; readonly failure?: ProviderFailure };
}

/** The chain of workloads that own the object, nearest first, as far as the snapshot has them. */
export function ownersOf(snapshot: Snapshot, object: Meta): Workload[] {
  const owners: Workload[] = [];
  let owner = object.owner && snapshot.workloads.get(keyOf(object.owner));
  while (owner && !owners.includes(owner)) {
    owners.push(owner);
    owner = owner.owner && snapshot.workloads.get(keyOf(owner.owner));
  }
  return owners;
}

/** A workload's pods, including those of the workloads that it owns. */
export function podsUnder(snapshot: Snapshot, workload: ObjectRef): Pod[] {
  const owners = new Map([[keyOf(workload), workload]]);
  const pods: Pod[] = [];
  for (const owner of owners.values()) {
    for (const pod of snapshot.podsOwnedBy(owner)) pods.push(pod);
    for (const child of snapshot.workloadsOwnedBy(owner)) owners.set(keyOf(child), child);
  }
  return pods;
}

export function runsWorkloads(snapshot: Snapshot, nodeName: string): boolean {
  for (const { role } of snapshot.podsOn(nodeName)) if (role === 'Workload') return true;
  return false;
}
