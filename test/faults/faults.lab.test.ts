import { afterAll, expect, test } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { FAULTS } from '../../lab/faults/faults.js';
import { Trial } from '../../lab/faults/trial.js';
import { isReady } from '../../lab/kinds.js';
import { startLab } from '../../lab/lab.js';

const SEED = 1;
const PATIENCE = 1000;

const lab = await startLab({ storage: 'json' });
afterAll(() => lab.stop());
const trial = await Trial.start(lab, SEED, PATIENCE);

test.each(Object.keys(FAULTS))('every promise is kept with: %s', async (fault) => {
  await trial.suffer(fault);
  expect(await trial.violations()).toEqual([]);
});

test('every feature has been at work, and restore leaves no trace', { timeout: 600_000 }, async () => {
  await trial.exerciseAll();
  expect(await trial.traces()).not.toEqual([]);
  expect(await trial.restore()).toEqual([]);
  expect(await trial.violations()).toEqual([]);
});

test("the controller's memory is sampled, for the soak to judge", async () => {
  const { data, code, rss } = await eventually(() => trial.stage.replicas[0].memory[0] ?? false);
  expect(Math.min(data, code, rss - data - code)).toBeGreaterThan(1);
});

test('the judge sees a protected pod being evicted', async () => {
  await eventually(async () => {
    for (const pod of await lab.pods()) {
      if (pod.metadata.namespace === 'experiments' && isReady(pod)) await lab.api.evict(pod);
    }
    expect((await trial.violations()).join()).toMatch(/protected Pod experiments\/trial-.* was moved/);
  });
});
