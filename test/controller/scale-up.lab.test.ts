import { expect, test } from 'vitest';
import type { MachinePool } from '../../lab/cluster-api/pool.js';
import { eventually } from '../../lab/eventually.js';
import { MINUTE } from '../../src/api/duration.js';
import { startController } from '../support/cli.js';
import { daemonSet, deployment, pod, policy } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { recordOf, storedPolicy } from '../support/traces.js';

const lab = await openLab();

const grown = (pool: MachinePool, spec = {}) =>
  policy('PoolPolicy', pool.name, { ...pool.policy, autoscaler: 'Ebbtide', ...spec });
const running = async (app: string) =>
  (await lab.pods(`app=${app}`)).filter(({ status }) => status?.phase === 'Running');

test('a pool grows from zero by what its pods need beside DaemonSets, counting nodes that still boot', async () => {
  const pool = await lab.addPool('workers', { cpu: 4, bootSeconds: 3 });
  await lab.apply(daemonSet('agent', { cpu: '500m' }), grown(pool));
  await (await startController(lab)).ready();
  await lab.apply(deployment('web', { replicas: 3, cpu: 2 }));
  await eventually(async () => expect(await running('web')).toHaveLength(3));
  await eventually(async () => expect(recordOf(await storedPolicy(lab, 'workers')).launch).toBeUndefined());
  expect(pool.history).toHaveLength(3);
});

test.each([
  ['is out of stock', { outOfStock: true }],
  ['boots too slowly', { bootSeconds: 600 }],
])('when the preferred pool %s, its launch is withdrawn and the next weight is tried', async (_, trouble) => {
  const [spot, fallback] = [await lab.addPool('spot'), await lab.addPool('fallback')];
  Object.assign(spot, trouble);
  await lab.apply(grown(spot, { weight: 10, launchTimeout: '3s' }), grown(fallback), deployment('web', { cpu: 3 }));
  const controller = await startController(lab);
  await eventually(async () =>
    expect((await running('web')).map(({ spec }) => spec?.nodeName)).toEqual(['fallback-1']),
  );
  await eventually(async () => expect([await spot.replicas(), await spot.machines()]).toEqual([0, []]));

  const after = await storedPolicy(lab, 'spot');
  expect(recordOf(after).backoff?.failures).toBe(1);
  expect(Date.parse(after.status?.backoffUntil ?? '')).toBeGreaterThan(Date.now() + 3 * MINUTE);
  expect(spot.history).toHaveLength(1);
  const metrics = await controller.metrics();
  expect(metrics).toContain('ebbtide_launch_failures_total{pool="spot"} 1');
  expect(metrics).toContain('ebbtide_evictions_total{pool="spot",reason="Underweight"} 0');
  expect(metrics).toContain('ebbtide_dry_run 0');
});

test('pods that fit no pool, are gated or pass maxNodes launch nothing, and the status says why', async () => {
  const pool = await lab.addPool('workers', { cpu: 4, replicas: 1 });
  await lab.apply(
    pod('busy', { cpu: 3, node: 'workers-1' }),
    pod('huge', { cpu: 64 }),
    pod('gated', { cpu: 3, spec: { schedulingGates: [{ name: 'example.com/later' }] } }),
    deployment('web', { replicas: 2, cpu: 3 }),
    grown(pool, { maxNodes: 2 }),
  );
  await startController(lab);
  await eventually(async () => expect(await running('web')).toHaveLength(1));
  await eventually(async () =>
    expect((await storedPolicy(lab, 'workers')).status?.warnings).toEqual([
      expect.stringMatching(/default\/gated .*scheduling gate/),
      expect.stringMatching(/default\/huge .*no pool can add a node/),
      expect.stringMatching(/default\/web-.*maximum of 2 nodes/),
    ]),
  );
  expect(pool.history).toHaveLength(2);
});
