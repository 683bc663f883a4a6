import { expect, test } from 'vitest';
import type { MachinePool } from '../../lab/cluster-api/pool.js';
import { consistently, eventually } from '../../lab/eventually.js';
import { isReady } from '../../lab/kinds.js';
import { POD_SCRIPT } from '../../lab/kubelets.js';
import { refOf } from '../../src/model/wire.js';
import { type Controller, startController } from '../support/cli.js';
import { deployment, pdb, pod, policy, replicaSet } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { evictionsIn, nameOf, ownTaints, podNamed, recordOf, storedPolicy } from '../support/traces.js';

const lab = await openLab();

const consolidate = (pool: MachinePool, disruption = {}, spec = {}) =>
  policy('PoolPolicy', pool.name, {
    ...pool.policy,
    autoscaler: 'Ebbtide',
    billing: { margin: '1s' },
    disruption: { consolidationPolicy: ['Underutilized'], consolidateAfter: '0s', ...disruption },
    ...spec,
  });

const readyPods = async () => (await lab.pods('app=web')).filter(isReady);

/** Two replicas on workers-1, and a protected pod that pins workers-2. */
async function twoReplicasOnOneNode(options = {}) {
  const pool = await lab.addPool('workers', { replicas: 1 });
  await lab.apply(replicaSet('web', { replicas: 2, ...options }));
  await eventually(async () => expect(await readyPods()).toHaveLength(2));
  await pool.scale(2);
  await pool.settled();
  await lab.apply(
    pod('lab/experiment', {
      node: 'workers-2',
      annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' },
    }),
    policy('Protection', 'experiments', { workloads: [{ namespaces: ['lab'] }] }),
  );
  const experiment = async () => (await podNamed(lab, 'experiment'))?.metadata;
  const uid = (await experiment())?.uid;
  const expectExperimentUntouched = async () => {
    const metadata = await experiment();
    expect([metadata?.uid, metadata?.deletionTimestamp]).toEqual([uid, undefined]);
  };
  return { pool, expectExperimentUntouched };
}

async function expectRolledBack(controller: Controller, pool: MachinePool, why: RegExp) {
  await eventually(async () => {
    const nodes = await lab.nodes();
    expect(recordOf(nodes[0]).backoff?.why).toMatch(why);
    expect(nodes.flatMap(ownTaints)).toEqual([]);
  });
  await consistently(async () => (await pool.replicas()) === 2, { until: controller.passes() });
}

test('two replicas on one node with no PDB are never both down', async () => {
  const { pool, expectExperimentUntouched } = await twoReplicasOnOneNode({ readyAfter: 1.5 });
  await lab.apply(consolidate(pool));
  await startController(lab);
  let fewest = 2;
  await eventually(async () => {
    fewest = Math.min(fewest, (await readyPods()).length);
    return (await pool.nodeNames()).join() === 'workers-2';
  });
  expect(fewest).toBe(1);
  const [first, second, ...more] = evictionsIn(lab);
  expect(more).toEqual([]);
  expect(second.at - first.at).toBeGreaterThan(1500);
  expect(await readyPods()).toHaveLength(2);
  await expectExperimentUntouched();
});

test('a drain resumes after a crash on either side of an eviction, and evicts no pod twice', async () => {
  const { pool, expectExperimentUntouched } = await twoReplicasOnOneNode({ readyAfter: 4 });
  await lab.apply(consolidate(pool));
  const proxy = await lab.proxy();
  for (const when of ['before', 'after'] as const) {
    const killed = proxy[when](/POST .*eviction/, () => controller.kill());
    const controller = await startController(lab, ['--lease-duration', '1s'], { kubeconfig: proxy.kubeconfig });
    await killed;
  }
  await startController(lab);
  await eventually(async () => expect(await pool.nodeNames()).toEqual(['workers-2']));
  const [first, second, ...more] = evictionsIn(lab);
  expect(more).toEqual([]);
  expect(second.at - first.at).toBeGreaterThan(4000);
  await expectExperimentUntouched();
});

test('a PDB that stops allowing evictions mid-drain rolls the drain back', async () => {
  const { pool, expectExperimentUntouched } = await twoReplicasOnOneNode({ readyAfter: 1 });
  await lab.apply(pdb('web', { minAvailable: 1 }), consolidate(pool));
  const proxy = await lab.proxy();
  const closed = proxy.after(/POST .*eviction/, () => lab.apply(pdb('web', { minAvailable: 2 })));
  const controller = await startController(lab, [], { kubeconfig: proxy.kubeconfig });
  await closed;
  await expectRolledBack(controller, pool, /PodDisruptionBudget default\/web/);
  expect(evictionsIn(lab)).toHaveLength(1);
  expect(await readyPods()).toHaveLength(2);
  await expectExperimentUntouched();
});

