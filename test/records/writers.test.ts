import { describe, expect, test } from 'vitest';
import { Redactor } from '../../src/kube/redact.js';
import { RECORD_ANNOTATION } from '../../src/model/record.js';
import { refOf } from '../../src/model/wire.js';
import { LAST_APPLIED } from '../../src/model/writers.js';
import { whyMinimumIsFixed, whyNotResizable } from '../../src/providers/cluster-api/obstacles.js';
import { deployment, object, recorded, replicaSet, statefulSet } from '../support/objects.js';
import { storeOf } from '../support/store.js';
import { asleep, DATABASES, NIGHT, planAt, scaledObject, turndown } from '../turndown/fixtures.js';
import { MORNING, Night, nights, web } from '../turndown/night.js';

const REPLICAS = { 'f:spec': { 'f:replicas': {} } };
const RECORD = { 'f:metadata': { 'f:annotations': { [`f:${RECORD_ANNOTATION}`]: {} } } };
const by = (manager: string, fieldsV1: object, more = {}) => ({ manager, operation: 'Update', fieldsV1, ...more });
const [APPLY, SCALE] = [{ operation: 'Apply' }, { subresource: 'scale' }];
const managed = (...managedFields: object[]) => ({ metadata: { managedFields } });
const named = (more = {}) =>
  recorded({
    of: 'Deployment.apps/shop/web',
    by: ['Turndown/nights'],
    fields: { '/spec/replicas': { prior: 3, set: 0 } },
    ...more,
  });

describe.each(['kubectl-rollout', 'velero'])('after %s put the record back', (manager) => {
  test.each([by('kubectl', REPLICAS, SCALE), by('keda', REPLICAS)])('scaling by $manager keeps the count', (entry) => {
    const scaled = deployment('shop/web', { ...named(), replicas: 1, ...managed(by(manager, RECORD), entry) });
    expect(new Night(nights, scaled).settle(MORNING).replicas()).toBe(3);
    const night = new Night(nights, scaled).settle(NIGHT);
    expect([night.replicas(), night.settle(MORNING).replicas()]).toEqual([0, 3]);
  });
});

describe('a record from the first release', () => {
  const original = deployment('shop/web', { ...asleep(3), ...managed(by('ebbtide', RECORD)) });

  test.each([
    ['shop/web-copy', 'kubectl-create', 0],
    ['shop/web2', 'kubectl-client-side-apply', 0],
    ['shop/web-copy', 'velero', 3],
    ['shop/web-copy', 'ebbtide', 3],
    ['shop/api', 'kubectl-create', 3],
    ['staging/web', 'kubectl-create', 3],
  ])('on %s, written by %s and equal to that of shop/web, ends at %i', (id, manager, expected) => {
    const other = deployment(id, { ...asleep(3), ...managed(by(manager, RECORD)) });
    for (const start of [NIGHT, MORNING]) {
      const night = new Night(nights, original, other).settle(start).settle(MORNING);
      expect([night.replicas(), night.replicas(other)]).toEqual([3, expected]);
      expect(night.events.some(({ reason }) => reason === 'RecordCopied')).toBe(expected === 0);
    }
  });

  test.each([
    ['monitoring.coreos.com/v1', 'Prometheus', undefined, 0],
    ['monitoring.coreos.com/v1', 'Prometheus', 'ebbtide', 3],
    ['example.com/v1', 'Database', 'operator', 0],
    ['example.com/v1', 'Database', 'velero', 3],
  ])('below a %s %s that is not its controller, written by %s, ends at %i', (apiVersion, kind, manager, expected) => {
    const owner = object(apiVersion, kind, 'shop/main', { ...asleep(3), spec: { replicas: 0 } });
    const ownerReferences = [{ apiVersion, kind, name: 'main', uid: 'main' }];
    const managedFields = manager && [by(manager, RECORD)];
    const set = statefulSet('shop/set', { ...asleep(3), metadata: { ownerReferences, managedFields } });
    const night = new Night(nights, owner, set).settle(MORNING);
    expect([night.replicas(owner), night.replicas(set)]).toEqual([3, expected]);
  });
});

describe('the count on a paused ScaledObject', () => {
  const { annotations } = recorded({
    by: ['Turndown/nights'],
    fields: { '/metadata/annotations/autoscaling.keda.sh~1paused-replicas': { prior: null, set: '0' } },
    sleep: { since: NIGHT, targetReplicas: 4 },
  });
  const paused = { annotations: { ...annotations, 'autoscaling.keda.sh/paused-replicas': '0' } };

  test.each([
    ['kubectl-create', 1, by('keda', REPLICAS, SCALE), 1],
    ['velero', 0, by('velero', REPLICAS), 4],
    ['ebbtide', 1, by('keda', REPLICAS, SCALE), 4],
    ['ebbtide', 1, by('helm', REPLICAS, APPLY), 1],
    ['ebbtide', 0, by('helm', REPLICAS), 0],
    ['ebbtide', 0, by('argocd-controller', REPLICAS, APPLY), 4],
  ])('written by %s, for a target at %i set by %o, gives %i', (manager, replicas, entry, expected) => {
    const scaler = scaledObject('shop/scaler', 'web', { ...paused, ...managed(by(manager, RECORD)) });
    for (const start of [NIGHT, MORNING]) {
      const night = new Night(nights, scaler, deployment('shop/web', { replicas, ...managed(entry) }));
      night.pass(start);
      // A real API server takes a field from its manager when ebbtide changes it.
      if (night.replicas() !== replicas) night.cluster.update(refOf(web), { metadata: { managedFields: null } });
      expect([night.settle(MORNING).replicas(), night.get(scaler)?.metadata.annotations]).toEqual([expected, {}]);
    }
  });
});

