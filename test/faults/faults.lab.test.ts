import { afterAll, expect, test } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { FAULTS } from '../../lab/faults/faults.js';
import { LAB_OPTIONS, Trial } from '../../lab/faults/trial.js';
import { isReady } from '../../lab/kinds.js';
import { startLab } from '../../lab/lab.js';
import { pod } from '../support/objects.js';

const SEED = 1;
const PATIENCE = 1000;

const lab = await startLab(LAB_OPTIONS);
afterAll(() => lab.stop());
const trial = await Trial.start(lab, SEED, PATIENCE);

test.each(Object.keys(FAULTS))('every promise is kept with: %s', async (fault) => {
  await trial.suffer(fault);
  expect(await trial.violations()).toEqual([]);
});

test('every feature has been at work, every workload is back in the morning, and restore leaves no trace', {
  timeout: 600_000,
}, async () => {
  await trial.exerciseAll();
  await trial.rollCall();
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

test('the judge sees a run being killed', async () => {
  const run = pod('shop/doomed', { cpu: 0, podSpec: { restartPolicy: 'Never' } });
  await lab.apply(run);
  await lab.api.evict({ ...run, metadata: { name: 'doomed', namespace: 'shop' } });
  expect((await trial.violations()).join()).toMatch(/the run of Pod shop\/doomed was killed/);
});
