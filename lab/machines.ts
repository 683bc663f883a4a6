import { type NodeOptions, node } from '../test/support/objects.js';
import { type Api, ignoring } from './api.js';
import { withoutServerFields } from './apply.js';
import { isWorkload, NODE, type Node, POD, type Pod } from './kinds.js';

/** Nodes that come and go as a cloud's would. */
export class Machines {
  constructor(private readonly api: Api) {}

  /** Registers a Ready node. Does nothing when it exists. */
  async add(name: string, options: NodeOptions = {}): Promise<void> {
    const built = node(name, { created: Date.now(), ...options });
    await this.api.create(withoutServerFields(built)).catch(ignoring(409));
  }

  /** Pulls the plug: the node goes at once, and its pods follow. */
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
}
