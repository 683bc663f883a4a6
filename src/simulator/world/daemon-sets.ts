import type { Node } from '../../model/node.js';
import type { PodShape } from '../../model/pod-shape.js';
import { addUsage } from '../../model/resources.js';
import type { Workload } from '../../model/workload.js';
import { admits } from '../../scheduling/static-fit.js';
import type { ApiWorkload } from '../kinds.js';
import type { Actor, Change, WorldView } from './actor.js';
import { podOf } from './workloads.js';

/** Gives each node that has room for it a pod of every DaemonSet that belongs there. */
export class DaemonSets implements Actor {
  #hasChanges = false;

  constructor(private readonly world: WorldView) {}

  observe({ kind, gone }: Change): void {
    if (kind === 'Node' || kind === 'DaemonSet.apps' || gone) this.#hasChanges = true;
  }

  act(): void {
    if (!this.#hasChanges) return;
    this.#hasChanges = false;
    for (const daemonSet of this.world.store.daemonSets) this.#cover(daemonSet);
  }

  #cover(daemonSet: Workload): void {
    const { store, cluster } = this.world;
    const written = cluster.find<ApiWorkload>(daemonSet);
    const shape = daemonSet.template?.shape;
    if (!written || !shape) return;
    const covered = new Set([...store.podsOwnedBy(daemonSet)].map(({ nodeName }) => nodeName));
    for (const node of store.nodes.values()) {
      if (covered.has(node.name) || !admits(shape, node) || !this.#hasRoom(node, shape)) continue;
      cluster.add(podOf(written, `${daemonSet.name}-${node.name}`, node.name));
    }
  }

  #hasRoom({ name, allocatable }: Node, { requests }: PodShape): boolean {
    const { cpu, memory, pods } = addUsage(this.world.store.usageOf(name), requests);
    return cpu <= allocatable.cpu && memory <= allocatable.memory && pods <= allocatable.pods;
  }
}
