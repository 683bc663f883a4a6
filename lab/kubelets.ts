import { conditionOf } from '../src/model/wire.js';
import { isFinished, NODE, type Node, type Pod } from './kinds.js';
import { Mounts } from './kubelet/mounts.js';
import { nodeStatusUpdate } from './kubelet/node-status.js';
import { podStatusUpdate } from './kubelet/pod-status.js';
import { Stopwatch } from './stopwatch.js';
import type { Actor, World } from './world.js';

export { NODE_SCRIPT, POD_SCRIPT } from './kubelet/script.js';

/** Time for a pod's node to show up in the watch, or to be applied after the pod. */
const ORPHAN_GRACE = 500;

/**
 * Does for every node what its kubelet would. It also removes the pods of deleted nodes, because the real pod garbage
 * collector waits for at least 40 seconds, and no flag shortens that.
 */
export class Kubelets implements Actor {
  readonly #stopwatch = new Stopwatch();
  /** The version of each object that we last wrote over, so that a lagging watch causes no second write. */
  readonly #handled = new Map<string | undefined, string | undefined>();
  readonly #silent = new Set<string>();

  constructor(private readonly world: World) {}

  /** Cuts these nodes off: no lease is renewed, no status is written, and their deleted pods never finish. */
  silence(...nodeNames: string[]): void {
    for (const name of nodeNames) this.#silent.add(name);
  }

  resume(...nodeNames: string[]): void {
    for (const name of nodeNames) this.#silent.delete(name);
  }

  isSilent(nodeName: string): boolean {
    return this.#silent.has(nodeName);
  }

  reset(): void {
    this.#silent.clear();
  }

  async step(): Promise<void> {
    const nodes = this.world.nodes.all();
    const names = new Set(nodes.map(({ metadata }) => metadata.name));
    const pods = this.world.pods.all();
    const orphans = pods.filter((pod) => pod.spec?.nodeName && !names.has(pod.spec.nodeName) && this.#isFresh(pod));
    const mounts = new Mounts(this.world);
    await Promise.all([
      ...orphans.map((pod) => this.#collect(pod)),
      ...nodes
        .filter(({ metadata }) => !this.isSilent(metadata.name))
        .map((node) =>
          this.#sync(
            node,
            pods.filter(({ spec }) => spec?.nodeName === node.metadata.name),
            mounts,
          ),
        ),
    ]);
  }

  async #sync(node: Node, pods: Pod[], mounts: Mounts): Promise<void> {
    const isUp = conditionOf(node.status, 'Ready')?.status === 'True';
    await Promise.all([
      this.#isFresh(node) && this.#report(node, nodeStatusUpdate(node, mounts.inUseBy(pods), this.#stopwatch)),
      ...pods.filter((pod) => isUp && this.#isFresh(pod)).map((pod) => this.#syncPod(pod, mounts.canMount(pod, node))),
    ]);
  }

  async #syncPod(pod: Pod, hasItsVolumes: boolean): Promise<void> {
    if (!isFinished(pod)) await this.#report(pod, podStatusUpdate(pod, hasItsVolumes, this.#stopwatch));
    else if (pod.metadata.deletionTimestamp) await this.#remove(pod);
  }

  async #collect(pod: Pod): Promise<void> {
    if (this.#stopwatch.elapsed(`${pod.metadata.uid} orphaned`) < ORPHAN_GRACE) return;
    if (!(await this.world.api.get({ ...NODE, metadata: { name: pod.spec?.nodeName ?? '' } }))) await this.#remove(pod);
  }

  async #remove(pod: Pod): Promise<void> {
    await this.world.api.delete(pod, { gracePeriodSeconds: 0 });
    this.#handled.set(pod.metadata.uid, pod.metadata.resourceVersion);
  }

  async #report(object: Node | Pod, status: object | undefined): Promise<void> {
    if (!status) return;
    const { uid, resourceVersion } = object.metadata;
    await this.world.api.patch(object, { metadata: { resourceVersion }, status }, 'status');
    this.#handled.set(uid, resourceVersion);
  }

  #isFresh({ metadata }: Node | Pod): boolean {
    return this.#handled.get(metadata.uid) !== metadata.resourceVersion;
  }
}
