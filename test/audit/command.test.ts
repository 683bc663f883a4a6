import { expect, test } from 'vitest';
import type { WorkloadAudit } from '../../src/audit/audit.js';
import { type AuditOptions, audit } from '../../src/cli/commands/audit.js';
import { harden } from '../../src/cli/commands/harden.js';
import { invoke } from '../support/invoke.js';
import { deployment, node, pod, policy, priorityClass } from '../support/objects.js';
import { refusal } from '../support/refusal.js';
import { hasSharedData, sharedData } from '../support/shared-data.js';

const run = (input: string | object[], options: AuditOptions = {}) =>
  invoke((io) => audit({ filename: ['-'], ...options }, io), input);

const protection = policy('Protection', 'lab', { workloads: [{ namespaces: ['lab'] }], blockDrains: true });

test('the table gives each finding a row, and each fix once', async () => {
  const { code, stdout } = await run([deployment('a'), deployment('b')]);
  expect(stdout).toMatch(/^Deployment default\/b +Medium +Drain +it has no PodDisruptionBudget/m);
  expect(stdout.match(/add a PodDisruptionBudget/g)).toHaveLength(1);
  expect([code, stdout.trimEnd().split('\n').at(-1)]).toEqual([1, 'Workloads with findings: 2 of 2.']);
});

test('following the fixes ends with no findings', async () => {
  const input = [deployment('lab/trainer'), priorityClass('high', 1000), protection];
  const { stdout } = await invoke((io) => harden({ filename: ['-'], priorityClass: 'high' }, io), input);
  expect(await run(input)).toMatchObject({ code: 1 });
  expect(await run(stdout)).toMatchObject({ code: 0, stdout: 'Workloads with findings: 0 of 1.\n' });
});

test('--namespace narrows the report, but pods elsewhere still count as preemptors', async () => {
  const input = [node('n1'), pod('lab/a', { node: 'n1' }), pod('shop/b', { node: 'n1', podSpec: { priority: 9 } })];
  const { workloads } = JSON.parse((await run(input, { namespace: 'lab', output: 'json' })).stdout);
  expect(workloads).toMatchObject([{ kind: 'Pod', namespace: 'lab', name: 'a', qos: 'Burstable', priority: 0 }]);
  expect(JSON.stringify(workloads)).toContain('Pod shop/b outranks it');
});

test("a new manifest is judged in place of the workload's live pods", async () => {
  const live = [node('n1'), deployment('web'), pod('web-1', { node: 'n1', owner: deployment('web') })];
  const containers = [{ name: 'main', resources: { limits: { cpu: 1, memory: '1Gi' } } }];
  const manifest = deployment('web', { podSpec: { containers }, metadata: { uid: undefined } });
  expect(JSON.parse((await run([...live, manifest], { output: 'json' })).stdout)).toMatchObject({
    workloads: [{ name: 'web', qos: 'Guaranteed' }],
  });
});

test('a name cannot drive the terminal', async () => {
  const { stdout } = await run([pod('a\u001b[2Jb')]);
  expect(stdout).toContain('[2Jb');
  expect(stdout).not.toContain('\u001b');
});

test.each([
  ['a namespace with nothing in it', [pod('a')], { namespace: 'defualt' }, /in the namespace "defualt"/],
  ['files with no workload', [node('n1')], {}, /no workload or pod to audit in the files/],
  ['a bad quantity', [pod('a', { memory: '1GB' })], {}, /^stdin: Pod default\/a: .*write 1Gi/],
  ['a misspelt policy', [policy('Protection', 'p', { workload: [] })], {}, /did you mean workloads/],
])('refuses %s', async (_, input, options, message) => {
  expect(await refusal(run(input, options))).toMatch(message);
});

test.skipIf(!hasSharedData)('real manifests are audited, each workload by its own risks', async () => {
  const { stdout } = await run('', { filename: [sharedData('manifests')], output: 'json' });
  const workloads: WorkloadAudit[] = JSON.parse(stdout).workloads;
  const risksOf = (name: string) => workloads.find((each) => each.name === name)?.findings.map(({ risk }) => risk);
  expect(workloads).toHaveLength(24);
  expect(risksOf('grafana')).toEqual(['Drain', 'QoS', 'Autoscaler', 'Preemption']);
  expect(risksOf('prometheus-adapter')).not.toContain('Drain');
  expect(risksOf('loadgenerator')).toContain('MissingRequests');
  expect(risksOf('node-exporter')).toEqual([]);
});
