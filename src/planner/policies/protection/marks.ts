import type { Meta } from '../../../model/meta.js';
import {
  DESCHEDULER_EVICT,
  DESCHEDULER_NO_EVICTION,
  DO_NOT_DISRUPT,
  DRAIN_BLOCK_LABEL,
  SAFE_TO_EVICT,
} from '../../../model/names.js';
import type { Pdb } from '../../../model/pdb.js';
import type { Pod } from '../../../model/pod.js';
import type { Policy } from '../../../model/policy.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { annotationPointer, type DesiredState, labelPointer, type Marks } from '../../desired/desired-state.js';
import { DrainBlock } from './drain-block.js';

const DRAIN_BLOCK = labelPointer(DRAIN_BLOCK_LABEL);

const LEAVE_ALONE: Marks = {
  fields: {
    [annotationPointer(DO_NOT_DISRUPT)]: 'true',
    [annotationPointer(SAFE_TO_EVICT)]: 'false',
    [annotationPointer(DESCHEDULER_NO_EVICTION)]: 'true',
    // It overrides every other check that the descheduler makes.
    [annotationPointer(DESCHEDULER_EVICT)]: null,
  },
};

/** With `blockDrains` it also puts the pods under its own budgets, and returns the budgets that were there first. */
export function markPods(
  desired: DesiredState,
  snapshot: Snapshot,
  policy: Policy<'Protection'>,
  pods: readonly Pod[],
): Pdb[] {
  const block = new DrainBlock(policy, snapshot);
  const labelled: Marks = { fields: { ...LEAVE_ALONE.fields, [DRAIN_BLOCK]: block.label } };
  const namespaces = new Set<string>();
  const rivals = new Set<Pdb>();
  for (const pod of pods) {
    // An earlier Protection's budget is as good as this one's.
    const needsBudget = policy.spec?.blockDrains && desired.marks.get(pod)?.fields?.[DRAIN_BLOCK] === undefined;
    const rival = needsBudget && block.rivalOver(pod);
    if (rival) rivals.add(rival);
    else if (needsBudget) namespaces.add(pod.namespace);
    desired.mark(pod, policy.id, needsBudget && !rival ? labelled : LEAVE_ALONE);
  }
  for (const namespace of namespaces) desired.own(block.budgetIn(namespace), policy.id);
  return [...rivals];
}

/** Keeps what frozen policies did, and adds nothing. Call it after the others have marked. */
export function keepMarks(desired: DesiredState, snapshot: Snapshot, frozenIds: readonly string[]): void {
  if (frozenIds.length === 0) return;
  for (const object of snapshot.marked) {
    const authors = object.record?.by ?? [];
    const keepers = authors.filter((id) => frozenIds.includes(id));
    if (keepers.length === 0) continue;
    // A record that is shared with another policy must stay free to drop or gain that policy's name.
    if (keepers.length === authors.length && !desired.marks.has(object)) desired.leave(object);
    else for (const id of keepers) desired.mark(object, id, markedOn(object, desired));
  }
}

function markedOn(object: Meta, desired: DesiredState): Marks {
  const recorded = Object.entries(object.record?.fields ?? {}).map(([pointer, { set }]) => [pointer, set]);
  return { fields: { ...Object.fromEntries(recorded), ...desired.marks.get(object)?.fields } };
}
