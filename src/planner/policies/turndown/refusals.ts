import { keyOf } from '../../../model/meta.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { Reason } from '../../core/reason.js';
import type { Ruling } from './decision.js';
import { isPulled } from './sleep-field.js';
import { isAsleep } from './sleepers.js';

/** Adds what the API server said, if it refused the write that would carry the ruling out. */
export function withRefusal(ruling: Ruling, { refusedWrites }: Snapshot): Ruling {
  if (refusedWrites.size === 0) return ruling;
  const { unit } = ruling;
  const { workload, scaler } = unit;
  const refused = refusedWrites.get(keyOf(workload)) ?? (scaler && refusedWrites.get(keyOf(scaler)));
  if (!refused) return ruling;
  const isDue =
    ruling.state === 'Sleep' ? !isPulled(workload, ruling.lever) : ruling.state === 'Awake' && isAsleep(unit);
  return isDue ? { ...ruling, refusal: refused.message } : ruling;
}

/** While its write is refused a workload stays as it is, and the plan for pods and nodes must allow for that. */
export function asItStands(ruling: Ruling): Ruling {
  const { unit, state, refusal } = ruling;
  if (refusal === undefined) return ruling;
  const write = state === 'Sleep' ? 'put it to sleep' : 'wake it';
  const reason: Reason = { code: 'WriteRefused', message: `the API server refused to ${write}: ${refusal}` };
  return state === 'Sleep' ? { unit, state: 'Awake', reason } : { unit, state: 'Frozen', reason };
}
