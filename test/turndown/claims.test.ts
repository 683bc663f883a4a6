import { describe, expect, it } from 'vitest';
import { auditWorkloads } from '../../src/audit/audit.js';
import { AuditContext } from '../../src/audit/context.js';
import { Redactor } from '../../src/kube/redact.js';
import type { KubeObject } from '../../src/model/wire.js';
import {
  claim,
  deployment,
  type MetaOptions,
  object,
  ownerReference,
  pod,
  type StatefulSetOptions,
  statefulSet,
} from '../support/objects.js';
import { storeOf } from '../support/store.js';
import { DATABASES, database, NIGHT, NOON, planAt, scaledObject, turndown } from './fixtures.js';
import { Night } from './night.js';

const DISPOSABLE = { annotations: { 'ebbtide.dev/disposable': 'true' } };
const DELETES = { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };

const set = (options: StatefulSetOptions = {}) =>
  statefulSet('shop/db', { replicas: 2, storageClass: 'ssd', whenScaled: 'Delete', ...options });
const disk = (ordinal: number, options: MetaOptions = {}) =>
  claim(`shop/data-db-${ordinal}`, 'ssd', { spec: { volumeName: `pv-${ordinal}` }, ...options });
const disks = [disk(0), disk(1)];
const storageClass = (name: string, options: MetaOptions) => object('storage.k8s.io/v1', 'StorageClass', name, options);
const monitor = (kind: string, spec: object) => object('monitoring.coreos.com/v1', kind, 'shop/db', { spec });
const onDisk = { storage: { volumeClaimTemplate: { spec: { storageClassName: 'ssd' } } } };
const kind = (group: string, kind: string, path = '/spec/replicas', sleepValue: unknown = 0) => ({
  customKinds: [{ group, kind, path, sleepValue }],
});

const resource = database('shop/db', { instances: 2 });
const below = (owner: KubeObject, options: StatefulSetOptions = {}) => set({ owner, ...options });
const app = deployment('shop/db');
const runner = pod('shop/runner', { owner: app, node: 'n1', claims: ['work'] });
const ownedBy = (name: string, ...owners: KubeObject[]) =>
  claim(`shop/${name}`, 'ssd', {
    metadata: { ownerReferences: owners.map((owner) => ({ ...ownerReference(owner), controller: false })) },
  });
const kruise = (kind: string, spec: object = {}) =>
  object('apps.kruise.io/v1beta1', kind, 'shop/db', {
    spec: { replicas: 1, volumeClaimTemplates: [{ metadata: { name: 'data' } }], ...spec },
  });
const scaling = ({ apiVersion, kind }: KubeObject) =>
  object('keda.sh/v1alpha1', 'ScaledObject', 'shop/db', { spec: { scaleTargetRef: { apiVersion, kind, name: 'db' } } });
const ruler = monitor('ThanosRuler', {});

type Case = [string, KubeObject[], object?];

const KEPT: Case[] = [
  ['a StatefulSet with whenScaled: Delete', [set(), ...disks]],
  ['such a StatefulSet with keepSystem off', [set(), ...disks], { keepSystem: false }],
  ['such a StatefulSet from a manifest, with no claim yet', [set()]],
  ['such a StatefulSet with one claim that is not disposable', [set(), disk(0, DISPOSABLE), disk(1)]],
  ['such a StatefulSet whose next claim will not be disposable', [set(), disk(0, DISPOSABLE)]],
  [
    'such a StatefulSet whose ordinals start above zero',
    [set({ replicas: 1, spec: { ordinals: { start: 5 } } }), disk(0, DISPOSABLE), disk(5)],
  ],
  ['such a StatefulSet that KEDA scales', [set(), ...disks, scaling(set())]],
  ['a custom resource that owns such a StatefulSet', [resource, below(resource), ...disks], { customKinds: DATABASES }],
  ['a Prometheus with that policy', [monitor('Prometheus', { ...DELETES, ...onDisk })]],
  [
    'an Alertmanager whose StatefulSet does not have the policy yet',
    [monitor('Alertmanager', DELETES), below(monitor('Alertmanager', {}), { whenScaled: 'Retain' }), ...disks],
  ],
  ['a ThanosRuler', [monitor('ThanosRuler', { ...DELETES, ...onDisk })], kind('monitoring.coreos.com', 'ThanosRuler')],
  ['a custom resource with that policy and no pods yet', [database('shop/db', DELETES)], { customKinds: DATABASES }],
  ["another project's StatefulSet", [kruise('StatefulSet', DELETES)], kind('apps.kruise.io', 'StatefulSet')],
  ['a CloneSet, which always deletes them', [kruise('CloneSet')], kind('apps.kruise.io', 'CloneSet')],
  ['a workload whose pod owns a claim', [app, runner, ownedBy('work', runner)]],
  [
    'a resource with a boolean sleep field, whose operator may delete the StatefulSet that owns the claims',
    [resource, below(resource, { whenScaled: 'Retain' }), ownedBy('data-db-0', set())],
    kind('example.com', 'Database', '/spec/stopped', true),
  ],
  [
    'a ScaledObject over an unread kind whose pods have claims',
    [
      scaling(kruise('StatefulSet')),
      pod('shop/db-0', { owner: kruise('StatefulSet'), claims: ['data-db-0'] }),
      disk(0),
    ],
  ],
];

