import { MINUTE, SECOND } from '../../api/duration.js';
import type { Taint } from '../../api/pod-spec.js';
import { SAFE_TO_EVICT, SCALE_DOWN_DISABLED } from '../../model/names.js';
import type { Node } from '../../model/node.js';
import type { Pod } from '../../model/pod.js';
import { type NodeInfo, SimulatedScheduler } from '../../scheduling/simulated-scheduler.js';
import type { Actor } from './actor.js';
import {
  addNodeInfo,
  bootingIn,
  evict,
  isBlockedByPdb,
  isDrained,
  placeOnNewNode,
  podsToMove,
  setTaint,
  unschedulablePods,
} from './autoscaling.js';
import type { CloudPool } from './cloud-pool.js';
import { ScanTimer } from './scan-timer.js';
import type { World } from './world.js';

export interface ClusterAutoscalerOptions {
  /** `--scale-down-unneeded-time`. Default: 10 minutes. */
  readonly unneededTime?: number;
  /** `--scale-down-delay-after-add`. Default: 10 minutes. */
  readonly delayAfterAdd?: number;
  /** Nodes in use below this share are drained. Default: 0.5. With 0, only empty nodes go. */
  readonly utilizationThreshold?: number;
}

const TO_BE_DELETED: Taint = { key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' };
export const DELETION_CANDIDATE: Taint = { key: 'DeletionCandidateOfClusterAutoscaler', effect: 'PreferNoSchedule' };

// The defaults of Cluster Autoscaler's other flags.
const SCAN_INTERVAL = 10 * SECOND;
const PRIORITY_CUTOFF = -10;
const UNREADY_TIME = 20 * MINUTE;
const DELAY_AFTER_FAILURE = 3 * MINUTE;
const MAX_PROVISION_TIME = 15 * MINUTE;
const MAX_EVICTION_TIME = 2 * MINUTE;
const MAX_PARALLEL_DELETIONS = 10;
const FIRST_BACKOFF = 5 * MINUTE;
const LONGEST_BACKOFF = 30 * MINUTE;

interface ScaleUp {
  readonly pool: CloudPool;
  readonly count: number;
  /** The unused shares of the new nodes' CPU and memory, added up. */
  readonly waste: number;
}

/** Cluster Autoscaler, with each pool as a node group. */
export class ClusterAutoscaler implements Actor {
  readonly #timer: ScanTimer;
  readonly #unneededSince = new Map<string, number>();
  readonly #deletions = new Map<
    string,
    { readonly pool: CloudPool; readonly since: number; readonly drains: boolean }
  >();
  readonly #shortSince = new Map<CloudPool, number>();
  readonly #backoffs = new Map<CloudPool, { readonly until: number; readonly length: number }>();
  #scaleDownAt = 0;
  #seenPools = '';

  constructor(
    private readonly world: World,
    private readonly pools: readonly CloudPool[],
    private readonly options: ClusterAutoscalerOptions = {},
  ) {
    this.#timer = new ScanTimer(world.clock, SCAN_INTERVAL);
  }

  observe(): void {
    this.#timer.soon();
  }

  act(): void {
    // A pool's size and bounds can change while no object does.
    const pools = this.pools.map(({ size, bounds }) => [size, bounds.min, bounds.max]).join();
    if (pools !== this.#seenPools) this.#timer.soon();
    this.#seenPools = pools;
    if (!this.#timer.take()) return;
    this.#continueDeletions();
    for (const pool of this.pools) this.#dropUndelivered(pool);
    if (!this.#scaleUp()) this.#scaleDown();
  }

  #dropUndelivered(pool: CloudPool): void {
    const since = this.#shortSince.get(pool) ?? this.world.clock.now();
    this.#shortSince.delete(pool);
    if (pool.shortfall === 0) return;
    if (pool.stockOut === 'Silent' && !this.#timer.reachedOrRequeue(since + MAX_PROVISION_TIME)) {
      this.#shortSince.set(pool, since);
      return;
    }
    pool.resize(Math.max(pool.bounds.min, pool.size - pool.shortfall));
    this.#backOff(pool);
  }

  #backOff(pool: CloudPool): void {
    const last = this.#backoffs.get(pool);
    const length = last ? Math.min(2 * last.length, LONGEST_BACKOFF) : FIRST_BACKOFF;
    this.#backoffs.set(pool, { until: this.world.clock.now() + length, length });
  }

  /** Grows at most one pool in a scan, and says whether it tried to. */
  #scaleUp(): boolean {
    const pending = unschedulablePods(this.world.store).filter(meetsPriorityCutoff);
    if (pending.length === 0) return false;
    const scheduler = this.#newScheduler();
    const nodes = this.#openNodes(scheduler);
    for (const pool of this.pools) {
      for (let left = bootingIn(pool).length + pool.shortfall; left > 0; left--)
        nodes.push(addNodeInfo(scheduler, pool.shape));
    }
    const pods = pending.filter((pod) => !scheduler.place(pod, nodes));
    const [best] = this.pools
      .flatMap((pool) => this.#estimate(pool, pods, scheduler) ?? [])
      .sort((a, b) => a.waste - b.waste);
    if (!best) return false;
    const { pool, count } = best;
    if (pool.stockOut === 'Refused' || pool.restrictions.cannotGrow) this.#backOff(pool);
    else {
      pool.resize(pool.size + count);
      this.#scaleDownAt = this.world.clock.now() + (this.options.delayAfterAdd ?? 10 * MINUTE);
    }
    this.#timer.soon();
    return true;
  }

  #estimate(pool: CloudPool, pods: readonly Pod[], scheduler: SimulatedScheduler): ScaleUp | undefined {
    if (pods.length === 0 || !this.#timer.reachedOrRequeue(this.#backoffs.get(pool)?.until ?? 0)) return undefined;
    const room = (pool.bounds.max ?? Number.POSITIVE_INFINITY) - pool.size;
    const checkpoint = scheduler.checkpoint();
    const nodes: NodeInfo[] = [];
    for (const pod of pods) {
      if (nodes.some((node) => scheduler.place(pod, [node])) || nodes.length >= room) continue;
      const node = placeOnNewNode(scheduler, pod, pool.shape);
      if (node) nodes.push(node);
    }
    const unused = nodes.reduce(
      (sum, { usage, allocatable }) => sum + 2 - usage.cpu / allocatable.cpu - usage.memory / allocatable.memory,
      0,
    );
    scheduler.rollback(checkpoint);
    return nodes.length > 0 ? { pool, count: nodes.length, waste: unused / nodes.length } : undefined;
  }

  #scaleDown(): void {
    const { store, clock } = this.world;
    const unneeded = this.#findUnneeded();
    for (const name of this.#unneededSince.keys()) if (!unneeded.has(name)) this.#unneededSince.delete(name);
    for (const name of unneeded.keys()) if (!this.#unneededSince.has(name)) this.#unneededSince.set(name, clock.now());
    if (unneeded.size > 0 && !this.#timer.reachedOrRequeue(this.#scaleDownAt)) return;

    for (const [name, pool] of unneeded) {
      const wait = store.nodes.get(name)?.ready ? (this.options.unneededTime ?? 10 * MINUTE) : UNREADY_TIME;
      if (!this.#timer.reachedOrRequeue((this.#unneededSince.get(name) ?? 0) + wait)) continue;
      const others = [...this.#deletions.values()];
      const drains = podsToMove(store, name).some(meetsPriorityCutoff);
      if (others.length >= MAX_PARALLEL_DELETIONS || (drains && others.some((other) => other.drains))) continue;
      if (!this.#isAboveMinimum(pool)) continue;
      this.#deletions.set(name, { pool, since: clock.now(), drains });
      setTaint(this.world, name, TO_BE_DELETED, true);
    }
    for (const name of [...store.nodes.keys()]) setTaint(this.world, name, DELETION_CANDIDATE, unneeded.has(name));
  }

  /** The nodes that could all go together, each with its pool. Empty nodes come first. */
  #findUnneeded(): Map<string, CloudPool> {
    const { store } = this.world;
    const unneeded = new Map<string, CloudPool>();
    const candidates = [...store.nodes.values()].flatMap((node) => {
      const pool = this.pools.find((each) => each.keeps(node.name));
      if (!pool || !this.#isAboveMinimum(pool) || this.#deletions.has(node.name)) return [];
      const pods = podsToMove(store, node.name).filter(meetsPriorityCutoff);
      return this.#isEligible(node, pods) ? { name: node.name, pool, isEmpty: pods.length === 0 } : [];
    });
    if (candidates.length === 0) return unneeded;
    const scheduler = this.#newScheduler();
    const open = this.#openNodes(scheduler);
    for (const name of this.#deletions.keys()) for (const pod of podsToMove(store, name)) scheduler.place(pod, open);
    for (const { name, pool } of candidates.sort((a, b) => Number(b.isEmpty) - Number(a.isEmpty))) {
      const node = scheduler.nodes.get(name);
      const pods = node ? scheduler.podsOn(node).filter(({ role, deleting }) => role !== 'Daemon' && !deleting) : [];
      const others = open.filter((other) => other !== node && !unneeded.has(other.name));
      const checkpoint = scheduler.checkpoint();
      if (pods.every((pod) => scheduler.place(pod, others))) unneeded.set(name, pool);
      else scheduler.rollback(checkpoint);
    }
    return unneeded;
  }

  #isEligible({ name, annotations, allocatable }: Node, pods: readonly Pod[]): boolean {
    const { store } = this.world;
    if (annotations[SCALE_DOWN_DISABLED] === 'true') return false;
    if (pods.length === 0) return true;
    const requests = [...store.podsOn(name)].filter(meetsPriorityCutoff).map(({ shape }) => shape.requests);
    const share = (resource: 'cpu' | 'memory'): number =>
      requests.reduce((sum, each) => sum + each[resource], 0) / allocatable[resource];
    const mayEvict = (pod: Pod): boolean => {
      const safe = pod.annotations[SAFE_TO_EVICT];
      return (safe === 'true' || (safe !== 'false' && pod.owner !== undefined)) && !isBlockedByPdb(store, pod);
    };
    return Math.max(share('cpu'), share('memory')) < (this.options.utilizationThreshold ?? 0.5) && pods.every(mayEvict);
  }

  #isAboveMinimum(pool: CloudPool): boolean {
    return pool.size - [...this.#deletions.values()].filter((each) => each.pool === pool).length > pool.bounds.min;
  }

  /** Once a node is tainted, no annotation stops its deletion. Only a PDB or the pool's minimum can. */
  #continueDeletions(): void {
    const { store, clock } = this.world;
    for (const [name, { pool, since }] of this.#deletions) {
      evict(this.world, podsToMove(store, name), 'ClusterAutoscaler');
      const isStuck = podsToMove(store, name).length > 0 && this.#timer.reachedOrRequeue(since + MAX_EVICTION_TIME);
      if (!isStuck && !isDrained(store, name)) continue;
      this.#deletions.delete(name);
      if (!pool.keeps(name)) continue;
      if (isStuck || pool.size <= pool.bounds.min) {
        setTaint(this.world, name, TO_BE_DELETED, false);
        this.#scaleDownAt = Math.max(this.#scaleDownAt, clock.now() + DELAY_AFTER_FAILURE);
      } else pool.shutDown(name, 'ClusterAutoscaler');
    }
  }

  /** A simulated scheduler over the cluster, without the pods below the priority cutoff. */
  #newScheduler(): SimulatedScheduler {
    const scheduler = new SimulatedScheduler(this.world.store);
    for (const pod of this.world.store.pods.values()) if (!meetsPriorityCutoff(pod)) scheduler.unbind(pod);
    return scheduler;
  }

  #openNodes(scheduler: SimulatedScheduler): NodeInfo[] {
    return [...scheduler.nodes.values()].filter(({ name, real }) => real?.ready && !this.#deletions.has(name));
  }
}

/** A pod below the priority cutoff triggers no scale-up, and blocks no scale-down. */
function meetsPriorityCutoff({ shape }: Pod): boolean {
  return shape.priority >= PRIORITY_CUTOFF;
}
