import { formatInstant } from '../../../model/clock.js';
import { memo } from '../../../model/memo.js';
import { hasUnreadableRecord } from '../../../model/meta.js';
import type { Policy } from '../../../model/policy.js';
import { describePolicyId } from '../../../model/policy-id.js';
import { describeRef } from '../../../model/wire.js';
import { type Reason, UNREADABLE_RECORD } from '../../core/reason.js';
import type { ClaimGuard } from './claims.js';
import { describeFight, FIGHT, isReversed, reversalsOf } from './conflict.js';
import type { Exemptions } from './exemptions.js';
import {
  builtInSleepField,
  customSleepField,
  fieldValue,
  isFrozenByUser,
  type SleepField,
  turndownsOf,
} from './sleep-field.js';
import type { Phase, TurndownState } from './state.js';
import type { WorkloadGroup } from './workload-groups.js';

export type WorkloadDecision = {
  readonly group: WorkloadGroup;
  readonly reason: Reason;
  /** What the API server said when it refused the write that this ruling calls for. The write is still tried. */
  readonly refusal?: string;
} & (
  | { readonly state: 'Awake' }
  /** It stays asleep, because its turndown is suspended or invalid, or because its wake is refused. */
  | { readonly state: 'Frozen' }
  | Sleep
);

export interface Sleep {
  /** `Yield`: it should sleep, but something keeps waking it. */
  readonly state: 'Sleep' | 'Yield';
  readonly by: readonly TurndownState[];
  readonly sleepField: SleepField;
  /** When the last of those turndowns lets it go. */
  readonly until: number;
}

export interface DeciderInputs {
  readonly now: number;
  /** The turndowns that may act, in order of name. */
  readonly cycles: readonly TurndownState[];
  readonly frozen: ReadonlyMap<string, Policy>;
  readonly exemptions: Exemptions;
  readonly claims: ClaimGuard;
  readonly halt: Reason | undefined;
}

/** Decides whether one workload sleeps. This is where the precedence among turndowns, and what keeps, is set. */
export class SleepDecider {
  readonly #reasons = new Map<Phase, Reason>();

  constructor(private readonly inputs: DeciderInputs) {}

  rule(group: WorkloadGroup): WorkloadDecision {
    const { cycles, frozen, exemptions } = this.inputs;
    const { workload } = group;
    const awake = (reason: Reason): WorkloadDecision => ({ group, state: 'Awake', reason });

    const frozenBy = turndownsOf(workload).find((id) => frozen.has(id));
    if (frozenBy) {
      const message = `${describePolicyId(frozenBy)} put it to sleep, and is now suspended or invalid`;
      return { group, state: 'Frozen', reason: { code: 'Turndown', message } };
    }

    const down = cycles.filter((cycle) => cycle.in(workload.namespace).active);
    if (down.length === 0) return awake(this.#whyUp(group));
    const objections = down.map((cycle) => exemptions.outOfScope(group, cycle));
    const covering = down.filter((_, index) => !objections[index]);
    if (covering.length === 0 && objections[0]) return awake(objections[0]);

    const kept = exemptions.keptByAll(group);
    if (kept) return awake(kept);
    const needed = exemptions.neededToWake(group);
    const by = needed ? covering.filter(({ spec }) => !spec.keepSystem) : covering;
    if (needed && by.length === 0) return awake(needed);
    return this.#sleep(group, by);
  }

  #sleep(group: WorkloadGroup, by: readonly TurndownState[]): WorkloadDecision {
    const { workload } = group;
    const sleepField = sleepFieldOf(group, by);
    if ('code' in sleepField) return { group, state: 'Awake', reason: sleepField };
    const { halt, now, claims } = this.inputs;
    const loss = claims.objection(group, sleepField);
    if (loss) return { group, state: 'Awake', reason: loss };
    if (halt && (turndownsOf(workload).length === 0 || isReversed(workload, sleepField))) {
      // One that was scaled back up keeps its saved count.
      if (turndownsOf(workload).length === 0) return { group, state: 'Awake', reason: halt };
      return { group, state: 'Yield', by, sleepField, until: Infinity, reason: halt };
    }

    const longest = by.reduce((a, b) => (b.in(workload.namespace).until > a.in(workload.namespace).until ? b : a));
    const phase = longest.in(workload.namespace);
    const sleep = { group, by, sleepField, until: phase.until };
    const yields =
      isReversed(workload, sleepField) &&
      reversalsOf(workload, sleepField, now) >= FIGHT &&
      by.every(({ spec }) => spec.onConflict === 'Yield');
    return yields
      ? { ...sleep, state: 'Yield', reason: { code: 'Conflict', message: describeFight(workload, sleepField) } }
      : { ...sleep, state: 'Sleep', reason: this.#describe(longest, phase) };
  }

  #whyUp(group: WorkloadGroup): Reason {
    const { cycles, exemptions } = this.inputs;
    const cycle = cycles.find((candidate) => !exemptions.outOfScope(group, candidate));
    if (cycle) return this.#describe(cycle, cycle.in(group.workload.namespace));
    if (cycles.length > 0) return { code: 'NotSelected', message: 'no turndown selects it' };
    return { code: 'PolicyFrozen', message: 'every turndown is suspended, invalid or being deleted' };
  }

  /** Thousands of workloads share a few phases, so each is put into words once. */
  #describe(cycle: TurndownState, phase: Phase): Reason {
    return memo(this.#reasons, phase, () => reasonFor(cycle, phase));
  }
}

function reasonFor({ policy, spec }: TurndownState, { active, until, override }: Phase): Reason {
  const openEnd = active && spec.wake === 'Manual' ? ' until `ebbtide wake`' : '';
  const end = until === Infinity ? openEnd : ` until ${formatInstant(until)}`;
  const cause = override ? `, after \`ebbtide ${active ? 'sleep' : 'wake'}\`` : '';
  return {
    code: active ? 'Turndown' : override ? 'Override' : 'Schedule',
    message: `Turndown ${policy.name} is ${active ? 'down' : 'up'}${end}${cause}`,
  };
}

/** How to put it to sleep, or why it cannot be. */
function sleepFieldOf({ workload, members }: WorkloadGroup, by: readonly TurndownState[]): SleepField | Reason {
  if (workload.kind === 'DaemonSet.apps') return { code: 'DaemonSet', message: 'its pods go with their nodes' };
  if (workload.kind === 'Job.batch') return { code: 'Job', message: 'a Job is never suspended; see runningPods' };
  if (members.some(hasUnreadableRecord)) return UNREADABLE_RECORD;
  const custom = by.map(({ spec }) => customSleepField(workload, spec)).find(Boolean);
  if (workload.owner && !custom) {
    const message = `${describeRef(workload.owner)} owns it and would scale it back up; add that kind to customKinds`;
    return { code: 'OperatorOwned', message };
  }
  const sleepField = custom ?? builtInSleepField(workload);
  if (!sleepField && isFrozenByUser(workload)) {
    return {
      code: 'CannotSleep',
      message: 'its owner has paused it, and ebbtide does not read the kind that it scales',
    };
  }
  if (!sleepField) return { code: 'CannotSleep', message: 'no turndown that is down names its kind in customKinds' };
  const position = fieldValue(workload, sleepField.pointer);
  if (position === null || typeof position === typeof sleepField.value) return sleepField;
  return {
    code: 'CannotSleep',
    message: `its ${sleepField.pointer} is not a ${typeof sleepField.value}, as sleepValue is`,
  };
}
