import { formatInstant } from '../../../model/clock.js';
import { memo } from '../../../model/memo.js';
import { hasUnreadableRecord } from '../../../model/meta.js';
import type { Policy } from '../../../model/policy.js';
import { describeRef } from '../../../model/wire.js';
import { type Reason, UNREADABLE_RECORD } from '../../core/reason.js';
import type { ClaimGuard } from './claims.js';
import { describeFight, FIGHT, isReversed, reversalsOf } from './conflict.js';
import type { Keeper } from './exemptions.js';
import { builtInLever, customLever, holdersOf, isFrozenByUser, type Lever, positionOf } from './sleep-field.js';
import type { Cycle, Phase } from './state.js';
import type { Unit } from './workload-groups.js';

export type Ruling = {
  readonly unit: Unit;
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
  readonly by: readonly Cycle[];
  readonly lever: Lever;
  /** When the last of those turndowns lets it go. */
  readonly until: number;
}

export interface Court {
  readonly now: number;
  /** The turndowns that may act, in order of name. */
  readonly cycles: readonly Cycle[];
  readonly frozen: ReadonlyMap<string, Policy>;
  readonly keeper: Keeper;
  readonly claims: ClaimGuard;
  readonly halt: Reason | undefined;
}

/** Decides whether one workload sleeps. This is where the precedence among turndowns, and what keeps, is set. */
export class Judge {
  readonly #reasons = new Map<Phase, Reason>();

  constructor(private readonly court: Court) {}

  rule(unit: Unit): Ruling {
    const { cycles, frozen, keeper } = this.court;
    const { workload } = unit;
    const awake = (reason: Reason): Ruling => ({ unit, state: 'Awake', reason });

    const frozenBy = holdersOf(workload).find((id) => frozen.has(id));
    if (frozenBy) {
      const message = `${frozenBy.replace('/', ' ')} put it to sleep, and is now suspended or invalid`;
      return { unit, state: 'Frozen', reason: { code: 'Turndown', message } };
    }

    const down = cycles.filter((cycle) => cycle.in(workload.namespace).active);
    if (down.length === 0) return awake(this.#whyUp(unit));
    const objections = down.map((cycle) => keeper.outOfScope(unit, cycle));
    const covering = down.filter((_, index) => !objections[index]);
    if (covering.length === 0 && objections[0]) return awake(objections[0]);

    const kept = keeper.keptByAll(unit);
    if (kept) return awake(kept);
    const needed = keeper.neededToWake(unit);
    const by = needed ? covering.filter(({ spec }) => !spec.keepSystem) : covering;
    if (needed && by.length === 0) return awake(needed);
    return this.#sleep(unit, by);
  }

  #sleep(unit: Unit, by: readonly Cycle[]): Ruling {
    const { workload } = unit;
    const lever = leverOf(unit, by);
    if ('code' in lever) return { unit, state: 'Awake', reason: lever };
    const { halt, now, claims } = this.court;
    const loss = claims.objection(unit, lever);
    if (loss) return { unit, state: 'Awake', reason: loss };
    if (halt && (holdersOf(workload).length === 0 || isReversed(workload, lever))) {
      // One that was scaled back up keeps its saved count.
      if (holdersOf(workload).length === 0) return { unit, state: 'Awake', reason: halt };
      return { unit, state: 'Yield', by, lever, until: Infinity, reason: halt };
    }

    const longest = by.reduce((a, b) => (b.in(workload.namespace).until > a.in(workload.namespace).until ? b : a));
    const phase = longest.in(workload.namespace);
    const sleep = { unit, by, lever, until: phase.until };
    const yields =
      isReversed(workload, lever) &&
      reversalsOf(workload, lever, now) >= FIGHT &&
      by.every(({ spec }) => spec.onConflict === 'Yield');
    return yields
      ? { ...sleep, state: 'Yield', reason: { code: 'Conflict', message: describeFight(workload, lever) } }
      : { ...sleep, state: 'Sleep', reason: this.#describe(longest, phase) };
  }

  #whyUp(unit: Unit): Reason {
    const { cycles, keeper } = this.court;
    const cycle = cycles.find((candidate) => !keeper.outOfScope(unit, candidate));
    if (cycle) return this.#describe(cycle, cycle.in(unit.workload.namespace));
    if (cycles.length > 0) return { code: 'NotSelected', message: 'no turndown selects it' };
    return { code: 'PolicyFrozen', message: 'every turndown is suspended, invalid or being deleted' };
  }

  /** Thousands of workloads share a few phases, so each is put into words once. */
  #describe(cycle: Cycle, phase: Phase): Reason {
    return memo(this.#reasons, phase, () => reasonFor(cycle, phase));
  }
}

function reasonFor({ policy, spec }: Cycle, { active, until, override }: Phase): Reason {
  const openEnd = active && spec.wake === 'Manual' ? ' until `ebbtide wake`' : '';
  const end = until === Infinity ? openEnd : ` until ${formatInstant(until)}`;
  const cause = override ? `, after \`ebbtide ${active ? 'sleep' : 'wake'}\`` : '';
  return {
    code: active ? 'Turndown' : override ? 'Override' : 'Schedule',
    message: `Turndown ${policy.name} is ${active ? 'down' : 'up'}${end}${cause}`,
  };
}

/** How to put it to sleep, or why it cannot be. */
function leverOf({ workload, members }: Unit, by: readonly Cycle[]): Lever | Reason {
  if (workload.kind === 'DaemonSet.apps') return { code: 'DaemonSet', message: 'its pods go with their nodes' };
  if (workload.kind === 'Job.batch') return { code: 'Job', message: 'a Job is never suspended; see runningPods' };
  if (members.some(hasUnreadableRecord)) return UNREADABLE_RECORD;
  const custom = by.map(({ spec }) => customLever(workload, spec)).find(Boolean);
  if (workload.owner && !custom) {
    const message = `${describeRef(workload.owner)} owns it and would scale it back up; add that kind to customKinds`;
    return { code: 'OperatorOwned', message };
  }
  const lever = custom ?? builtInLever(workload);
  if (!lever && isFrozenByUser(workload)) {
    return {
      code: 'CannotSleep',
      message: 'its owner has paused it, and ebbtide does not read the kind that it scales',
    };
  }
  if (!lever) return { code: 'CannotSleep', message: 'no turndown that is down names its kind in customKinds' };
  const position = positionOf(workload, lever.pointer);
  if (position === null || typeof position === typeof lever.value) return lever;
  return { code: 'CannotSleep', message: `its ${lever.pointer} is not a ${typeof lever.value}, as sleepValue is` };
}
