import { describe, expect, it } from 'vitest';
import type { KubeObject } from '../../src/model/wire.js';
import {
  cronJob,
  daemonSet,
  deployment,
  job,
  namespace,
  object,
  pod,
  policy,
  replicaSet,
  statefulSet,
} from '../support/objects.js';
import { asleep, DATABASES, database, NIGHT, NOON, planAt, scaledObject, service, turndown } from './fixtures.js';

const KEEP = { 'ebbtide.dev/keep-alive': 'true' };
const web = deployment('shop/web');
const db = database('shop/db');
const prometheus = object('monitoring.coreos.com/v1', 'Prometheus', 'shop/k8s', { spec: { replicas: 2 } });
const running = (image: string) => ({ podSpec: { containers: [{ name: 'main', image }] } });
const webhook = {
  ...object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'gate'),
  webhooks: [{ clientConfig: { service: { namespace: 'shop', name: 'hook' } } }],
};
const apiService = object('apiregistration.k8s.io/v1', 'APIService', 'v1.metrics', {
  spec: { service: { namespace: 'shop', name: 'hook' } },
});

describe('at night', () => {
  it.each<[string, object, KubeObject[], Record<string, string>]>([
    [
      'every scalable kind sleeps',
      {},
      [web, statefulSet('shop/db'), replicaSet('shop/loose'), cronJob('shop/report'), prometheus],
      { web: 'Turndown', db: 'Turndown', loose: 'Turndown', report: 'Turndown', k8s: 'Turndown' },
    ],
    ['DaemonSets and Jobs never sleep', {}, [daemonSet('a/agent'), job('a/once')], { agent: 'DaemonSet', once: 'Job' }],
    [
      'a finished Job is not listed',
      {},
      [job('a/once', { status: { conditions: [{ type: 'Complete', status: 'True' }] } })],
      {},
    ],
    [
      "a Deployment's ReplicaSets are not listed",
      {},
      [web, replicaSet('shop/web-1', { owner: web })],
      { web: 'Turndown' },
    ],
    ['an empty list of workloads means none', { workloads: [] }, [web], { web: 'NotSelected' }],
    ['exclude wins over workloads', { exclude: [{ names: ['web'] }] }, [web], { web: 'Excluded' }],
    [
      'keepAlive keeps a workload awake',
      { keepAlive: [{ selector: { matchLabels: { app: 'web' } } }] },
      [web],
      { web: 'KeepAlive' },
    ],
    [
      'the keep-alive annotation works on a workload, a template or a namespace',
      {},
      [
        deployment('a/own', { annotations: KEEP }),
        deployment('a/template', { podAnnotations: KEEP }),
        deployment('a/declined', { annotations: { 'ebbtide.dev/keep-alive': 'false' } }),
        namespace('shop', { annotations: KEEP }),
        web,
      ],
      { own: 'KeepAlive', template: 'KeepAlive', declined: 'Turndown', web: 'KeepAlive' },
    ],
    [
      'a protected workload is kept though it has no pods',
      {},
      [web, policy('Protection', 'p', { workloads: [{ namespaces: ['shop'] }] })],
      { web: 'Protected' },
    ],
    [
      'an invalid Protection stops new sleeps, and wakes nothing',
      {},
      [web, deployment('shop/old', asleep(2)), policy('Protection', 'p', { workloads: 'all' })],
      { web: 'Protected', old: 'Turndown' },
    ],
    [
      'ebbtide keeps itself even without keepSystem',
      { keepSystem: false },
      [deployment('ops/self', { labels: { 'app.kubernetes.io/name': 'ebbtide' } }), deployment('kube-system/dns')],
      { self: 'Ebbtide', dns: 'Turndown' },
    ],
    [
      'system controllers are known by namespace, name, image or priority',
      {},
      [
        deployment('kube-system/anything'),
        deployment('infra/prod-karpenter'),
        deployment('infra/disks', running('registry.k8s.io/sig-storage/csi-provisioner:v5@sha256:0')),
        deployment('infra/vital', { podSpec: { priorityClassName: 'system-cluster-critical' } }),
        deployment('infra/capa', { labels: { 'cluster.x-k8s.io/provider': 'infrastructure-aws' } }),
        deployment('infra/karpenter-demo'),
      ],
      {
        anything: 'System',
        'prod-karpenter': 'System',
        disks: 'System',
        vital: 'System',
        capa: 'System',
        'karpenter-demo': 'Turndown',
      },
    ],
    [
      "a webhook's backend is kept, but not a workload with the same labels in another namespace",
      {},
      [web, deployment('blog/other', { labels: { app: 'web' } }), service('shop/hook', 'web'), webhook],
      { web: 'Backend', other: 'Turndown' },
    ],
    ["an APIService's backend is kept", {}, [web, service('shop/hook', 'web'), apiService], { web: 'Backend' }],
    [
      'a Service with no selector has no backend',
      {},
      [web, object('v1', 'Service', 'shop/hook'), webhook],
      { web: 'Turndown' },
    ],
    [
      "an operator's child stays awake",
      {},
      [db, statefulSet('shop/db-pods', { owner: db })],
      { 'db-pods': 'OperatorOwned' },
    ],
    [
      "an operator's child sleeps with its owner when customKinds names that kind",
      { customKinds: DATABASES },
      [db, statefulSet('shop/db-pods', { owner: db })],
      { db: 'Turndown' },
    ],
    [
      'a field of another type, or behind a list, is never overwritten',
      { customKinds: [{ ...DATABASES[0], path: '/spec/pool/size' }] },
      [
        database('a/text', { pool: { size: 'two' } }),
        database('a/list', { pool: [{ size: 2 }] }),
        database('a/unset', {}),
      ],
      { text: 'CannotSleep', list: 'CannotSleep', unset: 'Turndown' },
    ],
    [
      "keeping an operator's child keeps its owner",
      { keepAlive: [{ names: ['prometheus-k8s'] }] },
      [prometheus, statefulSet('shop/prometheus-k8s', { owner: prometheus })],
      { k8s: 'KeepAlive' },
    ],
    [
      'a ScaledObject and its target share one verdict',
      { keepAlive: [{ names: ['web', 'b-scaler'] }] },
      [web, scaledObject('shop/a-scaler', 'web'), deployment('shop/b'), scaledObject('shop/b-scaler', 'b')],
      { web: 'KeepAlive', 'a-scaler': 'KeepAlive', b: 'KeepAlive', 'b-scaler': 'KeepAlive' },
    ],
    [
      'a record that cannot be read is not overwritten',
      {},
      [deployment('shop/web', { annotations: { 'ebbtide.dev/record': '{"v":2}' } })],
      { web: 'UnreadableRecord' },
    ],
    [
      'a suspended turndown starts nothing, and wakes nothing',
      { suspend: true },
      [web, deployment('shop/old', asleep(2))],
      { web: 'PolicyFrozen', old: 'Turndown' },
    ],
  ])('%s', (_, spec, objects, codes) => {
    expect(planAt(NIGHT, [turndown(spec), ...objects]).codes).toEqual(codes);
  });

  it("finds the controller by its own pod's name", () => {
    const set = replicaSet('shop/web-1', { owner: web });
    const objects = [turndown(), web, set, pod('shop/web-1-a', { owner: set, node: 'n1' })];
    expect(planAt(NIGHT, objects, { namespace: 'shop', podName: 'web-1-a' }).codes).toEqual({ web: 'Ebbtide' });
  });
});

