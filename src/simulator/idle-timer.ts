import { MINUTE } from '../api/duration.js';
import type { Node } from '../model/node.js';
import type { WirePod } from '../model/pod-shape.js';
import { runsWorkloads } from '../model/snapshot.js';
import { SimulatedScheduler } from '../scheduling/simulated-scheduler.js';
import type { Actor, Change, WorldView } from './world/actor.js';
import type { CloudPool } from './world/cloud-pool.js';
import { DELETION_CANDIDATE } from './world/cluster-autoscaler.js';

export interface IdleTimerOptions {
  readonly after: number;
  /** Makes idle nodes the scheduler's last choice, as Cluster Autoscaler does. */
  readonly softTaint?: boolean;
}

/** How long to wait before trying again to remove an idle node that could not be removed. */
const RETRY = MINUTE;

/** The baseline that ebbtide is measured against. It removes a node that has had no workload pod for a set time. */
export class IdleTimer implements Actor {
  readonly #touched = new Set<string>();
  readonly #idleSince = new Map<string, number>();
  readonly #due = new Set<string>();

  constructor(
    private readonly world: WorldView,
    private readonly pools: readonly CloudPool[],
    private readonly options: IdleTimerOptions,
  ) {
    for (const name of world.store.nodes.keys()) this.#touched.add(name);
  }

  observe({ kind, object }: Change): void {
    const name = kind === 'Node' ? object.metadata.name : (object as WirePod).spec?.nodeName;
    if (name) this.#touched.add(name);
  }

  act(): void {
    for (const name of this.#touched) {
      this.#touched.delete(name);
      this.#watch(name);
    }
    for (const name of this.#due) {
      this.#due.delete(name);
      this.#expire(name);
    }
  }

  #watch(name: string): void {
    const { store, clock } = this.world;
    const node = store.nodes.get(name);
    const isIdle = node !== undefined && !runsWorkloads(store, name);
    if (isIdle === this.#idleSince.has(name)) return;
    if (isIdle) {
      this.#idleSince.set(name, clock.now());
      clock.after(this.options.after, () => this.#due.add(name));
    } else this.#idleSince.delete(name);
    if (node && this.options.softTaint) this.#taint(node, isIdle);
  }

  #taint(node: Node, isIdle: boolean): void {
    const others = node.taints.filter(({ key }) => key !== DELETION_CANDIDATE.key);
    this.world.cluster.update(node, { spec: { taints: isIdle ? [...others, DELETION_CANDIDATE] : others } });
  }

  #expire(name: string): void {
    const { clock } = this.world;
    const since = this.#idleSince.get(name);
    const pool = this.pools.find((each) => each.keeps(name));
    if (!pool || since === undefined || clock.now() < since + this.options.after) return;
    if (pool.size > pool.shape.bounds.min && this.#evictPlaceholders(name)) pool.shutDown(name);
    else clock.after(RETRY, () => this.#due.add(name));
  }

  /**
   * Evicts the node's placeholders if they all fit elsewhere, and returns whether the node is then empty. Without this,
   * a few pause pods that the scheduler had spread out would each keep a node forever.
   */
  #evictPlaceholders(name: string): boolean {
    const { store, cluster } = this.world;
    const placeholders = [...store.podsOn(name)].filter(({ role }) => role !== 'Daemon');
    if (placeholders.length === 0) return true;
    const scheduler = new SimulatedScheduler(store);
    const others = [...scheduler.nodes.values()].filter((node) => node.name !== name);
    const fit = placeholders.every((pod) => scheduler.place(pod, others));
    if (fit) for (const pod of placeholders) cluster.terminate(pod);
    return fit;
  }
}
