import { expect, test } from 'vitest';
import type { MachinePool } from '../../lab/cluster-api/pool.js';
import { eventually } from '../../lab/eventually.js';
import { runCli } from '../support/cli.js';
import { deployment, policy } from '../support/objects.js';
import { openLab, startLoggedController } from '../support/open-lab.js';
import { asleep } from '../turndown/fixtures.js';
import { untilRunning } from '../turndown/lab-helpers.js';

const lab = await openLab();

const ebbtide = (...args: string[]) => runCli([...args, '--kubeconfig', lab.kubeconfig]);

/** A short margin shortens the wait for binds in flight. */
const managing = (pool: MachinePool, disruption: object = {}) =>
  policy('PoolPolicy', pool.name, { ...pool.policy, autoscaler: 'Ebbtide', billing: { margin: '5s' }, disruption });

const warnings = () => lab.kubectl('get', 'poolpolicy', 'workers', '-o', 'jsonpath={.status.warnings}');
const podNames = async () => (await lab.pods()).map(({ metadata }) => metadata.name).sort();

test('a paused Cluster has no node drained until it is resumed', async () => {
  const pool = await lab.addPool('workers', { replicas: 2 });
  await lab.apply(deployment('web', { replicas: 2, cpu: 1 }));
  await untilRunning(lab, 2);
  const before = await podNames();
  await pool.pauseCluster();
  await lab.apply(managing(pool, { consolidationPolicy: ['Empty', 'Underutilized'], consolidateAfter: '0s' }));
  const controller = await startLoggedController(lab);
  await eventually(async () => expect(await warnings()).toContain('the Cluster is paused'));
  const plan = JSON.parse((await ebbtide('plan', '-o', 'json')).stdout);
  expect(plan.warnings).toContainEqual(expect.stringContaining('the Cluster is paused'));
  expect(plan.nodes).toContainEqual(expect.objectContaining({ verdict: 'Keep', reason: 'ProviderBusy' }));
  await controller.passes();
  expect([await podNames(), await pool.replicas()]).toEqual([before, 2]);

  pool.clusterPaused = false;
  await eventually(async () => expect(await pool.replicas()).toBe(1));
});

test('a pending pod gets exactly one node during a rollout', async () => {
  const pool = await lab.addPool('workers', { replicas: 1 });
  await pool.startRollout();
  await lab.apply(deployment('web', { replicas: 2, cpu: 3 }), managing(pool));
  await untilRunning(lab, 2);
  await startLoggedController(lab);
  pool.bootSeconds = 1;
  await lab.kubectl('scale', 'deployment/web', '--replicas=3');
  await untilRunning(lab, 3);
  expect(await pool.replicas()).toBe(2);
  expect(await warnings()).toContain('is rolling out');
});

test('restore at night gives back the size of a pool that ebbtide grows, or says why it cannot', async () => {
  const pool = await lab.addPool('workers', { replicas: 2 });
  await lab.apply(deployment('web', { replicas: 2, cpu: 3 }));
  await untilRunning(lab, 2);
  await lab.apply(managing(pool), policy('Turndown', 'nights', { schedule: {} }));
  const controller = await startLoggedController(lab);
  await eventually(async () => expect(await pool.machines()).toEqual([]));
  await controller.stop();

  await pool.pauseCluster();
  const refused = await ebbtide('restore', '--yes', '--timeout', '2s');
  expect(refused.code).toBe(1);
  expect(refused.stderr).toContain('its size is 0, and was 2 before the turndown: the Cluster is paused');

  Object.assign(pool, { clusterPaused: false, outOfStock: true });
  const short = await ebbtide('restore', '--yes', '--timeout', '5s');
  expect([short.code, await pool.replicas()]).toEqual([1, 2]);
  expect(short.stderr).toMatch(/started 0 of 2 machines: .*Insufficient capacity/);

  pool.outOfStock = false;
  await untilRunning(lab, 2);
  expect(await ebbtide('restore', '--yes')).toMatchObject({ code: 0 });
});

test('restore releases the fields that it sets, and names a sleeping workload whose record is gone', async () => {
  const names = ['known', 'lost'];
  await lab.apply(names.map((name) => deployment(name, { replicas: 1 })));
  for (const name of names) {
    const { metadata } = deployment(name, asleep(1));
    const patch = JSON.stringify({ metadata: { annotations: metadata.annotations }, spec: { replicas: 0 } });
    await lab.kubectl('patch', 'deployment', name, '--field-manager=ebbtide', '--type=merge', '-p', patch);
  }
  await lab.kubectl('annotate', 'deployment', 'lost', 'ebbtide.dev/record-');
  // Its ReplicaSet would otherwise hold a copy of the record.
  await lab.kubectl('delete', 'replicaset', '--all');

  const { code, stdout, stderr } = await ebbtide('restore', '--yes', '-o', 'json');
  expect([code, JSON.parse(stdout).left]).toEqual([1, ['Deployment default/lost']]);
  expect(stderr).toContain('Deployment default/lost: it is asleep');
  const known = await lab.api.get(deployment('known'));
  expect(known?.spec).toMatchObject({ replicas: 1 });
  expect(known?.metadata.managedFields?.map(({ manager }) => manager)).not.toContain('ebbtide');
});
