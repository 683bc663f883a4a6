import type { KubeObject, Labels } from '../../src/model/wire.js';
import { applyObject } from '../apply.js';
import { foreignCrd } from '../crds.js';
import type { MachineOptions, Machines } from '../machines.js';
import type { Mirror } from '../mirror.js';
import type { Actor, World } from '../world.js';
import { capacityAnnotations, MAX_SIZE, MIN_SIZE, machineDeployment, typeOf, type Version } from './objects.js';
import { MachinePool } from './pool.js';

const KINDS = ['MachineDeployment', 'MachineSet', 'Machine'];

export interface PoolOptions
  extends Pick<MachineOptions, 'cpu' | 'memory' | 'labels' | 'taints' | 'zones' | 'readyAfter' | 'gpus' | 'gpusAfter'> {
  readonly replicas?: number;
  /** Cluster Autoscaler's size annotations. */
  readonly min?: number;
  readonly max?: number;
  /** These two apply from the first resize on: the first nodes are there at once. */
  readonly bootSeconds?: number;
  readonly shutdownSeconds?: number;
  /** On the MachineDeployment. */
  readonly annotations?: Labels;
}

/** Serves Cluster API's kinds, and steps each pool's controllers. */
export class ClusterApi implements Actor {
  /**
   * For each pool, the state at its last step that left nothing to wait for. The pool is skipped until that changes.
   */
  readonly #pools = new Map<MachinePool, string>();

  private constructor(
    private readonly world: World,
    private readonly machines: Machines,
    private readonly version: Version,
    private readonly mirrors: Mirror<KubeObject>[],
  ) {}

  static async start(world: World, machines: Machines, version: Version): Promise<ClusterApi> {
    const types = KINDS.map((kind) => typeOf(version, kind));
    await Promise.all(types.map((type) => applyObject(world.api, foreignCrd(type, 'Namespaced'))));
    const clusterApi = new ClusterApi(
      world,
      machines,
      version,
      types.map((type) => world.mirror(type)),
    );
    world.run(clusterApi);
    return clusterApi;
  }

  async addPool(name: string, options: PoolOptions = {}): Promise<MachinePool> {
    const { replicas = 0, cpu = 4, memory = '16Gi', taints, zones, readyAfter, gpus, gpusAfter } = options;
    const node = { cpu, memory, taints, zones, readyAfter, gpus, gpusAfter, labels: { pool: name, ...options.labels } };
    const annotations = {
      ...capacityAnnotations(node),
      ...(options.min !== undefined && { [MIN_SIZE]: `${options.min}` }),
      ...(options.max !== undefined && { [MAX_SIZE]: `${options.max}` }),
      ...options.annotations,
    };
    const pool = new MachinePool(name, node, this.version, this.world.api, this.machines);
    await this.world.api.create(machineDeployment(this.version, name, replicas, annotations));
    this.#pools.set(pool, '');
    await pool.settled();
    pool.bootSeconds = options.bootSeconds ?? 0;
    pool.shutdownSeconds = options.shutdownSeconds ?? 0;
    return pool;
  }

  async step(): Promise<void> {
    const versions = this.mirrors.flatMap((mirror) => mirror.all().map(({ metadata }) => metadata.resourceVersion));
    for (const [pool, restedAt] of this.#pools) {
      const seen = `${versions} ${pool.script}`;
      if (seen !== restedAt) this.#pools.set(pool, (await pool.step()) ? '' : seen);
    }
  }

  reset(): void {
    this.#pools.clear();
  }
}
