import type { Api } from '../api.js';
import { eventually } from '../eventually.js';
import { hasJoined, NODE, type Node } from '../kinds.js';
import type { MachineOptions, Machines } from '../machines.js';
import { Stopwatch } from '../stopwatch.js';
import {
  DELETE_MACHINE,
  DEPLOYMENT_LABEL,
  deploymentStatus,
  GROUP,
  type Machine,
  machine,
  machineSet,
  outOfStockStatus,
  type Scalable,
  SET_LABEL,
  typeOf,
  type Version,
} from './objects.js';

export interface Lifetime {
  readonly name: string;
  readonly launchedAt: number;
  /** When its deletion was noticed. */
  deletedAt?: number;
}

/** Cluster API's controllers for one MachineDeployment. A Machine and its node share a name. */
export class MachinePool {
  bootSeconds = 0;
  shutdownSeconds = 0;
  /** New Machines get no instance. */
  outOfStock = false;
  /** The controllers do nothing, as if they were down. */
  stalled = false;
  /** Stands for `spec.paused` of the Cluster, which shows on the MachineDeployment only as a condition. */
  clusterPaused = false;
  /** Every Machine there has been, for working out the bill. */
  readonly history: Lifetime[] = [];
  readonly #stopwatch = new Stopwatch();
  #revision = 1;
  #rolloutHeld = false;
  #reported = '';

  constructor(
    readonly name: string,
    readonly node: MachineOptions,
    private readonly version: Version,
    private readonly api: Api,
    private readonly nodes: Machines,
  ) {}

  /** The part of a PoolPolicy's spec that names this pool. */
  get policy() {
    const provider = { clusterAPI: { namespace: 'default', machineDeployment: this.name } };
    return { nodeSelector: { pool: this.name }, provider };
  }

