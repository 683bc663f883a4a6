import type { Pod } from '../../model/pod.js';
import { type NodeInfo, SimulatedScheduler } from '../../scheduling/simulated-scheduler.js';
import type { Actor, Change, Stage } from './actor.js';
import type { Kubelets } from './kubelets.js';

const UNSCHEDULABLE = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];

interface Preemption {
  readonly node: NodeInfo;
  readonly victims: readonly Pod[];
}

/** The default scheduler: it binds pending pods, the most important first, and preempts lesser ones for them. */
export class Scheduler implements Actor {
  #hasNews = false;

  constructor(
    private readonly stage: Stage,
    private readonly kubelets: Kubelets,
  ) {}

  observe({ kind }: Change): void {
    if (kind === 'Pod' || kind === 'Node') this.#hasNews = true;
  }

  act(): void {
    const { store } = this.stage;
    if (!this.#hasNews || store.pendingPods.size === 0) return;
    this.#hasNews = false;
    const trial = new SimulatedScheduler(store);
    const nodes = [...trial.nodes.values()].filter(({ real }) => real?.ready);
    const queue = [...store.pendingPods]
      .filter((pod) => !pod.gated && !pod.deleting)
      .sort((a, b) => b.shape.priority - a.shape.priority || nominatedFirst(a, b) || a.createdAt - b.createdAt);
    // A trial must not outlive a change to the store, so the writes wait until every pod has had its turn.
    for (const write of queue.map((pod) => this.#schedule(pod, trial, nodes))) write();
  }

  #schedule(pod: Pod, trial: SimulatedScheduler, nodes: readonly NodeInfo[]): () => void {
    const { cluster } = this.stage;
    const node = trial.place(pod, nodes);
    if (node) return () => this.kubelets.run(pod, node.name);
    const preemption = pod.shape.preempts ? cheapestPreemption(pod, trial, nodes) : undefined;
    // It claims its room beside the victims, who keep theirs until they have gone.
    if (preemption) trial.bind(pod, preemption.node);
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

function cheapestPreemption(pod: Pod, trial: SimulatedScheduler, nodes: readonly NodeInfo[]): Preemption | undefined {
  const harm = ({ victims }: Preemption): number => victims.filter(({ deleting }) => !deleting).length;
  return nodes.flatMap((node) => preemptionOn(node, pod, trial) ?? []).sort((a, b) => harm(a) - harm(b))[0];
}

/** Takes every lesser pod off the node, and puts back as many as the pod leaves room for. */
function preemptionOn(node: NodeInfo, pod: Pod, trial: SimulatedScheduler): Preemption | undefined {
  const lesser = trial
    .podsOn(node)
    .filter(({ shape, role }) => shape.priority < pod.shape.priority && role !== 'Daemon');
  if (lesser.length === 0) return undefined;
  const checkpoint = trial.checkpoint();
  for (const other of lesser) trial.unbind(other);
  const fits = !trial.refusal(pod, node);
  const victims = lesser
    .sort((a, b) => Number(a.deleting) - Number(b.deleting) || b.shape.priority - a.shape.priority)
    .filter((other) => {
      trial.bind(other, node);
      const isInTheWay = trial.refusal(pod, node) !== undefined;
      if (isInTheWay) trial.unbind(other);
      return isInTheWay;
    });
  trial.rollback(checkpoint);
  return fits ? { node, victims } : undefined;
}
