import { describe, expect, test } from 'vitest';
import { RECORD_ANNOTATION } from '../../src/model/record.js';
import { type KubeObject, refOf } from '../../src/model/wire.js';
import { deployment, recorded, replicaSet } from '../support/objects.js';
import { asleep, NIGHT } from '../turndown/fixtures.js';
import { MORNING, Night, nights, web } from '../turndown/night.js';

const REPLICAS = { 'f:spec': { 'f:replicas': {} } };

/**
 * Writes the spec as the given field manager, and runs the controller. MemoryCluster does not track field managers, so
 * this sets and clears `managedFields` itself.
 */
function write(night: Night, entry: object, spec: object, now = NIGHT) {
  const managedFields = [{ operation: 'Update', fieldsV1: REPLICAS, ...entry }];
  night.cluster.update(refOf(web), { metadata: { managedFields }, spec });
  night.pass(now);
  if (night.replicas() === 0 && spec.replicas !== 0)
    night.cluster.update(refOf(web), { metadata: { managedFields: null } });
  return night.settle(now).replicas();
}

describe('a write at night', () => {
  test.each([
    [{ manager: 'Terraform' }, 2, 2],
    [{ manager: 'kubectl-edit' }, 5, 5],
    [{ manager: 'kubectl', subresource: 'scale' }, 2, 3],
    [{ manager: 'helm', operation: 'Apply' }, 0, 0],
    [{ manager: 'argocd-controller', operation: 'Apply' }, 0, 3],
    [{ manager: 'kustomize-controller', operation: 'Apply' }, 0, 3],
  ])('by %o of %i replicas wakes at %i', (entry, replicas, expected) => {
    const night = new Night(nights, web).settle(NIGHT);
    expect([write(night, entry, { replicas }), night.settle(MORNING).replicas()]).toEqual([0, expected]);
  });

  test('that the controller first sees in the morning is kept too', () => {
    expect(write(new Night(nights, web).settle(NIGHT), { manager: 'helm' }, { replicas: 2 }, MORNING)).toBe(2);
  });

  test.each([
    ['of the same spec from Argo CD is a conflict', 'argocd-controller', [0, 0, 0, 0], [0, 0, 3, 3]],
    ['of a new spec each time from Argo CD is not a conflict', 'argocd-controller', [1, 2, 1, 2], [0, 0, 0, 0]],
    ['of the same spec from Helm is not a conflict', 'helm', [0, 0, 0, 0], [0, 0, 0, 0]],
  ])('%s', (_, manager, versions, expected) => {
    const night = new Night(nights, web).settle(NIGHT);
    const counts = versions.map((minReadySeconds) => write(night, { manager }, { replicas: 3, minReadySeconds }));
    expect(counts).toEqual(expected);
  });
});

describe('a Deployment at zero with no record', () => {
  const zeroed = deployment('shop/web', { replicas: 0 });
  const revision = (number: number, prior: number, of?: string) => {
    const { annotations } = recorded({ of, by: ['Turndown/nights'], fields: { '/spec/replicas': { prior, set: 0 } } });
    const numbered = { ...annotations, 'deployment.kubernetes.io/revision': `${number}` };
    return replicaSet(`shop/web-${number}`, { owner: web, replicas: 0, annotations: numbered });
  };
  const copyOn = (night: Night, each: KubeObject) => night.get(each)?.metadata.annotations?.[RECORD_ANNOTATION];

  test('stays asleep, and wakes to the count recorded on its latest ReplicaSet', () => {
    const revisions = [revision(9, 5), revision(10, 2), revision(8, 4)];
    const night = new Night(nights, zeroed, ...revisions).settle(NIGHT);
    expect([night.replicas(), night.settle(MORNING).replicas()]).toEqual([0, 2]);
    expect(revisions.map((each) => copyOn(night, each))).toEqual([undefined, undefined, undefined]);
    expect(night.events.filter(({ reason }) => reason === 'RecordRecovered')).toHaveLength(1);
  });

  test("takes no count from another Deployment's record", () => {
    expect(new Night(nights, zeroed, revision(1, 3, 'Deployment.apps/shop/other')).settle(MORNING).replicas()).toBe(0);
  });

  test('stays at zero when a user scaled it there', () => {
    const managedFields = [
      { manager: 'kubectl', operation: 'Update', subresource: 'scale', fieldsV1: REPLICAS },
      { manager: 'helm' },
    ];
    const scaled = deployment('shop/web', { replicas: 0, metadata: { managedFields } });
    expect(new Night(nights, scaled, revision(1, 3)).settle(MORNING).replicas()).toBe(0);
  });

  test.each([
    ['2026-03-02T20:00:00Z', 0],
    ['2026-03-02T12:00:00Z', 3],
  ])('that slept at 19:00 and was last replaced at %s wakes at %i', (time, expected) => {
    const managedFields = [
      { manager: 'ebbtide', operation: 'Update', time: '2026-03-02T19:00:00Z' },
      { manager: 'kubectl-replace', operation: 'Update', time },
    ];
    const replaced = deployment('shop/web', { replicas: 0, metadata: { managedFields } });
    expect(new Night(nights, replaced, revision(1, 3)).settle(MORNING).replicas()).toBe(expected);
  });

  test('is reported once, if ebbtide scaled it to zero', () => {
    const managedFields = [{ manager: 'ebbtide', operation: 'Update', fieldsV1: REPLICAS }];
    const lost = deployment('shop/lost', { replicas: 0, metadata: { managedFields } });
    const night = new Night(nights, zeroed, lost).settle(NIGHT).settle(MORNING);
    expect(night.get(nights)?.status?.warnings).toEqual([
      expect.stringMatching(/^Deployment shop\/lost .* will not wake/),
    ]);
    expect(night.events.filter(({ warning }) => warning).map(({ about }) => about.name)).toEqual(['lost']);
  });
});

test('an old record that a rollback brings back by day changes no count', () => {
  const fieldsV1 = { 'f:metadata': { 'f:annotations': { [`f:${RECORD_ANNOTATION}`]: {} } } };
  const managedFields = [{ manager: 'kubectl', operation: 'Update', fieldsV1 }];
  const night = new Night(nights, deployment('shop/web', { ...asleep(3), replicas: 1, metadata: { managedFields } }));
  expect([night.settle(MORNING).replicas(), night.get(web)?.metadata.annotations]).toEqual([1, {}]);
});

test.each([7, 'text', [null, 7, { manager: 5 }, { manager: 'ebbtide', operation: 'Update', fieldsV1: 'x' }]])(
  'managedFields of %j in a file do no harm',
  (managedFields) => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'null' };
    const night = new Night(nights, deployment('shop/web', { replicas: 3, annotations, metadata: { managedFields } }));
    expect([night.settle(NIGHT).replicas(), night.settle(MORNING).replicas()]).toEqual([0, 3]);
  },
);
