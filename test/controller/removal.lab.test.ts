import { expect, test } from 'vitest';
import type { MachinePool } from '../../lab/cluster-api/pool.js';
import { consistently, eventually } from '../../lab/eventually.js';
import { anyChange } from '../../lab/fault-proxy.js';
import { startController } from '../support/cli.js';
import { pod, policy } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { isClosed, ownTaints, recordOf, storedPolicy } from '../support/traces.js';

const lab = await openLab();

const removeEmpty = (pool: MachinePool) =>
  policy('PoolPolicy', pool.name, {
    ...pool.policy,
    autoscaler: 'None',
    billing: { margin: '1s' },
    disruption: { consolidationPolicy: ['Empty'], consolidateAfter: '0s' },
  });

/** Left to itself, Cluster API would delete the first Machine by name, which is the busy one. */
async function poolWithOneIdleNode(name = 'workers') {
  const pool = await lab.addPool(name, { replicas: 2 });
  await lab.apply(pod(`on-${name}`, { node: `${name}-1` }));
  return pool;
}

async function expectOnlyTheBusyNode(pool: MachinePool) {
  await eventually(async () => {
    expect(await pool.nodeNames()).toEqual([`${pool.name}-1`]);
    expect(recordOf(await storedPolicy(lab, pool.name)).removing).toBeUndefined();
  });
  expect(await pool.replicas()).toBe(1);
  expect(pool.history.map(({ deletedAt }) => deletedAt !== undefined)).toEqual([false, true]);
  expect((await lab.nodes()).flatMap(ownTaints)).toEqual([]);
}

test('a pod that binds between the decision and the removal cancels the removal', async () => {
  const pool = await poolWithOneIdleNode();
  const proxy = await lab.proxy();
  const controller = await startController(lab, [], { kubeconfig: proxy.kubeconfig });
  await controller.ready();
  // With the controller's watches silent, only the gate's uncached read can find the pod.
  const raced = proxy.before(/PATCH .*poolpolicies.*removing/, async () => {
    proxy.silenceWatches();
    await lab.apply(pod('late', { node: 'workers-2' }));
  });
  await lab.apply(removeEmpty(pool));
  await raced;

  await eventually(() => controller.logs.some(({ reason }) => reason === 'RemovalCancelled'));
  await eventually(async () => expect((await lab.nodes()).flatMap(ownTaints)).toEqual([]));
  proxy.cutWatches();
  await consistently(async () => (await pool.replicas()) === 2, { until: controller.passes() });
  expect(lab.writes().filter(({ resource }) => resource === 'machines')).toEqual([]);
});

test('a controller killed after every write of a removal removes exactly one node and leaves no taint', async () => {
  const pool = await poolWithOneIdleNode();
  await lab.apply(removeEmpty(pool));
  const proxy = await lab.proxy();
  const isStep = (request) => anyChange(request) && !request.path.includes('/status');
  const steps: string[] = [];
  while ((await pool.replicas()) === 2) {
    const killed = proxy.after(isStep, () => controller.kill());
    const controller = await startController(lab, ['--lease-duration', '1s'], { kubeconfig: proxy.kubeconfig });
    steps.push((await killed).path);
  }
  await startController(lab);

  await expectOnlyTheBusyNode(pool);
  for (const resource of ['nodes', 'poolpolicies', 'machines', 'machinedeployments']) {
    expect(steps.join()).toContain(`/${resource}/`);
  }
});

test('a resize whose reply is lost is not made twice', async () => {
  const pool = await poolWithOneIdleNode();
  const proxy = await lab.proxy();
  const lost = proxy.loseReply(/PATCH .*machinedeployments/);
  await lab.apply(removeEmpty(pool));
  await startController(lab, [], { kubeconfig: proxy.kubeconfig });
  await lost;
  await expectOnlyTheBusyNode(pool);
});

test('of two controllers one acts, and the other takes over when it stops', async () => {
  const pool = await poolWithOneIdleNode();
  const controllers = [
    await startController(lab, ['--lease-duration', '15s']),
    await startController(lab, ['--lease-duration', '15s']),
  ];
  await Promise.all(controllers.map((controller) => controller.ready()));
  await lab.apply(removeEmpty(pool));
  await expectOnlyTheBusyNode(pool);
  const acted = controllers.filter(({ logs }) => logs.some(({ reason }) => reason === 'RemovalStarted'));
  expect(acted).toHaveLength(1);

  expect(await acted[0].stop()).toBe(0);
  const other = await poolWithOneIdleNode('other');
  await lab.apply(removeEmpty(other));
  await expectOnlyTheBusyNode(other);
  expect(await lab.kubectl('get', 'events', '--field-selector', 'reason=Removed')).toContain('node/other-2');
});

test('nothing is removed during a rollout', async () => {
  const pool = await poolWithOneIdleNode();
  await pool.startRollout();
  await lab.apply(removeEmpty(pool));
  const controller = await startController(lab);
  await eventually(async () => (await storedPolicy(lab, 'workers')).status?.nodes === 3);
  await consistently(async () => !(await lab.nodes()).some(isClosed), { duration: 2000, until: controller.passes() });
  expect(await pool.replicas()).toBe(2);
});
