import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { consistently, eventually } from '../../lab/eventually.js';
import { GPU, hasJoined, isReady, type Node, ZONE_LABEL } from '../../lab/kinds.js';
import { NODE_SCRIPT } from '../../lab/kubelets.js';
import { startLab } from '../../lab/lab.js';
import { DRIVER_ZONE_LABEL } from '../../lab/storage/classes.js';
import { claim, deployment, node, pod, statefulSet } from '../support/objects.js';

const NODE_MONITOR_GRACE = 8;

const lab = await startLab({ nodeMonitorGrace: NODE_MONITOR_GRACE, unreachableToleration: 1 });
afterEach(() => lab.reset());
afterAll(() => lab.stop());

const nodeNamed = async (name: string) => (await lab.nodes(`kubernetes.io/hostname=${name}`))[0] as Node;
const taintsOf = async (name: string) => (await nodeNamed(name)).spec?.taints?.map(({ key }) => key) ?? [];
const hasReadyPods = (count: number) =>
  eventually(async () => expect((await lab.pods()).filter(isReady)).toHaveLength(count));
const hasNoPods = () => eventually(async () => expect(await lab.pods()).toEqual([]));

describe('a kubelet', () => {
  test('registers its node before it is Ready, and its GPU after', async () => {
    const finish = (key: string) => lab.api.patch(node('n1'), { metadata: { annotations: { [key]: '0' } } });
    await lab.machines.add('n1', { readyAfter: Infinity, gpus: 2, gpusAfter: Infinity });
    await lab.apply(pod('web'), pod('train', { gpus: 1 }));
    expect(await taintsOf('n1')).toContain('node.kubernetes.io/not-ready');

    await finish(NODE_SCRIPT.readyAfter);
    await hasReadyPods(1);
    expect((await nodeNamed('n1')).status?.allocatable).not.toHaveProperty([GPU]);

    await finish(NODE_SCRIPT.gpusAfter);
    await hasReadyPods(2);
  });

  test('lets a pod take its time to stop, up to its grace period', async () => {
    await lab.apply(node('n1'), pod('shop/stubborn', { terminateAfter: Infinity, gracePeriod: 2 }));
    await hasReadyPods(1);
    const [running] = await lab.pods();
    expect(running?.spec).toMatchObject({ serviceAccountName: 'default' });

    const deletedAt = Date.now();
    for (const each of await lab.pods()) await lab.api.delete(each);
    await hasNoPods();
    expect(Date.now() - deletedAt).toBeGreaterThanOrEqual(2000);
  });

  test('that goes silent leaves its node unreachable and its pods terminating, until it is back', async () => {
    await lab.apply(node('n1'), deployment('web'));
    await hasReadyPods(1);
    await lab.apply(node('n2'));
    lab.kubelets.silence('n1');

    const stuck = { metadata: { deletionTimestamp: expect.any(String) }, status: { phase: 'Running' } };
    const podsOn = async (name: string) => (await lab.pods()).filter(({ spec }) => spec?.nodeName === name);
    await eventually(async () => expect(await podsOn('n1')).toMatchObject([stuck]));
    await eventually(async () => (await podsOn('n2')).some(isReady));
    expect(await podsOn('n1')).toMatchObject([stuck]);
    expect(await taintsOf('n1')).toContain('node.kubernetes.io/unreachable');

    lab.kubelets.resume('n1');
    await eventually(async () => expect([await taintsOf('n1'), await podsOn('n1')]).toEqual([[], []]));
  });

  test('keeps its node Ready through a long outage of the API server, and carries on', async () => {
    await lab.apply(node('n1'));
    const before = await nodeNamed('n1');
    await lab.restartApiServer(() => new Promise((resolve) => setTimeout(resolve, NODE_MONITOR_GRACE * 1000)));
    await lab.apply(deployment('late'));
    await hasReadyPods(1);
    expect((await nodeNamed('n1')).status?.conditions).toEqual(before.status?.conditions);
  });
});

describe('storage', () => {
  test('a zonal disk is attached before its pod starts, and follows it within its zone once detached', async () => {
    const storage = await lab.addStorage({ attachSeconds: Infinity, detachSeconds: Infinity });
    await lab.machines.add('a1', { zones: ['a', 'b'] });
    await lab.apply(statefulSet('db', { storageClass: 'zonal' }));
    await eventually(async () => expect(await storage.attachments()).toMatchObject([{ spec: { nodeName: 'a1' } }]));
    await consistently(async () => expect(await lab.pods()).toMatchObject([{ status: { phase: 'Pending' } }]), {
      until: lab.rounds(),
    });

    storage.attachSeconds = 0;
    await hasReadyPods(1);
    const { status } = await nodeNamed('a1');
    expect(status).toMatchObject({ volumesInUse: [expect.any(String)] });
    expect(status?.volumesAttached).toMatchObject([{ name: status?.volumesInUse?.[0] }]);

    await Promise.all(['b1', 'a2'].map((name) => lab.machines.add(name, { zones: ['a', 'b'] })));
    await eventually(async () => (await lab.nodes()).every(hasJoined));
    expect((await nodeNamed('b1')).metadata.labels).toMatchObject({ [ZONE_LABEL]: 'b', [DRIVER_ZONE_LABEL]: 'b' });
    await lab.machines.cordon('a1');
    await lab.machines.drain('a1');
    const detaching = { metadata: { deletionTimestamp: expect.any(String) }, spec: { nodeName: 'a1' } };
    await eventually(async () => expect(await storage.attachments()).toMatchObject([detaching]));
    await eventually(async () => expect(await lab.pods()).toMatchObject([{ spec: { nodeName: 'a2' } }]));
    // The controller manager takes a volume off the node's status when it begins to detach it, not when that ends.
    expect((await nodeNamed('a1')).status).not.toHaveProperty('volumesAttached');
    await consistently(async () => expect(await lab.pods()).toMatchObject([{ status: { phase: 'Pending' } }]), {
      until: lab.rounds(),
    });

    storage.detachSeconds = 0;
    await hasReadyPods(1);
    expect(await storage.attachments()).toMatchObject([{ spec: { nodeName: 'a2' } }]);
  });

  test('a local volume ties its pod to one node, even after that node has gone', async () => {
    await lab.addStorage();
    await lab.apply(node('n1'), claim('data', 'local'), deployment('db', { claims: ['data'] }));
    await hasReadyPods(1);
    await lab.apply(node('n2'));
    await lab.machines.delete('n1');
    const unschedulable = {
      reason: 'Unschedulable',
      message: expect.stringMatching(/PersistentVolume's node affinity/),
    };
    await eventually(async () => expect(await lab.pods()).toMatchObject([{ status: { conditions: [unschedulable] } }]));
  });

  test('scaling to zero destroys the volumes of a StatefulSet only under whenScaled: Delete', async () => {
    const storage = await lab.addStorage();
    const sets = (replicas: number) => [
      statefulSet('disk', { replicas, storageClass: 'zonal', whenScaled: 'Delete' }),
      statefulSet('nvme', { replicas, storageClass: 'local', whenScaled: 'Delete' }),
      statefulSet('kept', { replicas, storageClass: 'zonal' }),
    ];
    await lab.apply(node('n1'), sets(1));
    await hasReadyPods(3);

    await lab.apply(sets(0));
    await hasNoPods();
    await eventually(() =>
      expect([...storage.destroyed].sort()).toEqual(['default/data-disk-0', 'default/data-nvme-0']),
    );
    expect(await lab.claims()).toMatchObject([{ metadata: { name: 'data-kept-0' }, status: { phase: 'Bound' } }]);
  });
});
