import type { Interval } from '../../../api/schedule/window.js';
import { transitions } from '../../../api/schedule.js';
import type { TurndownSpec } from '../../../api/turndown.js';
import { formatInstant } from '../../../model/clock.js';
import { type Override, overridesOf } from '../../../model/override.js';
import type { Policy } from '../../../model/policy.js';
import type { RequeueClock } from '../../core/requeue-clock.js';

/** Whether a turndown is down (`active`), until when, and on whose word. */
export interface Phase extends Interval {
  readonly override?: Override;
}

/** One valid turndown at one instant: its schedule, its overrides and `wake: Manual`, taken together. */
export class TurndownState {
  /** The overrides in force. */
  readonly overrides: readonly Override[];
  /** For its pools, and for every namespace without an override of its own. */
  readonly whole: Phase;
  /** Set while `wake: Manual` holds it down. */
  readonly downSince: number | undefined;

  readonly #history: readonly Override[];
  readonly #byNamespace = new Map<string, Phase>();
  #runningPodsMayGo: boolean | undefined;

  constructor(
    readonly policy: Policy<'Turndown'>,
    readonly spec: TurndownSpec,
    private readonly clock: RequeueClock,
  ) {
    this.#history = overridesOf(policy) ?? [];
    this.overrides = this.#history.filter(({ until }) => !clock.reachedOrRequeue(until));
    const override = this.overrides.find(({ namespace }) => namespace === undefined);
    this.downSince = spec.wake === 'Manual' && override?.state !== 'Up' ? this.#latch() : undefined;
    this.whole = this.at(clock.now);
    clock.requeueAt(this.whole.until);
    for (const { namespace } of this.overrides) {
      if (namespace !== undefined) this.#byNamespace.set(namespace, this.at(clock.now, namespace));
    }
  }

  in(namespace: string): Phase {
    return this.#byNamespace.get(namespace) ?? this.whole;
  }

  /** The phase at this or a later instant, if nobody steps in before then. */
  at(instant: number, namespace?: string): Phase {
    const standing = this.overrides.filter(({ until }) => until > instant);
    const override =
      standing.find((entry) => entry.namespace === namespace) ?? standing.find((entry) => !entry.namespace);
    if (!override) return this.#scheduled(instant);
    const active = override.state === 'Down';
    const after = this.at(override.until, namespace);
    return { active, until: after.active === active ? after.until : override.until, override };
  }

  /** Whether the nodes should be coming back. */
  wakesSoon({ active, until }: Phase): boolean {
    return active && this.spec.wakeAhead > 0 && this.clock.reachedOrRequeue(until - this.spec.wakeAhead);
  }

  /** Whether `runningPods` has stopped waiting for Jobs and bare pods. */
  get runningPodsMayGo(): boolean {
    const { policy, timeout } = this.spec.runningPods;
    this.#runningPodsMayGo ??=
      policy === 'Evict' || (timeout !== undefined && this.clock.reachedOrRequeue(this.#wentDown(timeout) + timeout));
    return this.#runningPodsMayGo;
  }

  #scheduled(instant: number): Phase {
    if (this.downSince !== undefined) return { active: true, until: Infinity };
    const interval = this.spec.schedule.at(instant);
    return interval.active && this.spec.wake === 'Manual' ? { active: true, until: Infinity } : interval;
  }

  #latch(): number | undefined {
    const noted = this.policy.record?.downSince;
    // The controller may have been away for the whole of a wake, so an expired one counts too.
    const woken = this.#history.some(
      ({ state, namespace, from }) => state === 'Up' && !namespace && from > (noted ?? 0),
    );
    if (noted !== undefined && !woken) return noted;
    return this.clock.isActiveOrRequeue(this.spec.schedule) ? this.clock.now : undefined;
  }

  /** When the present down time began, looking back no further than needed. */
  #wentDown(lookBack: number): number {
    const { now } = this.clock;
    const last = this.#history.find(({ namespace }) => namespace === undefined);
    const edge = transitions(this.spec.schedule, now - lookBack, now).findLast(({ active }) => active);
    const scheduled = Math.min(edge?.at ?? now - lookBack, this.downSince ?? Infinity);
    const commanded = last?.state === 'Up' ? last.until : last && last.until > now ? last.from : 0;
    return Math.max(scheduled, commanded, this.policy.createdAt);
  }
}

/** A deleting turndown counts as absent, and an invalid one has no schedule to follow. */
export function turndownStateOf(policy: Policy<'Turndown'>, clock: RequeueClock): TurndownState | undefined {
  return policy.spec && !policy.deleting ? new TurndownState(policy, policy.spec, clock) : undefined;
}

export function describeOverride({ state, namespace, until }: Override): string {
  return `${state}${namespace ? ` in namespace ${namespace}` : ''} until ${formatInstant(until)}`;
}
