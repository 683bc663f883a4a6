import { expect, test } from 'vitest';
import { consistently, eventually } from '../../lab/eventually.js';
import { EXCLUDE_FROM_LOAD_BALANCERS } from '../../src/model/names.js';
import { startController } from '../support/cli.js';
import { daemonSet, object, policy, statefulSet } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { evictionsIn, nameOf, nodeOf } from '../support/traces.js';

const lab = await openLab();

const removing = (pool, disruption = {}) =>
  policy('PoolPolicy', pool.name, {
    ...pool.policy,
    autoscaler: 'Ebbtide',
    billing: { margin: '1s' },
    disruption: { consolidationPolicy: ['Empty'], consolidateAfter: '0s', ...disruption },
  });
const readyPods = (selector: string, count: number) =>
  eventually(async () => {
    const pods = await lab.pods(selector);
    expect(
      pods.filter(({ status }) =>
        status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'),
      ),
    ).toHaveLength(count);
  });

test('a node leaves its load balancers, loses its disk and stops its DaemonSet pod before its machine goes', async () => {
  const storage = await lab.addStorage({ detachSeconds: Number.POSITIVE_INFINITY });
  const pool = await lab.addPool('workers', { replicas: 1, zones: ['a'] });
  const service = object('v1', 'Service', 'default/web', { spec: { type: 'NodePort', ports: [{ port: 80 }] } });
  const db = (replicas: number) => statefulSet('db', { replicas, storageClass: 'zonal' });
  await lab.apply(service, daemonSet('logs'), db(1));
  await readyPods('app in (db, logs)', 2);
  const controller = await startController(lab);
  await lab.apply(removing(pool, { loadBalancerDelay: '1s' }), db(0));

  await eventually(async () => EXCLUDE_FROM_LOAD_BALANCERS in (await lab.nodes())[0].metadata.labels);
  await consistently(async () => expect([await pool.replicas(), evictionsIn(lab)]).toEqual([1, []]), {
    duration: 4000,
    until: controller.passes(),
  });
  expect(await storage.attachments()).toHaveLength(1);

  storage.detachSeconds = 0;
  await eventually(async () => (await pool.replicas()) === 0);
  const order = lab.writes().filter(({ resource }) => ['pods/eviction', 'machines'].includes(resource));
  expect(order.map(({ resource }) => resource)).toEqual(['pods/eviction', 'machines']);
  expect(controller.logs.filter(({ reason }) => reason === 'RemovalCancelled')).toEqual([]);
});

test('a StatefulSet on local and zonal volumes is back in the morning, with its data', async () => {
  const storage = await lab.addStorage();
  const pool = await lab.addPool('workers', { replicas: 4, zones: ['a', 'b'] });
  await lab.apply(
    statefulSet('local', { storageClass: 'local', cpu: 3 }),
    statefulSet('zonal', { storageClass: 'zonal', cpu: 3 }),
  );
  await readyPods('app', 2);
  const home = await nodeOf(lab, 'local-0');
  await startController(lab);
  const turndown = policy('Turndown', 'always', { schedule: {} });
  await lab.apply(removing(pool), turndown);
  await eventually(async () => expect(await lab.nodes()).toHaveLength(2));
  expect((await lab.nodes()).map(nameOf)).toContain(home);

  pool.outOfStock = true;
  await lab.kubectl('delete', 'turndown', 'always', '--wait=false');
  await readyPods('app', 2);
  expect([...storage.destroyed]).toEqual([]);
});
