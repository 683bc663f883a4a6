import { expect, test } from 'vitest';
import { attachCloud } from '../../../lab/clouds/attach.js';
import { FakeEks } from '../../../lab/clouds/eks.js';
import type { FakeCloud } from '../../../lab/clouds/fake-cloud.js';
import { FakeGke } from '../../../lab/clouds/gke.js';
import { FakeOvh } from '../../../lab/clouds/ovh.js';
import { eventually } from '../../../lab/eventually.js';
import { SECOND } from '../../../src/api/duration.js';
import { ZONE_LABEL } from '../../../src/model/names.js';
import { deployment, pod, policy } from '../../support/objects.js';
import { openLab, startLoggedController } from '../../support/open-lab.js';

const lab = await openLab();

async function manage(cloud: FakeCloud, spec: object) {
  await lab.apply(policy('PoolPolicy', 'workers', { nodeSelector: cloud.nodeSelector, provider: cloud.spec, ...spec }));
  const controller = await startLoggedController(lab, { env: cloud.env });
  await controller.ready();
  return controller;
}

async function runningPods(namespace: string) {
  const pods = await lab.pods();
  return pods.filter(({ metadata, status }) => {
    return metadata.namespace === namespace && status?.phase === 'Running' && !metadata.deletionTimestamp;
  });
}

test.for([
  { name: 'OVH', Fake: FakeOvh, min: 2 },
  { name: 'EKS', Fake: FakeEks, min: 2 },
  // With its autoscaler off, a GKE pool has no minimum.
  { name: 'GKE', Fake: FakeGke, min: 0 },
])(
  '$name: a turndown keeps only the node that monitoring is on, and waking brings the rest back',
  async ({ Fake, min }) => {
    const cloud = await attachCloud<FakeCloud>(lab, new Fake({ size: 3, min }));
    await lab.apply(deployment('shop/web', { replicas: 3, cpu: 2 }), deployment('monitoring/grafana', { replicas: 1 }));
    await eventually(async () => (await runningPods('shop')).length === 3);
    const grafana = await eventually(async () => (await runningPods('monitoring'))[0] ?? false);
    const controller = await manage(cloud, { autoscaler: 'None' });

    cloud.inject({ on: /DELETE node|Terminate|deleteInstances/, result: 'LoseReply' });
    const keepAlive = [{ namespaces: ['monitoring'] }];
    await lab.apply(policy('Turndown', 'nights', { schedule: {}, keepAlive }));
    await eventually(() => expect([cloud.min, cloud.size, cloud.living().length]).toEqual([0, 1, 1]));
    expect((await lab.nodes()).map(({ metadata }) => metadata.name)).toEqual([grafana.spec?.nodeName]);
    expect(await runningPods('shop')).toEqual([]);

    await lab.apply(policy('Turndown', 'nights', { schedule: { during: [{ until: '2020-01-01' }] }, keepAlive }));
    await eventually(async () => (await runningPods('shop')).length === 3);
    await eventually(() => expect([cloud.min, cloud.size, cloud.max]).toEqual([min, 3, 6]));
    expect(await runningPods('monitoring')).toMatchObject([{ metadata: { uid: grafana.metadata.uid } }]);
    expect(cloud.history.map(({ state, victim = false }) => [state, victim]).sort()).toEqual([
      ...Array(2).fill(['Gone', false]),
      ...Array(3).fill(['Running', false]),
    ]);
    expect(controller.output()).not.toMatch(/lab-secret|lab-access-token/);
  },
);

test('EKS: a turndown that starts during an upgrade keeps the zones even, and wakes without the surge', async () => {
  const cloud = await attachCloud(lab, new FakeEks({ size: 6, zones: 3 }));
  const podSpec = { nodeSelector: { [ZONE_LABEL]: 'eu-west-1a' } };
  await lab.apply(deployment('shop/web', { replicas: 1 }));
  await eventually(async () => (await runningPods('shop')).length === 1);
  cloud.startUpgrade();
  await manage(cloud, { autoscaler: 'None' });
  const keepAlive = [{ namespaces: ['monitoring'] }];
  await lab.apply(policy('Turndown', 'nights', { schedule: {}, keepAlive }));
  await eventually(async () => (await runningPods('shop')).length === 0);
  expect(cloud.size).toBe(12);

  // These pods can only run on the two nodes of one zone that will outlast the upgrade.
  for (const machine of cloud.history.slice(0, 6)) await lab.machines.delete(cloud.nodeOf(machine).name);
  await lab.apply(deployment('monitoring/prometheus', { replicas: 2, cpu: 3, podSpec }));
  await eventually(async () => (await runningPods('monitoring')).length === 2);
  const kept = (await runningPods('monitoring')).map(({ metadata }) => ({ metadata: { uid: metadata.uid } }));
  cloud.finishUpgrade();
  await eventually(() => expect([cloud.size, cloud.living().length]).toEqual([4, 4]));

  await lab.apply(policy('Turndown', 'nights', { schedule: { during: [{ until: '2020-01-01' }] }, keepAlive }));
  await eventually(async () => (await lab.nodes()).length === 6);
  expect([cloud.size, cloud.max]).toEqual([6, 6]);
  expect(cloud.history.filter(({ victim }) => victim)).toEqual([]);
  expect(await runningPods('monitoring')).toMatchObject(kept);
});

test('OVH: a second job reuses the paid node, which goes just before its next charge', async () => {
  const [period, margin] = [20 * SECOND, 6 * SECOND];
  const cloud = await attachCloud(lab, new FakeOvh({ size: 0 }));
  await manage(cloud, {
    autoscaler: 'Ebbtide',
    billing: { period: `${period}ms`, margin: `${margin}ms`, anchor: 'Launch' },
    disruption: { consolidationPolicy: ['Empty'], consolidateAfter: '0s' },
  });
  for (const name of ['first', 'second']) {
    await lab.apply(pod(`jobs/${name}`, { cpu: 3, runFor: 1, podSpec: { restartPolicy: 'Never' } }));
    await eventually(async () => (await lab.pods()).every(({ status }) => status?.phase === 'Succeeded'));
  }
  await eventually(() => cloud.living().length === 0);

  expect(cloud.history).toHaveLength(1);
  const [{ launchedAt = 0, removedAt = 0 } = {}] = cloud.history;
  // A loaded machine may miss one boundary. The node must then use that period too, and leave before the next.
  expect((removedAt - launchedAt) % period).toBeGreaterThan(period - margin - SECOND);
});
