import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { minimalCrd } from '../../lab/crds.js';
import { eventually } from '../../lab/eventually.js';
import { type Lab, startLab } from '../../lab/lab.js';
import { ApiCluster } from '../../src/kube/api-cluster.js';
import { connect } from '../../src/kube/connection.js';
import { Elector } from '../../src/kube/lease.js';
import { Watcher } from '../../src/kube/watch.js';
import { systemClock } from '../../src/model/clock.js';
import type { Cluster } from '../../src/model/cluster.js';
import { silentLog } from '../../src/model/log.js';
import { type KubeObject, refOf } from '../../src/model/wire.js';
import { deployment, namespace, object, pdb, pod } from '../support/objects.js';
import { scratchFile } from '../support/scratch.js';
import { connectTo } from './api-server.js';
import { keepRunning, MapSink } from './watching.js';

let lab: Lab;
beforeAll(async () => {
  lab = await startLab({ scheduler: false, controllerManager: false, kubelets: false });
});
afterAll(() => lab?.stop());

const context = { clock: systemClock, log: silentLog };
const uidOf = async (made: KubeObject) => (await lab.cluster.get(refOf(made)))?.metadata.uid ?? '';

describe('objects', () => {
  const config = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'default', name: 'settings' },
    data: { a: '' },
  };

  test('are created, patched on a condition and deleted by UID, as the manager ebbtide', async () => {
    const { cluster } = lab;
    const ref = refOf(config);
    const { uid = '', resourceVersion } = (await cluster.create(config)).metadata;
    await expect(cluster.create(config)).rejects.toMatchObject({ fault: 'Conflict' });
    const patch = { metadata: { resourceVersion }, data: { a: 'b' } };
    expect(await cluster.patch(ref, patch)).toMatchObject({ metadata: { managedFields: [{ manager: 'ebbtide' }] } });
    await expect(cluster.patch(ref, patch)).rejects.toMatchObject({ fault: 'Conflict' });
    await expect(cluster.patch(ref, { data: { 'a b': '' } })).rejects.toMatchObject({ fault: 'Invalid' });

    await cluster.delete(ref, 'of-an-earlier-namesake');
    expect(await cluster.get(ref)).toMatchObject({ data: { a: 'b' } });
    await cluster.delete(ref, uid);
    await cluster.delete(ref, uid);
    expect(await cluster.get(ref)).toBeUndefined();
    await expect(cluster.patch(ref, {})).rejects.toMatchObject({ fault: 'NotFound' });
  });

  test('are patched through their subresources', async () => {
    const web = deployment('web');
    await lab.apply(web);
    await lab.cluster.patch(refOf(web), { spec: { replicas: 4 } }, 'scale');
    await lab.cluster.patch(refOf(web), { status: { replicas: 2 } }, 'status');
    expect(await lab.cluster.get(refOf(web))).toMatchObject({ spec: { replicas: 4 }, status: { replicas: 2 } });
  });

  test('are listed by label and node', async () => {
    const labels = { app: 'x' };
    await lab.apply(
      pod('list/a', { node: 'n1', labels }),
      pod('list/b', { node: 'n2', labels }),
      pod('list/c', { node: 'n1' }),
    );
    expect(await lab.cluster.list('Pod', { labels, nodeName: 'n1' })).toMatchObject([
      { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' } },
    ]);
  });
});

describe('eviction', () => {
  const running = (id: string) => pod(id, { node: 'n9', labels: { app: 'web' } });
  const pdbAllowing = (id: string, disruptionsAllowed: number, observedGeneration = 1) =>
    pdb(id, { matchLabels: { app: 'web' }, status: { disruptionsAllowed, observedGeneration } });

  test.each([
    ['no PDB', 'none', [], 'Evicted'],
    ['a PDB that allows it', 'open', [pdbAllowing('open/a', 1)], 'Evicted'],
    ['a spent PDB', 'spent', [pdbAllowing('spent/a', 0)], 'BudgetSpent'],
    ['a PDB whose status is stale', 'stale', [pdbAllowing('stale/a', 1, 0)], 'BudgetSpent'],
    ['two PDBs', 'two', [pdbAllowing('two/a', 1), pdbAllowing('two/b', 1)], 'Refused'],
  ])('of a pod with %s', async (_, space, pdbs, result) => {
    const web = running(`${space}/web`);
    await lab.apply(web, pdbs);
    expect(await lab.cluster.evict(refOf(web), await uidOf(web))).toMatchObject({ result });
  });

  test('spares a pod that only shares the name', async () => {
    const web = running('namesake/web');
    await lab.apply(web);
    expect(await lab.cluster.evict(refOf(web), 'of-an-earlier-namesake')).toEqual({ result: 'Gone' });
    expect(await lab.cluster.evict({ ...refOf(web), name: 'absent' }, 'any')).toEqual({ result: 'Gone' });
    expect((await lab.cluster.get(refOf(web)))?.metadata).not.toHaveProperty('deletionTimestamp');
  });
});

