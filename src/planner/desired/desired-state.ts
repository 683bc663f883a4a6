import type { Taint } from '../../api/pod-spec.js';
import type { Action, PlannedEvent } from '../../model/action.js';
import { keyOf, type Meta } from '../../model/meta.js';
import type { Policy } from '../../model/policy.js';
import type { RecordFields } from '../../model/record.js';
import { type Json, type KubeObject, refOf } from '../../model/wire.js';

export interface Marks {
  /**
   * Values by JSON pointer; `null` removes one. A field that already has the value is the user's, and is not taken
   * over. Only annotations, `ebbtide.dev/` labels and a workload's spec can be marked.
   */
  readonly fields?: Readonly<Record<string, Json>>;
  /** What to restore in place of the present value, when taking over from another tool. */
  readonly adopted?: Readonly<Record<string, Json>>;
  /** Keep the fields already marked and their saved values, and do not put back one that somebody changed. */
  readonly passive?: boolean;
  readonly taints?: readonly Taint[];
  readonly record?: RecordFields;
  /** Sent when the object is written. */
  readonly events?: readonly PlannedEvent[];
  readonly scalesDown?: boolean;
}

export interface DesiredStatus {
  /** The kind's own status fields. */
  readonly fields?: Readonly<Record<string, Json | undefined>>;
  readonly warnings?: readonly string[];
  /** Sent when the status is written. */
  readonly events?: readonly PlannedEvent[];
  /** Turns `Ready` false. */
  readonly problem?: { readonly reason: string; readonly message: string };
}

/**
 * What the concerns want the cluster to look like. Each declares all of it on every pass: a mark, note or object that
 * nobody declares is undone.
 */
export class DesiredState {
  readonly marks = new Map<Meta, Marks & { readonly by: readonly string[] }>();
  readonly objects = new Map<string, { readonly object: KubeObject; readonly by: string }>();
  readonly untouched = new Set<Meta>();
  /** Records to put back, as text, on workloads that have lost theirs. */
  readonly recovered = new Map<Meta, { readonly text: string; readonly event: PlannedEvent }>();
  /** Sleepers whose record is gone for good. */
  readonly lost = new Set<Meta>();
  readonly statuses = new Map<Policy, DesiredStatus>();
  readonly actions: Action[] = [];

  /** `by` is the id of the policy that asks. Marks from several calls add up. */
  mark(object: Meta, by: string, marks: Marks): void {
    const earlier = this.marks.get(object);
    if (!earlier) {
      // Spreading objects of many shapes is slow, and this runs for every node on every pass.
      const { fields, adopted, passive, taints, record, events, scalesDown } = marks;
      this.marks.set(object, { by: [by], fields, adopted, passive, taints, record, events, scalesDown });
      return;
    }
    this.marks.set(object, {
      by: earlier.by.includes(by) ? earlier.by : [...earlier.by, by].sort(),
      fields: { ...earlier.fields, ...marks.fields },
      adopted: { ...earlier.adopted, ...marks.adopted },
      record: { ...earlier.record, ...marks.record },
      taints: [...new Set([...(earlier.taints ?? []), ...(marks.taints ?? [])])],
      events: [...(earlier.events ?? []), ...(marks.events ?? [])],
      passive: earlier.passive || marks.passive,
      scalesDown: earlier.scalesDown || marks.scalesDown,
    });
  }

  /** An object of ebbtide's own, which is created, kept up to date, and deleted when no longer wanted. */
  own(object: KubeObject, by: string): void {
    this.objects.set(keyOf(refOf(object)), { object, by });
  }

  /** Whatever ebbtide did to this object, or the object itself if it is ours, stays exactly as it is. */
  leave(object: Meta): void {
    this.untouched.add(object);
  }

  status(policy: Policy, status: DesiredStatus): void {
    this.statuses.set(policy, status);
  }

  act(action: Action): void {
    this.actions.push(action);
  }
}

export function annotationPointer(key: string): string {
  return `/metadata/annotations/${key.replaceAll('/', '~1')}`;
}

export function labelPointer(key: string): string {
  return `/metadata/labels/${key.replaceAll('/', '~1')}`;
}
