import { loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { init } from '../../src/cli/commands/init.js';
import type { KubeObject } from '../../src/model/wire.js';
import { checkProvider } from '../../src/setup/pools.js';
import { invoke } from '../support/invoke.js';
import { node, object } from '../support/objects.js';
import { hasSharedData, sharedData } from '../support/shared-data.js';
import { runCheck } from './run-check.js';

async function runInit(objects: readonly object[], file = '-') {
  const result = await invoke((io) => init({ filename: [file] }, io), objects);
  const policies = loadAll(result.stdout) as KubeObject<Record<string, unknown>>[];
  return { ...result, policies, specs: policies.map(({ spec }) => spec) };
}

test('Hetzner servers are grouped by name, and the user is told which label to add', async () => {
  const server = (name: string, labels = {}, providerId = 'hcloud://42') => node(name, { labels, providerId });
  const { code, specs, stderr } = await runInit([
    server('k3s-burst-3f9c1b7a52e04d68'),
    server('k3s-burst-91ab27c4d05e6f3'),
    server('k3s-pool-small-worker1', { 'example.com/pool': 'small' }),
    server('k3s-pool-small-worker2', { 'example.com/pool': 'small' }),
    server('metal-1', {}, 'hcloud://bm-7'),
    server('metal-2', {}, 'hrobot://8'),
  ]);
  expect({ code, specs }).toMatchObject({
    code: 0,
    specs: [
      {
        nodeSelector: { 'hcloud/node-group': 'k3s-burst' },
        autoscaler: 'ClusterAutoscaler',
        billing: { preset: 'hetzner' },
      },
      { nodeSelector: { 'example.com/pool': 'small' }, autoscaler: 'None' },
    ],
  });
  expect(stderr).toContain(
    'label node k3s-burst-3f9c1b7a52e04d68 k3s-burst-91ab27c4d05e6f3 hcloud/node-group=k3s-burst',
  );
  expect(stderr).toContain('No pool was recognised for metal-1, metal-2.');
});

const WORKER = { 'node-role.kubernetes.io/worker': '' };
const TYPE = 'node.kubernetes.io/instance-type';

test("OpenShift's workers make a pool for each instance type", async () => {
  const machine = (name: string, labels: object) =>
    node(name, { labels: { 'node.openshift.io/os_id': 'rhcos', ...labels }, providerId: 'gce://p/z/n' });
  const nodes = [
    machine('m', { 'node-role.kubernetes.io/master': '', [TYPE]: 'n2-4' }),
    ...['n2-4', 'n2-4', 'n2-8'].map((type, index) => machine(`w${index}`, { ...WORKER, [TYPE]: type })),
  ];
  const { specs, policies } = await runInit(nodes);
  expect(specs).toMatchObject(
    ['n2-4', 'n2-8'].map((type) => ({ nodeSelector: { ...WORKER, [TYPE]: type }, billing: { preset: 'gcp' } })),
  );
  expect((await runCheck({}, [...nodes, ...policies])).code).toBe(0);
});

test.skipIf(!hasSharedData)('a real OpenShift cluster on AWS has one pool of three workers', async () => {
  const { code, stdout, stderr, specs } = await runInit([], sharedData('clusters/openshift-aws.json.gz'));
  expect({ code, stderr, specs }).toMatchObject({ code: 0, stderr: '', specs: [{ billing: { preset: 'aws' } }] });
  expect(stdout).toContain('# OpenShift pool, 3 nodes of m4.xlarge');
});

test("a pool that the autoscaler's status leaves out is not autoscaled", async () => {
  const nodes = ['burst', 'system'].map((pool) => node(pool, { labels: { 'kubernetes.azure.com/agentpool': pool } }));
  const status = object('v1', 'ConfigMap', 'kube-system/cluster-autoscaler-status');
  const { specs } = await runInit([...nodes, { ...status, data: { status: 'name: aks-burst-1234-vmss' } }]);
  expect(specs).toMatchObject([{ autoscaler: 'ClusterAutoscaler' }, { autoscaler: 'None' }]);
});

test("OVH's label settles the cloud, and its GPU pools get longer to start", async () => {
  const ovh = (pool: string, type: string) => node(pool, { labels: { nodepool: pool, 'node.k8s.ovh/type': type } });
  const unsure = node('n', { labels: { nodepool: 'other' }, providerId: 'openstack:///1' });
  const { specs, stderr, policies } = await runInit([ovh('cpu', 'standard'), ovh('gpu', 'gpu'), unsure]);
  expect(specs.map((spec) => spec?.launchTimeout)).toEqual([undefined, '75m', undefined]);
  expect(stderr).toMatch(/^The nodes of other lack the label node.k8s.ovh\/type.*\n$/);
  expect((await runCheck({}, policies)).code).toBe(0);
});

test('an Exoscale pool is found by its ID', async () => {
  const labels = { 'node.exoscale.net/nodepool-id': '8d1e' };
  const { specs } = await runInit([node('n', { labels, providerId: 'exoscale://1' })]);
  expect(specs).toMatchObject([{ nodeSelector: labels }]);
});

test('check says why a pool cannot grow, and why its minimum stays', () => {
  const report = {
    size: 2,
    instances: [],
    bounds: { min: 2 },
    cannotGrow: 'it is paused',
    fixedMinimum: 'Flux owns it',
  };
  const findings = checkProvider({ subject: 'PoolPolicy p', nodes: [], spec: {}, report } as never);
  expect(findings.map(({ message }) => message)).toEqual([
    'It cannot grow for now: it is paused',
    'A turndown stops at its minimum of 2: Flux owns it',
  ]);
});
