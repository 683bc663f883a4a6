import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { type Lab, startLab } from '../../lab/lab.js';
import { runCli } from '../support/cli.js';
import { deployment, object, pdb, policy } from '../support/objects.js';
import { scratchFile } from '../support/scratch.js';

const SECRET = 'hunter2';

let lab: Lab;
let snapshot: string;

beforeAll(async () => {
  lab = await startLab();
  await lab.installCrds();
  await lab.addPool('workers', { replicas: 4 });
  const env = [{ name: 'DATABASE_URL', value: `postgres://app:${SECRET}@db/shop` }];
  const resources = { requests: { cpu: '1', memory: '1Gi' }, limits: { memory: '1Ti' } };
  const containers = [{ name: 'main', image: 'app', env, resources }];
  await lab.apply(
    deployment('shop/web', { replicas: 3, annotations: { 'example.com/tier': 'gold' }, podSpec: { containers } }),
    deployment('shop/db'),
    deployment('lab/trainer'),
    pdb('shop/web', { maxUnavailable: 1 }),
    object('v1', 'Service', 'shop/db', { spec: { selector: { app: 'db' }, ports: [{ port: 1 }] } }),
    policy('Protection', 'lab', { workloads: [{ namespaces: ['lab'] }] }),
    policy('Turndown', 'always', { schedule: {}, keepAlive: [{ annotations: { 'example.com/tier': 'gold' } }] }),
    policy('PoolPolicy', 'workers', {
      nodeSelector: { pool: 'workers' },
      autoscaler: 'Ebbtide',
      provider: { clusterAPI: { namespace: 'default', machineDeployment: 'workers' } },
      billing: { hourlyPrice: 1, period: '1h' },
      disruption: { consolidationPolicy: ['Empty', 'Underutilized'] },
    }),
  );
  await eventually(async () => (await lab.pods()).filter(({ status }) => status?.phase === 'Running').length === 5);
  await lab.kubectl('wait', '-n', 'shop', 'pdb/web', '--for=jsonpath={.status.currentHealthy}=3', '--timeout=60s');
  const { code, stdout, stderr } = await runCli(['snapshot', '--kubeconfig', lab.kubeconfig]);
  expect([code, stderr]).toEqual([0, '']);
  snapshot = stdout;
});
afterAll(() => lab?.stop());

async function liveAndSaved(...args: string[]) {
  const sources = [
    ['--kubeconfig', lab.kubeconfig],
    ['-f', scratchFile('snapshot.json', snapshot)],
  ];
  const results = await Promise.all(sources.map((source) => runCli([...args, ...source, '-o', 'json'])));
  return results.map(({ stdout, stderr }) => (stdout ? JSON.parse(stdout) : stderr));
}

test('a snapshot of a real cluster holds no secret', () => {
  expect(snapshot).toContain('"kind":"Machine"');
  expect(snapshot).not.toContain(SECRET);
  // Of managedFields, a plan needs only who set the count and the record. The rest would name environment variables.
  const managed = new Set(snapshot.match(/(?<=")[fkv]:[^"]*/g));
  expect([...managed].sort()).toEqual(['f:annotations', 'f:metadata', 'f:replicas', 'f:spec']);
});

test('a snapshot gives the same plan as the cluster', async () => {
  const [live, saved] = await liveAndSaved('plan', '--at', new Date(Date.now() + 600_000).toISOString());
  expect(saved).toEqual(live);
  expect(live.workloads).toContainEqual(expect.objectContaining({ name: 'web', verdict: 'Awake' }));
  expect(live.warnings.join()).toMatch(/shop\/db/);
  expect(live.nodes.map(({ verdict }: { verdict: string }) => verdict)).toContain('Hold');
});

test('a snapshot gives the same audit as the cluster', async () => {
  const [live, saved] = await liveAndSaved('audit');
  expect(saved).toEqual(live);
  expect(live.workloads).toMatchObject([
    { name: 'trainer', protected: true },
    { name: 'db', findings: expect.arrayContaining([expect.objectContaining({ risk: 'Turndown' })]) },
    { name: 'web', findings: expect.arrayContaining([expect.objectContaining({ risk: 'Overcommit' })]) },
  ]);
});
