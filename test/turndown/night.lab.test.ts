import { expect, test } from 'vitest';
import { minimalCrd } from '../../lab/crds.js';
import { consistently, eventually } from '../../lab/eventually.js';
import { anyChange } from '../../lab/fault-proxy.js';
import { isWorkload } from '../../lab/kinds.js';
import { MINUTE } from '../../src/api/duration.js';
import { type ControllerOptions, runCli } from '../support/cli.js';
import { Dice } from '../support/dice.js';
import { cronJob, daemonSet, deployment, object, policy, statefulSet } from '../support/objects.js';
import { openLab, startLoggedController } from '../support/open-lab.js';
import { hasSharedData } from '../support/shared-data.js';
import { changesIn } from '../support/traces.js';
import { DATABASES, database, scaledObject } from './fixtures.js';
import {
  applyRealManifests,
  endWindowAt,
  NIGHTS,
  runningApps,
  stateOf,
  statusOf,
  untilRunning,
} from './lab-helpers.js';

const lab = await openLab();

const ebbtide = (...args: string[]) => runCli([...args, '--kubeconfig', lab.kubeconfig]);
const run = (options?: ControllerOptions) => startLoggedController(lab, options);

const nights = (spec: object = {}) =>
  policy('Turndown', 'nights', { schedule: {}, keepAlive: [{ namespaces: ['monitoring'] }], ...spec });

async function fixedPool(name: string, options: Parameters<typeof lab.addPool>[1], hourlyPrice?: number) {
  const pool = await lab.addPool(name, options);
  // A short margin shortens the wait for binds in flight.
  const spec = { billing: { margin: '5s', hourlyPrice }, disruption: { evict: ['LocalStorage'] } };
  await lab.apply(policy('PoolPolicy', name, { ...pool.policy, autoscaler: 'None', ...spec }));
  return pool;
}

const untilNight = (nodes: number, apps: readonly string[]) =>
  eventually(async () => {
    expect(await lab.nodes()).toHaveLength(nodes);
    expect(await runningApps(lab)).toEqual(apps);
  });

test.skipIf(!hasSharedData)('real manifests on six fixed nodes go down to two, and wake as they were', async () => {
  await fixedPool('workers', { replicas: 6, cpu: 2, memory: '1780Mi' });
  await applyRealManifests(lab);
  await untilRunning(lab, 25);
  const before = await stateOf(lab);

  await lab.apply(nights());
  await run();
  await untilNight(2, [
    ...['alertmanager', 'alertmanager', 'alertmanager', 'blackbox-exporter', 'grafana', 'ingress-nginx'],
    ...['kube-state-metrics', 'prometheus', 'prometheus', 'prometheus-adapter', 'prometheus-adapter'],
    'prometheus-operator',
  ]);
  const kept = (await lab.pods()).filter(isWorkload).flatMap(({ spec }) => spec?.containers ?? []);
  const mebibytes = kept.reduce(
    (sum, { resources }) => sum + Number.parseInt(resources?.requests?.memory ?? '0', 10),
    0,
  );
  expect(mebibytes, 'one node could not hold it').toBeGreaterThan(1780);
  const { workloads } = JSON.parse((await ebbtide('plan', '-o', 'json')).stdout);
  expect(workloads).toContainEqual(
    expect.objectContaining({ name: 'ingress-nginx-controller', verdict: 'Awake', reason: 'Backend' }),
  );

  await endWindowAt(lab, Date.now());
  await eventually(async () => expect(await stateOf(lab)).toEqual(before));
});

test('kill -9 at random writes, and a controller that is stopped as the window starts and ends, lose nothing', async () => {
  await fixedPool('workers', { replicas: 6, min: 3, max: 8, cpu: 2 });
  await lab.apply(
    deployment('monitoring/board', { replicas: 3, cpu: '900m' }),
    deployment('shop/web', { replicas: 4, cpu: '900m' }),
    statefulSet('shop/db', { replicas: 2 }),
    deployment('shop/off', { replicas: 0 }),
    cronJob('shop/report'),
    cronJob('shop/paused', { spec: { suspend: true } }),
    daemonSet('shop/agent'),
  );
  await untilRunning(lab, 9);
  const before = await stateOf(lab);

  const dice = new Dice(Number(process.env.EBBTIDE_SEED ?? 1));
  const proxy = await lab.proxy();
  const start = () => run({ kubeconfig: proxy.kubeconfig });
  const crash = async (within: number) => {
    const doomed = await start();
    await proxy[dice.pick(['before', 'after'])](anyChange, () => doomed.kill(), dice.between(1, within));
  };

  await lab.apply(nights());
  await crash(10);
  await crash(10);
  const controller = await start();
  await untilNight(2, ['board', 'board', 'board']);
  await eventually(async () => expect(await statusOf(lab)).toMatchObject({ state: 'Down', sleeping: 5, pending: 0 }));
  const { nodes } = JSON.parse((await ebbtide('plan', '-o', 'json')).stdout);
  const staying = { verdict: 'Keep', reason: 'NoRoom', message: expect.stringContaining('monitoring/board') };
  expect(nodes, 'what is kept fits on no fewer').toMatchObject([staying, staying]);
  await eventually(() => {
    lab.clearWrites();
    return consistently(() => expect(changesIn(lab)).toEqual([]), { until: controller.passes() });
  });

  await controller.kill();
  await endWindowAt(lab, Date.now());
  await crash(6);
  await start();
  await eventually(async () => expect(await stateOf(lab)).toEqual(before));
});

