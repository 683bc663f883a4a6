import { afterAll, expect, test } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { FaultRun, LAB_OPTIONS } from '../../lab/faults/fault-run.js';
import { FAULTS } from '../../lab/faults/faults.js';
import { isReady } from '../../lab/kinds.js';
import { startLab } from '../../lab/lab.js';
import { pod } from '../support/objects.js';

const SEED = 1;
const FAULT_DURATION = 1000;

const lab = await startLab(LAB_OPTIONS);
afterAll(() => lab.stop());
const faultRun = await FaultRun.start(lab, SEED, FAULT_DURATION);

test.each(Object.keys(FAULTS))('no invariant is broken with: %s', async (fault) => {
  await faultRun.inject(fault);
  expect(await faultRun.violations()).toEqual([]);
});

test('every feature has been at work, every workload is back in the morning, and restore leaves no trace', {
  timeout: 600_000,
}, async () => {
  await faultRun.exerciseAll();
  await faultRun.wakeCheck();
  expect(await faultRun.leftovers()).not.toEqual([]);
  expect(await faultRun.restore()).toEqual([]);
  expect(await faultRun.violations()).toEqual([]);
});

test("the controller's memory is sampled, for the soak to check", async () => {
  const { data, code, rss } = await eventually(() => faultRun.context.replicas[0].memory[0] ?? false);
  expect(Math.min(data, code, rss - data - code)).toBeGreaterThan(1);
});

test('the checker reports a protected pod being evicted', async () => {
  await eventually(async () => {
    for (const pod of await lab.pods()) {
      if (pod.metadata.namespace === 'experiments' && isReady(pod)) await lab.api.evict(pod);
    }
    expect((await faultRun.violations()).join()).toMatch(/protected Pod experiments\/trial-.* was moved/);
  });
});

test('the checker reports a run being killed', async () => {
  const run = pod('shop/doomed', { cpu: 0, podSpec: { restartPolicy: 'Never' } });
  await lab.apply(run);
  await lab.api.evict({ ...run, metadata: { name: 'doomed', namespace: 'shop' } });
  expect((await faultRun.violations()).join()).toMatch(/the run of Pod shop\/doomed was killed/);
});
