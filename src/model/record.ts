import { z } from 'zod';
import { formatInstant } from './clock.js';
import type { Json } from './wire.js';

/** The one annotation in which ebbtide remembers what it changed on an object, and what it is in the middle of. */
export const RECORD_ANNOTATION = 'ebbtide.dev/record';

const instant = z.codec(z.iso.datetime(), z.number(), { decode: Date.parse, encode: formatInstant });
const json = z.custom<Json>((value) => value !== undefined);
const count = z.number().int().nonnegative();
const removalReason = z.enum(['Empty', 'Underutilized', 'Underweight', 'Turndown']);

const backoff = z.object({ until: instant, failures: count, why: z.string() });

/** An eviction, written down before it is sent. */
const eviction = z.object({
  pod: z.string(),
  at: instant,
  /** Absent when nothing will replace the pod. */
  owner: z.object({ kind: z.string(), namespace: z.string(), name: z.string() }).optional(),
  /** How many pods the owner had, and so must have again. */
  live: count,
  ready: count,
});

const removal = z.object({
  reason: removalReason,
  /**
   * `Waiting` for a replacement, with the node still open. `Draining`, closed by a taint. `Released`: open again and
   * no longer held, for another autoscaler to remove.
   */
  phase: z.enum(['Waiting', 'Draining', 'Released']),
  /** When the phase began, or last made progress. */
  since: instant,
  /** The charge that it means to avoid. */
  before: instant.optional(),
  /** The UIDs of the pods that it set out to move. Any other pod saves the node. */
  pods: z.array(z.string()),
  /** The pools in which its replacements launch. */
  into: z.array(z.string()).optional(),
  evictions: z.array(eviction).optional(),
  /** When nothing was left to move. */
  drainedAt: instant.optional(),
  /** When the node was labelled out of load balancers. */
  excludedAt: instant.optional(),
  /** When its last workload pod had gone, while it still waits for load balancers or volumes. */
  emptiedAt: instant.optional(),
  /** The UIDs of the DaemonSet pods that are being stopped, written down before they are evicted. */
  daemons: z.object({ pods: z.array(z.string()), since: instant }).optional(),
});

const launch = z.object({
  reason: z.string(),
  firstAt: instant,
  lastAt: instant,
  /** The resize to send. Absent when pause pods ask the autoscaler instead. */
  resize: z.object({ from: count, to: count }).optional(),
  /** The part of the pool's size that ebbtide has added. Only this may be withdrawn. */
  added: z.object({ from: count, to: count }).optional(),
  /** After a failure, the size at which the withdrawal stops, however often it is repeated. */
  withdrawTo: count.optional(),
  /** It has been counted as a failure, and only its remains are being cleared. */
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
  /** The keys of taints that only this one node has shown. They are learnt if the next node has them too. */
  unconfirmed: z.object({ node: z.string(), taints: z.array(z.string()) }).optional(),
});

const nodeFields = z.object({
  lastPodChange: instant.optional(),
  removal: removal.optional(),
  /** It is steered only so that evicted pods pass it by, and has not been chosen to go. */
  bypassed: z.boolean().optional(),
  /** The expiry of a hold, so that one which outlives the controller can be told from a live one. */
  holdUntil: instant.optional(),
  /** The sleeping workloads that the node is kept for, by `keyOf`, because they could not get another. */
  sleepers: z.array(z.string()).optional(),
  /** After a failed drain. */
  backoff: backoff.optional(),
});

const poolFields = z.object({
  /** After a failed launch. */
  backoff: backoff.optional(),
  launch: launch.optional(),
  /** Instances that the provider is being asked to remove. */
  removing: z.array(z.string()).optional(),
  /** A request was given up, and the provider has yet to be told. */
  withdrawAt: instant.optional(),
  /** Pods moved out of this pool did not reach a higher weight. */
  moveBackoff: backoff.optional(),
  /** Young nodes that were launched to replace others. Losing one counts as a failed launch. */
  replacements: z.array(z.object({ node: z.string(), until: instant })).optional(),
  /** Recent removals, for budgets that limit a rate. */
  removals: z.array(z.object({ node: z.string(), at: instant, reason: removalReason })).optional(),
  /** The starts of the latest billing periods in which it needed another node. */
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
  /** With `wake: Manual`, when it went down. It stays so until a later `ebbtide wake`. */
  downSince: instant.optional(),
  /** Kinds that may hold sleepers, and so must be read even after an edit drops them from the spec. */
  customKinds: z.array(z.string()).optional(),
});

const workloadFields = z.object({
  sleep: z
    .object({
      since: instant,
      /** How often something scaled it back up, when that is forgotten, and a digest of the spec that it put back. */
      reversals: z.object({ count, until: instant.optional(), revision: z.string().optional() }).optional(),
      /** Its manifest was already seen to hold the sleeping value, so that is not a new deploy. */
      declared: z.boolean().optional(),
      /** On a ScaledObject: KEDA may zero its target before ebbtide has saved the count there. */
      targetReplicas: count.optional(),
      /** On a custom resource: how many pods were Ready below it, which `ebbtide wake --wait` waits for. */
      pods: count.optional(),
    })
    .optional(),

  /** On the target of a ScaledObject that has just woken: the count that KEDA may still overwrite, and until when. */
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

export const recordSchema = z.object({
  v: z.literal(1),
  /**
   * The object that it was written on, by `keyOf`. On any other object it is a copy. A UID would not do, since an
   * object that is restored from a backup gets a new one. The first release wrote no such field.
   */
  of: z.string().optional(),
  /** The policies behind it, as `Kind/name`. None of them is let go while it stands. */
  by: z.array(z.string()).optional(),
  /** By JSON pointer. `null` stands for absent. */
  fields: z.record(z.string(), z.object({ prior: json, set: json })).optional(),
  ...nodeFields.shape,
  ...poolFields.shape,
  ...turndownFields.shape,
  ...workloadFields.shape,
  /** On objects that ebbtide created: a digest of what it asked for. */
  created: z.string().optional(),
});

export type NodeRecord = z.output<typeof nodeFields>;
export type PoolRecord = z.output<typeof poolFields>;
export type TurndownRecord = z.output<typeof turndownFields>;
export type WorkloadRecord = z.output<typeof workloadFields>;
/** The part of a record that the planner declares. The rest is filled in when the record is written. */
export type RecordFields = NodeRecord & PoolRecord & TurndownRecord & WorkloadRecord;
export type OwnershipRecord = z.output<typeof recordSchema>;
export type Backoff = z.output<typeof backoff>;
export type EvictionRecord = z.output<typeof eviction>;
export type RemovalRecord = z.output<typeof removal>;
export type LaunchRecord = z.output<typeof launch>;
export type StoredTemplate = z.output<typeof nodeTemplate>;

/** Undefined for a record that is damaged or from a later release. */
export function parseRecord(text: string): OwnershipRecord | undefined {
  try {
    return recordSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function serializeRecord(record: OwnershipRecord): string {
  return JSON.stringify(recordSchema.encode(record));
}
