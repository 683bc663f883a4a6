import { z } from 'zod';
import { formatInstant } from './clock.js';
import { parseJsonAs } from './json.js';
import { memo } from './memo.js';
import { isInsideList } from './pointer.js';
import type { Json } from './wire.js';

/** The one annotation in which ebbtide remembers what it changed on an object, and what it is in the middle of. */
export const RECORD_ANNOTATION = 'ebbtide.dev/record';

const instant = z.codec(z.iso.datetime(), z.number(), { decode: Date.parse, encode: formatInstant });
const json = z.custom<Json>((value) => value !== undefined);
const count = z.number().int().nonnegative();
const removalReason = z.enum(['Empty', 'Underutilized', 'Underweight', 'Turndown']);

const backoff = z.object({ until: instant, failures: count, why: z.string() });

/** Which of a pool's offerings. A part that ebbtide does not choose is absent. */
const offeringId = z.object({
  instanceType: z.string().optional(),
  zone: z.string().optional(),
  capacityType: z.string().optional(),
});

/** An eviction, recorded before it is sent. */
const eviction = z.object({
  pod: z.string(),
  at: instant,
  /** Absent when nothing will replace the pod. */
  owner: z.object({ kind: z.string(), namespace: z.string(), name: z.string() }).optional(),
  /** How many live and Ready pods the owner had before the eviction. The drain waits until it has them again. */
  live: count,
  ready: count,
});

const launches = z.array(z.object({ pool: z.string(), offering: offeringId, count }));

const removal = z.object({
  reason: removalReason,
  /**
   * `Waiting`: a replacement node is on its way, and this node still takes pods. `Draining`: the node has a NoSchedule
   * taint. `Released`: the taint is off and scale-down is enabled again, so that another autoscaler removes the node.
   */
  phase: z.enum(['Waiting', 'Draining', 'Released']),
  /** When the phase began, or last made progress. */
  since: instant,
  /** The start of the next billing period, before which the node should be gone. */
  before: instant.optional(),
  /** The UIDs of the pods that the drain planned to move. Any other workload pod on the node cancels the removal. */
  pods: z.array(z.string()),
  /** The pools in which the replacement nodes launch. */
  into: z.array(z.string()).optional(),
  /** The nodes that are launched to replace this node and the others of its batch. */
  launches: launches.optional(),
  evictions: z.array(eviction).optional(),
  /** When the drain finished, after which the machine may be removed. */
  drainedAt: instant.optional(),
  /** When the node was labelled out of load balancers. */
  excludedAt: instant.optional(),
  /**
   * When the last workload pod had gone. Set only while the node waits for load balancers, volumes or DaemonSet pods.
   */
  emptiedAt: instant.optional(),
  /** The UIDs of the DaemonSet pods that are being stopped, recorded before they are evicted. */
  daemons: z.object({ pods: z.array(z.string()), since: instant }).optional(),
});

const launch = z.object({
  reason: z.string(),
  firstAt: instant,
  lastAt: instant,
  /** The resize to send. Absent when pause pods ask the autoscaler instead. */
  resize: z.object({ from: count, to: count }).optional(),
  /** How many nodes of this launch are meant for each zone, and the zone of each node that `resize` adds. */
  zones: z.record(z.string(), count).optional(),
  resizeZones: z.array(z.string()).optional(),
  /** The part of the pool's size that ebbtide has added. Only this may be withdrawn. */
  added: z.object({ from: count, to: count }).optional(),
  /** After a failure, the size at which the withdrawal stops, however often it is repeated. */
  withdrawTo: count.optional(),
  /** The launch has been counted as failed, and is kept only until it has been cleaned up. */
  failed: z.boolean().optional(),
});

const nodeTemplate = z.object({
  allocatable: z.record(z.string(), z.string()),
  labels: z.record(z.string(), z.string()),
  taints: z.array(
    z.object({
      key: z.string(),
      value: z.string().optional(),
      effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    }),
  ),
  /** The keys of taints seen only on this node so far. They join the template if the next node has them too. */
  unconfirmed: z.object({ node: z.string(), taints: z.array(z.string()) }).optional(),
});

