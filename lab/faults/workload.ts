import type { KubeObject } from '../../src/model/wire.js';
import type { Dice } from '../../test/support/dice.js';
import { daemonSet, object, pdb, statefulSet } from '../../test/support/objects.js';
import { eventually } from '../eventually.js';
import { isReady } from '../kinds.js';
import type { Lab } from '../lab.js';
import type { Actor } from '../world.js';
import { app, TOLERATES_UNREACHABLE } from './apps.js';
import { INTENDED, type Scaled } from './readers.js';
import { STORAGE_TAINT } from './scenario.js';

/** In steps. The load is low for the first `LOW` steps of each cycle, and high for the rest. */
const LOAD_CYCLE = 29;
const LOW = 21;

const ON_ZONAL_DISKS = {
  // ebbtide cannot choose a new node's zone, so they have to fit any node that is there.
  cpu: 0,
  storageClass: 'zonal',
  // In a pool with billing periods the wait for a detach ends ahead of the charge, which here is only seconds away.
  nodeSelector: { pool: 'spot' },
};
const ON_LOCAL_DISKS = {
  // Each fills a node, so that a scale-down leaves a node with nothing on it but a volume.
  cpu: 3,
  storageClass: 'local',
  nodeSelector: { pool: STORAGE_TAINT.value },
  tolerations: [STORAGE_TAINT],
};

/** The cluster's users: they scale services up and down with the load, and start and end protected experiments. */
export class Workload implements Actor {
  /** Another user rolls this one back now and then. */
  readonly cart = app('shop/cart', 3, { cpu: '700m' });
  readonly #services = [
    app('shop/web', 4, { cpu: 1 }),
    this.cart,
    app('shop/search', 3, { cpu: '1500m' }),
    app('monitoring/metrics', 3, { cpu: '400m' }),
    app('monitoring/logs', 3, { cpu: '300m' }),
  ];
  readonly #database = app('shop/database', 2, ON_LOCAL_DISKS, statefulSet);
  /** What will be deleted, oldest first. */
  readonly #experiments: KubeObject[] = [];
  #steps = 0;

  constructor(
    private readonly lab: Lab,
    private readonly dice: Dice,
  ) {}

  async deploy(): Promise<void> {
    await this.lab.apply(
      this.#services,
      this.#database,
      app('shop/queue', 2, ON_ZONAL_DISKS, statefulSet),
      app('shop/cache', 1, { ...ON_ZONAL_DISKS, whenScaled: 'Delete' }, statefulSet),
      daemonSet('kube-system/agent', { tolerations: [{ operator: 'Exists' }], gracePeriod: 1 }),
      daemonSet('kube-system/log-shipper', { cpu: 0, gracePeriod: 1 }),
      object('v1', 'Service', 'shop/web', {
        spec: { type: 'LoadBalancer', selector: { app: 'web' }, ports: [{ port: 80 }] },
      }),
      pdb('shop/web', { maxUnavailable: 2 }),
      pdb('monitoring/metrics', { maxUnavailable: 1 }),
    );
    await this.#startExperiment();
    await eventually(async () => (await this.lab.pods('app=database')).filter(isReady).length === 2);
  }

  async step(): Promise<void> {
    const { dice } = this;
    // Draw all random numbers first, so that a step which fails does not change the steps after it.
    const phase = this.#steps++ % LOAD_CYCLE;
    const scalings = this.#services
      .filter(() => dice.chance(phase === 0 || phase === LOW ? 0.9 : 0.04))
      .map((service) => ({ service, replicas: phase < LOW ? dice.between(2, 3) : dice.between(4, 7) }));
    const startsExperiment = dice.chance(0.05);

    for (const { service, replicas } of scalings) await this.#scale(service, replicas);
    if (phase === 0 || phase === LOW) await this.#scale(this.#database, phase === 0 ? 1 : 2);
    if (startsExperiment) await this.#startExperiment();
  }

  /** Like a careful user, it leaves a sleeping workload alone. */
  async #scale(service: KubeObject, replicas: number): Promise<void> {
    const found = await this.lab.api.get<Scaled>(service);
    if (!found?.spec?.replicas) return;
    const metadata = { resourceVersion: found.metadata.resourceVersion, labels: { [INTENDED]: `${replicas}` } };
    await this.lab.api.patch(found, { metadata, spec: { replicas } });
  }

  async #startExperiment(): Promise<void> {
    const fresh = app(`experiments/trial-${this.#steps}`, 1, { cpu: '300m', tolerations: [TOLERATES_UNREACHABLE] });
    this.#experiments.push(fresh);
    await this.lab.apply(fresh);
    for (const old of this.#experiments.slice(0, -1)) {
      await this.lab.api.delete(old, { preconditions: {}, propagationPolicy: 'Background' });
      this.#experiments.shift();
    }
  }
}
