import { loadAll } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { type HardenOptions, harden } from '../../src/cli/commands/harden.js';
import { invoke } from '../support/invoke.js';
import { cronJob, daemonSet, deployment, job, object, pod, statefulSet } from '../support/objects.js';
import { refusal } from '../support/refusal.js';

async function run(input: string | object[], options: Partial<HardenOptions> = {}) {
  const result = await invoke((io) => harden({ filename: ['-'], ...options }, io), input);
  return { ...result, objects: loadAll(result.stdout) };
}

const sized = (resources: unknown, spec = {}) =>
  pod('web', { spec: { containers: [{ name: 'main', resources }], ...spec } });
const equalSizes = (size: object) => ({ requests: size, limits: size });
const small = { cpu: '100m', memory: '128Mi' };
const large = { cpu: 2, memory: '1Gi' };

describe('sizes', () => {
  test.each([
    ['a request becomes the limit', { requests: small }, small],
    ['a limit becomes the request', { limits: large }, large],
    ['the request rises to the limit, which is never lowered', { requests: small, limits: large }, large],
    ['each resource is taken on its own', { requests: { cpu: 1 }, limits: { memory: '1G' } }, { cpu: 1, memory: '1G' }],
    ['a limit of zero or with no value is none', { requests: small, limits: { cpu: '0', memory: null } }, small],
    ['other limits become requests too', { limits: { ...large, 'a.io/gpu': 1 } }, { ...large, 'a.io/gpu': 1 }],
  ])('%s', async (_, resources, size) => {
    expect(await run([sized(resources)])).toMatchObject({ code: 0, stderr: '', objects: [sized(equalSizes(size))] });
  });

  test('a request for disk gains no limit, which could only get the pod evicted', async () => {
    const requests = { ...small, 'ephemeral-storage': '1Gi' };
    expect((await run([sized({ requests })])).objects).toEqual([sized({ requests, limits: small })]);
  });

  test('a size is never invented: the container is reported, and the others are still done', async () => {
    const init = (resources: object) => ({ initContainers: [{ name: 'setup' }, { name: 'proxy', resources }] });
    const { code, objects, stderr } = await run([
      sized({ requests: small }, init({ requests: { cpu: 1, memory: 0 } })),
    ]);
    expect(objects).toEqual([sized(equalSizes(small), init({ requests: { cpu: 1, memory: 0 }, limits: { cpu: 1 } }))]);
    expect(stderr).toMatch(/Pod default\/web: container setup has no request or limit for cpu or memory/);
    expect(stderr).toMatch(/container proxy has no request or limit for memory,/);
    expect(code).toBe(1);
  });

  test('pod-level resources are made equal, and the containers then need none', async () => {
    const { code, objects } = await run([sized(undefined, { resources: { limits: large } })]);
    expect([code, objects]).toEqual([0, [sized(undefined, { resources: equalSizes(large) })]]);
    expect((await run([sized(undefined, { resources: { limits: { cpu: 1 } } })])).code).toBe(1);
  });
});

describe('priority and pin', () => {
  const flags = { priorityClass: 'lab', pin: ['pool=fixed, disk=ssd', 'example.com/zone=a'] };
  const placed = { priorityClassName: 'lab', nodeSelector: { pool: 'fixed', disk: 'ssd', 'example.com/zone': 'a' } };

  test.each([deployment, statefulSet, daemonSet, job, cronJob, pod])('reach the pods of a %o', async (make) => {
    const containers = [{ name: 'main', image: 'example.invalid/app', resources: equalSizes(small) }];
    const { code, objects } = await run([make('web')], flags);
    expect([code, objects]).toEqual([0, [make('web', { podSpec: { containers, ...placed } })]]);
  });

  test("reach another project's kind that holds a pod template", async () => {
    const rollout = { ...deployment('web'), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };
    expect((await run([rollout], flags)).objects).toMatchObject([{ spec: { template: { spec: placed } } }]);
  });

  test('the priority that the old class gave is dropped', async () => {
    const { stdout } = await run([sized(equalSizes(small), { priority: 5, preemptionPolicy: 'Never' })], flags);
    expect(stdout).not.toMatch(/priority:|preemptionPolicy/);
  });

  test('a system class is never lowered, and surprises are noted', async () => {
    const podSpec = { priorityClassName: 'system-node-critical', nodeSelector: { pool: 'old', os: 'linux' } };
    const { code, objects, stderr } = await run([daemonSet('cni', { podSpec })], flags);
    const spec = { ...podSpec, nodeSelector: { pool: 'fixed', os: 'linux' } };
    expect([code, objects]).toMatchObject([0, [{ spec: { template: { spec } } }]]);
    expect(stderr).toMatch(/replaces its node selector pool=old\n.*keeps system-node-critical.*\n.*pinned nodes only/);
  });

  test.each([
    ['rules the pin out', [['spot']], 1],
    ['allows the pin in one of its terms', [['spot'], ['fixed']], 0],
  ])('a node affinity that %s', async (_, terms, code) => {
    const nodeSelectorTerms = terms.map((values) => ({ matchExpressions: [{ key: 'pool', operator: 'In', values }] }));
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
    expect(await run([sized(equalSizes(small), { affinity })], flags)).toMatchObject({ code });
  });
});

test('other objects pass through in order, and hardening twice changes nothing', async () => {
  const service = object('v1', 'Service', 'shop/web', { spec: { ports: [{ port: 80 }] } });
  const once = await run([service, deployment('web')]);
  expect(once.objects).toMatchObject([service, { kind: 'Deployment' }]);
  expect((await run(once.stdout)).stdout).toBe(once.stdout);
});

test('-o json prints one List', async () => {
  const { stdout } = await run([sized({ requests: small })], { output: 'json' });
  expect(JSON.parse(stdout)).toEqual({ apiVersion: 'v1', kind: 'List', items: [sized(equalSizes(small))] });
});

test("pods that an operator makes are reported, since they can't be reached", async () => {
  const prometheus = object('monitoring.coreos.com/v1', 'Prometheus', 'monitoring/k8s');
  expect(await run([prometheus])).toMatchObject({ code: 1, stderr: expect.stringContaining('its operator') });
});

test.each([
  [
    'a bad quantity',
    sized({ limits: { memory: '2GB' } }),
    {},
    /^stdin: Pod default\/web: .*limits.memory: .*write 2Gi/,
  ],
  ['a misspelt field', sized({ request: small }), {}, /did you mean requests/],
  ['no containers', object('v1', 'Pod', 'web', { spec: {} }), {}, /spec.containers: is required/],
  ['a pin with no value', pod('web'), { pin: ['node-1'] }, /--pin "node-1" is not a node label/],
  ['a pin with two values', pod('web'), { pin: ['a=1', 'a=2'] }, /two values/],
  ['a class that is no name', pod('web'), { priorityClass: 'Very High' }, /--priority-class "Very High"/],
])('refuses %s', async (_, input, options, message) => {
  expect(await refusal(run([input], options))).toMatch(message);
});
