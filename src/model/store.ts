import { API_GROUP, isTeamKind, type PolicyKind } from '../api/kinds.js';
import { type Activator, isOwnSlice, reduceSlice, SLICE_KIND } from './activator.js';
import type { Clock } from './clock.js';
import type { FreshRead, ObjectSink } from './cluster.js';
import { Groups } from './groups.js';
import { Interner } from './interner.js';
import { BACKEND_KINDS, BUILT_IN_WORKLOAD_KINDS, isCustomKind, providerKinds } from './kinds.js';
import { keyOf, type Meta, reduceMeta } from './meta.js';
import { isOwnTaint, SURGE } from './names.js';
import { NETWORK_POLICY_KIND, reduceNetworkPolicy } from './network-policy.js';
import { type Node, reduceNode, type WireNode } from './node.js';
import { type Pdb, reducePdb } from './pdb.js';
import { type Pod, reducePod } from './pod.js';
import { PodIndex } from './pod-index.js';
import type { WirePod } from './pod-shape.js';
import { namespaceOfPolicy, type Policy, reducePolicy } from './policy.js';
import { reducePriorityClass } from './priority-class.js';
import { reduceQuota } from './quota.js';
import { RECORD_ANNOTATION } from './record.js';
import type { Usage } from './resources.js';
import { reduceBackend, reduceService } from './service.js';
import { DEFAULT_SETTINGS, type Settings } from './settings.js';
import type { ProviderAnswer, RefusedWrite, Snapshot } from './snapshot.js';
import {
  type Attachment,
  reduceAttachment,
  reduceClaim,
  reduceCsiNode,
  reduceStorageClass,
  reduceVolume,
} from './storage.js';
import { Table } from './table.js';
import { type GroupKind, groupKindOf, type KubeObject, type ObjectRef, qualifiedName } from './wire.js';
import { reduceWorkload, type Workload } from './workload.js';

type AnyTable = Pick<Table<Meta>, 'put' | 'remove' | 'retain' | 'freshRead'>;
type Reindex<T> = (object: T, change: 'add' | 'delete') => void;

/** The snapshot, kept current. Objects are reduced as they arrive, and the raw ones are not kept. */
export class Store implements Snapshot, ObjectSink {
  /** Called after each change. */
  onChange: () => void = () => undefined;
  activators: readonly Activator[] | undefined;

  readonly providers = new Map<string, ProviderAnswer>();
  readonly refusedEvictions = new Map<string, { readonly message: string; readonly until: number }>();
  readonly refusedWrites = new Map<string, RefusedWrite>();
  readonly otherInstalls = new Set<string>();
  readonly unreadKinds = new Set<GroupKind>();
  readonly daemonSets = new Set<Workload>();
  readonly pinnedWorkloads = new Set<Workload>();
  readonly surgeAnnotated = new Set<Workload>();
  readonly marked = new Set<Meta>();

  readonly #tables = new Map<GroupKind, AnyTable>();
  readonly #interner = new Interner();
  readonly #podIndex = new PodIndex();
  readonly #workloadsByOwner = new Groups<Workload>();
  readonly #pdbsByNamespace = new Groups<Pdb>();
  readonly #attachmentsByNode = new Groups<Attachment>();
  readonly #departures = new Map<string, number>();
  readonly #teamEdits = new Map<string, number>();
  #teamEditCount = 0;

  readonly #pods = this.#table(
    ['Pod'],
    (pod) => reducePod(pod as WirePod, this.#interner),
    (pod, change) => this.#podIndex.update(pod, change),
    (before, after) => this.#noteDeparture(before, after),
  );
  readonly #workloads = this.#table(
    BUILT_IN_WORKLOAD_KINDS,
    (workload) => reduceWorkload(workload, this.#interner),
    (workload, change) => {
      if (workload.owner) this.#workloadsByOwner[change](keyOf(workload.owner), workload);
      if (workload.kind === 'DaemonSet.apps') this.daemonSets[change](workload);
      if (workload.template?.nodeName) this.pinnedWorkloads[change](workload);
      if (SURGE in workload.annotations) this.surgeAnnotated[change](workload);
    },
  );

