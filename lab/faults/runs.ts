import type { Dice } from '../../test/support/dice.js';
import { job, object, pod } from '../../test/support/objects.js';
import { minimalCrd } from '../crds.js';
import { isFinished } from '../kinds.js';
import type { Lab } from '../lab.js';
import type { Actor } from '../world.js';
import { TOLERATES_UNREACHABLE } from './apps.js';

/** A custom kind whose pods run once, like a CI system's runners. */
const PIPELINE = { apiVersion: 'ci.lab.example/v1', kind: 'Pipeline' };
const RUN_LABELS = { 'runs-once': 'true' };

/** Users who start Jobs and pipelines, and delete each only after it has finished. */
export class Runs implements Actor {
  #steps = 0;

  constructor(
    private readonly lab: Lab,
    private readonly dice: Dice,
  ) {}

  install(): Promise<void> {
    return this.lab.apply(minimalCrd(PIPELINE));
  }

  async step(): Promise<void> {
    const { dice, lab } = this;
    const serial = ++this.#steps;
    const common = { labels: RUN_LABELS, tolerations: [TOLERATES_UNREACHABLE] };
    // Draw all random numbers first, so that a step which fails does not change the steps after it.
    const report = dice.maybe(0.08, () => ({ ...common, cpu: dice.between(1, 3), runFor: dice.between(1, 4) }));
    const build = dice.maybe(0.1, () => ({ ...common, cpu: '300m', runFor: dice.between(6, 12) }));

    if (report) await lab.apply(job(`shop/report-${serial}`, report));
    if (build) {
      const metadata = { name: `build-${serial}`, namespace: 'shop' };
      const owner = await lab.api.create({ ...PIPELINE, metadata });
      await lab.apply(pod(`shop/${metadata.name}`, { ...build, owner, podSpec: { restartPolicy: 'Never' } }));
    }
    await this.#deleteFinished();
  }

  async #deleteFinished(): Promise<void> {
    for (const { metadata } of (await this.lab.pods('runs-once')).filter(isFinished)) {
      for (const { apiVersion, kind, name } of metadata.ownerReferences ?? []) {
        const owner = object(apiVersion, kind, `shop/${name}`);
        await this.lab.api.delete(owner, { preconditions: {}, propagationPolicy: 'Background' });
      }
    }
  }
}
