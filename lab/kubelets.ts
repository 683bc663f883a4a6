import { conditionOf } from '../src/model/wire.js';
import { isFinished, isReady, NODE, type Node, type Pod } from './kinds.js';
import { Stopwatch } from './stopwatch.js';
import type { Actor, World } from './world.js';

/** Pod annotations that script the simulated kubelet. Each holds seconds, or `Infinity`. */
export const POD_SCRIPT = {
  readyAfter: 'lab.ebbtide.dev/ready-after',
  runFor: 'lab.ebbtide.dev/run-for',
  terminateAfter: 'lab.ebbtide.dev/terminate-after',
} as const;

/** Time for a pod's node to show up in the watch, or to be applied after the pod. */
const ORPHAN_GRACE = 500;

function scripted(pod: Pod, cue: keyof typeof POD_SCRIPT, otherwise: number): number {
  return Number(pod.metadata.annotations?.[POD_SCRIPT[cue]] ?? otherwise) * 1000;
}

/** Does for every node what its kubelet would, and removes the pods of deleted nodes. */
export class Kubelets implements Actor {
  readonly #stopwatch = new Stopwatch();
  /** The version of each object that we last wrote over, so that a lagging watch causes no second write. */
  readonly #handled = new Map<string | undefined, string | undefined>();

  constructor(private readonly world: World) {}

  async step(): Promise<void> {
    const nodes = new Map(this.world.nodes.all().map((node) => [node.metadata.name, node]));
    const fresh = ({ metadata }: Node | Pod) => this.#handled.get(metadata.uid) !== metadata.resourceVersion;
    const bound = this.world.pods.all().filter((pod) => pod.spec?.nodeName && fresh(pod));
    await Promise.all([
      ...[...nodes.values()].filter(fresh).map((node) => this.#register(node)),
      ...bound.map((pod) => this.#tend(pod, nodes.get(pod.spec?.nodeName ?? ''))),
    ]);
  }

  async #register(node: Node): Promise<void> {
    if (conditionOf(node.status, 'Ready')) return;
    const ready = { type: 'Ready', status: 'True', reason: 'KubeletReady', lastTransitionTime: new Date() };
    await this.#report(node, { conditions: [ready] });
  }

  async #tend(pod: Pod, node: Node | undefined): Promise<void> {
    const { uid, deletionTimestamp } = pod.metadata;
    if (!node) return this.#collect(pod);
    if (conditionOf(node.status, 'Ready')?.status !== 'True') return;
    if (deletionTimestamp) {
      if (this.#stopwatch.elapsed(`${uid} deleted`) >= scripted(pod, 'terminateAfter', 0)) await this.#remove(pod);
      return;
    }
    if (isFinished(pod)) return;
    const age = this.#stopwatch.elapsed(`${uid} bound`);
    const started = pod.status?.phase === 'Running';
    if (started && age >= scripted(pod, 'runFor', Infinity))
      return this.#report(pod, podStatus(pod, 'Succeeded', false));
    const ready = age >= scripted(pod, 'readyAfter', 0);
    if (!started || ready !== isReady(pod)) await this.#report(pod, podStatus(pod, 'Running', ready));
  }

  async #collect(pod: Pod): Promise<void> {
    if (this.#stopwatch.elapsed(`${pod.metadata.uid} orphaned`) < ORPHAN_GRACE) return;
    if (!(await this.world.api.get({ ...NODE, metadata: { name: pod.spec?.nodeName ?? '' } }))) await this.#remove(pod);
  }

  async #remove(pod: Pod): Promise<void> {
    await this.world.api.delete(pod, { gracePeriodSeconds: 0 });
    this.#handled.set(pod.metadata.uid, pod.metadata.resourceVersion);
  }

  async #report(object: Node | Pod, status: object): Promise<void> {
    const { uid, resourceVersion } = object.metadata;
    await this.world.api.patch(object, { metadata: { resourceVersion }, status }, 'status');
    this.#handled.set(uid, resourceVersion);
  }
}

function podStatus(pod: Pod, phase: string, ready: boolean): object {
  const now = new Date();
  const ours = Object.entries({ Initialized: true, ContainersReady: ready, Ready: ready }).map(([type, holds]) => ({
    type,
    status: holds ? 'True' : 'False',
    lastTransitionTime: now,
  }));
  const others = (pod.status?.conditions ?? []).filter(({ type }) => !ours.some((own) => own.type === type));
  const state = phase === 'Running' ? { running: {} } : { terminated: { exitCode: 0, reason: 'Completed' } };
  const containerStatuses = pod.spec?.containers.map(({ name }) => ({ name, ready, state }));
  return {
    phase,
    conditions: [...others, ...ours],
    containerStatuses,
    ...(pod.status?.phase === 'Running' ? {} : { startTime: now }),
  };
}
