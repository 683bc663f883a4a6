import { expect } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { isReady, type Node } from '../../lab/kinds.js';
import type { Lab } from '../../lab/lab.js';
import { HOUR } from '../../src/api/duration.js';
import type { PoolPolicyStatus } from '../../src/api/pool-policy.js';
import { formatInstant } from '../../src/model/clock.js';
import { DO_NOT_DISRUPT, LAUNCH_LABEL, LAUNCHED_AT, SCALE_DOWN_DISABLED } from '../../src/model/names.js';
import type { ControllerOptions } from '../support/cli.js';
import { deployment, policy, type WorkloadOptions } from '../support/objects.js';
import { startLoggedController } from '../support/open-lab.js';
import { evictionsIn, nameOf, ownTaints, storedPolicy } from '../support/traces.js';
import type { PoolSpec } from './pools.js';

/** A short margin also shortens the wait for binds in flight. */
const PER_SECOND = { margin: '1s' };
/** The margin is long enough for a slow test machine to remove the node in time. */
export const HOURLY = { period: '1h', margin: '1m' };

export const hasScaleDownDisabled = ({ metadata }: Node) =>
  [SCALE_DOWN_DISABLED, DO_NOT_DISRUPT].some((key) => metadata.annotations?.[key] === 'true');

export function poolPolicy(name: string, pool: PoolSpec, consolidationPolicy: string[], more: object = {}) {
  const disruption = { consolidationPolicy, consolidateAfter: '0s' };
  return policy('PoolPolicy', name, { ...pool, billing: PER_SECOND, disruption, ...more });
}

/** The steps that these tests share, over one lab. */
export class Harness {
  constructor(readonly lab: Lab) {}

  startController(options?: ControllerOptions) {
    return startLoggedController(this.lab, options);
  }

  nodesOf({ nodeSelector }: PoolSpec): Promise<Node[]> {
    return this.lab.nodes(`${Object.entries(nodeSelector).map((pair) => pair.join('='))}`);
  }

  async untilSize(pool: PoolSpec, size: number): Promise<Node[]> {
    return eventually(async () => {
      const nodes = await this.nodesOf(pool);
      expect(nodes.map(nameOf)).toHaveLength(size);
      return nodes;
    });
  }

  async run(name: string, options: WorkloadOptions = {}): Promise<void> {
    await this.lab.apply(deployment(name, options));
    await this.untilRunning(name, options.replicas ?? 1);
  }

  async untilRunning(name: string, replicas: number): Promise<void> {
    await eventually(async () =>
      expect((await this.lab.pods(`app=${name}`)).map(isReady)).toEqual(Array(replicas).fill(true)),
    );
  }

  /**
   * Makes the autoscaler launch nodes, with pods that leave the CPUs free. Returns a function that removes those pods.
   */
  async seed(pool: PoolSpec, nodes: number, name = 'seed'): Promise<() => Promise<void>> {
    const options = { memory: '9Gi', nodeSelector: pool.nodeSelector };
    await this.run(name, { ...options, replicas: nodes });
    return () => this.run(name, { ...options, replicas: 0 });
  }

  /**
   * Empties a new node of an unmanaged pool, and waits until the autoscaler has removed it. By then the autoscaler
   * would also have removed any other empty node whose scale-down is not disabled.
   */
  async outlastAutoscaler(unmanaged: PoolSpec): Promise<void> {
    const unseed = await this.seed(unmanaged, 1, 'witness');
    await unseed();
    await this.untilSize(unmanaged, 0);
  }

  /** Backdates the launch of a node that is billed by the hour, and gives the instant of its next charge. */
  async chargeIn(node: Node, duration: number): Promise<number> {
    const boundary = Date.now() + duration;
    await this.annotate(node, { [LAUNCHED_AT]: formatInstant(boundary - HOUR) });
    return boundary;
  }

  async annotate({ metadata: { name } }: Node, annotations: object): Promise<void> {
    await this.lab.api.patch({ apiVersion: 'v1', kind: 'Node', metadata: { name } }, { metadata: { annotations } });
  }

  async status(name: string): Promise<PoolPolicyStatus | undefined> {
    return (await storedPolicy(this.lab, name)).status;
  }

  evictions(user: 'ebbtide' | 'autoscaler'): string[] {
    return evictionsIn(this.lab, user).map(({ name }) => name ?? '');
  }

  async pausePods(): Promise<string[]> {
    return (await this.lab.pods(LAUNCH_LABEL)).map(nameOf);
  }

  /** The pause pods, and the nodes that still have ebbtide's taints or have scale-down disabled. */
  async leftovers(): Promise<string[]> {
    const marked = (await this.lab.nodes()).filter((node) => hasScaleDownDisabled(node) || ownTaints(node).length > 0);
    return [...marked.map(nameOf), ...(await this.pausePods())];
  }
}
