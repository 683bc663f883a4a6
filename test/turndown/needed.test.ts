import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../src/api/duration.js';
import { Redactor } from '../../src/kube/redact.js';
import type { KubeObject } from '../../src/model/wire.js';
import { deployment, object, pod, policy, replicaSet, statefulSet } from '../support/objects.js';
import { asleep, at, DATABASES, database, NIGHT, planAt, service, turndown } from './fixtures.js';
import { MORNING, Night } from './night.js';

const codesOf = (spec: object, ...objects: KubeObject[]) => planAt(NIGHT, [turndown(spec), ...objects]).codes;

describe('keepSystem', () => {
  it.each<[string, Record<string, string>?]>([
    ['argocd/anything'],
    ['cd/prod-argocd-repo-server'],
    ['cd/argo-cd-application-controller'],
    ['cd/redis', { 'app.kubernetes.io/part-of': 'argocd' }],
    ['flux-system/notification-controller'],
    ['cd/kustomize-controller'],
    ['gke-managed-cim/metrics'],
    ['gmp-system/rules'],
    ['openshift-ingress/router'],
    ['policy/audit', { 'kubernetes.azure.com/managedby': 'aks' }],
    ['tools/agent', { 'addonmanager.kubernetes.io/mode': 'Reconcile' }],
    ['mesh/linkerd-identity'],
    ['mesh/prod-spire-server'],
    ['mesh/istiod-1-24'],
  ])('keeps %s', (id, labels = {}) => {
    const verdicts = [true, false].flatMap((keepSystem) =>
      Object.values(codesOf({ keepSystem }, deployment(id, { labels }))),
    );
    expect(verdicts).toEqual(['System', 'Turndown']);
  });

  it('does not keep what those tools merely deploy', () => {
    const labels = {
      'argocd.argoproj.io/instance': 'shop',
      'kustomize.toolkit.fluxcd.io/name': 'shop',
      'linkerd.io/control-plane-ns': 'linkerd',
    };
    expect(codesOf({}, deployment('gke-shop/argocd-demo', { labels }))).toEqual({ 'argocd-demo': 'Turndown' });
  });
});

describe('a conversion webhook', () => {
  const conversion = {
    strategy: 'Webhook',
    webhook: { clientConfig: { service: { namespace: 'shop', name: 'convert' } } },
  };
  const crd = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'widgets.example.com', {
    spec: { conversion, versions: [{ name: 'v1', schema: { openAPIV3Schema: { description: 'bulky' } } }] },
  });
  const objects = [
    turndown(),
    deployment('shop/web'),
    deployment('shop/widget-webhook'),
    service('shop/convert', 'web'),
  ];

  it("keeps its backend awake, in a snapshot too, and the CRD's schema is not stored", () => {
    const { codes, store } = planAt(NIGHT, [...objects, crd]);
    const redacted = new Redactor(store.policies).redact(crd);
    expect(codes).toEqual({ web: 'Backend', 'widget-webhook': 'Turndown' });
    expect(planAt(NIGHT, [...objects, redacted]).codes).toEqual(codes);
    expect(JSON.stringify([redacted, ...store.backends.values()])).not.toContain('bulky');
  });

  it('is guessed at by name, with a warning, while CRDs cannot be listed', () => {
    const night = new Night(...objects);
    night.store.unreadKinds.add('CustomResourceDefinition.apiextensions.k8s.io');
    night.settle(NIGHT);
    expect(['shop/web', 'shop/widget-webhook'].map((id) => night.replicas(deployment(id)))).toEqual([0, 1]);
    expect(night.get(turndown())?.status?.warnings).toEqual([expect.stringContaining('cannot list CustomResource')]);
  });
});

