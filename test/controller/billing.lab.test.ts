import { expect, test } from 'vitest';
import type { MachinePool } from '../../lab/cluster-api/pool.js';
import { consistently, eventually } from '../../lab/eventually.js';
import { runCli, startController } from '../support/cli.js';
import { pod, policy } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { changesIn, isSteered, nodeOf, ownTaints, podNamed, storedPolicy } from '../support/traces.js';

const lab = await openLab();

const PERIOD = 24_000;
const MARGIN = 7000;

const hourly = (pool: MachinePool, billing = {}, spec = {}) =>
  policy('PoolPolicy', pool.name, {
    ...pool.policy,
    autoscaler: 'Ebbtide',
    billing: { period: `${PERIOD}ms`, margin: `${MARGIN}ms`, hourlyPrice: 0.51, ...billing },
    disruption: { consolidationPolicy: ['Empty'] },
    ...spec,
  });

const phaseOf = async (name: string) => (await podNamed(lab, name))?.status?.phase;

test('one short job costs one period, and so do two with a pause between them', async () => {
  const [once, twice] = [await lab.addPool('once'), await lab.addPool('twice')];
  await lab.apply(hourly(once), hourly(twice));
  await (await startController(lab)).ready();
  const job = (name: string, pool: string) => pod(name, { cpu: 3, runFor: 3, nodeSelector: { pool } });

  await lab.apply(job('only', 'once'), job('first', 'twice'));
  await eventually(async () => (await phaseOf('first')) === 'Succeeded');
  await eventually(async () => (await lab.nodes('pool=twice')).every(isSteered));
  await lab.apply(job('second', 'twice'));
  await eventually(async () => (await phaseOf('second')) === 'Succeeded');
  await eventually(async () => (await lab.nodes()).length === 0);

  for (const pool of [once, twice]) {
    expect(pool.history).toHaveLength(1);
    const [{ launchedAt, deletedAt = Number.NaN }] = pool.history;
    // A Machine's creation time is rounded down to the second, and so its boundary is up to a second early.
    expect(deletedAt - launchedAt).toBeGreaterThan(PERIOD - MARGIN - 1000);
    expect(deletedAt - launchedAt).toBeLessThan(PERIOD);
  }
});

test('an idle paid node takes a pod only when the busy ones have no room', async () => {
  const pool = await lab.addPool('workers', { replicas: 2 });
  await lab.apply(pod('busy', { cpu: 2, node: 'workers-1' }), hourly(pool, { period: '1h', margin: '2m' }));
  await startController(lab);
  await eventually(async () => expect((await lab.nodes()).map(ownTaints)).toEqual([[], ['PreferNoSchedule']]));

  await lab.apply(pod('small', { cpu: 1 }));
  expect(await nodeOf(lab, 'small')).toBe('workers-1');
  await lab.apply(pod('large', { cpu: 3 }));
  expect(await nodeOf(lab, 'large')).toBe('workers-2');
  await eventually(async () => expect((await lab.nodes()).flatMap(ownTaints)).toEqual([]));
  expect(pool.history).toHaveLength(2);
});

test('thirty idle nodes that are due at one clock boundary are all removed before it', async () => {
  const pool = await lab.addPool('workers', { replicas: 30 });
  await (await startController(lab)).ready();
  const period = 15_000;
  // Start early in a period, so that the boundary to meet is known.
  await eventually(() => Date.now() % period < period - MARGIN - 3000);
  const boundary = Math.ceil(Date.now() / period) * period;
  await lab.apply(hourly(pool, { period: '15s', anchor: 'Clock' }));
  await eventually(async () => (await pool.replicas()) === 0);

  const resizes = lab.writes().filter(({ resource, code }) => resource === 'machinedeployments' && code === 200);
  expect(resizes.length).toBeGreaterThan(0);
  for (const { at } of resizes) {
    expect(at).toBeGreaterThan(boundary - MARGIN);
    expect(at).toBeLessThan(boundary);
  }
});

test('a settled cluster sees no writes but the lease, and restore leaves its nodes as they were', async () => {
  const pool = await lab.addPool('workers', { replicas: 3, taints: [{ key: 'team', effect: 'PreferNoSchedule' }] });
  await lab.kubectl('annotate', 'node', 'workers-3', 'ebbtide.dev/launched-at=2026-01-01T00:00:00Z');
  const described = async () =>
    (await lab.nodes()).map(({ metadata: { name, labels, annotations }, spec }) => ({
      name,
      labels,
      annotations,
      spec,
    }));
  const before = await described();
  await lab.apply(pod('busy', { node: 'workers-3' }), hourly(pool, { period: '1h', margin: '2m' }));
  const controller = await startController(lab);
  await eventually(async () => expect((await storedPolicy(lab, 'workers')).status?.held).toBe(2));
  await eventually(() => Date.now() - (changesIn(lab).at(-1)?.at ?? 0) > 1000);
  lab.clearWrites();
  await consistently(() => expect(changesIn(lab)).toEqual([]), { duration: 3000, until: controller.passes() });
  expect(await described()).not.toEqual(before);

  const metrics = await controller.metrics();
  expect(metrics).toContain('ebbtide_nodes{pool="workers",verdict="Hold"} 2');
  expect(metrics).toContain('ebbtide_hourly_cost{pool="workers"} 1.53');

  expect(await controller.stop()).toBe(0);
  expect(await runCli(['restore', '--yes', '--kubeconfig', lab.kubeconfig])).toMatchObject({ code: 0, stderr: '' });
  expect(await described()).toEqual(before);
  const { metadata, spec } = await storedPolicy(lab, 'workers');
  expect([spec?.suspend, metadata.finalizers, metadata.annotations]).toEqual([true, undefined, undefined]);
});

test('deleting the policy takes its marks off, and a dry run makes none', async () => {
  const pool = await lab.addPool('workers', { replicas: 1 });
  await lab.apply(hourly(pool, { period: '1h', margin: '2m' }));
  const dry = await startController(lab, ['--dry-run']);
  await eventually(() => dry.logs.some(({ dryRun, reason }) => dryRun && reason === 'PaidTime'));
  await dry.stop();
  expect(lab.writes()).toEqual([]);

  await startController(lab);
  await eventually(async () => (await lab.nodes()).every(isSteered));
  await lab.kubectl('delete', 'poolpolicy', 'workers');
  const [node] = await lab.nodes();
  expect(ownTaints(node)).toEqual([]);
  expect(Object.keys(node.metadata.annotations ?? {}).filter((key) => key.startsWith('ebbtide'))).toEqual([]);
});
