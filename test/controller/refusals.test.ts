import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../src/api/duration.js';
import { plan } from '../../src/cli/commands/plan.js';
import { parseStatus } from '../../src/kube/faults.js';
import { ClusterError, type ClusterFault } from '../../src/model/cluster.js';
import { conditionOf, type KubeObject, refOf } from '../../src/model/wire.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { invoke } from '../support/invoke.js';
import { deployment, namespace, policy } from '../support/objects.js';

const nights = policy('Turndown', 'nights', { schedule: {} });
const UP = policy('Turndown', 'nights', { schedule: { during: [{ until: '2020-01-01' }] } });
const web = deployment('shop/web', { replicas: 2 });

/** A cluster in which the controller's writes of one verb to one kind fail, for as long as `denial.isOn`. */
function denying(
  verb: 'patch' | 'create' | 'delete',
  kind: string,
  fault: ClusterFault = 'Forbidden',
  cause = () => 'no',
) {
  const simulation = new Simulation();
  const { cluster } = simulation;
  const denial = { isOn: true, tries: 0 };
  const allowed = cluster[verb].bind(cluster) as (...args: unknown[]) => Promise<never>;
  cluster[verb] = async (target: { kind: string }, ...rest: unknown[]) => {
    if (!denial.isOn || target.kind.split('.')[0] !== kind) return allowed(target, ...rest);
    denial.tries++;
    throw new ClusterError(fault, cause());
  };
  const pool = simulation.addPool('workers');
  pool.addNode({ launched: simulation.now });
  simulation.apply(namespace('shop'), namespace('ebbtide'), web);
  const statusOf = (of: KubeObject) =>
    cluster.find<KubeObject<unknown, { warnings?: string[]; conditions: [] }>>(refOf(of))?.status;
  const readyOf = (of: KubeObject) => conditionOf(statusOf(of), 'Ready');
  const announced = () =>
    simulation.events.filter(({ reason }) => reason === 'WriteRefused').map(({ about }) => about.name);
  return { simulation, pool, denial, statusOf, readyOf, announced };
}

test('a refusal is reported once, even when each answer has a new request ID, and after a restart', async () => {
  let id = 0;
  const { simulation, denial, readyOf, announced } = denying(
    'patch',
    'Deployment',
    'Invalid',
    () => `no (request f${id++}e)`,
  );
  simulation.apply(nights);
  await simulation.runFor(MINUTE);
  expect(readyOf(nights)).toMatchObject({
    status: 'False',
    reason: 'WriteRefused',
    message: 'Cannot patch Deployment shop/web: no (request f0e)',
  });
  const [writes, tries] = [simulation.writes, denial.tries];
  await simulation.runFor(10 * MINUTE);
  expect(denial.tries - tries).toBe(20);
  simulation.restart();
  await simulation.runFor(10 * MINUTE);
  expect(simulation.writes - writes, 'only the refused write is sent').toBe(denial.tries - tries);
  expect(announced()).toEqual(['web', 'nights']);

  const { stdout } = await invoke(
    (io) => plan({ filename: ['-'], output: 'json' }, io),
    simulation.cluster.everything(),
  );
  expect(JSON.parse(stdout).warnings).toContain('Turndown nights: Cannot patch Deployment shop/web: no (request f0e)');
});

test('a refusal is cleared when its write is no longer planned', async () => {
  const { simulation, readyOf, statusOf } = denying('patch', 'Deployment');
  simulation.apply(nights);
  await simulation.runFor(MINUTE);
  simulation.apply(UP);
  await simulation.runFor(SECOND);
  expect([readyOf(nights)?.status, statusOf(nights)?.warnings]).toEqual(['True', undefined]);
});

test.each([
  ['the end of its window', (simulation: Simulation) => simulation.apply(UP)],
  ['its deletion', (simulation: Simulation) => simulation.delete(nights)],
])('a turndown says so when the wake after %s is refused', async (_, end) => {
  const { simulation, denial, readyOf } = denying('patch', 'Deployment');
  denial.isOn = false;
  simulation.apply(nights);
  await simulation.runFor(MINUTE);
  denial.isOn = true;
  end(simulation);
  await simulation.runFor(MINUTE);
  expect(readyOf(nights)).toMatchObject({ status: 'False', message: expect.stringContaining('shop/web') });
  denial.isOn = false;
  await simulation.runFor(MINUTE);
  expect(simulation.cluster.find(refOf(web))?.spec).toMatchObject({ replicas: 2 });
});

