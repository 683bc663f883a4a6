import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { MINUTE, SECOND } from '../../api/duration.js';
import { DryRunLog } from '../../controller/dry-run.js';
import { leasedCluster } from '../../controller/leased-cluster.js';
import { Loop } from '../../controller/loop.js';
import { Reconciler } from '../../controller/reconciler.js';
import type { ApiCluster } from '../../kube/api-cluster.js';
import { Elector, LEASE_NAME } from '../../kube/lease.js';
import { OtherInstalls } from '../../kube/other-installs.js';
import type { Clock } from '../../model/clock.js';
import type { Log } from '../../model/log.js';
import type { Store } from '../../model/store.js';
import { providerFactory } from '../../providers/factory.js';
import { Caches } from './caches.js';
import { type Observations, observe } from './observations.js';

const SYNC_POLL = 50;
/** A pass this long is stuck, and a restart is the cure. */
const STUCK_AFTER = 10 * MINUTE;
const SHUTDOWN_GRACE = 10 * SECOND;

interface ReplicaOptions {
  readonly store: Store;
  readonly cluster: ApiCluster;
  /** A second connection for the lease, so that a burst of writes cannot delay its renewal. */
  readonly leaseCluster: ApiCluster;
  readonly leaseDuration: number;
  readonly dryRun: boolean;
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly log: Log;
  /** Ends the watches. */
  readonly signal: AbortSignal;
}

/** One copy of the controller. It always plans, and writes only while it holds the lease. */
export class Replica {
  readonly observations: Observations;
  readonly #caches: Caches;
  readonly #elector: Elector;
  readonly #otherInstalls: OtherInstalls;
  #term = new AbortController();
  readonly #reconciler: Reconciler;
  readonly #loop: Loop;
  readonly #dryRunLog: DryRunLog | undefined;

  constructor(private readonly options: ReplicaOptions) {
    const { store, cluster, env, clock, log, signal } = options;
    this.#caches = new Caches(cluster, store, { clock, log, signal });
    this.#elector = this.#newElector();
    this.#otherInstalls = this.#newOtherInstalls();
    const isLeader = (): boolean => this.#mayWrite();
    const guard = { mayWrite: isLeader, isFresh: () => this.#caches.isFresh };
    this.observations = observe({
      snapshot: store,
      clock,
      dryRun: options.dryRun,
      cacheAge: () => this.#caches.age,
      isLeader,
    });
    this.#reconciler = new Reconciler({
      store,
      cluster,
      clock,
      log,
      guard,
      observer: this.observations,
      providerFactory: providerFactory({
        cluster: leasedCluster(cluster, guard),
        env,
        clock,
        mayWrite: guard.mayWrite,
      }),
    });
    this.#dryRunLog = options.dryRun ? new DryRunLog(log) : undefined;
    this.#loop = new Loop(() => this.#pass(), clock, log);
    store.onChange = () => this.#loop.poke();
  }

  get isAlive(): boolean {
    return this.#loop.busyFor < STUCK_AFTER;
  }

  get isReady(): boolean {
    return this.observations.latest !== undefined && this.#caches.isFresh;
  }

  /** Works until interrupted, and gives up the lease only after the last write. */
  async run(interrupted: AbortSignal): Promise<void> {
    const { clock, dryRun, signal } = this.options;
    const resigned = new AbortController();
    const working = this.#loop.run(AbortSignal.any([interrupted, signal])).then(async () => {
      await Promise.race([this.#reconciler.providers.idle(), clock.sleep(SHUTDOWN_GRACE, signal)]);
      resigned.abort();
    });
    await Promise.all([working, dryRun ? undefined : this.#elector.run(resigned.signal)]);
  }

  #newElector(): Elector {
    const { store, leaseCluster, leaseDuration, clock, log } = this.options;
    const { namespace, podName = hostname() } = store.settings;
    return new Elector(leaseCluster, {
      namespace,
      name: LEASE_NAME,
      identity: `${podName}_${randomUUID()}`,
      duration: leaseDuration,
      clock,
      log,
      onChange: (isLeader) => {
        this.#term.abort();
        this.#term = new AbortController();
        if (isLeader) void this.#otherInstalls.run(this.#term.signal);
        this.#loop.poke();
      },
    });
  }

  #newOtherInstalls(): OtherInstalls {
    const { store, leaseCluster, leaseDuration, clock, log } = this.options;
    return new OtherInstalls(leaseCluster, {
      namespace: store.settings.namespace,
      leaseDuration,
      clock,
      log,
      onChange: (others, justAllowed) => {
        store.otherInstalls.clear();
        for (const namespace of others) store.otherInstalls.add(namespace);
        // The install that acted until now may have resized a pool, so the providers' cached answers are stale.
        if (justAllowed) this.#reconciler.providers.reset();
        this.#loop.poke();
      },
    });
  }

  #mayWrite(): boolean {
    return this.#elector.isLeader() && this.#otherInstalls.mayAct;
  }

  /** Runs one pass, and returns the time at which the next is due. */
  async #pass(): Promise<number> {
    if (!this.#caches.sync()) return this.options.clock.now() + SYNC_POLL;
    const reconciler = this.#reconciler;
    const { plan, actions, requeueAt } = this.#mayWrite() ? await reconciler.pass() : reconciler.plan();
    this.#dryRunLog?.report(plan, actions);
    return Math.min(requeueAt, reconciler.providers.dueAt);
  }
}