const nodeFields = z.object({
  lastPodChange: instant.optional(),
  removal: removal.optional(),
  /** The node is steered only so that pods do not land on it. It has not been chosen for removal. */
  bypassed: z.boolean().optional(),
  /**
   * When the annotation that disables scale-down expires. A past time shows that the controller stopped renewing it.
   */
  holdUntil: instant.optional(),
  /**
   * The sleeping workloads, by `keyOf`, that the node is kept for because they could not get another node on waking.
   */
  sleepers: z.array(z.string()).optional(),
  /** When pods were moved onto the node, in a pool whose nodes are replaced by cheaper ones. */
  movedInAt: instant.optional(),
  /** The deletion cost that `steerScaleIn` gives its pods, and the step of utilization, in percent, that it is ranked by. */
  scaleIn: z.object({ cost: z.number().int(), utilization: count }).optional(),
  /** After a failed drain. */
  backoff: backoff.optional(),
});

const poolFields = z.object({
  /** After a failed launch. */
  backoff: backoff.optional(),
  /** Offerings that failed to launch, and when. */
  stockOuts: z.array(z.object({ offering: offeringId, at: instant, backoff })).optional(),
  /** After a node that was launched for the sake of one zone came up in another. */
  zoneBackoff: backoff.optional(),
  /** After replacements came and could not take the pods that they were for. */
  replacementBackoff: backoff.optional(),
  launch: launch.optional(),
  /** Instances that the provider is being asked to remove. */
  removing: z.array(z.string()).optional(),
  /** Set when a request was abandoned and the provider's `withdraw` has yet to be called. */
  withdrawAt: instant.optional(),
  /** The last size for which the pool had every machine. Machines that are missing up to this size were lost. */
  delivered: count.optional(),
  /** Set after pods that were moved out of this pool did not land in a pool of higher weight. */
  moveBackoff: backoff.optional(),
  /** Young nodes that were launched to replace others. Losing one counts as a failed launch. */
  replacements: z.array(z.object({ node: z.string(), until: instant })).optional(),
  /** Recent removals, for node budgets that limit a rate. */
  removals: z.array(z.object({ node: z.string(), at: instant, reason: removalReason })).optional(),
  /** The start times of the latest billing periods in which the pool needed another node. */
  neededIn: z.array(instant).optional(),
  template: nodeTemplate.optional(),
  /** Every zone in which the pool has had a node. */
  zones: z.array(z.string()).optional(),
  beforeTurndown: z
    .object({
      size: count,
      bounds: z.object({ min: count, max: count.optional(), native: json.optional() }).optional(),
      wakingSince: instant.optional(),
    })
    .optional(),
});

const turndownFields = z.object({
  /** With `wake: Manual`, when the turndown went down. It stays down until a later `ebbtide wake`. */
  downSince: instant.optional(),
  /** Kinds that may have sleeping workloads, and so must be read even after an edit drops them from the spec. */
  customKinds: z.array(z.string()).optional(),
});

const workloadFields = z.object({
  sleep: z
    .object({
      since: instant,
      /**
       * How often something scaled the workload back up, when that count expires, and a digest of the spec that was put
       * back.
       */
      reversals: z.object({ count, until: instant.optional(), revision: z.string().optional() }).optional(),
      /** The workload's manifest already had the sleeping value, so seeing that value there is not a new deploy. */
      declared: z.boolean().optional(),
      /** The workload's generation when it was last due to be scaled down, where that takes a second write. */
      generation: count.optional(),
      /**
       * On a ScaledObject: its target's replica count. KEDA may zero the target before ebbtide has saved the count
       * there.
       */
      targetReplicas: count.optional(),
      /** On a custom resource: how many of its pods were Ready. `ebbtide wake --wait` waits for that many. */
      pods: count.optional(),
      /** Its `ebbtide.dev/sleep-replicas`, so that a change of that annotation at night is noticed. */
      nightCount: count.optional(),
      /** With `wakeOnDeploy`: the digest of its pod template. Another digest means that it has been deployed since. */
      template: z.string().optional(),
    })
    .optional(),

  /** On a workload that `wakeOnDeploy` keeps awake: the digest of the pod template that woke it, and until when. */
  deployed: z.object({ template: z.string(), until: instant }).optional(),

  /**
   * On a workload in a stage of `wakeOrder` that has woken and is not Ready yet: since when, and how many pods it needs
   * if its spec does not say.
   */
  starting: z.object({ since: instant, pods: count.optional() }).optional(),

  /** On the target of a ScaledObject that has just woken: the restored count, and until when KEDA may overwrite it. */
  woken: z
    .object({
      path: z.string(),
      count,
      until: instant,
      /** KEDA had not seen the unpause by `until`, so the count is checked once more when it has. */
      late: z.boolean().optional(),
    })
    .optional(),
});

