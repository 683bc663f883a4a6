import type { Taint } from '../../api/pod-spec.js';
import { KARPENTER_POOL_LABEL } from '../../model/names.js';
import {
  type Bounds,
  type KarpenterBudget,
  type PoolReport,
  type Provider,
  ProviderError,
} from '../../model/provider.js';
import { parseResources } from '../../model/resources.js';
import { setTaint } from './autoscaling.js';
import type { CloudPool, PoolShape } from './cloud-pool.js';
import type { World } from './world.js';

export const DISRUPTED: Taint = { key: 'karpenter.sh/disrupted', effect: 'NoSchedule' };
export const INITIALIZED_LABEL = 'karpenter.sh/initialized';

/** `cpu` is in millicores. */
type Limits = { readonly nodes?: number; readonly cpu?: number };

export interface NodePoolOptions {
  readonly weight?: number;
  readonly limits?: Limits;
  /** Default: 10%. */
  readonly budgets?: readonly KarpenterBudget[];
  /** How long a node must have been empty. Default: 0. */
  readonly consolidateAfter?: number;
  /** A static NodePool has as many replicas as the pool's size, and launches nothing for pending pods. */
  readonly static?: boolean;
}

/** A Karpenter NodePool with one instance type, and what ebbtide's Karpenter provider would say of it and do to it. */
export class NodePool implements Provider {
  readonly shape: PoolShape;
  readonly weight: number;
  readonly budgets: readonly KarpenterBudget[];
  readonly consolidateAfter: number;
  readonly isStatic: boolean;
  readonly drifted = new Set<string>();
  /** The nodes that Karpenter has committed to removing, and whose machines still run. */
  readonly disrupted = new Set<string>();
  limits: Limits;
  readonly #ownLimits: Limits;
  readonly #nodeCpu: number;

  constructor(
    private readonly world: World,
    readonly pool: CloudPool,
    options: NodePoolOptions,
  ) {
    this.shape = { ...pool.shape, labels: { ...pool.shape.labels, [KARPENTER_POOL_LABEL]: pool.name } };
    this.weight = options.weight ?? 0;
    this.budgets = options.budgets ?? [{ nodes: '10%' }];
    this.consolidateAfter = options.consolidateAfter ?? 0;
    this.isStatic = options.static ?? false;
    this.limits = this.#ownLimits = options.limits ?? {};
    this.#nodeCpu = parseResources(pool.shape.allocatable).cpu;
  }

  /** How many more nodes its limits allow. */
  get room(): number {
    const { nodes = Number.POSITIVE_INFINITY, cpu = Number.POSITIVE_INFINITY } = this.limits;
    return Math.min(nodes, Math.floor(cpu / this.#nodeCpu)) - this.#size;
  }

  /** Marks machines as no longer matching the NodePool. Default: every one. */
  drift(names: readonly string[] = this.pool.machines.map(({ name }) => name)): void {
    for (const name of names) this.drifted.add(name);
    this.world.machinesChanged();
  }

  async describe(): Promise<PoolReport> {
    const { instances, shortage, busy, cannotGrow } = await this.pool.describe();
    const { nodes, cpu } = this.limits;
    const max = cpu === 0 ? 0 : nodes;
    const isStarting = (name: string): boolean => !this.world.store.nodes.get(name)?.labels[INITIALIZED_LABEL];
    return {
      size: this.#size,
      bounds: { min: 0, ...(max !== undefined && { max }), native: this.limits },
      instances: instances.map((instance) => {
        const isLeaving = instance.state === 'Leaving' || this.disrupted.has(instance.id);
        const staying = isStarting(instance.id) ? 'Starting' : 'Running';
        return { ...instance, state: isLeaving ? 'Leaving' : staying, drifted: this.drifted.has(instance.id) };
      }),
      autoscaled: !this.isStatic,
      // A NodePool does not say how large its nodes are.
      template: { labels: this.shape.labels, taints: this.shape.taints },
      spot: false,
      steadySize: true,
      busy,
      cannotGrow,
      shortage,
      karpenter: {
        weight: this.weight,
        static: this.isStatic,
        labelChoices: {},
        room: { cpu: cpu === undefined ? undefined : Math.max(0, cpu - this.#size * this.#nodeCpu) },
        budgets: this.budgets,
        consolidatesBusyNodes: false,
      },
    };
  }

  async grow(from: number, to: number): Promise<void> {
    if (!this.isStatic) throw new ProviderError('Denied', `NodePool ${this.pool.name} grows only for pending pods`);
    if (this.#size >= to) return;
    if (this.#size < from) throw new ProviderError('Busy', `the size is ${this.#size}, not ${from}`);
    this.pool.resize(this.pool.size + to - this.#size);
  }

  /**
   * The real Karpenter would first evict the pods that are left. Here they are lost, so that a test notices the removal
   * of a busy node.
   */
  async remove(instanceIds: readonly string[]): Promise<void> {
    for (const name of instanceIds.filter((id) => this.pool.keeps(id) && !this.disrupted.has(id))) {
      setTaint(this.world, name, DISRUPTED, true);
      this.pool.shutDown(name);
    }
  }

  withdraw(atMost: number): Promise<void> {
    return this.pool.withdraw(atMost);
  }

  async setBounds({ max, native }: Bounds): Promise<void> {
    const own = this.#ownLimits;
    if (native !== undefined || max === undefined) this.limits = (native as Limits | undefined) ?? own;
    else if (this.isStatic) this.limits = { nodes: max };
    else this.limits = { nodes: max, cpu: Math.min(max * this.#nodeCpu, own.cpu ?? Number.POSITIVE_INFINITY) };
    this.world.machinesChanged();
  }

  get #size(): number {
    return this.pool.size - [...this.disrupted].filter((name) => this.pool.keeps(name)).length;
  }
}