const ASLEEP: Case[] = [
  ['a StatefulSet that retains its claims', [set({ whenScaled: 'Retain' }), ownedBy('data-db-0', set())]],
  ['a StatefulSet with no claim template', [statefulSet('shop/db', { spec: DELETES })]],
  ['a StatefulSet that is disposable', [set(DISPOSABLE), ...disks]],
  ['a StatefulSet whose claims are disposable', [set(), disk(0, DISPOSABLE), disk(1, DISPOSABLE)]],
  [
    'a StatefulSet whose volume is disposable',
    [set({ replicas: 1 }), ...disks, object('v1', 'PersistentVolume', 'pv-0', DISPOSABLE)],
  ],
  ['a StatefulSet whose StorageClass is disposable', [set(), disk(0), storageClass('ssd', DISPOSABLE)]],
  [
    'a StatefulSet whose claim template is disposable',
    [
      statefulSet('shop/db', {
        spec: { ...DELETES, volumeClaimTemplates: [{ metadata: { name: 'a', ...DISPOSABLE } }] },
      }),
    ],
  ],
  [
    'a custom resource whose StatefulSet is disposable',
    [resource, below(resource, DISPOSABLE)],
    { customKinds: DATABASES },
  ],
  ['a Prometheus with no storage', [monitor('Prometheus', DELETES)]],
  [
    'a Prometheus on an emptyDir',
    [monitor('Prometheus', { ...DELETES, storage: { ...onDisk.storage, emptyDir: {} } })],
  ],
  ['a workload whose claim has another owner too', [app, runner, ownedBy('work', runner, app)]],
  [
    'a workload with a generic ephemeral volume',
    [
      app,
      pod('shop/runner', {
        owner: app,
        podSpec: { volumes: [{ name: 'tmp', ephemeral: { volumeClaimTemplate: {} } }] },
      }),
      ownedBy('runner-tmp', runner),
    ],
  ],
  [
    'a resource with a numeric sleep field, whose StatefulSet owns the claims and is only scaled',
    [resource, below(resource, { whenScaled: 'Retain' }), ownedBy('data-db-0', set())],
    { customKinds: DATABASES },
  ],
];

describe.each([
  ['stays awake', KEPT, 'ClaimsDeleted'],
  ['sleeps', ASLEEP, 'Turndown'],
])('%s', (_, cases, code) => {
  it.each(cases)('%s', (_name, objects, spec = {}) => {
    const all = [turndown(spec), ...objects];
    const { codes, store } = planAt(NIGHT, all);
    const redactor = new Redactor(store.policies);
    const fromSnapshot = planAt(
      NIGHT,
      all.map((each) => redactor.redact(each)),
    );
    expect([codes.db, fromSnapshot.codes.db]).toEqual([code, code]);
  });
});

it('KEDA is not paused over an unread kind whose StatefulSet deletes its claims', () => {
  const night = new Night(turndown(), scaling(ruler), below(ruler), ...disks).settle(NIGHT);
  expect(night.get(scaling(ruler))?.metadata.annotations).toBeUndefined();
});

it('nothing is written to a kept StatefulSet or its ScaledObject', () => {
  const scaler = scaledObject('shop/scaler', 'db');
  const targeted = { ...scaler, spec: { scaleTargetRef: { kind: 'StatefulSet', name: 'db' } } };
  expect(new Set(new Night(turndown(), set(), targeted, ...disks).pass(NIGHT))).toEqual(new Set(['nights']));
});

it('a workload stays asleep once its disposable claims have gone', () => {
  const claims = [disk(0, DISPOSABLE), disk(1, DISPOSABLE)];
  const night = new Night(turndown(), set(), ...claims).settle(NIGHT);
  for (const each of claims) night.store.remove(night.get(each) ?? each);
  expect([night.store.claims.size, night.settle(NIGHT).replicas(set())]).toEqual([0, 0]);
});

it('audit names the claim and the disposable annotation', () => {
  const [audit] = auditWorkloads(storeOf([turndown(), set(), disks]), new AuditContext(), NOON);
  expect(audit?.findings.filter(({ risk }) => risk === 'Turndown')).toMatchObject([
    { likelihood: 'Low', message: expect.stringMatching(/would be deleted.*shop\/data-db-0.*ebbtide.dev\/disposable/) },
  ]);
});
