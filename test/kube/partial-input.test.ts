import { Readable } from 'node:stream';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { plan } from '../../src/cli/commands/plan.js';
import { simulate } from '../../src/cli/commands/simulate.js';
import { readObjects } from '../../src/kube/files.js';
import { invoke } from '../support/invoke.js';
import { daemonSet, deployment, node, pod, policy } from '../support/objects.js';
import { refusal } from '../support/refusal.js';
import { scratchFile } from '../support/scratch.js';

const read = (text: string) => readObjects(['-'], Readable.from([text]), () => undefined);
const asKubectl = (value: object) => dump(value, { sortKeys: true, noArrayIndent: true });

test("kubectl's YAML List is refused wherever it is cut before its end", async () => {
  const text = asKubectl({ apiVersion: 'v1', kind: 'List', items: [node('n'), pod('a'), pod('b')] });
  await read(text);
  for (let end = 0; end < text.trimEnd().length; end++) await refusal(read(text.slice(0, end)));
  expect(await refusal(read(text.slice(0, text.lastIndexOf('- apiVersion'))))).toMatch(/^stdin:1: .* cut short/);
});

test('dumped objects that end before a spec are refused, and a patch with no spec is not', async () => {
  const text = `${asKubectl(node('n'))}---\n${asKubectl(pod('a'))}`;
  expect(await refusal(read(text.slice(0, text.lastIndexOf('spec:'))))).toMatch(/last Pod ends before its "spec"/);
  await read('apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, labels: {a: b}}');
});

test('one page of a longer list is refused', async () => {
  const page = { apiVersion: 'v1', kind: 'PodList', metadata: { continue: 'more' }, items: [pod('a')] };
  expect(await refusal(read(JSON.stringify(page)))).toMatch(/one page of several/);
});

const many = (count: number, make: (name: string) => object) => Array.from({ length: count }, (_, n) => make(`o${n}`));

test.each([
  [
    'one huge Deployment',
    0,
    [deployment('web', { replicas: 2e9 })],
    /Deployment default\/web: spec.replicas .* limit of \d+ pods/,
  ],
  ['many large ones', 0, many(99, (name) => deployment(name, { replicas: 999 })), /limit of \d+ pods/],
  ['a negative count', 0, [deployment('web', { replicas: -1 })], /whole number/],
  ['placeholders', 0, many(9, (name) => policy('Reservation', name, { replicas: 10_000 })), /limit/],
  ['a huge minimum', 100_000, [], /PoolPolicy p: spec.minNodes .* limit of \d+ nodes/],
  ['DaemonSets on many nodes', 2000, many(40, daemonSet), /a pod on each node/],
])('simulate refuses %s at once', async (_, minNodes, objects, message) => {
  const template = { allocatable: { cpu: 4, memory: '16Gi' } };
  const pool = policy('PoolPolicy', 'p', { nodeSelector: { pool: 'p' }, autoscaler: 'Ebbtide', minNodes, template });
  const trace = scratchFile('trace.csv', 'name,start,end,cpu,memory\na,0,60,1,1Gi\n');
  const options = { filename: ['-'], trace, boot: '1m', shutdown: '1m', baseline: '10m' };
  expect(await refusal(invoke((io) => simulate(options, io), [pool, ...objects]))).toMatch(message);
});

test('plan refuses more placeholders than it could hold', async () => {
  const policies = many(11, (name) => policy('Reservation', name, { replicas: 10_000 }));
  expect(await refusal(invoke((io) => plan({ filename: ['-'] }, io), policies))).toMatch(
    /limit of 100000 placeholders/,
  );
});
