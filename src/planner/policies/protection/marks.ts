import type { Meta } from '../../../model/meta.js';
import {
  AUTOSCALER_SAFE_TO_EVICT,
  DESCHEDULER_EVICT,
  DESCHEDULER_NO_EVICTION,
  DRAIN_BLOCK_LABEL,
  KARPENTER_DO_NOT_DISRUPT,
} from '../../../model/names.js';
import type { Budget } from '../../../model/pdb.js';
import type { Pod } from '../../../model/pod.js';
import type { Policy } from '../../../model/policy.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { annotationPointer, labelPointer, type Marks, type Wants } from '../../desired/desired-state.js';
import { DrainBlock } from './drain-block.js';

const DRAIN_BLOCK = labelPointer(DRAIN_BLOCK_LABEL);

const LEAVE_ALONE: Marks = {
  fields: {
    [annotationPointer(KARPENTER_DO_NOT_DISRUPT)]: 'true',
    [annotationPointer(AUTOSCALER_SAFE_TO_EVICT)]: 'false',
    [annotationPointer(DESCHEDULER_NO_EVICTION)]: 'true',
    // It overrides every other check that the descheduler makes.
    [annotationPointer(DESCHEDULER_EVICT)]: null,
  },
};

/** With `blockDrains` it also puts the pods under its own budgets, and returns the budgets that were there first. */
export function markPods(
  wants: Wants,
  snapshot: Snapshot,
  policy: Policy<'Protection'>,
  pods: readonly Pod[],
): Budget[] {
  const block = new DrainBlock(policy, snapshot);
  const labelled: Marks = { fields: { ...LEAVE_ALONE.fields, [DRAIN_BLOCK]: block.label } };
  const namespaces = new Set<string>();
  const rivals = new Set<Budget>();
  for (const pod of pods) {
    // An earlier Protection's budget is as good as this one's.
    const needsBudget = policy.spec?.blockDrains && wants.marks.get(pod)?.fields?.[DRAIN_BLOCK] === undefined;
    const rival = needsBudget && block.rivalOver(pod);
    if (rival) rivals.add(rival);
    else if (needsBudget) namespaces.add(pod.namespace);
    wants.mark(pod, policy.id, needsBudget && !rival ? labelled : LEAVE_ALONE);
  }
  for (const namespace of namespaces) wants.own(block.budgetIn(namespace), policy.id);
  return [...rivals];
}

/** Keeps what frozen policies did, and adds nothing. Call it after the others have marked. */
export function keepMarks(wants: Wants, snapshot: Snapshot, frozenIds: readonly string[]): void {
  if (frozenIds.length === 0) return;
  for (const object of snapshot.marked) {
    const authors = object.record?.by ?? [];
    const keepers = authors.filter((id) => frozenIds.includes(id));
    if (keepers.length === 0) continue;
    // A record that is shared with another policy must stay free to drop or gain that policy's name.
    if (keepers.length === authors.length && !wants.marks.has(object)) wants.leave(object);
    else for (const id of keepers) wants.mark(object, id, markedOn(object, wants));
  }
}

function markedOn(object: Meta, wants: Wants): Marks {
  const recorded = Object.entries(object.record?.fields ?? {}).map(([pointer, { set }]) => [pointer, set]);
  return { fields: { ...Object.fromEntries(recorded), ...wants.marks.get(object)?.fields } };
}
