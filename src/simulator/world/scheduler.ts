import type { Pod } from '../../model/pod.js';
import { type NodeInfo, SimulatedScheduler } from '../../scheduling/simulated-scheduler.js';
import type { Actor, Change, WorldView } from './actor.js';
import type { Kubelets } from './kubelets.js';

const UNSCHEDULABLE = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];

interface Preemption {
  readonly node: NodeInfo;
  readonly victims: readonly Pod[];
}

/** kube-scheduler: it binds pending pods, highest priority first, and preempts pods of lower priority for them. */
export class Scheduler implements Actor {
  #hasChanges = false;

  constructor(
    private readonly world: WorldView,
    private readonly kubelets: Kubelets,
  ) {}

  observe({ kind }: Change): void {
    if (kind === 'Pod' || kind === 'Node') this.#hasChanges = true;
  }

  act(): void {
    const { store } = this.world;
    if (!this.#hasChanges || store.pendingPods.size === 0) return;
    this.#hasChanges = false;
    const scheduler = new SimulatedScheduler(store);
    const nodes = [...scheduler.nodes.values()].filter(({ real }) => real?.ready);
    const queue = [...store.pendingPods]
      .filter((pod) => !pod.gated && !pod.deleting)
      .sort((a, b) => b.shape.priority - a.shape.priority || nominatedFirst(a, b) || a.createdAt - b.createdAt);
    // A SimulatedScheduler is invalid once the store changes, so the writes wait until every pod has been scheduled.
    for (const write of queue.map((pod) => this.#schedule(pod, scheduler, nodes))) write();
  }

  #schedule(pod: Pod, scheduler: SimulatedScheduler, nodes: readonly NodeInfo[]): () => void {
    const { cluster } = this.world;
    const node = scheduler.place(pod, nodes);
    if (node) return () => this.kubelets.run(pod, node.name);
    const preemption = pod.shape.preempts ? cheapestPreemption(pod, scheduler, nodes) : undefined;
    // The preemptor reserves its room at once, and the victims keep theirs until they have terminated.
    if (preemption) scheduler.bind(pod, preemption.node);
    const nominatedNodeName = preemption?.node.name;
    return () => {
      for (const victim of preemption?.victims ?? []) cluster.terminate(victim);
      if (pod.unschedulable && pod.nominatedNode === nominatedNodeName) return;
      cluster.update(pod, { status: { conditions: UNSCHEDULABLE, nominatedNodeName: nominatedNodeName ?? null } });
    };
  }
}

/** kube-scheduler keeps a nominated pod's room from pods of the same priority. */
function nominatedFirst(a: Pod, b: Pod): number {
  return Number(b.nominatedNode !== undefined) - Number(a.nominatedNode !== undefined);
}

function cheapestPreemption(
  pod: Pod,
  scheduler: SimulatedScheduler,
  nodes: readonly NodeInfo[],
): Preemption | undefined {
  const victimCount = ({ victims }: Preemption): number => victims.filter(({ deleting }) => !deleting).length;
  return nodes
    .flatMap((node) => preemptionOn(node, pod, scheduler) ?? [])
    .sort((a, b) => victimCount(a) - victimCount(b))[0];
}

/** Takes every pod of lower priority off the node, and puts back as many as still leave room for the preemptor. */
function preemptionOn(node: NodeInfo, pod: Pod, scheduler: SimulatedScheduler): Preemption | undefined {
  const lowerPriority = scheduler
    .podsOn(node)
    .filter(({ shape, role }) => shape.priority < pod.shape.priority && role !== 'Daemon');
  if (lowerPriority.length === 0) return undefined;
  const checkpoint = scheduler.checkpoint();
  for (const other of lowerPriority) scheduler.unbind(other);
  const fits = !scheduler.refusal(pod, node);
  const victims = lowerPriority
    .sort((a, b) => Number(a.deleting) - Number(b.deleting) || b.shape.priority - a.shape.priority)
    .filter((other) => {
      scheduler.bind(other, node);
      const isInTheWay = scheduler.refusal(pod, node) !== undefined;
      if (isInTheWay) scheduler.unbind(other);
      return isInTheWay;
    });
  scheduler.rollback(checkpoint);
  return fits ? { node, victims } : undefined;
}
