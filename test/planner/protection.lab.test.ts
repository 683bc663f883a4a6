import { expect, test } from 'vitest';
import { consistently, eventually } from '../../lab/eventually.js';
import type { Pod } from '../../lab/kinds.js';
import { startController } from '../support/cli.js';
import { deployment, job, node, pdb, pod, policy } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';

const lab = await openLab();

const protection = (spec: object = {}) =>
  policy('Protection', 'runs', { workloads: [{ namespaces: ['lab'] }], ...spec });

const running = (count: number, selector = '') =>
  eventually(async () => {
    const pods = await lab.pods(selector);
    expect(pods.map(({ status }) => status?.phase)).toEqual(Array(count).fill('Running'));
    return pods;
  });

const identities = (pods: Pod[]) => pods.map(({ metadata, spec }) => [metadata.uid, spec?.nodeName]);
const markings = (pods: Pod[]) =>
  pods.map(({ metadata: { uid, labels, annotations } }) => ({ uid, labels, annotations }));

/** What the Eviction API would answer. */
async function evictionOf(target: Pod) {
  const { name, namespace } = target.metadata;
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
  return lab.api.send('POST', `${await lab.api.path(target)}/eviction?dryRun=All`, eviction).then(
    () => 'allowed',
    ({ status }) => status,
  );
}

test("marks go on live pods and come off when the window ends, and the user's own come back", async () => {
  const own = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true', 'karpenter.sh/do-not-disrupt': 'true' };
  await lab.apply(node('a'), deployment('lab/train'), pod('lab/notebook', { annotations: own }));
  const before = await running(2);
  await lab.apply(protection());
  await startController(lab);

  const marks = { ...own, 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' };
  const marked = before.map(({ metadata: { uid } }) => ({ metadata: { uid, annotations: marks } }));
  await eventually(async () => expect(await lab.pods()).toMatchObject(marked));
  await eventually(async () =>
    expect((await lab.api.get(protection()))?.status).toMatchObject({ active: true, pods: 2 }),
  );

  await lab.apply(protection({ schedule: { during: [{ until: new Date(Date.now() + 2000).toISOString() }] } }));
  await eventually(async () => expect(markings(await lab.pods())).toEqual(markings(before)));
});

test("blockDrains refuses evictions, gives way to the user's budget, and ends with its policy", async () => {
  await lab.apply(
    node('a'),
    pod('lab/bare'),
    job('lab/batch'),
    deployment('lab/web'),
    pod('lab/warming', { readyAfter: Infinity }),
  );
  const before = await running(4);
  await lab.apply(protection({ blockDrains: true }));
  await startController(lab);
  const answers = () => Promise.all(before.map(evictionOf));
  // Until its status is written, any budget refuses.
  await eventually(async () =>
    expect(await lab.kubectl('get', 'pdb', '-n', 'lab', '-o', 'yaml')).toContain('expectedPods: 4'),
  );
  expect(await answers()).toEqual([429, 429, 429, 429]);

  await lab.apply(pdb('lab/web', { maxUnavailable: 1 }));
  await eventually(async () => expect(await answers()).toEqual([429, 429, 429, 'allowed']));

  await lab.kubectl('delete', 'protection', 'runs');
  expect(await answers()).toEqual(['allowed', 'allowed', 'allowed', 'allowed']);
  expect(markings(await lab.pods())).toEqual(markings(before));
});

test('a protected pod keeps its UID and its node through consolidation and a turndown', async () => {
  const pool = await lab.addPool('workers', { replicas: 3 });
  await lab.apply(deployment('lab/train', { replicas: 2, cpu: 1 }), deployment('shop/web', { replicas: 3 }));
  await running(5);
  const before = identities(await lab.pods('app=train'));
  const disruption = { consolidationPolicy: ['Empty', 'Underutilized'], consolidateAfter: '0s' };
  await lab.apply(protection(), policy('PoolPolicy', 'workers', { ...pool.policy, autoscaler: 'None', disruption }));
  const controller = await startController(lab);
  const kept = [...new Set(before.map(([, name]) => name))].sort();
  await eventually(async () => expect((await pool.nodeNames()).sort()).toEqual(kept));

  await lab.apply(policy('Turndown', 'night', { schedule: {} }));
  await eventually(async () => expect(await lab.pods('app=web')).toEqual([]));
  await consistently(async () => expect(identities(await lab.pods('app=train'))).toEqual(before), {
    until: controller.passes(),
  });
  expect((await pool.nodeNames()).sort()).toEqual(kept);
});
