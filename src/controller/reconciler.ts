import { messageOf } from '../api/errors.js';
import type { Action, Notice } from '../model/action.js';
import type { Clock } from '../model/clock.js';
import type { Cluster } from '../model/cluster.js';
import type { Log } from '../model/log.js';
import type { ProviderFactory } from '../model/provider.js';
import type { Store } from '../model/store.js';
import { describeRef } from '../model/wire.js';
import { decide } from '../planner/decide.js';
import { next } from '../planner/next.js';
import type { Outcome } from '../planner/plan/plan.js';
import { EventQueue, eventOf } from './events.js';
import { Executor } from './executor.js';
import { Gates, type Guard } from './gates.js';
import { ProviderMonitor } from './provider-monitor.js';
import { Refusals } from './refusals.js';

export interface Observer {
  /** Called with each plan, before any of it is carried out. */
  planned?(outcome: Outcome, actions: readonly Action[], planningTime: number): void;
  /** Called for what has really happened. */
  noticed?(notice: Notice, at: number): void;
  failed?(action: Action, error: unknown): void;
}

export interface ReconcilerOptions {
  readonly store: Store;
  readonly cluster: Cluster;
  readonly providerFactory: ProviderFactory;
  readonly clock: Clock;
  readonly log: Log;
  readonly guard?: Guard;
  readonly observer?: Observer;
}

export interface Pass {
  readonly outcome: Outcome;
  readonly actions: readonly Action[];
  /** When to make the next pass, if nothing changes sooner. */
  readonly wakeAt: number;
}

const UNGUARDED: Guard = { mayWrite: () => true, isFresh: () => true };

/** One turn of the crank: decide, pace, execute. It remembers nothing that safety depends on. */
export class Reconciler {
  readonly providers: ProviderMonitor;
  readonly events = new EventQueue();
  readonly #gates: Gates;
  readonly #refusals: Refusals;
  readonly #executor: Executor;
  #memberships = new Map<string, string>();

  constructor(private readonly options: ReconcilerOptions) {
    const { store, cluster, clock, log, providerFactory, guard = UNGUARDED, observer } = options;
    this.providers = new ProviderMonitor(store, providerFactory, clock, log);
    this.#gates = new Gates(store, cluster, clock, guard);
    this.#refusals = new Refusals(store, clock, (notice) => this.#announce(notice));
    this.#executor = new Executor({
      ...options,
      gates: this.#gates,
      providers: this.providers,
      refusals: this.#refusals,
      notify: (notice) => this.#announce(notice),
      onError: (action, error) => observer?.failed?.(action, error),
    });
  }

  async pass(): Promise<Pass> {
    this.#refusals.startWriting();
    const { outcome, actions: planned, wakeAt } = this.#plan();
    const actions = this.providers.withFreshReports(planned, outcome);
    this.#gates.planned(actions);
    await this.events.yieldTo(this.#executor.execute(actions));
    return { outcome, actions, wakeAt: Math.min(wakeAt, this.#executor.retryAt) };
  }

  /** A pass that writes nothing. */
  plan(): Pass {
    this.#refusals.followStatuses();
    return this.#plan();
  }

  #plan(): Pass {
    const { store, clock, observer } = this.options;
    this.providers.refresh();
    const start = clock.now();
    const outcome = decide(store, start);
    const { actions, wakeAt } = next(store, outcome);
    observer?.planned?.(outcome, actions, clock.now() - start);
    this.#noticeNodeChanges(outcome);
    const isFailing = outcome.fleet.pools.some(({ answer }) => answer.outage);
    return { outcome, actions, wakeAt: isFailing ? Math.min(wakeAt, this.providers.dueAt) : wakeAt };
  }

  /** A node that comes or goes shows that its provider's last answer is out of date. */
  #noticeNodeChanges({ fleet }: Outcome): void {
    const before = this.#memberships;
    this.#memberships = new Map(
      fleet.pools.map(({ name, members }) => [name, `${members.length}/${members.at(-1)?.node.uid}`]),
    );
    for (const [name, membership] of this.#memberships) {
      if (membership !== (before.get(name) ?? membership)) this.providers.invalidate(name);
    }
  }

  #announce(notice: Notice): void {
    const { cluster, clock, log, observer, guard = UNGUARDED } = this.options;
    const { about, reason, message, warning } = notice;
    log[warning ? 'warn' : 'info']({ object: describeRef(about), reason }, message);
    observer?.noticed?.(notice, clock.now());
    const at = clock.now();
    const send = async (): Promise<void> => {
      if (!guard.mayWrite()) return;
      await cluster.create(eventOf(notice, at)).catch((error: unknown) => {
        log.debug({ error: messageOf(error) }, 'An event was not recorded');
      });
    };
    if (notice.routine) this.events.add(send);
    else void send();
  }
}
