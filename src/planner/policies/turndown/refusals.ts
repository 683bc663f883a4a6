import { keyOf } from '../../../model/meta.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { Reason } from '../../core/reason.js';
import type { WorkloadDecision } from './decision.js';
import { hasSleepValue } from './sleep-field.js';
import { isAsleep } from './sleepers.js';

/** Adds the API server's message, if it refused the write that would carry out the decision. */
export function withRefusal(decision: WorkloadDecision, { refusedWrites }: Snapshot): WorkloadDecision {
  if (refusedWrites.size === 0) return decision;
  const { group } = decision;
  const { workload, scaler } = group;
  const refused = refusedWrites.get(keyOf(workload)) ?? (scaler && refusedWrites.get(keyOf(scaler)));
  if (!refused) return decision;
  const isDue =
    decision.state === 'Sleep'
      ? !hasSleepValue(workload, decision.sleepField)
      : decision.state === 'Awake' && isAsleep(group);
  return isDue ? { ...decision, refusal: refused.message } : decision;
}

/**
 * The decision as it takes effect. A workload whose write is refused stays as it is, and the plan for pods and nodes
 * must allow for that.
 */
export function effectiveDecision(decision: WorkloadDecision): WorkloadDecision {
  const { group, state, refusal } = decision;
  if (refusal === undefined) return decision;
  const write = state === 'Sleep' ? 'put it to sleep' : 'wake it';
  const reason: Reason = { code: 'WriteRefused', message: `the API server refused to ${write}: ${refusal}` };
  return state === 'Sleep' ? { group, state: 'Awake', reason } : { group, state: 'Frozen', reason };
}