test('a replacement pod that never turns Ready rolls the drain back', async () => {
  const { pool, expectExperimentUntouched } = await twoReplicasOnOneNode();
  const template = { metadata: { annotations: { [POD_SCRIPT.readyAfter]: 'Infinity' } } };
  await lab.cluster.patch({ kind: 'ReplicaSet.apps', namespace: 'default', name: 'web' }, { spec: { template } });
  await lab.apply(consolidate(pool, { drainTimeout: '3s' }));
  const controller = await startController(lab);
  await expectRolledBack(controller, pool, /not replaced by a Ready one within 3s/);
  expect(evictionsIn(lab)).toHaveLength(1);
  expect(await readyPods()).toHaveLength(1);
  await expectExperimentUntouched();
});

test('a throttled eviction is tried again, and a refused one ends the drain', async () => {
  const { pool } = await twoReplicasOnOneNode();
  const proxy = await lab.proxy();
  const throttled = proxy.throttle(1, /POST .*eviction/);
  await lab.apply(consolidate(pool));
  const controller = await startController(lab, [], { kubeconfig: proxy.kubeconfig });
  await throttled;
  await proxy.refuse(/POST .*eviction/, 403);
  await expectRolledBack(controller, pool, /could not be evicted/);
  expect(evictionsIn(lab)).toEqual([]);
});

test('a blocker is named in the status and in an event', async () => {
  const { pool } = await twoReplicasOnOneNode();
  await lab.apply(
    pdb('web', { minAvailable: 1 }),
    pdb('again', { matchLabels: { app: 'web' }, minAvailable: 1 }),
    consolidate(pool),
  );
  await startController(lab);
  await eventually(async () => {
    const { status } = await storedPolicy(lab, 'workers');
    expect(status?.blocked).toEqual([
      {
        node: 'workers-1',
        reason: 'DisruptionBudget',
        message: expect.stringMatching(/(web and again|again and web)/),
      },
      { node: 'workers-2', reason: 'Protected', message: expect.stringContaining('experiments') },
    ]);
    expect(await lab.kubectl('describe', 'node', 'workers-1')).toMatch(/RemovalBlocked.*allows only one/);
  });
});

test('a cheaper replacement node is Ready before the first eviction', async () => {
  const large = await lab.addPool('large', { replicas: 1, cpu: 16 });
  const small = await lab.addPool('small', { cpu: 4, bootSeconds: 2 });
  await lab.apply(deployment('web', { replicas: 2, cpu: 1 }));
  await eventually(async () => expect(await readyPods()).toHaveLength(2));
  const priced = (pool: MachinePool, hourlyPrice: number) =>
    consolidate(pool, { consolidationPolicy: ['Empty', 'Underutilized'] }, { billing: { hourlyPrice, margin: '1s' } });
  await lab.apply(priced(large, 0.8), priced(small, 0.2));
  await startController(lab);
  await eventually(async () => expect((await lab.nodes()).map(nameOf)).toEqual(['small-1']));
  expect(small.history).toHaveLength(1);
  expect(evictionsIn(lab)).toHaveLength(2);
  expect(evictionsIn(lab)[0].at).toBeGreaterThan(small.history[0].launchedAt + 2000);
});

test('no pod is evicted on a PDB status that has yet to count a lost pod', async () => {
  const { pool } = await twoReplicasOnOneNode();
  const webPdb = pdb('web', { maxUnavailable: 1 });
  await lab.apply(webPdb);
  await eventually(async () => expect((await lab.api.get(webPdb))?.status).toMatchObject({ disruptionsAllowed: 1 }));
  const thaw = lab.plane.freezeControllerManager();
  lab.defer(thaw);
  const [lost] = await readyPods();
  await lab.api.delete(lost, { preconditions: {} });

  await lab.apply(consolidate(pool));
  const controller = await startController(lab);
  await eventually(async () => expect(recordOf((await lab.nodes())[0]).removal?.phase).toBe('Draining'));
  await consistently(() => expect(evictionsIn(lab)).toEqual([]), { until: controller.passes() });

  thaw();
  await eventually(async () => expect(await pool.nodeNames()).toEqual(['workers-2']));
  expect(evictionsIn(lab)).toHaveLength(1);
});

test('a stale PDB status from a lagging controller manager allows no second eviction', async () => {
  const { pool } = await twoReplicasOnOneNode();
  const webPdb = pdb('web', { maxUnavailable: 1 });
  await lab.apply(webPdb, consolidate(pool));
  const proxy = await lab.proxy();
  let thaw = () => {};
  lab.defer(() => thaw());
  const evicted = proxy.before(/POST .*eviction/, () => {
    thaw = lab.plane.freezeControllerManager();
  });
  const controller = await startController(lab, [], { kubeconfig: proxy.kubeconfig });
  await evicted;

  // The status that the controller manager writes when it has not yet seen that the pod is gone.
  const reopened = { status: { disruptionsAllowed: 1, currentHealthy: 2, disruptedPods: null } };
  await lab.cluster.patch(refOf(webPdb), reopened, 'status');
  await consistently(() => expect(evictionsIn(lab)).toHaveLength(1), { until: controller.passes() });

  thaw();
  await eventually(async () => expect(await pool.nodeNames()).toEqual(['workers-2']));
  expect(evictionsIn(lab)).toHaveLength(2);
});
