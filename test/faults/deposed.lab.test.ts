import { expect, test } from 'vitest';
import { consistently, eventually } from '../../lab/eventually.js';
import { startController } from '../support/cli.js';
import { pod, policy } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';

const lab = await openLab({ scheduler: false, controllerManager: false });

test('a leader that thaws in the middle of a removal does not finish it', async () => {
  const pool = await lab.addPool('workers', { replicas: 1 });
  const proxy = await lab.proxy();
  const first = await startController(lab, [], { kubeconfig: proxy.kubeconfig });
  const frozen = proxy.after(/PATCH .*\/machines\//, () => first.freeze());
  const disruption = { consolidationPolicy: ['Empty'], consolidateAfter: '0s' };
  const spec = { ...pool.policy, autoscaler: 'None', billing: { margin: '1s' }, disruption };
  await lab.apply(policy('PoolPolicy', 'workers', spec));
  await frozen;

  // The next leader finds the node in use, and removes the Machine's delete annotation.
  await lab.apply(pod('late', { node: 'workers-1' }));
  await startController(lab);
  await eventually(async () => expect((await pool.machines())[0]?.metadata.annotations).toBeUndefined());

  first.thaw();
  await eventually(() => first.logs.some(({ action, request }) => action === 'CallProvider' || request));
  await consistently(async () => expect(await pool.replicas()).toBe(1), { until: first.passes() });
});
