import { setTimeout as delay } from 'node:timers/promises';
import type { KubeObject, Labels } from '../../src/model/wire.js';
import { policy } from '../../test/support/objects.js';
import type { MachinePool } from '../cluster-api/pool.js';
import type { Lab } from '../lab.js';
import type { Invariants } from './checker.js';

/** The turndown is up for the first part of each cycle, and down for the rest. */
const CYCLE = 66_000;
const UP = 42_000;
/** A write that was decided during a night may land this long after it. */
const LATE = 10_000;
const NIGHTS_AHEAD = 16;

/** Keeps all but the database off the pool with local disks, so that only their volumes can keep those nodes. */
export const STORAGE_TAINT = { key: 'dedicated', value: 'storage', effect: 'NoSchedule' };

/** Three pools and a policy of every kind, on a clock where an hour's work takes seconds. */
export class Scenario implements Invariants {
  readonly protectedNamespace = 'experiments';
  readonly awakeNamespaces = ['experiments', 'monitoring'];
  readonly minNodes = { spot: 2, 'on-demand': 1 };
  /** Until `begin`, it is never night. */
  #start = Number.POSITIVE_INFINITY;

  private constructor(
    private readonly lab: Lab,
    readonly spot: MachinePool,
    readonly onDemand: MachinePool,
    private readonly storage: MachinePool,
    readonly poolAnnotations: ReadonlyMap<string, Labels>,
  ) {}

  static async create(lab: Lab): Promise<Scenario> {
    const timing = { bootSeconds: 0.5, shutdownSeconds: 0.3 };
    await lab.addStorage();
    const spot = await lab.addPool('spot', { replicas: 4, min: 1, max: 9, zones: ['a', 'b'], ...timing });
    const onDemand = await lab.addPool('on-demand', { replicas: 3, zones: ['a', 'b'], ...timing });
    const storage = await lab.addPool('storage', { replicas: 2, zones: ['c'], taints: [STORAGE_TAINT], ...timing });
    const annotations = new Map([[spot.name, (await spot.deployment())?.metadata.annotations ?? {}]]);
    return new Scenario(lab, spot, onDemand, storage, annotations);
  }

  /** Call it once the workload is running, so that the nodes it adds are empty. */
  async begin(): Promise<void> {
    await Promise.all([this.onDemand.scale(4), this.storage.scale(3)]);
    await Promise.all([this.onDemand.settled(), this.storage.settled()]);
    this.#start = Date.now();
    await this.applyPolicies();
  }

  /** Puts every policy back as written, whatever was edited, suspended or deleted. */
  applyPolicies(): Promise<void> {
    return this.lab.apply(this.policies);
  }

  /** Calls off the nights that have not begun, until the next `applyPolicies`. Resolves when it is day. */
  async awaitLongDay(): Promise<void> {
    const now = Date.now();
    const tonight = this.#comingNights().filter(({ from }) => Date.parse(from) <= now);
    const lastNight = { from: new Date(now - 2 * CYCLE).toISOString(), until: new Date(now - CYCLE).toISOString() };
    const [night = lastNight] = tonight;
    await this.lab.api.patch(policy('Turndown', 'nights', {}), { spec: { schedule: { during: [night] } } });
    await delay(Math.max(0, Date.parse(night.until) - Date.now()));
  }

  mayBeDown(at: number): boolean {
    return at - this.#start >= UP && (at - this.#start - UP) % CYCLE < CYCLE - UP + LATE;
  }

  get policies(): KubeObject[] {
    const pool = ({ name, policy: selects }: MachinePool, spec: object): KubeObject =>
      policy('PoolPolicy', name, {
        ...selects,
        autoscaler: 'Ebbtide',
        minNodes: this.minNodes[name as keyof typeof this.minNodes],
        launchTimeout: '40s',
        disruption: {
          consolidationPolicy: ['Empty', 'Underutilized', 'Underweight'],
          consolidateAfter: '2s',
          drainTimeout: '30s',
          loadBalancerDelay: '1s',
          budgets: [{ nodes: 3 }, { nodes: 30, per: '1m' }],
        },
        suspend: false,
        ...spec,
      });
    const protects = { workloads: [{ namespaces: [this.protectedNamespace] }], blockDrains: false, suspend: false };
    return [
      policy('Protection', 'experiments', protects),
      // A second Protection of the same pods, which a fault can delete without leaving them unprotected.
      policy('Protection', 'spare', protects),
      pool(this.spot, { weight: 10, maxNodes: 4, billing: { hourlyPrice: 0.1, margin: '2s' } }),
      pool(this.onDemand, { maxNodes: 8, billing: { hourlyPrice: 0.3, period: '20s', margin: '11s' } }),
      pool(this.storage, { maxNodes: 3, billing: { hourlyPrice: 0.5, margin: '2s' } }),
      policy('Turndown', 'nights', {
        schedule: { during: this.#comingNights() },
        keepAlive: [{ namespaces: ['monitoring'] }],
        wakeAhead: '3s',
        suspend: false,
      }),
      policy('Reservation', 'warm', { replicas: 1, nodeSelector: { pool: 'spot' }, suspend: false }),
      policy('Headroom', 'room', { replicas: 2, resources: { cpu: '500m', memory: '1Gi' }, suspend: false }),
    ];
  }

  #comingNights(): { from: string; until: string }[] {
    const today = Math.floor((Date.now() - this.#start) / CYCLE);
    return Array.from({ length: NIGHTS_AHEAD }, (_, index) => {
      const dawn = this.#start + (today + index) * CYCLE;
      return { from: new Date(dawn + UP).toISOString(), until: new Date(dawn + CYCLE).toISOString() };
    });
  }
}
