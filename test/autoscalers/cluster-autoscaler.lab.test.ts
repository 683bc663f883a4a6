import { expect, test } from 'vitest';
import { startClusterAutoscaler } from '../../lab/autoscalers/cluster-autoscaler.js';
import { eventually } from '../../lab/eventually.js';
import { SECOND } from '../../src/api/duration.js';
import { runCli } from '../support/cli.js';
import { policy } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { Harness, HOURLY, hasScaleDownDisabled, poolPolicy } from './harness.js';

const lab = await openLab();
const harness = new Harness(lab);

test('a charge that is missed because of a scale-up is counted, and the node goes afterwards', async () => {
  const pool = await lab.addPool('workers', { min: 0, max: 5 });
  const { timers } = startClusterAutoscaler(lab, [pool], { delayAfterAdd: 600 });
  const workers = { nodeSelector: pool.policy.nodeSelector, autoscaler: 'ClusterAutoscaler' };
  await lab.apply(poolPolicy('workers', workers, ['Empty'], { billing: HOURLY }));
  const controller = await harness.startController();
  const unseed = await harness.seed(workers, 1);
  await unseed();
  await eventually(async () => expect(await harness.status('workers')).toMatchObject({ held: 1 }));

  const missed = async () => {
    const metrics = await controller.metrics();
    return Number(/^ebbtide_missed_boundaries_total\{pool="workers"\} (\d+)$/m.exec(metrics)?.[1]);
  };
  expect(await missed()).toBe(0);
  // A controller that is slow to see the first charge coming has missed nothing, and is given another.
  let boundary = 0;
  await eventually(async () => {
    const paid = (await harness.nodesOf(workers)).find(hasScaleDownDisabled);
    if (paid && Date.now() > boundary) boundary = await harness.chargeIn(paid, 2 * SECOND);
    expect(await missed()).toBe(1);
  });
  timers.delayAfterAdd = 0;
  await harness.untilSize(workers, 0);
});

test("a pool's minimum is reported, lowered for a turndown, and restored", async () => {
  const pool = await lab.addPool('workers', { replicas: 1, min: 1, max: 5 });
  startClusterAutoscaler(lab, [pool]);
  const workers = { ...pool.policy, autoscaler: 'ClusterAutoscaler' };
  const { metadata } = (await pool.deployment()) ?? {};
  await lab.apply(poolPolicy('workers', workers, ['Empty']));
  const controller = await harness.startController();
  await eventually(async () =>
    expect((await harness.status('workers'))?.blocked).toMatchObject([
      { reason: 'MinNodes', message: "PoolPolicy workers is at its provider's minimum of 1 node" },
    ]),
  );

  await lab.apply(policy('Turndown', 'nights', { schedule: {} }));
  await harness.untilSize(workers, 0);
  await controller.kill();
  expect(await runCli(['restore', '--yes', '--kubeconfig', lab.kubeconfig])).toMatchObject({ code: 0 });
  expect((await pool.deployment())?.metadata.annotations).toEqual(metadata?.annotations);
  await harness.seed(workers, 2);
});