const podFields = z.object({
  /** On a pod that was released from its ReplicaSet: when, and how many available pods its Deployment needs without it. */
  surge: z.object({ since: instant, available: count }).optional(),
});

export const recordSchema = z.object({
  /** See `versionOf`. */
  v: z.literal([1, 2]),
  /**
   * The object that the record was written on, by `keyOf`. On any other object the record is a copy. A UID would not
   * do, since an object that is restored from a backup gets a new one. Records from the first release lack this field.
   */
  of: z.string().optional(),
  /** The policies behind the record, as `Kind/name`. Each keeps its finalizer for as long as a record names it. */
  by: z.array(z.string()).optional(),
  /** The fields that ebbtide changed, by JSON pointer, with the old and the new value. `null` stands for absent. */
  fields: z.record(z.string(), z.object({ prior: json, set: json })).optional(),
  ...nodeFields.shape,
  ...poolFields.shape,
  ...turndownFields.shape,
  ...workloadFields.shape,
  ...podFields.shape,
  /** On objects that ebbtide created: a digest of what it asked for. */
  created: z.string().optional(),
});

export type NodeRecord = z.output<typeof nodeFields>;
export type PoolRecord = z.output<typeof poolFields>;
export type TurndownRecord = z.output<typeof turndownFields>;
export type WorkloadRecord = z.output<typeof workloadFields>;
export type PodRecord = z.output<typeof podFields>;
/** The part of a record that the planner declares. The rest is filled in when the record is written. */
export type RecordFields = NodeRecord & PoolRecord & TurndownRecord & WorkloadRecord & PodRecord;
export type OwnershipRecord = z.output<typeof recordSchema>;
export type OfferingId = z.output<typeof offeringId>;
export type Backoff = z.output<typeof backoff>;
export type EvictionRecord = z.output<typeof eviction>;
export type RemovalRecord = z.output<typeof removal>;
export type LaunchRecord = z.output<typeof launch>;
export type StoredTemplate = z.output<typeof nodeTemplate>;

/**
 * The lowest version that can hold the record. Releases that know only version 1 cannot give a released pod back to its
 * ReplicaSet, or restore a field inside a list. They would drop such a record unnoticed, whereas they report one that
 * they cannot read.
 */
export function versionOf({ surge, sleep }: RecordFields, fields: OwnershipRecord['fields']): OwnershipRecord['v'] {
  return surge || (sleep && Object.keys(fields ?? {}).some(isInsideList)) ? 2 : 1;
}

/** Undefined for a record that is damaged or from a later release. */
export function parseRecord(text: string): OwnershipRecord | undefined {
  const record = parseJsonAs(recordSchema, text);
  return record && record.v === versionOf(record, record.fields) ? record : undefined;
}

/** The nodes of a group share one list of launches, which is most of their records. */
const encodedLaunches = new WeakMap<z.output<typeof launches>, z.input<typeof launches>>();

const RECORD_KEYS = recordSchema.keyof().options;
/** Nearly every record has these fields, and the schema's own encoding is slow. */
const ENCODERS: { readonly [Key in keyof OwnershipRecord]?: (value: NonNullable<OwnershipRecord[Key]>) => unknown } = {
  v: unchanged,
  of: unchanged,
  by: unchanged,
  fields: unchanged,
  holdUntil: formatInstant,
  removal: encodeRemoval,
};

export function serializeRecord(record: OwnershipRecord): string {
  const encoded: Record<string, unknown> = {};
  for (const key of RECORD_KEYS) {
    const value = record[key];
    if (value === undefined) continue;
    const encode = ENCODERS[key] as ((value: unknown) => unknown) | undefined;
    encoded[key] = encode ? encode(value) : (recordSchema.shape[key] as z.ZodType).encode(value);
  }
  return JSON.stringify(encoded);
}

function unchanged(value: unknown): unknown {
  return value;
}

function encodeRemoval(record: RemovalRecord): z.input<typeof removal> {
  const shared = record.launches;
  if (!shared) return removal.encode(record);
  const encoded = removal.encode({ ...record, launches: [] });
  encoded.launches = memo(encodedLaunches, shared, () => launches.encode(shared));
  return encoded;
}
