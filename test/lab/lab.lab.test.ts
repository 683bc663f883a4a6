import { text } from 'node:stream/consumers';
import { afterAll, afterEach, expect, test } from 'vitest';
import { Api } from '../../lab/api.js';
import { DELETE_MACHINE } from '../../lab/cluster-api/objects.js';
import { consistently, eventually } from '../../lab/eventually.js';
import { anyChange, type FaultProxy } from '../../lab/fault-proxy.js';
import { isReady } from '../../lab/kinds.js';
import { startLab } from '../../lab/lab.js';
import { daemonSet, deployment, job, node, object, pod } from '../support/objects.js';

const lab = await startLab();
afterEach(() => lab.reset());
afterAll(() => lab.stop());

const readyPods = async (selector?: string) => (await lab.pods(selector)).filter(isReady);

async function clientThrough(proxy: FaultProxy) {
  const server = await lab.kubectl('--kubeconfig', proxy.kubeconfig, 'config', 'view', '-o', 'jsonpath={..server}');
  const client = new Api({ ...lab.plane.endpoint('ebbtide'), server });
  lab.defer(() => client.close());
  return client;
}

test('pods are scheduled, follow their scripts, and leave with their node', async () => {
  await lab.apply(node('n1'), deployment('shop/web', { replicas: 2 }), daemonSet('agent'));
  await lab.apply(job('once', { runFor: 0.1 }), deployment('sick', { readyAfter: Infinity }));
  await eventually(async () => expect(await readyPods()).toHaveLength(3));
  await eventually(async () => expect(await lab.pods('app=once')).toMatchObject([{ status: { phase: 'Succeeded' } }]));
  await eventually(async () => expect(await lab.pods('app=sick')).toMatchObject([{ status: { phase: 'Running' } }]));
  expect(await readyPods('app=sick')).toEqual([]);

  await lab.machines.delete('n1');
  await eventually(async () => (await lab.pods()).every(({ spec }) => !spec?.nodeName));
});

test('a pool follows its replicas, and loses the marked Machine first', async () => {
  const pool = await lab.addPool('workers', { replicas: 3 });
  await lab.cluster.patch(
    { kind: 'Machine.cluster.x-k8s.io', namespace: 'default', name: 'workers-2' },
    { metadata: { annotations: { [DELETE_MACHINE]: 'yes' } } },
  );
  await pool.scale(2);
  await pool.settled();
  expect(await pool.nodeNames()).toEqual(['workers-1', 'workers-3']);

  pool.outOfStock = true;
  await pool.scale(3);
  await consistently(async () => expect(await pool.nodeNames()).toHaveLength(2), {
    duration: 400,
    until: lab.rounds(),
  });
  pool.outOfStock = false;
  await pool.settled();

  await pool.startRollout();
  await pool.finishRollout();
  expect(await pool.nodeNames()).toEqual(['workers-5', 'workers-6', 'workers-7']);
});

test('a service account has only its own rights, and its writes are listed', async () => {
  const kubeconfig = await lab.kubeconfigFor('tools/nobody');
  await expect(lab.kubectl('--kubeconfig', kubeconfig, 'create', 'namespace', 'mine')).rejects.toThrow('forbidden');
  await eventually(() =>
    expect(lab.writes('system:serviceaccount:tools:nobody')).toMatchObject([{ resource: 'namespaces', code: 403 }]),
  );
});

test('the proxy loses a reply to a write that took effect, and refuses one that did not', async () => {
  const proxy = await lab.proxy();
  const client = await clientThrough(proxy);
  const create = (name: string) => client.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });
  const faults = [proxy.loseReply(anyChange, 2), proxy.refuse(/configmaps\/third/, 503)];

  await create('first');
  await expect(create('second')).rejects.toThrow('socket hang up');
  await expect(create('third')).rejects.toThrow('503');
  await Promise.all(faults);
  expect(await lab.api.get(object('v1', 'ConfigMap', 'second'))).toBeDefined();
  await eventually(() => expect(lab.writes().map(({ name }) => name)).toEqual(['first', 'second']));
});

test('the proxy does not expire a watch that has already ended', async () => {
  const proxy = await lab.proxy();
  const client = await clientThrough(proxy);
  const watch = await client.open('GET', '/api/v1/nodes?watch=1&resourceVersion=0');
  proxy.expireWatches();
  proxy.expireWatches();
  expect((await text(watch)).match(/"code":410/g)).toHaveLength(1);
});

test('the kubelets carry on after a restart of the API server', async () => {
  await lab.restartApiServer();
  await lab.apply(node('n1'), pod('late', { node: 'n1' }));
  await eventually(async () => expect(await readyPods()).toHaveLength(1));
});