describe('several turndowns', () => {
  const lunch = { schedule: { during: [{ hours: '12:00-13:00' }] } };
  const always = turndown({ schedule: {} }, 'always');
  const keepWeb = { keepAlive: [{ names: ['web'] }] };

  it.each<[string, KubeObject, string]>([
    ['the keepAlive of one turndown applies to the other', turndown({ ...lunch, ...keepWeb }), 'KeepAlive'],
    [
      'keepAlive applies even while its turndown is suspended',
      turndown({ ...lunch, ...keepWeb, suspend: true }),
      'KeepAlive',
    ],
    ['keepAlive does not apply while its turndown is up', turndown(keepWeb), 'Turndown'],
    [
      'keepAlive does not apply once its turndown is being deleted',
      turndown({ ...lunch, ...keepWeb }, 'gone', { metadata: { deletionTimestamp: '2026-03-02T11:00:00Z' } }),
      'Turndown',
    ],
    [
      'the exclude of one turndown does not apply to the other',
      turndown({ ...lunch, exclude: [{ names: ['web'] }] }),
      'Turndown',
    ],
    ['an invalid turndown does not stop the other', turndown({ schedule: { timeZone: 'Mars/Olympus' } }), 'Turndown'],
  ])('%s', (_, other, code) => {
    expect(planAt(NOON, [always, other, web]).codes).toEqual({ web: code });
  });
});

describe('warnings', () => {
  const naming = (value: string) => ({
    podSpec: { containers: [{ name: 'main', env: [{ name: 'SOURCE_URL', value }] }] },
  });
  const keepBoard = { keepAlive: [{ names: ['board'] }] };
  const warnings = (spec: object, ...objects: KubeObject[]) =>
    planAt(NIGHT, [turndown(spec), ...objects]).plan.warnings;

  it.each(['http://api.shop.svc.cluster.local:80/x', 'api.shop:80', 'web-0.api.shop.svc'])(
    'names the sleeping workload behind %s',
    (address) => {
      expect(warnings(keepBoard, web, service('shop/api', 'web'), deployment('ops/board', naming(address)))).toEqual([
        'Turndown nights: Deployment ops/board stays awake and names Service shop/api, but Deployment shop/web behind it sleeps; add that to keepAlive if it is needed',
      ]);
    },
  );

  it('says nothing of a bare name in another namespace, or of a Service that stays served', () => {
    const objects = [web, service('shop/api', 'web')];
    expect(warnings(keepBoard, ...objects, deployment('ops/board', naming('api:80')))).toEqual([]);
    const twin = deployment('shop/board', { labels: { app: 'web' }, ...naming('api:80') });
    expect(warnings(keepBoard, ...objects, twin)).toEqual([]);
  });

  it('names terms, kinds and pools that match nothing, by day too', () => {
    const spec = {
      keepAlive: [{ names: ['web'] }, { namespaces: ['monitorign'] }, { kinds: ['Headroom'] }],
      pools: ['wokers'],
      customKinds: DATABASES,
    };
    const headroom = policy('Headroom', 'spare', { replicas: 1, resources: { cpu: 1 } });
    expect(planAt(NOON, [turndown(spec), web, headroom]).plan.warnings).toEqual([
      'Turndown nights: spec.keepAlive[1] matches nothing: {"namespaces":["monitorign"]}',
      expect.stringContaining('spec.customKinds names Database.example.com, but none was found'),
      'Turndown nights: spec.pools names wokers, which is not a PoolPolicy',
    ]);
  });

  it("warns when keepSystem: false lets a webhook's backend sleep", () => {
    expect(warnings({ keepSystem: false }, web, service('shop/hook', 'web'), webhook)).toEqual([
      expect.stringMatching(/shop\/web sleeps because keepSystem is false.*ValidatingWebhookConfiguration gate/),
    ]);
  });
});

it('lists nothing when no Turndown exists', () => {
  expect(planAt(NIGHT, [web]).plan.workloads).toEqual([]);
});
