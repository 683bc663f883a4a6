import { describe, expect, test } from 'vitest';
import { systemClock } from '../../src/model/clock.js';
import { STEER_TAINT } from '../../src/model/names.js';
import { Store } from '../../src/model/store.js';
import { type Json, type KubeObject, refOf } from '../../src/model/wire.js';
import { annotationPointer, type Marks } from '../../src/planner/desired/desired-state.js';
import { diffMarks, toMergePatch } from '../../src/planner/desired/marks.js';
import { MemoryCluster } from '../../src/simulator/memory-cluster.js';
import { deployment, node } from '../support/objects.js';

const ANNOTATION = 'example.com/mark';
const annotated = { fields: { [annotationPointer(ANNOTATION)]: 'true' } };
const zero = { fields: { '/spec/replicas': 0 } };

function subject(object: KubeObject) {
  const store = new Store(systemClock);
  const cluster = new MemoryCluster(systemClock, store);
  cluster.add(object);
  const ref = refOf(object);
  const changes = (marks?: Marks) =>
    diffMarks([...store.nodes.values(), ...store.workloads.values()][0], marks && { ...marks, by: ['Turndown/t'] });
  return {
    changes,
    want: (marks?: Marks) => cluster.update(ref, toMergePatch(changes(marks))),
    edit: (patch: Json) => cluster.update(ref, patch),
    read: () => cluster.find(ref),
  };
}

describe('a replica count', () => {
  test('is saved and changed in one patch, after which there is nothing to write', () => {
    const web = subject(deployment('web', { replicas: 3 }));
    expect([...web.changes(zero).keys()]).toEqual(['/spec/replicas', annotationPointer('ebbtide.dev/record')]);
    web.want(zero);
    expect(web.changes(zero).size).toBe(0);
  });

  test.each([
    ['comes back as it was', 3, undefined, undefined, 3],
    ['that was zero stays zero', 0, undefined, undefined, 0],
    ['is not overwritten when it is set back to zero', 3, 1, zero, 3],
    ['that someone raised past it stands', 3, 7, undefined, 7],
    ['that someone raised less far is still restored', 3, 1, { ...zero, passive: true }, 3],
  ])('%s', (_, replicas, edited, thenWanted, expected) => {
    const web = subject(deployment('web', { replicas }));
    web.want(zero);
    if (edited) web.edit({ spec: { replicas: edited } });
    if (thenWanted) web.want(thenWanted);
    web.want(undefined);
    expect(web.read()?.spec).toMatchObject({ replicas: expected });
    expect(web.read()?.metadata.annotations ?? {}).toEqual({});
  });
});

test("a user's own annotation and taints outlive ours", () => {
  const taints = [{ key: 'team', effect: 'NoSchedule' as const }];
  const theirs = subject(node('n', { annotations: { [ANNOTATION]: 'true' }, taints }));
  theirs.want({ ...annotated, taints: [STEER_TAINT] });
  expect(theirs.read()?.spec).toMatchObject({ taints: [...taints, STEER_TAINT] });
  theirs.want(undefined);
  expect(theirs.read()).toMatchObject({ spec: { taints } });
  expect(theirs.read()?.metadata.annotations).toEqual({ [ANNOTATION]: 'true' });
});

test.each([
  ['/metadata/labels/node-restriction.kubernetes.io~1trusted'],
  ['/spec/unschedulable'],
  ['/metadata/finalizers'],
  ['/__proto__/polluted'],
])('a forged record cannot make ebbtide write %s', (pointer) => {
  const forged = JSON.stringify({ v: 1, fields: { [pointer]: { prior: 'yes', set: null } } });
  const changes = subject(node('n', { annotations: { 'ebbtide.dev/record': forged } })).changes(undefined);
  expect([...changes]).toEqual([[annotationPointer('ebbtide.dev/record'), null]]);
});