test('the controller leaves its own node for a cheaper one, and deleting the policy undoes it all', async () => {
  const large = await fixedPool('large', { replicas: 2, cpu: 8 }, 0.4);
  const small = await fixedPool('small', { replicas: 0, cpu: 2 }, 0.1);
  await lab.apply(
    deployment('ebbtide/ebbtide', { labels: { 'app.kubernetes.io/name': 'ebbtide' } }),
    deployment('monitoring/board'),
    deployment('shop/web', { replicas: 2, cpu: 5 }),
  );
  await untilRunning(lab, 4);
  const before = await stateOf(lab);

  // The controller process plays the pod: it is killed at the eviction, and restarted once the new pod is ready.
  const ownPod = async () => (await lab.pods('app=ebbtide'))[0]?.metadata.name;
  const proxy = await lab.proxy();
  const POD_NAME = await ownPod();
  const first = await run({ kubeconfig: proxy.kubeconfig, env: { POD_NAME } });
  const evicted = proxy.after(new RegExp(`${POD_NAME}/eviction`), () => first.kill());
  await lab.apply(nights());
  await evicted;
  await eventually(async () => (await ownPod()) !== POD_NAME);
  await untilRunning(lab, 2);
  await run({ env: { POD_NAME: await ownPod() } });
  await untilNight(1, ['board', 'ebbtide']);
  expect([await large.replicas(), await small.replicas()]).toEqual([0, 1]);

  await lab.kubectl('delete', 'turndown', 'nights', '--timeout=60s');
  await eventually(async () => expect(await stateOf(lab)).toEqual(before));
});

test('nodes return ahead of the workloads, and wake and sleep override the schedule', async () => {
  const pool = await fixedPool('workers', { replicas: 2, cpu: 2 });
  await lab.apply(deployment('shop/web', { replicas: 2, cpu: '1500m' }), deployment('blog/site'));
  await untilRunning(lab, 3);
  await lab.apply(nights({ wakeAhead: '10m' }));
  await run();
  await untilNight(0, []);
  expect((await statusOf(lab))?.warnings).toEqual([expect.stringContaining('spec.keepAlive[0] matches nothing')]);

  expect(await ebbtide('wake', '--for', '1h', '--namespace', 'blog', '--wait')).toMatchObject({ code: 0 });
  await untilNight(1, ['site']);

  await endWindowAt(lab, Date.now() + 5 * MINUTE);
  await untilNight(2, ['site']);
  await eventually(async () => expect(await statusOf(lab)).toMatchObject({ state: 'Waking', sleeping: 1 }));
  const warmed = await pool.nodeNames();
  await endWindowAt(lab, Date.now() + 1000);
  await untilNight(2, ['site', 'web', 'web']);
  expect(await pool.nodeNames()).toEqual(warmed);

  expect(await ebbtide('sleep', '--for', '1h', '--namespace', 'shop', '--wait')).toMatchObject({ code: 0 });
  await untilNight(2, ['site']);
  expect(await ebbtide('sleep', 'nights', '--cancel', '--wait')).toMatchObject({ code: 0 });
  expect(await runningApps(lab)).toEqual(['site', 'web', 'web']);
});

test('HPA and KEDA targets and custom kinds sleep, and wake though an edit has dropped the kind', async () => {
  const [db, scaler] = [database('shop/db'), scaledObject('shop/scaler', 'worker')];
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const spec = { scaleTargetRef, minReplicas: 2, maxReplicas: 5 };
  const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'shop/web', { spec });
  const workloads = [deployment('shop/web', { replicas: 3 }), deployment('shop/worker', { replicas: 2 }), db, scaler];
  await lab.apply(minimalCrd(db), minimalCrd(scaler), workloads, hpa, nights({ customKinds: DATABASES }));
  const untilThey = (are: object[]) =>
    eventually(async () => expect(await Promise.all(workloads.map((each) => lab.api.get(each)))).toMatchObject(are));
  const rights = { customKinds: [{ group: 'example.com', resource: 'databases' }] };

  const controller = await run(rights);
  const paused = { metadata: { annotations: { 'autoscaling.keda.sh/paused-replicas': '0' } } };
  await untilThey([{ spec: { replicas: 0 } }, { spec: { replicas: 0 } }, { spec: { instances: 0 } }, paused]);
  await controller.stop();

  await lab.cluster.patch(NIGHTS, { spec: { customKinds: [], schedule: { during: [] } } });
  await run(rights);
  await untilThey([{ spec: { replicas: 3 } }, { spec: { replicas: 2 } }, { spec: { instances: 2 } }, {}]);
  expect((await lab.api.get(scaler))?.metadata.annotations).toBeUndefined();
  expect(lab.writes().filter(({ resource }) => resource.startsWith('horizontalpodautoscalers'))).toEqual([]);
});

test('a bad cron, zone or window is refused by name, and puts nothing to sleep', async () => {
  await lab.apply(deployment('shop/web'), nights({ schedule: { timeZone: 'Mars/Olympus' } }));
  await run();
  const refuses = (message: RegExp) =>
    eventually(async () =>
      expect((await statusOf(lab))?.conditions).toMatchObject([
        { status: 'False', message: expect.stringMatching(message) },
      ]),
    );
  await refuses(/spec\.schedule\.timeZone.*Mars\/Olympus/);
  await lab.cluster.patch(NIGHTS, {
    spec: { schedule: { timeZone: 'UTC', during: [{ start: '0 25 * * *', end: '0 8 * * *' }] } },
  });
  await refuses(/during\[0\]\.start.*25/);
  const misspelt = lab.cluster.patch(NIGHTS, { spec: { schedule: { during: [{ hours: 'Mon-Fry 20:00-06:00' }] } } });
  await expect(misspelt).rejects.toThrow(/during\[0\]\.hours/);
  expect(await ebbtide('wake', '--for', '1h')).toMatchObject({ code: 1, stderr: expect.stringContaining('invalid') });
  expect(lab.writes().filter(({ resource }) => resource === 'deployments')).toEqual([]);
});
