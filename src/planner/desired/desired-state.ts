import type { Taint } from '../../api/pod-spec.js';
import type { Action, Json, KubeObject, Meta, PlannedEvent, Policy, RecordFields } from '../../model/index.js';
import { keyOf, memoized, refOf } from '../../model/index.js';
import type { Inputs } from '../core/requeue-clock.js';

/** What ebbtide sets on an object that it did not create: field values, taints and the record. */
export interface Marks {
  /**
   * Values by JSON pointer, where `null` removes the field. A field that already has the value belongs to the user, and
   * is not taken over. Only annotations, `ebbtide.dev/` labels, a node's load balancer exclusion label, a pod's template
   * hash label and a workload's spec can be marked.
   */
  readonly fields?: Readonly<Record<string, Json>>;
  /** What to restore in place of the present value, when taking over from another tool. */
  readonly adopted?: Readonly<Record<string, Json>>;
  /**
   * Keeps the marked fields and their saved values in the record, but does not revert a field that somebody changed.
   */
  readonly passive?: boolean;
  readonly taints?: readonly Taint[];
  /** Replaces the object's owner references. This is not recorded, so it must be something that its owner undoes. */
  readonly owners?: Json;
  readonly record?: RecordFields;
  /** Events to send when the object is written. */
  readonly events?: readonly PlannedEvent[];
  readonly scalesDown?: boolean;
  /** The write can wait its turn under `PACED_WRITES`. */
  readonly paced?: boolean;
}

export interface DesiredStatus {
  /** The kind's own status fields. */
  readonly fields?: Readonly<Record<string, Json | undefined>>;
  readonly warnings?: readonly string[];
  /** Events to send when the status is written. */
  readonly events?: readonly PlannedEvent[];
  /** Names the policies that decide otherwise than this one, in the condition `Overruled`. */
  readonly overruled?: string;
  /** Turns `Ready` false. */
  readonly problem?: { readonly reason: string; readonly message: string };
}

/**
 * What the cluster should look like. Each part of the planner declares its whole share on every pass. Any mark, record
 * field or object of ebbtide's that is no longer declared is undone.
 */
export class DesiredState {
  readonly marks = new Map<Meta, Marks & { readonly by: readonly string[] }>();
  readonly objects = new Map<string, { readonly object: KubeObject; readonly by: string }>();
  /** The Wakes to delete. */
  readonly expired = new Set<Meta>();
  readonly untouched = new Set<Meta>();
  /** The drained nodes among those, which the provider may already be removing. */
  readonly going = new Set<Meta>();
  /** The workloads that a suspended or invalid SleepSchedule keeps asleep. Deleting a Turndown does not wait for them. */
  readonly frozenByTeam = new Set<Meta>();
  /** Records to write as they are, on workloads whose record was lost or was copied from another workload. */
  readonly recovered = new Map<Meta, { readonly text: string; readonly event: PlannedEvent }>();
  /** Sleeping workloads whose record is gone and cannot be recovered. */
  readonly lost = new Set<Meta>();
  readonly statuses = new Map<Policy, DesiredStatus>();
  readonly actions: Action[] = [];

  /** `by` is the id of the policy that asks. Marks from several calls add up. */
  mark(object: Meta, by: string, marks: Marks): void {
    const earlier = this.marks.get(object);
    if (!earlier) {
      // Spreading objects of many shapes is slow, and this runs for every node on every pass.
      const { fields, adopted, passive, taints, owners, record, events, scalesDown, paced } = marks;
      this.marks.set(object, { by: [by], fields, adopted, passive, taints, owners, record, events, scalesDown, paced });
      return;
    }
    this.marks.set(object, {
      by: earlier.by.includes(by) ? earlier.by : [...earlier.by, by].sort(),
      fields: { ...earlier.fields, ...marks.fields },
      adopted: { ...earlier.adopted, ...marks.adopted },
      record: { ...earlier.record, ...marks.record },
      taints: [...new Set([...(earlier.taints ?? []), ...(marks.taints ?? [])])],
      owners: marks.owners ?? earlier.owners,
      events: [...(earlier.events ?? []), ...(marks.events ?? [])],
      passive: earlier.passive || marks.passive,
      scalesDown: earlier.scalesDown || marks.scalesDown,
      paced: earlier.paced && marks.paced,
    });
  }

  /** Declares an object that ebbtide creates, keeps up to date, and deletes once it is no longer declared. */
  own(object: KubeObject, by: string): void {
    this.objects.set(keyOf(refOf(object)), { object, by });
  }

  /** Leaves the object exactly as it is in this pass. Its marks are not undone, and it is not deleted. */
  leaveUntouched(object: Meta): void {
    this.untouched.add(object);
  }

  status(policy: Policy, status: DesiredStatus): void {
    this.statuses.set(policy, status);
  }

  act(action: Action): void {
    this.actions.push(action);
  }
}

export const annotationPointer = memoized((key: string) => `/metadata/annotations/${key.replaceAll('/', '~1')}`);

export function labelPointer(key: string): string {
  return `/metadata/labels/${key.replaceAll('/', '~1')}`;
}

/** The inputs of a pass, and the desired state that it is filling in. */
export interface PassBasics extends Inputs {
  readonly desired: DesiredState;
}
