import { describe, expect, it } from 'vitest';
import { Redactor } from '../../src/kube/redact.js';
import type { KubeObject } from '../../src/model/wire.js';
import { claim, deployment, object, ownerReference, pod, statefulSet } from '../support/objects.js';
import { storeOf } from '../support/store.js';
import { DATABASES, database, NIGHT, planAt, turndown } from './fixtures.js';

const looselyOwnedBy = (owner: KubeObject) => ({
  metadata: { ownerReferences: [{ ...ownerReference(owner), controller: false }] },
});

describe('a custom resource with claims somewhere below it', () => {
  const db = database('shop/db', { instances: 1 });
  const other = database('shop/other', { instances: 1 });
  const shard = (options = {}, id = 'shop/shard') => object('example.com/v1', 'Shard', id, options);
  const set = (options: object, id = 'shop/store') =>
    statefulSet(id, { replicas: 1, storageClass: 'ssd', whenScaled: 'Delete', ...options });
  const retaining = set({ owner: shard(), whenScaled: 'Retain' });
  const disk = (options = {}) => claim('shop/data-store-0', 'ssd', options);
  const podWithClaim = (owner: KubeObject) => {
    const runner = pod('shop/store-0', { owner, node: 'n1', claims: ['data-store-0'] });
    return [runner, disk(looselyOwnedBy(runner))];
  };
  const monitor = object('monitoring.coreos.com/v1', 'Prometheus', 'shop/watch', { owner: shard() });
  const bySwitch = [{ group: 'example.com', kind: 'Database', path: '/spec/stopped', sleepValue: true }];

  it.each<[string, string, KubeObject[], object[]?]>([
    ['ClaimsDeleted', 'an unread owner in between', [set({ owner: shard() }), disk()]],
    ['ClaimsDeleted', 'an owner reference that is not a controller', [set(looselyOwnedBy(db)), disk()]],
    ['ClaimsDeleted', 'such a reference to an unread owner', [set(looselyOwnedBy(shard())), disk()]],
    ['ClaimsDeleted', 'such a reference higher up', [shard(looselyOwnedBy(db)), set({ owner: shard() }), disk()]],
    ['ClaimsDeleted', 'a read owner below an unread one', [monitor, set({ owner: monitor }), disk()]],
    ['ClaimsDeleted', 'a pod that owns its claim', [retaining, ...podWithClaim(retaining)]],
    ['ClaimsDeleted', 'such a pod right below the unread owner', podWithClaim(shard())],
    [
      'ClaimsDeleted',
      'a boolean sleep field, and a StatefulSet that owns its claim',
      [retaining, disk(looselyOwnedBy(retaining))],
      bySwitch,
    ],
    [
      'Turndown',
      'a numeric sleep field, and a StatefulSet that retains its claim',
      [retaining, disk(looselyOwnedBy(retaining))],
    ],
    [
      'Turndown',
      'a disposable claim',
      [set({ owner: shard() }), disk({ annotations: { 'ebbtide.dev/disposable': 'true' } })],
    ],
    ['Turndown', 'an owner in another group', [set({ owner: object('queue.test/v1', 'Shard', 'shop/shard') }), disk()]],
    ['Turndown', 'an owner in another namespace', [set({ owner: shard({}, 'blog/shard') }, 'blog/store')]],
    [
      'Turndown',
      'an owner that belongs to another resource',
      [other, shard({ owner: other }), set({ owner: shard() }), disk()],
    ],
  ])('is %s with %s', (code, _, objects, customKinds = DATABASES) => {
    const all = [turndown({ customKinds }), db, deployment('shop/web'), ...objects];
    const { codes, store } = planAt(NIGHT, all);
    const redactor = new Redactor(store.policies);
    expect(codes).toMatchObject({ db: code, web: 'Turndown' });
    expect(
      planAt(
        NIGHT,
        all.map((each) => redactor.redact(each)),
      ).codes.db,
    ).toBe(code);
  });
});

describe('the operator of a running pod', () => {
  it.each([
    ['sparkoperator.k8s.io', 'SparkApplication', 'spark-operator-controller'],
    ['acid.zalan.do', 'postgresql', 'postgres-operator'],
    ['actions.github.com', 'EphemeralRunner', 'arc-gha-rs-controller'],
    ['postgresql.cnpg.io', 'Cluster', 'cnpg-cloudnative-pg'],
    ['argoproj.io', 'Experiment', 'argo-rollouts'],
  ])('of %s stays awake beside workloads with similar names', (group, kind, operator) => {
    const names = [operator, 'postgresql-backup-controller', 'github-actions-cache-manager', 'web'];
    const running = pod('shop/p', { owner: object(`${group}/v1`, kind, 'shop/x'), node: 'n1' });
    const idle = [turndown(), statefulSet('shop/postgresql'), ...names.map((name) => deployment(`ops/${name}`))];
    expect(planAt(NIGHT, [...idle, running]).codes).toMatchObject({
      [operator]: 'Operator',
      web: 'Turndown',
      postgresql: 'Turndown',
    });
    expect(new Set(Object.values(planAt(NIGHT, idle).codes))).toEqual(new Set(['Turndown']));
  });
});

it('a workload whose managed-by label is its own name is not taken for its operator', () => {
  const made = deployment('shop/db', { owner: database('shop/db'), labels: { 'app.kubernetes.io/managed-by': 'db' } });
  const { codes } = planAt(NIGHT, [turndown(), made, deployment('ops/sql-operator'), deployment('shop/web')]);
  expect(codes).toEqual({ db: 'OperatorOwned', 'sql-operator': 'Operator', web: 'Turndown' });
});

it('each of many managed-by labels keeps the workload that it names', () => {
  const objects = Array.from({ length: 2000 }, (_, i) => [
    deployment(`ops/brain${i}`),
    pod(`shop/p${i}`, { owner: database(`shop/db${i}`), labels: { 'app.kubernetes.io/managed-by': `brain${i}` } }),
  ]);
  const { codes } = planAt(NIGHT, [turndown(), deployment('ops/idle-operator'), ...objects.flat()]);
  expect(Object.keys(codes).filter((name) => codes[name] !== 'Operator')).toEqual(['idle-operator']);
});

it("the store holds custom resources under k8s.io, and none of Kubernetes' other kinds", () => {
  const { workloads } = storeOf([
    object('sparkoperator.k8s.io/v1beta2', 'ScheduledSparkApplication', 'shop/etl'),
    object('networking.k8s.io/v1', 'Ingress', 'shop/a'),
    object('rbac.authorization.k8s.io/v1', 'Role', 'shop/b'),
    object('coordination.k8s.io/v1', 'Lease', 'shop/c'),
    object('flowcontrol.apiserver.k8s.io/v1', 'FlowSchema', 'd'),
    object('autoscaling/v2', 'HorizontalPodAutoscaler', 'shop/e'),
  ]);
  expect([...workloads.values()].map(({ name }) => name)).toEqual(['etl']);
});
