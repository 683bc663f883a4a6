import { messageOf } from '../api/errors.js';
import type { Clock } from '../model/clock.js';
import { type Cluster, isClusterFault } from '../model/cluster.js';
import type { Log } from '../model/log.js';
import { compareText } from '../model/order.js';
import { type Heartbeat, Heartbeats } from './heartbeats.js';

export interface OtherInstallsOptions {
  /** The namespace of this install. */
  readonly namespace: string;
  readonly leaseDuration: number;
  readonly clock: Clock;
  readonly log: Log;
  /** Called when `mayAct`, or the namespaces in which other installs run, have changed. */
  readonly onChange: (others: readonly string[], justAllowed: boolean) => void;
}

/**
 * Decides whether this install may act. Installs in different namespaces each have their own Lease, and would undo each
 * other's work, so only the running install with the oldest Lease acts. A creation time cannot be backdated, so a new
 * install cannot stop a running one.
 */
export class OtherInstalls {
  #mayAct = false;
  #reportedState = '';

  constructor(
    private readonly cluster: Cluster,
    private readonly options: OtherInstallsOptions,
  ) {}

  get mayAct(): boolean {
    return this.#mayAct;
  }

  /** Runs for one term as leader. Start it when the lease is acquired, and abort it when the lease is lost. */
  async run(term: AbortSignal): Promise<void> {
    const { clock, leaseDuration, log } = this.options;
    const heartbeats = new Heartbeats(this.cluster, clock);
    const startedAt = clock.now();
    let wasForbidden = false;
    term.addEventListener('abort', () => {
      this.#mayAct = false;
      this.#reportedState = '';
    });
    while (!term.aborted) {
      let pause = leaseDuration / 3;
      try {
        const beats = await heartbeats.listen();
        // A newer install may have acted while this one was down. It gets one lease duration to see that this one is
        // back.
        if (!term.aborted) this.#update(beats, clock.now() >= startedAt + leaseDuration);
      } catch (error) {
        const isForbidden = isClusterFault(error, 'Forbidden');
        if (!isForbidden || !wasForbidden) log.warn({ error: messageOf(error) }, 'Cannot look for other installs');
        wasForbidden = isForbidden;
        // A role written for an earlier release lacks this right, which must not stop the controller.
        if (isForbidden && !term.aborted) this.#update([], true);
        else pause /= 4;
      }
      await clock.sleep(pause, term);
    }
  }

  #update(beats: readonly Heartbeat[], othersHaveSeenUs: boolean): void {
    const { namespace, log, onChange } = this.options;
    const [first] = beats.toSorted((a, b) => a.createdAt - b.createdAt || compareText(a.namespace, b.namespace));
    const others = beats.filter((beat) => beat.namespace !== namespace);
    const olderInstall = first?.namespace === namespace ? undefined : first?.namespace;
    const wasActing = this.#mayAct;
    this.#mayAct = !olderInstall && (wasActing || othersHaveSeenUs || !others.some(({ isHeld }) => isHeld));

    const running = others.flatMap((beat) => (beat.isProven ? beat.namespace : [])).sort();
    const state = JSON.stringify([this.#mayAct, olderInstall, running]);
    if (state === this.#reportedState) return;
    this.#reportedState = state;
    if (olderInstall)
      log.warn({ otherNamespace: olderInstall }, 'Another install of ebbtide came first; doing nothing until it stops');
    else if (running.length > 0)
      log.warn({ otherNamespaces: running }, 'Another install of ebbtide is running; remove one');
    onChange(running, this.#mayAct && !wasActing);
  }
}