  readonly pods = this.#pods.rows;
  readonly pendingPods = this.#podIndex.pending;
  readonly terminatingPods = this.#podIndex.terminating;
  readonly podsWithRequiredAntiAffinity = this.#podIndex.withRequiredAntiAffinity;
  readonly workloads = this.#workloads.rows;
  readonly nodes = this.#table<Node>(
    ['Node'],
    (node) => reduceNode(node as WireNode),
    (node, change) => node.taints.some(isOwnTaint) && this.marked[change](node),
    (before, after) => before && !after && this.#departures.delete(before.name),
  ).rows;
  readonly pdbs = this.#table(['PodDisruptionBudget.policy'], reducePdb, (pdb, change) =>
    this.#pdbsByNamespace[change](pdb.namespace, pdb),
  ).rows;
  readonly namespaces = this.#table<Meta>(
    ['Namespace'],
    reduceMeta,
    undefined,
    (before, after) => before && !after && this.#teamEdits.delete(before.name),
  ).rows;
  readonly services = this.#table(['Service'], reduceService).rows;
  readonly slices = this.#table([SLICE_KIND], reduceSlice).rows;
  readonly networkPolicies = this.#table([NETWORK_POLICY_KIND], reduceNetworkPolicy).rows;
  readonly backends = this.#table(BACKEND_KINDS, reduceBackend).rows;
  readonly priorityClasses = this.#table(['PriorityClass.scheduling.k8s.io'], reducePriorityClass).rows;
  readonly quotas = this.#table(['ResourceQuota'], reduceQuota).rows;
  readonly claims = this.#table(['PersistentVolumeClaim'], reduceClaim).rows;
  readonly volumes = this.#table(['PersistentVolume'], reduceVolume).rows;
  readonly attachments = this.#table(['VolumeAttachment.storage.k8s.io'], reduceAttachment, (attachment, change) =>
    this.#attachmentsByNode[change](attachment.nodeName, attachment),
  ).rows;
  readonly csiNodes = this.#table(['CSINode.storage.k8s.io'], reduceCsiNode).rows;
  readonly storageClasses = this.#table(['StorageClass.storage.k8s.io'], reduceStorageClass).rows;
  readonly policies = {
    PoolPolicy: this.#policies('PoolPolicy'),
    Turndown: this.#policies('Turndown'),
    Reservation: this.#policies('Reservation'),
    Headroom: this.#policies('Headroom'),
    Protection: this.#policies('Protection'),
    SleepSchedule: this.#policies('SleepSchedule'),
    Wake: this.#policies('Wake'),
  };

  constructor(
    private readonly clock: Pick<Clock, 'now'>,
    readonly settings: Settings = DEFAULT_SETTINGS,
  ) {}

  put(object: KubeObject): void {
    const kind = groupKindOf(object);
    if (kind !== SLICE_KIND || isOwnSlice(object)) this.#tableFor(kind)?.put(object);
  }

  /** For pods that exist only in a plan. */
  putPod(pod: Pod): void {
    this.#pods.insert(pod);
  }

  remove(object: KubeObject): void {
    this.forget(reduceMeta(object));
  }

  forget(object: Meta): void {
    this.#tableFor(object.kind)?.remove(object);
  }

  retain(kind: GroupKind, uids: ReadonlySet<string>, resourceVersion: string): void {
    this.#tableFor(kind)?.retain(kind, uids, resourceVersion);
  }

  freshRead(kind: GroupKind): FreshRead | undefined {
    return this.#tableFor(kind)?.freshRead();
  }

  /** Also drops expired refusals. One that arrived after its pod had gone would otherwise stay for ever. */
  noteRefusedEviction(uid: string, message: string, until: number): void {
    const now = this.clock.now();
    for (const [old, refusal] of this.refusedEvictions) if (refusal.until <= now) this.refusedEvictions.delete(old);
    this.refusedEvictions.set(uid, { message, until });
    this.onChange();
  }

  podsOn(nodeName: string): ReadonlySet<Pod> {
    return this.#podIndex.byNode.get(nodeName);
  }

  podsIn(namespace: string): ReadonlySet<Pod> {
    return this.#podIndex.byNamespace.get(namespace);
  }

  unreadyPodsIn(namespace: string): ReadonlySet<Pod> {
    return this.#podIndex.unreadyByNamespace.get(namespace);
  }

  podsOwnedBy(owner: ObjectRef): ReadonlySet<Pod> {
    return this.#podIndex.byOwner.get(keyOf(owner));
  }

  workloadsOwnedBy(owner: ObjectRef): ReadonlySet<Workload> {
    return this.#workloadsByOwner.get(keyOf(owner));
  }

  pdbsIn(namespace: string): ReadonlySet<Pdb> {
    return this.#pdbsByNamespace.get(namespace);
  }

  attachmentsOn(nodeName: string): ReadonlySet<Attachment> {
    return this.#attachmentsByNode.get(nodeName);
  }

  usageOf(nodeName: string): Usage {
    return this.#podIndex.usageOf(nodeName);
  }

  lastPodLeftAt(nodeName: string): number | undefined {
    return this.#departures.get(nodeName);
  }

  /** A number that changes whenever a SleepSchedule or Wake in the namespace is created, edited or deleted. */
  teamVersionOf(namespace: string): number {
    return this.#teamEdits.get(namespace) ?? 0;
  }

  /** Any custom resource may be a workload, since a turndown can name its kind in `customKinds`. */
  #tableFor(kind: GroupKind): AnyTable | undefined {
    const table = this.#tables.get(kind);
    if (table) return table;
    return isCustomKind(kind) && !providerKinds.includes(kind) ? this.#workloads : undefined;
  }

  #table<T extends Meta>(
    kinds: readonly GroupKind[],
    reduce: (object: KubeObject) => T,
    reindex?: Reindex<T>,
    observe?: (before: T | undefined, after: T | undefined) => void,
  ): Table<T> {
    const update: Reindex<T> = (object, change) => {
      if (RECORD_ANNOTATION in object.annotations) this.marked[change](object);
      reindex?.(object, change);
    };
    const table = new Table<T>({
      now: () => this.clock.now(),
      key: kinds.length > 1 ? keyOf : qualifiedName,
      reduce,
      changed: (before, after) => {
        if (before) update(before, 'delete');
        if (after) update(after, 'add');
        observe?.(before, after);
        if (before) this.#interner.sweep(() => this.#internedValues());
        this.onChange();
      },
    });
    for (const kind of kinds) this.#tables.set(kind, table);
    return table;
  }

  #policies<K extends PolicyKind>(kind: K): ReadonlyMap<string, Policy<K>> {
    const table: Table<Policy<K>> = this.#table(
      [`${kind}.${API_GROUP}`],
      (object) => {
        const key = qualifiedName({ namespace: namespaceOfPolicy(object), name: object.metadata.name });
        const policy = reducePolicy(kind, object, table.rows.get(key));
        return this.settings.restoring ? { ...policy, deleting: true } : policy;
      },
      undefined,
      (before, after) => isTeamKind(kind) && this.#noteTeamEdit(before, after),
    );
    return table.rows;
  }

  #noteTeamEdit(before: Policy | undefined, after: Policy | undefined): void {
    const policy = after ?? before;
    const isSame = before?.uid === after?.uid && before?.generation === after?.generation;
    if (policy && !isSame) this.#teamEdits.set(policy.namespace, ++this.#teamEditCount);
  }

  /** The interned values still in use. Every Job and rollout adds labels and shapes, which would otherwise leak. */
  *#internedValues(): Generator<unknown> {
    for (const { labels, owner, shape, namespace, nodeName } of this.pods.values())
      yield* [labels, owner, shape, namespace, nodeName];
    for (const { template, programs, hosts } of this.workloads.values()) {
      yield* [template?.labels, template?.shape, programs, hosts];
    }
  }

  #noteDeparture(before: Pod | undefined, after: Pod | undefined): void {
    if (before?.role !== 'Workload' || before.nodeName === undefined || before.finished) return;
    const left = !after || after.finished || after.deleting !== before.deleting || after.uid !== before.uid;
    if (left) this.refusedEvictions.delete(before.uid);
    // A pod from a manifest, which has no UID, may replace a live pod of the same name. That is not a departure.
    if (left && after?.uid !== '' && this.nodes.has(before.nodeName)) {
      this.#departures.set(before.nodeName, this.clock.now());
    }
  }
}