describe('failures name their cause and fix', () => {
  test('a missing right', async () => {
    const cluster = await lab.connect(await lab.kubeconfigFor('default/nobody'));
    await expect(cluster.list('Node')).rejects.toThrow(/nobody" cannot list resource "nodes".*Grant that right/);
    expect(await cluster.evict({ kind: 'Pod', namespace: 'default', name: 'web' }, 'any')).toMatchObject({
      result: 'Refused',
      message: expect.stringContaining('pods/eviction'),
    });
  });

  test('a rejected token', async () => {
    const config = JSON.parse(readFileSync(lab.kubeconfig, 'utf8'));
    config.users[0].user.token = 'expired';
    const cluster = await lab.connect(scratchFile('config', JSON.stringify(config)));
    await expect(cluster.list('Node')).rejects.toThrow(/rejected the credentials. Log in again/);
  });

  test('a certificate that cannot be trusted', async () => {
    const cluster = new ApiCluster(await connectTo(lab.plane.endpoint('admin').server), systemClock);
    await expect(cluster.list('Node')).rejects.toThrow(/Cannot trust the cluster.*certificate-authority/);
  });

  test('missing CRDs', async () => {
    await expect(lab.cluster.list('PoolPolicy.ebbtide.dev')).rejects.toThrow(/ebbtide crds \| kubectl apply/);
  });

  test("a lease's missing namespace", async () => {
    const elector = new Elector(lab.cluster, { ...context, namespace: 'absent', name: 'lease', identity: 'a' });
    await expect(elector.run(new AbortController().signal)).rejects.toThrow(/kubectl create namespace absent/);
  });
});

test('a watch picks up a new CRD, stays fresh when quiet, and misses nothing over a restart', async () => {
  const connection = await connect({ kubeconfig: lab.kubeconfig });
  onTestFinished(() => connection.close());
  const sink = new MapSink();
  const watcher = new Watcher(new ApiCluster(connection, systemClock), 'Cat.example.com', sink, context);
  const cat = (name: string) => object('example.com/v1', 'Cat', `default/${name}`);
  keepRunning(watcher);
  await eventually(() => watcher.synced);
  expect(watcher.served).toBe(false);

  await lab.apply(minimalCrd(cat('')), cat('a'), cat('b'));
  await eventually(() => expect(sink.names).toEqual(['a', 'b']));
  const quietSince = Date.now();
  await eventually(() => watcher.age < Date.now() - quietSince - 100);

  await lab.restartApiServer(() => eventually(() => watcher.lastError !== undefined));
  await lab.cluster.delete(refOf(cat('a')), await uidOf(cat('a')));
  await lab.apply(cat('c'));
  await eventually(() => expect(sink.names).toEqual(['b', 'c']));
  expect(watcher).toMatchObject({ served: true, lastError: undefined });
});

test('of two electors one leads, through a partition and a clean stop', async () => {
  await lab.apply(namespace('election'));
  const proxy = await lab.proxy();
  let overlaps = 0;
  const onChange = () => void (a.isLeader() && b.isLeader() && overlaps++);
  const stand = (cluster: Cluster, identity: string) =>
    new Elector(cluster, { ...context, namespace: 'election', name: 'lease', identity, duration: 3000, onChange });
  const a = stand(await lab.connect(proxy.kubeconfig), 'a');
  const b = stand(lab.cluster, 'b');
  const lease = () => lab.cluster.get({ kind: 'Lease.coordination.k8s.io', namespace: 'election', name: 'lease' });

  const stopA = keepRunning(a);
  await eventually(() => a.isLeader());
  const stopB = keepRunning(b);
  proxy.partition();
  await eventually(() => b.isLeader());
  proxy.heal();
  await stopB();
  await eventually(() => a.isLeader());
  await stopA();

  expect(overlaps).toBe(0);
  expect(await lease()).toMatchObject({ spec: { holderIdentity: '', leaseTransitions: 2, leaseDurationSeconds: 3 } });
});