describe('an operator', () => {
  const prometheus = (replicas = 2) =>
    object('monitoring.coreos.com/v1', 'Prometheus', 'watch/k8s', { spec: { replicas } });
  const podSet = object('core.strimzi.io/v1beta2', 'StrimziPodSet', 'queue/kafka');
  const broker = (options = {}) => pod('queue/kafka-0', { owner: podSet, node: 'n1', ...options });
  const db = database('shop/db');
  const operators = [
    'prometheus-operator',
    'strimzi-cluster-operator',
    'redis-operator',
    'argo-rollouts',
    'brain',
    'web',
  ];
  const awake = (spec: object, ...objects: KubeObject[]) => {
    const codes = codesOf(spec, ...objects, ...operators.map((name) => deployment(`ops/${name}`)));
    return operators.filter((name) => codes[name] === 'Operator');
  };
  const keep = (name: string) => ({ keepAlive: [{ names: [name] }] });

  it.each<[string, object, KubeObject[], string[]]>([
    ['sleeps with its resources', {}, [prometheus()], []],
    ['stays awake with a resource that is kept', keep('k8s'), [prometheus()], ['prometheus-operator']],
    [
      "stays awake with a resource that is kept by its StatefulSet's name, in manifests",
      keep('prometheus-k8s'),
      [prometheus()],
      ['prometheus-operator'],
    ],
    [
      'stays awake with a resource that is not selected',
      { workloads: [{ namespaces: ['ops'] }] },
      [prometheus()],
      ['prometheus-operator'],
    ],
    [
      'stays awake with a kept resource even with keepSystem off',
      { ...keep('k8s'), keepSystem: false },
      [prometheus()],
      ['prometheus-operator'],
    ],
    ['sleeps when the kept resource is scaled to zero', keep('k8s'), [prometheus(0)], []],
    ['stays awake with a Rollout', keep('r'), [object('argoproj.io/v1alpha1', 'Rollout', 'a/r')], ['argo-rollouts']],
    [
      'stays awake with a workload that an unread kind owns',
      {},
      [statefulSet('a/cache', { owner: object('cache.example.com/v1', 'Redis', 'a/cache') })],
      ['strimzi-cluster-operator', 'redis-operator'],
    ],
    ['stays awake with pods that only it recreates', {}, [broker()], ['strimzi-cluster-operator', 'redis-operator']],
    ['sleeps when its pods have ended', {}, [broker({ phase: 'Succeeded' })], []],
    [
      'is found by the managed-by label',
      {},
      [pod('shop/db-0', { owner: db, labels: { 'app.kubernetes.io/managed-by': 'brain' } })],
      ['brain'],
    ],
    [
      'that cannot be identified keeps every candidate awake',
      {},
      [pod('shop/db-0', { owner: db })],
      ['strimzi-cluster-operator', 'redis-operator'],
    ],
  ])('%s', (_, spec, objects, expected) => {
    expect(awake(spec, ...objects)).toEqual(expected);
  });

  it('is woken for pods that outlast the sleep of their resource', () => {
    const operator = deployment('ops/database-operator');
    const stubborn = pod('shop/db-0', { owner: db, node: 'n1' });
    const night = new Night(turndown({ customKinds: DATABASES }), db, operator, stubborn).settle(NIGHT);
    expect(night.settle(NIGHT + 6 * MINUTE).replicas(operator)).toBe(1);
    night.store.remove(night.get(stubborn) ?? stubborn);
    expect(night.settle(NIGHT + 7 * MINUTE).replicas(operator)).toBe(0);
    expect(night.settle(MORNING).replicas(operator)).toBe(1);
  });

  it.each<[string, KubeObject[], RegExp?]>([
    ['awake', [deployment('ops/strimzi-operator'), deployment('shop/web')]],
    [
      'only guessed from a word',
      [deployment('ops/strimzi-backup-controller'), deployment('ops/brain')],
      /may be asleep/,
    ],
    ['not yet woken', [deployment('ops/strimzi-operator', asleep(1))], /ops\/strimzi-operator is asleep/],
    ['unknown while others sleep', [deployment('ops/brain')], /may be asleep/],
    ['unknown while nothing sleeps', []],
  ])('that is %s decides whether its pod may be evicted', (_, objects, why = undefined) => {
    const { plan, store } = planAt(NIGHT, [
      turndown(),
      broker({ labels: { 'app.kubernetes.io/managed-by': 'strimzi-operator' } }),
      ...objects,
    ]);
    expect([...store.pods.values()].map(plan.whyNoSuccessor)).toEqual([why && expect.stringMatching(why)]);
  });
});

describe('a Rollout with a workloadRef', () => {
  const rollout = object('argoproj.io/v1alpha1', 'Rollout', 'shop/canary', {
    spec: { replicas: 2, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
  });
  const source = (options = {}) => deployment('shop/web', { replicas: 0, ...options });
  const byLabel = [{ selector: { matchLabels: { app: 'web' } } }];
  const hook = object('apiregistration.k8s.io/v1', 'APIService', 'v1.shop', {
    spec: { service: { namespace: 'shop', name: 'api' } },
  });

  it.each<[string, object, KubeObject[]]>([
    ['Turndown', { workloads: byLabel }, [source()]],
    ['Turndown', {}, [replicaSet('shop/unrelated')]],
    ['KeepAlive', {}, [source({ podAnnotations: { 'ebbtide.dev/keep-alive': 'true' } })]],
    ['KeepAlive', { keepAlive: byLabel }, [source()]],
    ['Excluded', { exclude: byLabel }, [source()]],
    ['Protected', {}, [source(), policy('Protection', 'p', { workloads: byLabel })]],
    ['System', {}, [source({ podSpec: { priorityClassName: 'system-cluster-critical' } })]],
    ['Backend', {}, [source(), service('shop/api', 'web'), hook]],
  ])('is %s by the template of that Deployment', (code, spec, objects) => {
    expect(codesOf(spec, rollout, ...objects).canary).toBe(code);
  });

  it('gets room ahead of the wake for its own count of those pods', () => {
    const { plan } = planAt(at('07:55'), [turndown({ wakeAhead: '10m' }), rollout, source({ cpu: 2 })]);
    expect(plan.wakingPods.map(({ labels }) => labels.app)).toEqual(['web', 'web']);
  });
});
