import type { TurndownStatus } from '../../../api/turndown.js';
import type { PlannedEvent } from '../../../model/action.js';
import { formatInstant } from '../../../model/clock.js';
import type { Policy } from '../../../model/policy.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { Workload } from '../../../model/workload.js';
import type { DesiredState } from '../../desired/desired-state.js';
import { kindsToNote } from './custom-kinds.js';
import type { WorkloadDecision } from './decision.js';
import type { TurndownPlan } from './plan.js';
import { hasSleepValue, turndownsOf } from './sleep-field.js';
import { describeOverride, type TurndownState } from './state.js';

type Fields = Omit<TurndownStatus, 'conditions'>;

/** Each turndown's status, and the notes on its own record. `held` are the workloads that turndowns have changed. */
export function declareStatuses(
  desired: DesiredState,
  snapshot: Snapshot,
  plan: TurndownPlan,
  held: readonly Workload[],
): void {
  for (const policy of snapshot.policies.Turndown.values()) {
    const own = held.filter((workload) => turndownsOf(workload).includes(policy.id));
    const cycle = [...plan.cycles.keys()].find((candidate) => candidate.policy === policy);

    const kinds = kindsToNote(policy, new Set(own.map(({ kind }) => kind)), snapshot);
    const downSince = cycle ? cycle.downSince : policy.deleting ? undefined : policy.record?.downSince;
    if (kinds.length > 0 || downSince !== undefined) {
      desired.mark(policy, policy.id, { record: { customKinds: kinds.length > 0 ? kinds : undefined, downSince } });
    }

    const fields = cycle
      ? statusOf(cycle, plan.decisions)
      : idleStatus(policy.deleting, own.length, plan.decisions.length);
    desired.status(policy, { fields, warnings: cycle && plan.cycles.get(cycle), events: newsOf(policy, fields) });
  }
}

function newsOf(policy: Policy, { state, nextTransition }: Fields): PlannedEvent[] {
  if (!state || state === (policy.status.state ?? 'Up')) return [];
  const end = nextTransition && state !== 'Waking' ? ` until ${nextTransition}` : '';
  return [{ about: policy, reason: state, message: `The turndown is ${state.toLowerCase()}${end}` }];
}

function statusOf(cycle: TurndownState, decisions: readonly WorkloadDecision[]): Fields {
  let [sleeping, falling, rising] = [0, 0, 0];
  for (const decision of decisions) {
    const { workload } = decision.group;
    if (decision.state === 'Sleep' && decision.by.includes(cycle)) {
      if (hasSleepValue(workload, decision.sleepField)) sleeping++;
      else falling++;
    } else if (decision.state === 'Awake' && turndownsOf(workload).includes(cycle.policy.id)) rising++;
  }
  const { whole, overrides } = cycle;
  const waking = whole.active ? cycle.wakesSoon(whole) : rising > 0;
  return {
    state: waking ? 'Waking' : whole.active ? 'Down' : 'Up',
    sleeping: sleeping + rising,
    awake: decisions.filter(({ state }) => state === 'Awake' || state === 'Yield').length + falling - rising,
    pending: falling + rising,
    overrides: overrides.length > 0 ? overrides.map(describeOverride) : undefined,
    nextTransition: whole.until === Infinity ? undefined : formatInstant(whole.until),
  };
}

/** For a turndown that is frozen or on its way out. */
function idleStatus(deleting: boolean, sleeping: number, all: number): Fields {
  const state = sleeping === 0 ? 'Up' : deleting ? 'Waking' : 'Down';
  return { state, sleeping, awake: Math.max(0, all - sleeping), pending: deleting ? sleeping : 0 };
}