  deployment(): Promise<Scalable | undefined> {
    return this.api.get(this.#named());
  }

  async replicas(): Promise<number | undefined> {
    return (await this.deployment())?.spec?.replicas;
  }

  machines(): Promise<Machine[]> {
    return this.#owned('Machine');
  }

  async nodeNames(): Promise<string[]> {
    return (await this.api.list(NODE, `labelSelector=pool=${this.name}`)).map(({ metadata }) => metadata.name);
  }

  async scale(replicas: number): Promise<void> {
    await this.api.patch(this.#named(), { spec: { replicas } });
  }

  /** Waits until there are exactly `replicas` Machines, each with a node that can take pods. */
  async settled(): Promise<void> {
    await eventually(async () => {
      const machines = await this.machines();
      const running = machines.every(({ metadata, status }) => status?.nodeRef && !metadata.deletionTimestamp);
      const nodes = await this.api.list<Node>(NODE, `labelSelector=pool=${this.name}`);
      return running && nodes.every(hasJoined) && machines.length === (await this.replicas());
    });
  }

  /** Pauses the Cluster, and waits until the MachineDeployment shows it. */
  async pauseCluster(): Promise<void> {
    this.clusterPaused = true;
    await eventually(() => this.#reported.includes('"reason":"Paused"'));
  }

  /** Surges by one Machine of a new MachineSet, and replaces none until `finishRollout`. */
  async startRollout(): Promise<void> {
    this.#revision++;
    this.#rolloutHeld = true;
    await eventually(async () => (await this.machines()).some((each) => this.#isCurrent(each)));
  }

  async finishRollout(): Promise<void> {
    this.#rolloutHeld = false;
    await eventually(async () => (await this.machines()).every((each) => this.#isCurrent(each)));
    await this.settled();
  }

  /** The settings that a test can change. When they change, the pool must step although no object has changed. */
  get script(): string {
    return `${this.#revision} ${this.#rolloutHeld} ${this.outOfStock} ${this.stalled} ${this.clusterPaused}`;
  }

  /** Reconciles once. Returns whether a Machine is still booting or shutting down, so that another step is needed. */
  async step(): Promise<boolean> {
    const deployment = this.stalled ? undefined : await this.deployment();
    if (!deployment) return false;
    // The MachineDeployment's own `spec.paused` is not among these: it stops rollouts, and scaling goes on.
    if (this.clusterPaused || deployment.metadata.annotations?.[`${GROUP}/paused`] !== undefined) {
      await this.#report(deployment, await this.machines(), true);
      return false;
    }
    const sets = await this.#sizeSets(deployment);
    const machines = await this.machines();
    for (const set of sets) {
      await this.#sizeMachines(
        set,
        machines.filter(({ metadata }) => metadata.labels?.[SET_LABEL] === set.metadata.name),
      );
    }
    const waiting = await Promise.all(
      machines.map((each) => (each.metadata.deletionTimestamp ? this.#shutDown(each) : this.#boot(each))),
    );
    await this.#report(deployment, machines, false);
    return waiting.includes(true);
  }

  async #sizeSets(deployment: Scalable): Promise<Scalable[]> {
    const replicas = deployment.spec?.replicas ?? 0;
    const sets = await this.#owned<Scalable>('MachineSet');
    if (!sets.some((set) => this.#isCurrent(set))) {
      sets.push(await this.api.create(machineSet(this.version, deployment, this.#revision, 0)));
    }
    const outdated = sets.reduce((sum, set) => sum + (this.#isCurrent(set) ? 0 : (set.spec?.replicas ?? 0)), 0);
    // In a rollout the new MachineSet gets the surge of one, and all growth.
    const [current, old] = this.#rolloutHeld ? [Math.max(0, replicas - outdated) + 1, replicas] : [replicas, 0];
    return Promise.all(
      sets.map((set) => {
        const wanted = this.#isCurrent(set) ? current : Math.min(old, set.spec?.replicas ?? 0);
        return set.spec?.replicas === wanted ? set : this.api.patch<Scalable>(set, { spec: { replicas: wanted } });
      }),
    );
  }

  /** As in the real MachineSet controller, Machines that are being deleted still count. */
  async #sizeMachines(set: Scalable, machines: Machine[]): Promise<void> {
    const surplus = machines.length - (set.spec?.replicas ?? 0);
    for (let missing = -surplus; missing > 0; missing--) {
      const name = `${this.name}-${this.history.length + 1}`;
      this.history.push({ name, launchedAt: Date.now() });
      await this.api.create(machine(this.version, set, name));
    }
    const victims = machines.toSorted((a, b) => deletionRank(a) - deletionRank(b)).slice(0, Math.max(0, surplus));
    await Promise.all(
      victims.filter(({ metadata }) => !metadata.deletionTimestamp).map((each) => this.api.delete(each)),
    );
  }

  async #boot(booting: Machine): Promise<boolean> {
    const { name, labels } = booting.metadata;
    if (booting.status?.nodeRef) return false;
    if (!booting.spec?.providerID) {
      if (this.outOfStock) {
        if (!booting.status?.conditions)
          await this.api.patch(booting, { status: outOfStockStatus(this.version) }, 'status');
        return false;
      }
      await this.api.patch(booting, { spec: { providerID: `lab://${name}` } });
      await this.api.patch(booting, { status: { phase: 'Provisioned', conditions: null } }, 'status');
    }
    if (this.#stopwatch.elapsed(`${name} boot`) < this.bootSeconds * 1000) return true;
    const annotations = {
      [`${GROUP}/machine`]: name,
      [`${GROUP}/cluster-name`]: 'lab',
      [`${GROUP}/cluster-namespace`]: 'default',
      [`${GROUP}/owner-kind`]: 'MachineSet',
      [`${GROUP}/owner-name`]: labels?.[SET_LABEL] ?? '',
    };
    await this.nodes.add(name, { ...this.node, annotations: { ...annotations, ...this.node.annotations } });
    const nodeRef = this.version === 'v1beta1' ? { ...NODE, name } : { name };
    await this.api.patch(booting, { status: { phase: 'Running', nodeRef } }, 'status');
    return false;
  }

  async #shutDown(ending: Machine): Promise<boolean> {
    const { name } = ending.metadata;
    const lifetime = this.history.find((each) => each.name === name);
    if (lifetime) lifetime.deletedAt ??= Date.now();
    await this.nodes.cordon(name);
    if (!(await this.nodes.drain(name))) return true;
    if (this.#stopwatch.elapsed(`${name} shutdown`) < this.shutdownSeconds * 1000) return true;
    await this.nodes.delete(name);
    await this.api.patch(ending, { metadata: { finalizers: null } });
    return false;
  }

  async #report(deployment: Scalable, machines: Machine[], paused: boolean): Promise<void> {
    const status = deploymentStatus(
      this.version,
      deployment,
      machines,
      machines.filter((each) => this.#isCurrent(each)).length,
      paused,
    );
    if (JSON.stringify(status) === this.#reported) return;
    await this.api.patch(deployment, { status }, 'status');
    this.#reported = JSON.stringify(status);
  }

  #isCurrent({ metadata }: Scalable | Machine): boolean {
    return metadata.labels?.[SET_LABEL] === `${this.name}-r${this.#revision}`;
  }

  #named() {
    return { ...typeOf(this.version, 'MachineDeployment'), metadata: { name: this.name } };
  }

  #owned<T extends Scalable | Machine>(kind: string): Promise<T[]> {
    return this.api.list<T>(typeOf(this.version, kind), `labelSelector=${DEPLOYMENT_LABEL}=${this.name}`);
  }
}

/** Already deleting, then marked, then without a node, then any: here the first by name. */
function deletionRank({ metadata, status }: Machine): number {
  if (metadata.deletionTimestamp) return 0;
  if (metadata.annotations?.[DELETE_MACHINE] !== undefined) return 1;
  return status?.nodeRef ? 3 : 2;
}
