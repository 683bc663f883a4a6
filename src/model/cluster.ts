import type { GroupKind, Json, KubeObject, Labels, ObjectRef } from './wire.js';

/**
 * The port to Kubernetes. Reads are never cached. Each kind is read and written in the version that the server prefers.
 * Every method rejects with a `ClusterError`. A write that rejects as `Unavailable` may still have happened.
 */
export interface Cluster {
  get<T extends KubeObject>(ref: ObjectRef): Promise<T | undefined>;
  list<T extends KubeObject>(kind: GroupKind, filter?: ListFilter): Promise<T[]>;
  create<T extends KubeObject>(object: T): Promise<T>;
  /** A JSON merge patch. It is conditional when it names `metadata.resourceVersion`. */
  patch<T extends KubeObject>(ref: ObjectRef, patch: Json, subresource?: 'status' | 'scale'): Promise<T>;
  /** What `patch` would make of the object, after admission. Nothing is stored. */
  dryRunPatch<T extends KubeObject>(ref: ObjectRef, patch: Json): Promise<T>;
  /** Resolves as well when the object with that UID is already gone. */
  delete(ref: ObjectRef, uid: string): Promise<void>;
  evict(pod: ObjectRef, uid: string): Promise<EvictionReply>;
}

export interface ListFilter {
  readonly namespace?: string;
  readonly labels?: Labels;
  /** The objects of this name, in any namespace. Not together with `nodeName`. */
  readonly name?: string;
  /** Pods only. */
  readonly nodeName?: string;
}

export type EvictionReply =
  | { readonly result: 'Evicted' }
  /** The pod is gone, or its name now belongs to another pod. */
  | { readonly result: 'Gone' }
  /** The pod's PodDisruptionBudget, or a webhook, allows no eviction at the moment. */
  | { readonly result: 'BudgetSpent'; readonly message: string }
  /** Retrying will not help. The cause is several PDBs on one pod, a broken PDB, a webhook or missing RBAC. */
  | { readonly result: 'Refused'; readonly message: string };

export type ClusterFault =
  | 'NotFound'
  /** The server does not know the kind, usually because its CRD is not installed. */
  | 'NotServed'
  /** A precondition failed, or the object already exists. */
  | 'Conflict'
  | 'Forbidden'
  | 'Invalid'
  | 'Throttled'
  | 'Unavailable';

export class ClusterError extends Error {
  override readonly name = 'ClusterError';

  constructor(
    readonly fault: ClusterFault,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function isClusterFault(error: unknown, ...faults: ClusterFault[]): error is ClusterError {
  return error instanceof ClusterError && faults.includes(error.fault);
}

/** Where a watch, a dump or the simulator delivers objects. */
export interface ObjectSink {
  put(object: KubeObject): void;
  remove(object: KubeObject): void;
  /** Ends a list. Drops the objects of this kind that are not in `uids`, unless they are newer than the list. */
  retain(kind: GroupKind, uids: ReadonlySet<string>, resourceVersion: string): void;
  /** Call this before sending a get or a list, and deliver the reply to the result. See `Table.freshRead`. */
  freshRead?(kind: GroupKind): FreshRead | undefined;
}

export type FreshRead = Pick<ObjectSink, 'put' | 'retain'>;