describe('a Deployment that has lost its record', () => {
  const revision = replicaSet('shop/web-1', { owner: web, ...asleep(3) });
  const zeroed = (...entries: object[]) => deployment('shop/web', { replicas: 0, ...managed(...entries) });

  test.each([
    [[by('helm', REPLICAS)], 0],
    [[by('kubectl-client-side-apply', REPLICAS)], 0],
    [[by('argocd-controller', REPLICAS, APPLY)], 0],
    [[by('velero', REPLICAS)], 3],
  ])('with a copy on a ReplicaSet and the managers %j ends at %i', (entries, expected) => {
    expect(new Night(nights, zeroed(...entries), revision).settle(MORNING).replicas()).toBe(expected);
  });

  test('is recovered when Argo CD has only repeated the zero that ebbtide set', () => {
    const synced = zeroed(by('argocd-controller', REPLICAS, APPLY), by('ebbtide', REPLICAS));
    const night = new Night(nights, synced, revision);
    for (let passes = 0; passes < 2; passes++) night.pass(MORNING);
    expect(night.replicas()).toBe(3);
  });

  test.each([[[nights]], [[]]])('is in the warnings of a plan', (policies) => {
    const objects = [...policies, zeroed(by('ebbtide', REPLICAS))];
    expect(planAt(MORNING, objects).plan.warnings).toEqual([expect.stringMatching(/shop\/web .* will not wake/)]);
    expect(planAt(MORNING, [...objects, revision]).plan.warnings).toEqual([
      expect.stringMatching(/shop\/web .* wakes to the count of 3 recovered from ReplicaSet shop\/web-1/),
    ]);
  });
});

describe('a snapshot', () => {
  const policy = turndown({ customKinds: DATABASES, exclude: [{ annotations: { [LAST_APPLIED]: 'x' } }] });
  const redact = (each) => JSON.parse(JSON.stringify(new Redactor(storeOf([policy]).policies).redact(each)));
  const mark = { 'f:metadata': { 'f:annotations': { 'f:ebbtide.dev/asleep': {} } } };

  test.each([
    [2, [by('ebbtide', RECORD), by('helm', REPLICAS, APPLY)]],
    [2, [by('ebbtide', RECORD), by('argocd-controller', REPLICAS, APPLY)]],
    [1, [by('velero', RECORD), by('kubectl', REPLICAS, SCALE)]],
    [
      0,
      [
        by('ebbtide', mark, { time: '2026-03-02T19:00:00Z' }),
        by('kubectl-replace', {}, { time: '2026-03-02T20:00:00Z' }),
      ],
    ],
    [0, [by('ebbtide', { 'f:spec': { 'f:template': { 'f:spec': { 'f:containers': {} } } } })]],
  ])('of a sleeping workload at %i with the managers %j plans as the original does', (replicas, entries) => {
    const marks = named({ sleep: { since: NIGHT, reversals: { count: 2 } } });
    const spec = { minReadySeconds: 5 };
    const original = deployment('shop/web', { ...marks, replicas, spec, ...managed(...entries) });
    const read = (each) =>
      planAt(NIGHT, [nights, each]).plan.workloads.map(({ workload, reason }) => [workload.writers, reason]);
    expect(read(redact(original))).toEqual(read(original));
  });

  test.each([
    ['apps/v1', 'Deployment', { replicas: 0 }],
    ['batch/v1', 'CronJob', { suspend: true }],
    ['example.com/v1', 'Database', { instances: 0 }],
  ])('of a %s %s keeps only %j of the applied manifest', (apiVersion, kind, kept) => {
    const spec = { replicas: 0, suspend: true, instances: 0, password: 'hunter2', pin: 1234 };
    const annotations = { [LAST_APPLIED]: JSON.stringify({ metadata: { name: 'hunter2' }, spec }) };
    const entry = by('helm', { 'f:spec': { 'f:template': { 'k:{"name":"hunter2"}': {} } } });
    const dumped = redact(object(apiVersion, kind, 'shop/a', { annotations, spec: {}, ...managed(entry) }));
    expect(JSON.parse(dumped.metadata.annotations[LAST_APPLIED])).toEqual({ spec: kept });
    expect(JSON.stringify(dumped)).not.toContain('hunter2');
  });

  test("keeps who sets a MachineDeployment's replicas and minimum", () => {
    const minimum = { 'f:metadata': { 'f:annotations': { 'f:ebbtide.dev/min-size': {} } } };
    const entries = managed(by('capi-topology', REPLICAS, APPLY), by('kustomize-controller', minimum, APPLY));
    const pool = { deployment: redact(object('cluster.x-k8s.io/v1beta1', 'MachineDeployment', 'shop/a', entries)) };
    expect([whyNotResizable(pool), whyMinimumIsFixed(pool)]).toEqual([
      expect.stringContaining('topology sets spec.replicas'),
      expect.stringContaining('Flux sets the annotation'),
    ]);
  });
});
