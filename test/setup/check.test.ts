import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { FakeOvh } from '../../lab/clouds/ovh.js';
import { check } from '../../src/cli/commands/check.js';
import { startCloud } from '../providers/clouds/harness.js';
import { invoke } from '../support/invoke.js';
import { node, object, policy } from '../support/objects.js';
import { clusterAutoscaler } from './cluster-autoscaler.js';
import { runCheck } from './run-check.js';

const pool = (name: string, spec: object = {}) =>
  policy('PoolPolicy', name, { nodeSelector: { pool: name }, autoscaler: 'ClusterAutoscaler', ...spec });
const provider = { clusterAPI: { namespace: 'default', machineDeployment: 'md' } };
const hourly = { billing: { preset: 'hetzner' } };
const karpenterNode = node('n1', { labels: { pool: 'a', 'karpenter.sh/nodepool': 'default' } });

describe('files', () => {
  test('valid ones pass, with a summary', async () => {
    const result = await invoke((io) => check({ filename: ['-'] }, io), [pool('a'), pool('b')]);
    expect(result).toEqual({
      code: 0,
      stdout: 'Checked 2 policies without a cluster: 0 errors, 0 warnings.\n',
      stderr: '',
    });
  });

  test('every problem is reported, past a file that cannot be read', async () => {
    const { code, lines } = await runCheck({ filename: ['no-such-file.yaml', '-'] }, [
      pool('a', { minNode: 1, launchTimeout: 'soon' }),
      { ...pool('B'), apiVersion: 'ebbtide.io/v1', billing: {} },
      { ...policy('Turndown', 'nights', {}), kind: 'Turndwn' },
    ]);
    expect(code).toBe(2);
    expect(lines).toEqual(
      [
        /no-such-file.yaml/,
        /stdin: PoolPolicy a: spec.launchTimeout/,
        /stdin: PoolPolicy a: spec.minNode: unknown field; did you mean minNodes/,
        /PoolPolicy B: apiVersion: must be ebbtide.dev\/v1alpha1/,
        /PoolPolicy B: metadata.name/,
        /PoolPolicy B: billing: unknown field; indent it under spec/,
        /did you mean Turndown/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test("another project's kind of the same name is not ours, and no policy at all is an error", async () => {
    const result = await runCheck({}, [object('scheduling.koordinator.sh/v1alpha1', 'Reservation', 'r')]);
    expect(result).toEqual({ code: 1, lines: [expect.stringContaining('contain no ebbtide policy')] });
  });

  test('alone, they never cause a call to a cloud', async () => {
    const { cloud } = await startCloud(FakeOvh);
    expect(await runCheck({}, [pool('a', { provider: cloud.spec })], cloud.env)).toEqual({ code: 0, lines: [] });
    expect(cloud.calls).toEqual([]);
  });

  test.for(['ovh', 'aws', 'gke'])('the example in docs/platforms/%s.md is clean', async (platform) => {
    const page = readFileSync(new URL(`../../docs/platforms/${platform}.md`, import.meta.url), 'utf8');
    expect(await runCheck({}, /```yaml\n(.*?)```/s.exec(page)?.[1] ?? '')).toEqual({ code: 0, lines: [] });
  });
});

test.for<[string, object[], RegExp]>([
  ['a name used twice', [pool('a'), pool('a')], /^Warning.*replaces one of the same name/],
  [
    'a selector inside another',
    [pool('a'), pool('b', { nodeSelector: { pool: 'a', spot: 'yes' } })],
    /^Error: PoolPolicies a and b: Any node of one/,
  ],
  [
    'selectors that meet on a node',
    [pool('a'), pool('b', { nodeSelector: { disk: 'ssd' } }), node('n1', { labels: { pool: 'a', disk: 'ssd' } })],
    /^Error.*Both select node n1/,
  ],
  ['one provider pool named twice', [pool('a', { provider }), pool('b', { provider })], /^Error.*fight over its size/],
  [
    'a pool with neither a provider nor an autoscaler',
    [pool('a', { autoscaler: 'Ebbtide' })],
    /^Warning.*can change nothing/,
  ],
  [
    'a pool that only shrinks',
    [pool('a', { autoscaler: 'None', provider, disruption: { consolidationPolicy: ['Empty'] } })],
    /^Warning.*nothing will grow the pool again/,
  ],
  ['a selector that matches nothing', [pool('a'), node('n1')], /^Warning.*selects no node/],
  ['a turndown of an unknown pool', [policy('Turndown', 't', { schedule: {}, pools: ['x'] })], /^Warning.*named x/],
  ["Karpenter's nodes under another autoscaler", [pool('a'), karpenterNode], /^Error.*Set autoscaler: Karpenter/],
  [
    'other nodes under Karpenter',
    [pool('a', { autoscaler: 'Karpenter' }), node('n1', { labels: { pool: 'a' } })],
    /^Error.*did not launch/,
  ],
  [
    'scale-down switched off',
    [pool('a'), clusterAutoscaler('--scale-down-enabled=false')],
    /^Error.*it would never remove a node/,
  ],
  [
    'another unneeded time',
    [pool('a', hourly), clusterAutoscaler('--scale-down-unneeded-time=90s', '--scale-down-delay-after-add=0s')],
    /^Warning.*unneededTime to 1m30s/,
  ],
  ['a pause after each scale-up', [pool('a', hourly), clusterAutoscaler()], /^Warning.*delay-after-add=0s/],
  [
    'a priority cutoff above the placeholders',
    [policy('Reservation', 'warm', { replicas: 1 }), clusterAutoscaler('--expendable-pods-priority-cutoff', '-5')],
    /^Error: Cluster Autoscaler.*--placeholder-priority=-5/,
  ],
])('finds %s', async ([, objects, pattern]) => {
  const code = pattern.source.startsWith('^Error') ? 1 : 0;
  expect(await runCheck({}, objects)).toEqual({ code, lines: [expect.stringMatching(pattern)] });
});

test.for<[string, object[]]>([
  [
    'spot and on-demand policies on one NodePool',
    ['a', 'b'].map((name) => pool(name, { autoscaler: 'Karpenter', provider: { karpenter: { nodePool: 'default' } } })),
  ],
  [
    'a static NodePool that ebbtide grows',
    [
      pool('a', { autoscaler: 'Ebbtide', provider: { karpenter: { nodePool: 'default' } } }),
      karpenterNode,
      object('karpenter.sh/v1', 'NodePool', 'default', { spec: { replicas: 1 } }),
    ],
  ],
  ["Cluster Autoscaler's defaults on a pool billed by the second", [pool('a'), clusterAutoscaler()]],
  [
    "Cluster Autoscaler's defaults where ebbtide removes nodes",
    [pool('a', { ...hourly, provider }), clusterAutoscaler()],
  ],
])('accepts %s', async ([, objects]) => {
  expect(await runCheck({}, objects)).toEqual({ code: 0, lines: [] });
});

test('refuses --service-account with files alone, where it could check nothing', async () => {
  await expect(runCheck({ serviceAccount: 'ebbtide' }, [pool('a')])).rejects.toThrow('needs a cluster');
});

test.for(['a/b/c', 'Bad Name', ''])('refuses --service-account "%s"', async (serviceAccount) => {
  await expect(runCheck({ serviceAccount })).rejects.toThrow('must be NAME or NAMESPACE/NAME');
});
