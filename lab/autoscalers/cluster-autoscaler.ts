import { node } from '../../test/support/objects.js';
import type { Api } from '../api.js';
import { DELETE_MACHINE, MAX_SIZE, type Machine, MIN_SIZE, type Scalable } from '../cluster-api/objects.js';
import type { MachinePool } from '../cluster-api/pool.js';
import { isStarting, isWorkload, NODE, type Node, POD, type Pod, type Taint } from '../kinds.js';
import type { Lab } from '../lab.js';
import { Machines } from '../machines.js';
import { Stopwatch } from '../stopwatch.js';
import type { Actor } from '../world.js';
import { type Bin, binsOf, isUnschedulable, load, place } from './fit.js';

const TICK = 150;
const PRIORITY_CUTOFF = -10;
const UTILIZATION_THRESHOLD = 0.5;
const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const TO_BE_DELETED = 'ToBeDeletedByClusterAutoscaler';
/** Cluster Autoscaler copies a node's taints into its pool's template, except for these. */
const TRANSIENT_TAINT = /^(status-taint\.cluster-autoscaler\.kubernetes\.io\/|node\.kubernetes\.io\/|ToBeDeletedBy)/;

/** In seconds. They may be changed while it runs. */
export interface Timers {
  unneeded: number;
  /** No node is removed, in any pool, for this long after a scale-up. */
  delayAfterAdd: number;
  /** A node that has not registered after this long is given up, and its pool backs off. */
  provision: number;
  backOff: number;
}

interface Group {
  readonly pool: MachinePool;
  readonly deployment: Scalable;
  readonly size: number;
  readonly min: number;
  readonly max: number;
  /** The Machines that are neither marked for deletion nor being deleted. */
  readonly machines: Machine[];
}

/**
 * Runs until the lab is reset, and writes as the user `autoscaler`. It manages those of the pools that have a maximum
 * size, and grows the first that fits.
 */
export function startClusterAutoscaler(
  lab: Lab,
  pools: readonly MachinePool[],
  timers: Partial<Timers> = {},
): ClusterAutoscaler {
  const autoscaler = new ClusterAutoscaler(lab.apiAs('autoscaler'), pools, {
    unneeded: 1,
    delayAfterAdd: 0,
    provision: 30,
    backOff: 5,
    ...timers,
  });
  lab.run(autoscaler, TICK);
  return autoscaler;
}

/** A stand-in for Cluster Autoscaler with its Cluster API provider. */
export class ClusterAutoscaler implements Actor {
  readonly #machines: Machines;
  readonly #stopwatch = new Stopwatch();
  /** The taints of each pool's node template. They are remembered after the pool's last node has gone. */
  readonly #templateTaints = new Map<MachinePool, readonly Taint[]>();
  readonly #failedAt = new Map<MachinePool, number>();
  #grewAt = 0;

  constructor(
    private readonly api: Api,
    private readonly pools: readonly MachinePool[],
    readonly timers: Timers,
  ) {
    this.#machines = new Machines(api);
  }

  async step(): Promise<void> {
    const groups = (await Promise.all(this.pools.map(groupOf))).flat();
    const [nodes, allPods] = await Promise.all([this.api.list<Node>(NODE), this.api.list<Pod>(POD)]);
    const pods = allPods.filter((pod) => (pod.spec?.priority ?? 0) >= PRIORITY_CUTOFF);
    const started = nodes.filter((each) => !isStarting(each));
    const bins = binsOf(started, pods);
    for (const group of groups) {
      const sample = bins.find((bin) => machineOf(bin, group))?.node;
      if (sample)
        this.#templateTaints.set(
          group.pool,
          sample.spec?.taints?.filter(({ key }) => !TRANSIENT_TAINT.test(key)) ?? [],
        );
      if (await this.#giveUpLaunches(group)) return;
    }
    if (await this.#scaleUp(groups, started, bins, pods.filter(isUnschedulable))) return;
    for (const group of groups) await this.#scaleDown(group, bins);
  }

  async #giveUpLaunches(group: Group): Promise<boolean> {
    const late = group.machines.filter(
      ({ metadata, status }) =>
        !status?.nodeRef && this.#stopwatch.elapsed(`${metadata.uid}`) > this.timers.provision * 1000,
    );
    if (late.length === 0) return false;
    this.#failedAt.set(group.pool, Date.now());
    await this.#delete(group, late);
    return true;
  }