test.each([
  ['Conflict', 'the object has been modified'],
  ['Unavailable', 'failed calling webhook "policy.example.com"'],
] as const)('a write that fails as %s is reported only if it keeps failing', async (fault, cause) => {
  const { simulation, denial, readyOf } = denying('patch', 'Deployment', fault, () => cause);
  simulation.apply(nights);
  await simulation.runFor(10 * SECOND);
  expect(readyOf(nights)?.status).toBe('True');
  await simulation.runFor(MINUTE);
  expect(readyOf(nights)).toMatchObject({ status: 'False', message: expect.stringContaining(cause) });
  expect(denial.tries).toBeLessThan(15);
});

test('a patch that is accepted and changes nothing is reported', async () => {
  const { simulation, readyOf } = denying('delete', 'None');
  const { cluster } = simulation;
  const patch = cluster.patch.bind(cluster);
  cluster.patch = (ref, body, part) => patch(ref, ref.name === 'web' ? {} : body, part);
  simulation.apply(nights);
  await simulation.runFor(MINUTE);
  expect(readyOf(nights)?.message).toMatch(/shop\/web: .*changed nothing/);
});

const warm = policy('Reservation', 'warm', { replicas: 1 });

test.each([
  ['create', 'Deployment', warm, /^Cannot create Deployment ebbtide\//],
  [
    'patch',
    'Pod',
    policy('Protection', 'safe', { workloads: [{ namespaces: ['shop'] }] }),
    /^Cannot patch Pod shop\/web/,
  ],
  ['patch', 'Reservation', warm, /./],
] as const)('a refused %s of a %s reaches the policy behind it', async (verb, kind, behind, message) => {
  const { simulation, readyOf, announced } = denying(verb, kind);
  simulation.apply(behind);
  await simulation.runFor(MINUTE);
  expect(announced()).toContain(behind.metadata.name);
  // A policy that cannot be patched cannot get a status either.
  if (kind !== behind.kind) expect(readyOf(behind)?.message).toMatch(message);
});

test('a refused taint reaches the PoolPolicy, and a refused delete the Reservation', async () => {
  const nodes = denying('patch', 'Node');
  nodes.pool.addNode({ launched: nodes.simulation.now });
  nodes.simulation.manage(nodes.pool, { disruption: { consolidationPolicy: ['Empty', 'Underutilized'] } });
  await nodes.simulation.runFor(30 * MINUTE);
  expect(nodes.readyOf(policy('PoolPolicy', 'workers', {}))?.message).toMatch(/^Cannot patch Node /);

  const { simulation, readyOf } = denying('delete', 'Deployment');
  simulation.apply(warm);
  await simulation.runFor(MINUTE);
  simulation.delete(warm);
  await simulation.runFor(MINUTE);
  expect(readyOf(warm)?.message).toMatch(/^Cannot delete Deployment ebbtide\//);
});

test.each([
  ['spec: Invalid value: {"env":[{"value":"hunter2"}]}: immutable', 'spec: Invalid value: …'],
  ['pod updates may not change fields\n@@ -1,2 +1,2 @@\n "value": "hunter2"', 'pod updates may not change fields …'],
  ['env[0]: Invalid value: "hun\\"ter2": too short', 'env[0]: Invalid value: "…": too short'],
  ['denied:\n\napiVersion: v1\npassword: hunter2', 'denied: …'],
  ['spec.instances: Invalid value: 0:\n  must be at least 1', 'spec.instances: Invalid value: 0: must be at least 1'],
  ['😀'.repeat(1000), `${'😀'.repeat(400)} …`],
])("quoted objects and values are removed from the server's message (%#)", (message, kept) => {
  expect(parseStatus(422, JSON.stringify({ message })).message).toBe(kept);
});
