import { conditionOf } from '../../src/model/wire.js';
import { deployment } from '../../test/support/objects.js';
import type { Api } from '../api.js';
import { minimalCrd } from '../crds.js';
import type { Lab } from '../lab.js';
import type { Actor } from '../world.js';
import {
  asksForPause,
  HPA,
  type Hpa,
  hpaFor,
  isActive,
  PAUSED,
  pausedReplicasOf,
  SCALED_OBJECT,
  type ScaledObject,
} from './keda-objects.js';
import { readScale, ScaleLoop } from './keda-scale-loop.js';
import { isOwnedBy, type OperatorOptions, reconcileEach, runOperator } from './operator.js';

export const KEDA_OPERATOR = deployment('keda/keda-operator');

interface KedaOptions extends OperatorOptions {
  /**
   * Milliseconds from reading a target's count to writing a new one. KEDA takes a few, and loses whatever is written
   * between the two. The default of 500 makes that race the rule.
   */
  readonly writeDelay?: number;
}

/** Runs until the lab is reset. It writes as the user `autoscaler`. */
export async function startKeda(lab: Lab, options: KedaOptions = {}): Promise<Keda> {
  await lab.apply(minimalCrd(SCALED_OBJECT));
  const keda = new Keda(lab.apiAs('autoscaler'), options.writeDelay ?? 500);
  await runOperator(lab, options.deployment ?? KEDA_OPERATOR, keda);
  return keda;
}

/** A stand-in for KEDA's operator: pauses, HPAs and scaling to and from zero. It serves no metrics. */
export class Keda implements Actor {
  /** What each ScaledObject was last reconciled for. KEDA reacts to changes, and does not look again without one. */
  readonly #reconciled = new Map<string | undefined, string>();
  readonly #loops = new Map<string | undefined, ScaleLoop>();

  constructor(
    private readonly api: Api,
    private readonly writeDelay: number,
  ) {}

  /** The count that it has chosen for the target of this ScaledObject and has yet to write, if any. */
  async pendingWrite(scaled: ScaledObject): Promise<number | undefined> {
    return this.#loops.get((await this.api.get(scaled))?.metadata.uid)?.pendingWrite;
  }

  reset(): void {
    this.#reconciled.clear();
    this.#loops.clear();
  }

  async step(): Promise<void> {
    const hpas = await this.api.list<Hpa>(HPA);
    await reconcileEach(await this.api.list<ScaledObject>(SCALED_OBJECT), async (scaled) => {
      const { uid, generation, annotations } = scaled.metadata;
      const hpa = hpas.find((each) => isOwnedBy(each, scaled));
      const switches = [annotations?.[PAUSED], pausedReplicasOf(scaled), isPaused(scaled), isActive(scaled)];
      const watched = JSON.stringify([generation, switches, hpa?.metadata.uid, hpa?.spec]);
      if (this.#reconciled.get(uid) !== watched) await this.#reconcile(scaled, hpa);
      this.#reconciled.set(uid, watched);
      await this.#loops.get(uid)?.step(scaled);
    });
  }

  async #reconcile(scaled: ScaledObject, hpa: Hpa | undefined): Promise<void> {
    const { uid, generation } = scaled.metadata;
    const pausing = asksForPause(scaled);
    if (pausing && !isPaused(scaled)) {
      this.#loops.delete(uid);
      if (hpa) await this.api.delete(hpa);
      return this.#report(scaled, 'True');
    }
    // A paused object whose target has another count gets its HPA and its loop back, and keeps them from then on.
    if (pausing && (await this.#hasPausedCount(scaled))) return;
    await this.#writeHpa(hpaFor(scaled), hpa);
    if (!hpa || this.#loops.get(uid)?.generation !== generation)
      this.#loops.set(uid, new ScaleLoop(this.api, generation, this.writeDelay));
    if (!pausing) await this.#report(scaled, 'False');
  }

  async #hasPausedCount(scaled: ScaledObject): Promise<boolean> {
    const count = pausedReplicasOf(scaled);
    return count === undefined || count === (await readScale(this.api, scaled));
  }

  async #writeHpa(wanted: Hpa, existing: Hpa | undefined): Promise<void> {
    if (existing) await this.api.send('PUT', await this.api.path(wanted), wanted);
    else await this.api.create(wanted);
  }

  async #report(scaled: ScaledObject, paused: 'True' | 'False'): Promise<void> {
    const conditions = [
      { type: 'Ready', status: 'True' },
      { type: 'Paused', status: paused },
    ];
    await this.api.patch(scaled, { status: { conditions } }, 'status');
  }
}

const isPaused = ({ status }: ScaledObject): boolean => conditionOf(status, 'Paused')?.status === 'True';
