import type { Taint } from '../../api/pod-spec.js';
import { formatInstant } from '../../model/clock.js';
import { HOSTNAME_LABEL } from '../../model/names.js';
import { type Bounds, type Instance, type PoolReport, type Provider, ProviderError } from '../../model/provider.js';
import type { Labels } from '../../model/wire.js';
import type { WorldView } from './actor.js';
import type { AutoscalerName, Journal, MachineLife } from './journal.js';

export interface PoolShape {
  readonly allocatable: Readonly<Record<string, string>>;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly bounds: Bounds;
  readonly boot: number;
  readonly shutdown: number;
}

/** How a stock-out shows: as a refused request, as a shortage that is reported, or only as machines that never come. */
export type StockOut = 'Refused' | 'Reported' | 'Silent';

interface ExistingNode {
  readonly name?: string;
  /** Default: just long enough ago to be ready now. */
  readonly launched?: number;
  readonly labels?: Labels;
}

/** What a test can have the cloud report of the pool. The pool refuses whatever these rule out. */
type Restrictions = Pick<PoolReport, 'busy' | 'cannotGrow' | 'fixedMinimum'>;

const NO_STOCK = 'the cloud has no machines of this type left';

/** A cloud's node group. Like a real one, it keeps trying to have as many machines as its size. */
export class CloudPool implements Provider {
  restrictions: Restrictions = {};
  readonly #machines = new Map<string, MachineLife>();
  #size = 0;
  #bounds: Bounds;
  #stockOut: StockOut | undefined;
  #serial = 0;

  constructor(
    readonly name: string,
    readonly shape: PoolShape,
    private readonly world: WorldView & { readonly journal: Journal; machinesChanged(): void },
  ) {
    this.#bounds = shape.bounds;
  }

  get size(): number {
    return this.#size;
  }

  get bounds(): Bounds {
    return this.#bounds;
  }

  get stockOut(): StockOut | undefined {
    return this.#stockOut;
  }

  /** The part of the size that has no machine behind it. */
  get shortfall(): number {
    return this.#size - this.#staying();
  }

