import { describe, expect, test } from 'vitest';
import type { Cluster } from '../../src/model/cluster.js';
import { type KubeObject, refOf } from '../../src/model/wire.js';
import { deployment, namespace, pdb, pod, priorityClass } from '../support/objects.js';

type Anything = KubeObject<Record<string, unknown>, Record<string, unknown>>;

const NO_NODE = 'absent';

/** What src/model/cluster.ts promises, of an API server that runs no controllers. */
export function clusterContract(name: string, connect: () => Cluster) {
  let serial = 0;

  /** Each test has a namespace of its own. */
  async function start() {
    const cluster = connect();
    const space = `contract-${++serial}`;
    const create = ({ metadata, ...rest }: KubeObject) => {
      const { uid: _, resourceVersion: __, ...own } = metadata;
      const scoped = own.namespace ? { ...own, namespace: space } : own;
      return cluster.create({ ...rest, metadata: scoped } as Anything);
    };
    await create(namespace(space));
    const read = (object: KubeObject) => cluster.get<Anything>(refOf(object));
    const patch = (object: KubeObject, change: object, subresource?: 'status' | 'scale') =>
      cluster.patch<Anything>(refOf(object), change as never, subresource);
    const evict = async (object: KubeObject) => (await cluster.evict(refOf(object), object.metadata.uid ?? '')).result;
    const running = async (id: string, ready = true) =>
      patch(
        await create(pod(id, { node: NO_NODE, labels: { app: 'web' } })),
        { status: { phase: 'Running', conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] } },
        'status',
      );
    const createPdb = async (id: string, status: object, spec: object = {}) =>
      patch(
        await create(pdb(id, { matchLabels: { app: 'web' }, minAvailable: 1, spec })),
        { status: { observedGeneration: 1, currentHealthy: 1, desiredHealthy: 1, expectedPods: 2, ...status } },
        'status',
      );
    return { cluster, space, create, read, patch, evict, running, createPdb };
  }

  describe(`${name} keeps the cluster contract`, () => {
    test('gives a new object an identity, and refuses a second of that name', async () => {
      const { create, read } = await start();
      const web = await create(deployment('web'));
      expect(web.metadata).toMatchObject({ uid: expect.any(String), generation: 1 });
      expect(web.metadata.creationTimestamp).toMatch(/:\d\dZ$/);
      expect(await read(web)).toEqual(web);
      await expect(create(deployment('web'))).rejects.toMatchObject({ fault: 'Conflict' });
    });

    test('a missing object reads as undefined, cannot be patched, and is already deleted and evicted', async () => {
      const { cluster, space } = await start();
      const ref = { kind: 'Pod', namespace: space, name: 'nobody' };
      expect(await cluster.get(ref)).toBeUndefined();
      await expect(cluster.patch(ref, {})).rejects.toMatchObject({ fault: 'NotFound' });
      await cluster.delete(ref, 'some-uid');
      expect(await cluster.evict(ref, 'some-uid')).toEqual({ result: 'Gone' });
    });

    test('lists by namespace, label and node', async () => {
      const { cluster, space, create } = await start();
      await create(pod('a', { node: 'n1', labels: { app: 'web' } }));
      await create(pod('b', { node: 'n2', labels: { app: 'web' } }));
      await create(pod('c', { node: 'n2' }));
      const names = async (filter: object) =>
        (await cluster.list('Pod', { namespace: space, ...filter })).map(({ metadata }) => metadata.name);
      expect(await names({})).toEqual(['a', 'b', 'c']);
      expect(await names({ labels: { app: 'web' } })).toEqual(['a', 'b']);
      expect(await names({ nodeName: 'n2' })).toEqual(['b', 'c']);
      expect(await names({ namespace: 'elsewhere' })).toEqual([]);
    });

    test('merges maps, removes nulls and replaces lists', async () => {
      const { create, patch } = await start();
      const web = await create(
        deployment('web', { annotations: { a: '1', b: '2' }, metadata: { finalizers: ['x.io/a'] } }),
      );
      const { metadata } = await patch(web, { metadata: { annotations: { a: null, c: '3' }, finalizers: ['x.io/b'] } });
      expect(metadata.annotations).toEqual({ b: '2', c: '3' });
      expect(metadata.finalizers).toEqual(['x.io/b']);
    });

    test('raises the version on any change, the generation on a change of spec, and neither on none', async () => {
      const { create, patch } = await start();
      const web = await create(deployment('web'));
      const labelled = await patch(web, { metadata: { labels: { tier: 'front' } } });
      const scaled = await patch(web, { spec: { replicas: 3 } });
      const same = await patch(web, { spec: { replicas: 3 } });
      expect([labelled, scaled, same].map(({ metadata }) => metadata.generation)).toEqual([1, 2, 2]);
      expect(Number(labelled.metadata.resourceVersion)).toBeGreaterThan(Number(web.metadata.resourceVersion));
      expect(same.metadata.resourceVersion).toBe(scaled.metadata.resourceVersion);
    });

    test('applies a conditional patch only to the version that it names', async () => {
      const { create, patch, read } = await start();
      const web = await create(deployment('web'));
      const metadata = { resourceVersion: web.metadata.resourceVersion };
      await patch(web, { metadata, spec: { replicas: 2 } });
      await expect(patch(web, { metadata, spec: { replicas: 5 } })).rejects.toMatchObject({ fault: 'Conflict' });
      expect((await read(web))?.spec?.replicas).toBe(2);
    });

    test('changes status only through its subresource, which changes nothing else', async () => {
      const { create, patch } = await start();
      const web = await create(deployment('web'));
      expect((await patch(web, { status: { replicas: 7 } })).status?.replicas).toBeUndefined();
      const written = await patch(web, { spec: { replicas: 9 }, status: { replicas: 7 } }, 'status');
      expect(written).toMatchObject({ metadata: { generation: 1 }, spec: { replicas: 1 }, status: { replicas: 7 } });
    });

    test('scales through the scale subresource', async () => {
      const { create, patch, read } = await start();
      const web = await create(deployment('web'));
      await patch(web, { spec: { replicas: 4 } }, 'scale');
      expect((await read(web))?.spec?.replicas).toBe(4);
    });

    test('makes a pod Pending, with the priority of its class', async () => {
      const { create, space } = await start();
      await create(priorityClass(space, -10));
      const made = await create(pod('a', { phase: 'Running', podSpec: { priorityClassName: space } }));
      expect(made).toMatchObject({ spec: { priority: -10 }, status: { phase: 'Pending' } });
    });

    test('deletes and evicts only the object with that UID', async () => {
      const { cluster, create, read, running } = await start();
      const made = await running('a');
      await cluster.delete(refOf(made), 'another-uid');
      expect(await cluster.evict(refOf(made), 'another-uid')).toEqual({ result: 'Gone' });
      expect(await read(made)).toEqual(made);
      const pending = await create(pod('b'));
      await cluster.delete(refOf(pending), pending.metadata.uid ?? '');
      expect(await read(pending)).toBeUndefined();
    });

    test('keeps a deleted object until its last finalizer goes', async () => {
      const { cluster, create, patch, read } = await start();
      const web = await create(deployment('web', { metadata: { finalizers: ['x.io/a'] } }));
      await cluster.delete(refOf(web), web.metadata.uid ?? '');
      expect((await read(web))?.metadata.deletionTimestamp).toBeDefined();
      await patch(web, { metadata: { finalizers: [] } });
      expect(await read(web)).toBeUndefined();
    });

    test('leaves an evicted pod for its kubelet to end', async () => {
      const { evict, read, running } = await start();
      const made = await running('a');
      expect(await evict(made)).toBe('Evicted');
      expect((await read(made))?.metadata.deletionTimestamp).toBeDefined();
    });

    test('counts each evicted pod against its PDB once, and then refuses', async () => {
      const { createPdb, evict, running } = await start();
      const [a, b] = [await running('a'), await running('b')];
      await createPdb('web', { currentHealthy: 2, disruptionsAllowed: 1 });
      expect([await evict(a), await evict(a), await evict(b)]).toEqual(['Evicted', 'Evicted', 'BudgetSpent']);
    });

    test('refuses a pod that two PDBs cover', async () => {
      const { createPdb, evict, running } = await start();
      await createPdb('one', { disruptionsAllowed: 1 });
      await createPdb('two', { disruptionsAllowed: 1 });
      expect(await evict(await running('a'))).toBe('Refused');
    });

    test.for([
      ['the healthy pods suffice', { currentHealthy: 1 }, {}, 'Evicted'],
      ['too few are healthy', { currentHealthy: 0 }, {}, 'BudgetSpent'],
      ['the PDB always allows it', { currentHealthy: 0 }, { unhealthyPodEvictionPolicy: 'AlwaysAllow' }, 'Evicted'],
    ] as const)('a pod that is not ready, when %s', async ([, status, spec, result]) => {
      const { createPdb, evict, running } = await start();
      await createPdb('web', { ...status, disruptionsAllowed: 0 }, spec);
      expect(await evict(await running('a', false))).toBe(result);
    });
  });
}