  async #scaleUp(groups: Group[], started: Node[], bins: Bin[], pending: Pod[]): Promise<boolean> {
    const hasArrived = ({ status }: Machine) => started.some(({ metadata }) => metadata.name === status?.nodeRef?.name);
    const upcoming = groups.flatMap((group) => {
      const arrived = group.machines.filter(hasArrived).length;
      return Array.from({ length: Math.max(0, group.size - arrived) }, () => this.#template(group));
    });
    const unplaced = pending.filter((pod) => !place(pod, [...bins, ...upcoming], 'ignored'));
    for (const group of groups) {
      if (Date.now() - (this.#failedAt.get(group.pool) ?? 0) < this.timers.backOff * 1000) continue;
      const added = Array.from({ length: Math.min(group.max - group.size, unplaced.length) }, () =>
        this.#template(group),
      );
      const count = new Set(unplaced.flatMap((pod) => place(pod, added, 'ignored') ?? [])).size;
      if (count === 0) continue;
      await this.#resize(group, group.size + count);
      this.#grewAt = Date.now();
      return true;
    }
    return false;
  }

  async #scaleDown(group: Group, bins: Bin[]): Promise<void> {
    const paused = Date.now() - this.#grewAt < this.timers.delayAfterAdd * 1000;
    const drained: Machine[] = [];
    let spare = group.size - group.min;
    for (const bin of bins) {
      const machine = machineOf(bin, group);
      if (!machine) continue;
      const { name } = bin.node.metadata;
      if (bin.node.spec?.taints?.some(({ key }) => key === TO_BE_DELETED)) {
        spare--;
        if (await this.#machines.drain(name)) drained.push(machine);
      } else if (!isUnneeded(bin, bins)) this.#stopwatch.forget(name);
      else if (this.#stopwatch.elapsed(name) >= this.timers.unneeded * 1000 && !paused && spare-- > 0) {
        await this.#machines.setTaint(bin.node, TO_BE_DELETED, true);
        // One drain at a time, since the next node may be where these pods are going.
        if (bin.pods.some(isWorkload)) break;
      }
    }
    if (drained.length > 0) await this.#delete(group, drained);
  }

  #template({ pool }: Group): Bin {
    return {
      node: node('new', { ...pool.node, taints: this.#templateTaints.get(pool) ?? pool.node.taints }),
      pods: [],
    };
  }

  async #delete(group: Group, machines: Machine[]): Promise<void> {
    for (const machine of machines)
      await this.api.patch(machine, { metadata: { annotations: { [DELETE_MACHINE]: 'autoscaler' } } });
    await this.#resize(group, group.size - machines.length);
  }

  async #resize({ deployment }: Group, replicas: number): Promise<void> {
    await this.api.patch(deployment, { spec: { replicas } });
  }
}

async function groupOf(pool: MachinePool): Promise<Group[]> {
  const deployment = await pool.deployment();
  const { [MIN_SIZE]: min = 0, [MAX_SIZE]: max } = deployment?.metadata.annotations ?? {};
  if (!deployment || max === undefined) return [];
  const machines = (await pool.machines()).filter(
    ({ metadata }) => !metadata.deletionTimestamp && !metadata.annotations?.[DELETE_MACHINE],
  );
  return [{ pool, deployment, machines, size: deployment.spec?.replicas ?? 0, min: Number(min), max: Number(max) }];
}

const machineOf = (bin: Bin, { machines }: Group) =>
  machines.find(({ status }) => status?.nodeRef?.name === bin.node.metadata.name);

/** A node with scale-down disabled never counts as unneeded, so its timer restarts when the annotation is removed. */
function isUnneeded(bin: Bin, bins: Bin[]): boolean {
  if (bin.node.metadata.annotations?.[SCALE_DOWN_DISABLED] === 'true') return false;
  if (Math.max(load(bin, 'cpu'), load(bin, 'memory')) >= UTILIZATION_THRESHOLD) return false;
  const others = bins.filter((each) => each !== bin).map((each) => ({ ...each, pods: [...each.pods] }));
  return bin.pods.filter(isWorkload).every((pod) => isEvictable(pod) && place(pod, others, 'ignored'));
}

function isEvictable({ metadata }: Pod): boolean {
  const safe = metadata.annotations?.[SAFE_TO_EVICT];
  return safe === undefined ? metadata.ownerReferences !== undefined : safe === 'true';
}