  /** The machines that exist, whether starting, running or leaving. */
  get machines(): MachineLife[] {
    return [...this.#machines.values()];
  }

  async describe(): Promise<PoolReport> {
    const { allocatable, labels, taints } = this.shape;
    const isShort = this.#stockOut !== 'Silent' && this.#staying() < this.#size;
    return {
      size: this.#size,
      bounds: this.#bounds,
      instances: this.machines.map(instanceOf),
      autoscaled: false,
      template: { allocatable, labels, taints },
      spot: false,
      shortage: isShort ? NO_STOCK : undefined,
      ...this.restrictions,
    };
  }

  async grow(from: number, to: number): Promise<void> {
    if (this.#size >= to) return;
    if (this.restrictions.cannotGrow) throw new ProviderError('Busy', this.restrictions.cannotGrow);
    if (this.#size < from) throw new ProviderError('Busy', `the size is ${this.#size}, not ${from}`);
    if (to > (this.#bounds.max ?? to)) throw new ProviderError('Denied', `the maximum is ${this.#bounds.max}`);
    if (this.#stockOut === 'Refused') throw new ProviderError('NoCapacity', NO_STOCK);
    this.#size = to;
    this.#fill();
  }

  async remove(instanceIds: readonly string[]): Promise<void> {
    const machines = this.machines.filter(({ name }) => this.keeps(name) && instanceIds.includes(name));
    if (machines.length > 0 && this.restrictions.busy) throw new ProviderError('Busy', this.restrictions.busy);
    if (machines.length > 0 && this.#size - machines.length < this.#bounds.min) {
      throw new ProviderError('Denied', `the minimum is ${this.#bounds.min}`);
    }
    for (const machine of machines) this.shutDown(machine.name);
  }

  async withdraw(atMost: number): Promise<void> {
    this.#size = Math.max(this.#staying(), this.#size - atMost);
  }

  async setBounds(bounds: Bounds): Promise<void> {
    if (this.restrictions.fixedMinimum) return;
    this.#bounds = bounds;
    this.#size = Math.max(this.#size, bounds.min);
    this.#fill();
  }

  /** Sets the size, whatever the bounds. It never removes a machine. */
  resize(size: number): void {
    this.#size = Math.max(this.#staying(), size);
    this.#fill();
  }

  /** Adds a node that was there before the run, and gives its name. */
  addNode({ name = this.#nextName(), launched, labels }: ExistingNode = {}): string {
    const now = this.world.clock.now();
    const machine = this.#register(name, launched ?? now - this.shape.boot);
    this.#size++;
    this.#join(machine, Math.min(now, machine.launched + this.shape.boot), labels);
    return name;
  }

  /** Whether the machine belongs to this pool, and has not been asked to shut down. */
  keeps(name: string): boolean {
    const machine = this.#machines.get(name);
    return machine !== undefined && machine.removed === undefined;
  }

  /** Removes a machine and lowers the size, whatever the bounds. */
  shutDown(name: string, by?: AutoscalerName): void {
    const { clock, cluster, journal } = this.world;
    const machine = this.#machines.get(name);
    if (!machine || machine.removed !== undefined) return;
    machine.removed = clock.now();
    if (by) machine.removedBy = by;
    journal.removals.push(machine);
    this.#size--;
    if (machine.ready !== undefined) cluster.update({ kind: 'Node', name }, { spec: { unschedulable: true } });
    clock.after(this.shape.shutdown, () => this.#end(machine));
    this.world.machinesChanged();
  }

  runOutOfStock(how: StockOut = 'Reported'): void {
    this.#stockOut = how;
  }

  restock(): void {
    this.#stockOut = undefined;
    this.#fill();
  }

  /** Takes machines away at once, pods and all. Default: every one. */
  reclaim(names: readonly string[] = [...this.#machines.keys()]): void {
    for (const machine of this.machines) if (names.includes(machine.name)) this.#end(machine);
    this.#fill();
  }

  #staying(): number {
    return this.machines.filter(({ removed }) => removed === undefined).length;
  }

  #fill(): void {
    const { clock, journal } = this.world;
    for (let count = this.#staying(); count < this.#size && !this.#stockOut; count++) {
      const machine = this.#register(this.#nextName(), clock.now());
      journal.launches.push(machine);
      clock.after(this.shape.boot, () => {
        if (this.keeps(machine.name)) this.#join(machine, clock.now());
      });
    }
  }

  #nextName(): string {
    const name = `${this.name}-${++this.#serial}`;
    return this.world.journal.machines.has(name) ? this.#nextName() : name;
  }

  #register(name: string, launched: number): MachineLife {
    const machine = { name, pool: this.name, launched, drains: [] };
    this.#machines.set(name, machine);
    this.world.journal.machines.set(name, machine);
    this.world.machinesChanged();
    return machine;
  }

  #join(machine: MachineLife, at: number, ownLabels?: Labels): void {
    const { name } = machine;
    const { allocatable, labels, taints } = this.shape;
    machine.ready = at;
    this.world.cluster.add({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: {
        name,
        creationTimestamp: formatInstant(at),
        labels: { ...labels, [HOSTNAME_LABEL]: name, ...ownLabels },
      },
      spec: { providerID: providerIdOf(name), taints },
      status: { allocatable, conditions: [{ type: 'Ready', status: 'True' }] },
    });
    this.world.machinesChanged();
  }

  #end(machine: MachineLife): void {
    if (!this.#machines.delete(machine.name)) return;
    machine.ended = this.world.clock.now();
    this.world.cluster.finish({ kind: 'Node', name: machine.name });
    this.world.machinesChanged();
  }
}

function providerIdOf(name: string): string {
  return `simulated://${name}`;
}

function instanceOf({ name, launched, ready, removed }: MachineLife): Instance {
  const staying = ready === undefined ? 'Starting' : 'Running';
  const state = removed === undefined ? staying : 'Leaving';
  return { id: name, providerId: providerIdOf(name), nodeName: name, launchedAt: launched, state };
}
