import { formatInstant } from '../../model/clock.js';
import type { WirePod } from '../../model/pod-shape.js';
import { type ObjectRef, refOf } from '../../model/wire.js';
import type { Actor, Change, Stage } from './actor.js';

export interface PodTiming {
  /** From being bound until being Ready. */
  readonly podStartup: number;
  /** From being deleted until being gone. */
  readonly podShutdown: number;
}

const READY = [{ type: 'Ready', status: 'True' }];
const NOT_READY = [{ type: 'Ready', status: 'False' }];

/** Starts the pods that are bound, and ends those that are deleted or whose node has gone. */
export class Kubelets implements Actor {
  readonly #chores: (() => void)[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly timing: PodTiming,
  ) {}

  /** Binds and starts a pod in one write, which halves the writes of a replay. */
  run(ref: ObjectRef, nodeName: string): void {
    const { cluster, clock } = this.stage;
    const { podStartup } = this.timing;
    const conditions = podStartup === 0 ? READY : NOT_READY;
    const status = { phase: 'Running', startTime: formatInstant(clock.now()), nominatedNodeName: null, conditions };
    const pod = cluster.update<WirePod>(ref, { spec: { nodeName }, status });
    if (podStartup > 0) this.#later(podStartup, pod, () => cluster.update(ref, { status: { conditions: READY } }));
  }

  observe({ kind, object, gone }: Change): void {
    const { cluster } = this.stage;
    if (kind === 'Node' && gone) {
      for (const pod of this.stage.store.podsOn(object.metadata.name)) this.#chores.push(() => cluster.finish(pod));
    }
    const pod = object as WirePod;
    const nodeName = pod.spec?.nodeName;
    if (kind !== 'Pod' || gone || !nodeName) return;
    if (pod.metadata.deletionTimestamp) this.#later(this.timing.podShutdown, pod, () => cluster.finish(refOf(pod)));
    else if ((pod.status?.phase ?? 'Pending') === 'Pending') this.#later(0, pod, () => this.run(refOf(pod), nodeName));
  }

  act(): void {
    for (const chore of this.#chores.splice(0)) chore();
  }

  /** By then its name may belong to another pod. */
  #later(delay: number, pod: WirePod, chore: () => void): void {
    const ifStillThere = (): void => {
      if (this.stage.cluster.find(refOf(pod))?.metadata.uid === pod.metadata.uid) chore();
    };
    if (delay === 0) this.#chores.push(ifStillThere);
    else this.stage.clock.after(delay, ifStillThere);
  }
}
