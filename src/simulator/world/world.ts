import type { Provider } from '../../model/provider.js';
import type { Settings } from '../../model/settings.js';
import { Store } from '../../model/store.js';
import { groupKindOf, type KubeObject } from '../../model/wire.js';
import { MemoryCluster } from '../memory-cluster.js';
import { VirtualClock } from '../virtual-clock.js';
import type { Actor, WorldView } from './actor.js';
import { CloudPool, type PoolShape } from './cloud-pool.js';
import { DaemonSets } from './daemon-sets.js';
import { Journal } from './journal.js';
import { Kubelets, type PodTiming } from './kubelets.js';
import { Pdbs } from './pdbs.js';
import { Scheduler } from './scheduler.js';
import { Workloads } from './workloads.js';

/** A cluster with its own controllers and its cloud, and without ebbtide. */
export class World implements WorldView {
  readonly clock: VirtualClock;
  readonly cluster: MemoryCluster;
  readonly journal = new Journal(this);
  readonly pools = new Map<string, CloudPool>();
  /** The pools that Karpenter runs, as ebbtide's Karpenter provider shows them. */
  readonly nodePools = new Map<string, Provider>();
  /** The controller shares this store, because one cache instead of two halves the cost of a write. */
  store: Store;
  /** Counts the changes to objects, and to machines. */
  readonly changes = { objects: 0, machines: 0 };

  readonly #actors: Actor[];

  constructor(start: number, timing: PodTiming, settings?: Settings) {
    this.clock = new VirtualClock(start);
    this.store = new Store(this.clock, settings);
    this.cluster = new MemoryCluster(this.clock, {
      put: (object) => this.#deliver(object, false),
      remove: (object) => this.#deliver(object, true),
    });
    const kubelets = new Kubelets(this, timing);
    // DaemonSet pods take their room on a new node before the scheduler gives it away.
    const controllers = [new Workloads(this), new DaemonSets(this), new Scheduler(this, kubelets), new Pdbs(this)];
    this.#actors = [this.journal, kubelets, ...controllers];
  }

  join(actor: Actor): void {
    this.#actors.push(actor);
  }

  addPool(name: string, shape: PoolShape): CloudPool {
    const pool = new CloudPool(name, shape, this);
    this.pools.set(name, pool);
    return pool;
  }

  machinesChanged(): void {
    this.changes.machines++;
  }

  /** Lets the cluster's controllers work until none has anything left to do. */
  react(): void {
    let seen: number;
    do {
      seen = this.changes.objects;
      for (const actor of this.#actors) actor.act?.();
    } while (seen !== this.changes.objects);
  }

  /** Rebuilds the store from the objects alone. As in a restart, whatever else the store had remembered is lost. */
  refillStore(): void {
    this.store = new Store(this.clock, this.store.settings);
    for (const object of this.cluster.everything()) this.store.put(object);
  }

  #deliver(object: KubeObject, gone: boolean): void {
    if (gone) this.store.remove(object);
    else this.store.put(object);
    this.changes.objects++;
    const change = { kind: groupKindOf(object), object, gone };
    for (const actor of this.#actors) actor.observe(change);
  }
}
