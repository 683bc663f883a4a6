import pLimit from 'p-limit';
import { type NodeOptions, node } from '../test/support/objects.js';
import { type Api, ignoring } from './api.js';
import { withoutServerFields } from './apply.js';
import { isWorkload, NODE, type Node, POD, type Pod, ZONE_LABEL } from './kinds.js';
import { asRegistered, BOOTING } from './kubelet/node-status.js';
import { NODE_SCRIPT, scriptAnnotations } from './kubelet/script.js';

export interface MachineOptions extends NodeOptions {
  /** The node goes to the zone that has the fewest nodes with the same labels. A tie goes to the first zone. */
  zones?: readonly string[];
  /** Seconds from registering until it is Ready; `Infinity` is never. */
  readyAfter?: number;
  /** How many `nvidia.com/gpu` its device plugin registers, `gpusAfter` seconds after it is Ready. */
  gpus?: number;
  gpusAfter?: number;
}

/** Nodes that come and go as a cloud's would. */
export class Machines {
  /** Nodes register one at a time, so that each sees the zones of those before it. */
  readonly #inTurn = pLimit(1);

  constructor(private readonly api: Api) {}

  /** Registers a node, which its kubelet then makes Ready. Does nothing when it exists. */
  add(name: string, options: MachineOptions = {}): Promise<void> {
    return this.#inTurn(async () => {
      const built = node(name, {
        created: Date.now(),
        zone: await this.#emptiestZone(options),
        status: { conditions: [{ ...BOOTING, lastTransitionTime: new Date() }] },
        ...options,
        annotations: { ...scriptAnnotations(NODE_SCRIPT, options), ...options.annotations },
      });
      await this.api.create(withoutServerFields(asRegistered(built))).catch(ignoring(409));
    });
  }

  /** Deletes the node at once, without a drain. Its pods are deleted afterwards. */
  async delete(name: string): Promise<void> {
    await this.api.delete({ ...NODE, metadata: { name } });
  }

  /** One round of evictions. Tells whether the node is empty. */
  async drain(name: string, mayEvict = (_pod: Pod) => true): Promise<boolean> {
    const pods = (await this.api.list<Pod>(POD, `fieldSelector=spec.nodeName=${name}`)).filter(isWorkload);
    for (const pod of pods) if (!pod.metadata.deletionTimestamp && mayEvict(pod)) await this.api.evict(pod);
    return pods.length === 0;
  }

  /** Adds a NoSchedule taint, or takes it off. */
  async setTaint(target: Node, key: string, wanted: boolean): Promise<void> {
    const taints = target.spec?.taints ?? [];
    if (taints.some((taint) => taint.key === key) === wanted) return;
    const changed = wanted ? [...taints, { key, effect: 'NoSchedule' }] : taints.filter((taint) => taint.key !== key);
    const { resourceVersion } = target.metadata;
    await this.api.patch(target, { metadata: { resourceVersion }, spec: { taints: changed } });
  }

  async cordon(name: string): Promise<void> {
    const found = await this.api.get<Node>({ ...NODE, metadata: { name } });
    if (found && !found.spec?.unschedulable) await this.api.patch(found, { spec: { unschedulable: true } });
  }

  async #emptiestZone({ zones, labels = {} }: MachineOptions): Promise<string | undefined> {
    if (!zones) return undefined;
    const labelSelector = Object.entries(labels)
      .map(([key, value]) => `${key}=${value}`)
      .join(',');
    const peers = await this.api.list(NODE, `${new URLSearchParams({ labelSelector })}`);
    const count = (zone: string) => peers.filter(({ metadata }) => metadata.labels?.[ZONE_LABEL] === zone).length;
    return zones.toSorted((a, b) => count(a) - count(b))[0];
  }
}
