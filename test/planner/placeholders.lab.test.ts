import { expect, test } from 'vitest';
import { consistently, eventually } from '../../lab/eventually.js';
import { isReady } from '../../lab/kinds.js';
import type { KubeObject } from '../../src/model/wire.js';
import { startController } from '../support/cli.js';
import { namespace, node, pod, policy } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { changesIn, nodeOf } from '../support/traces.js';

const lab = await openLab();
await lab.apply(namespace('ebbtide', { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } }));

const placeholders = () => lab.pods('ebbtide.dev/placeholder-kind');

const ready = (count: number) =>
  eventually(async () => {
    const pods = await placeholders();
    expect(pods.map(isReady)).toEqual(Array(count).fill(true));
    return pods;
  });

const expectStatus = (object: KubeObject, status: object) =>
  eventually(async () => expect((await lab.api.get(object))?.status).toMatchObject(status));

test('a workload pod preempts Headroom without waiting for a boot, and the placeholder then brings a node', async () => {
  const pool = await lab.addPool('workers', { replicas: 1, cpu: 4 });
  const [first] = await pool.nodeNames();
  const spare = policy('Headroom', 'spare', { replicas: 1, resources: { cpu: 3, memory: '1Gi' } });
  await lab.apply(policy('PoolPolicy', 'workers', { ...pool.policy, autoscaler: 'Ebbtide' }), spare);
  await startController(lab);
  await expectStatus(spare, { wanted: 1, ready: 1, conditions: [{ type: 'Ready', status: 'True' }] });

  pool.stalled = true;
  await lab.apply(pod('workload', { cpu: 3 }));
  expect(await nodeOf(lab, 'workload')).toBe(first);
  await expectStatus(spare, { ready: 0, conditions: [{ status: 'False', reason: 'Unschedulable' }] });

  pool.stalled = false;
  const [displaced] = await ready(1);
  expect((await pool.nodeNames()).sort()).toEqual([first, displaced?.spec?.nodeName].sort());
});

test('two Reservations get a node each, which workload pods may fill and nothing consolidates', async () => {
  const pool = await lab.addPool('workers', { replicas: 1, cpu: 4 });
  const disruption = { consolidationPolicy: ['Empty', 'Underutilized'], consolidateAfter: '0s' };
  await lab.apply(
    ['one', 'two'].map((name) => policy('Reservation', name, { replicas: 1, nodeSelector: { pool: 'workers' } })),
    policy('PoolPolicy', 'workers', { ...pool.policy, autoscaler: 'Ebbtide', disruption }),
  );
  const controller = await startController(lab);
  const reserved = await ready(2);
  const nodes = reserved.map(({ spec }) => spec?.nodeName).sort();
  expect((await pool.nodeNames()).sort()).toEqual(nodes);

  await lab.apply(pod('whole', { cpu: 4 }));
  await nodeOf(lab, 'whole');
  await consistently(async () => expect((await pool.nodeNames()).sort()).toEqual(nodes), {
    until: controller.passes(),
  });
  expect((await placeholders()).map(({ metadata }) => metadata.uid)).toEqual(
    reserved.map(({ metadata }) => metadata.uid),
  );

  await lab.kubectl('delete', 'reservations', '--all');
  await eventually(async () => expect(await pool.nodeNames()).toEqual([await nodeOf(lab, 'whole')]));
  expect(await lab.kubectl('get', 'priorityclasses')).not.toContain('ebbtide');
});

test("an edit gives that hour's count at once, and takes out what was removed", async () => {
  const scheduled = [{ replicas: 2, schedule: { during: [{ from: '2020-01-01' }] } }];
  const affinity = {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: 'old', operator: 'Exists' }] }],
      },
    },
  };
  const spare = (spec: object) => policy('Headroom', 'spare', { resources: { cpu: 1 }, scheduled, ...spec });
  await lab.apply(node('a', { labels: { old: 'yes' } }), node('b', { labels: { new: 'yes' } }));
  await lab.apply(spare({ nodeSelector: { old: 'yes' }, podLabels: { old: 'yes' }, affinity }));
  const controller = await startController(lab);
  await ready(2);

  await lab.apply(spare({ nodeSelector: { new: 'yes' } }));
  await eventually(async () => expect((await ready(2)).map(({ spec }) => spec?.nodeName)).toEqual(['b', 'b']));
  expect(await lab.pods('old')).toEqual([]);
  await expectStatus(spare({}), { ready: 2 });

  lab.clearWrites();
  await consistently(() => expect(changesIn(lab)).toEqual([]), { until: controller.passes() });
});

test('a new --placeholder-priority replaces the class', async () => {
  await lab.apply(node('a'), policy('Headroom', 'spare', { replicas: 1, resources: { cpu: 1 } }));
  const first = await startController(lab);
  expect(await ready(1)).toMatchObject([{ spec: { priority: -10 } }]);
  await first.stop();

  await startController(lab, ['--placeholder-priority=-5']);
  await eventually(async () => expect(await ready(1)).toMatchObject([{ spec: { priority: -5 } }]));
  await eventually(async () => expect(await lab.kubectl('get', 'priorityclasses')).not.toContain('minus-10'));
});
