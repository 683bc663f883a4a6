import { describe, expect, test } from 'vitest';
import { SECOND } from '../../src/api/duration.js';
import { refOf } from '../../src/model/wire.js';
import { object } from '../support/objects.js';
import { DATABASES, database, NIGHT, scaledObject, turndown } from '../turndown/fixtures.js';
import { MORNING, Night, nights, web } from '../turndown/night.js';

const PAUSED = 'autoscaling.keda.sh/paused';
const PAUSED_REPLICAS = 'autoscaling.keda.sh/paused-replicas';
const scaler = scaledObject('shop/scaler', 'web');

describe.each([0, 1])('a target that KEDA took to %i just before the controller died', (replicas) => {
  const crash = () => {
    const night = new Night(nights, web, scaler);
    night.pass(NIGHT);
    return night.edit(web, { replicas });
  };

  test('sleeps with its count saved when the controller returns that night', () => {
    const night = crash().settle(NIGHT);
    expect([night.replicas(), night.settle(MORNING).replicas()]).toEqual([0, 3]);
  });

  test('has its count again in the morning', () => {
    const night = crash().settle(MORNING);
    expect([night.replicas(), night.get(scaler)?.metadata.annotations]).toEqual([3, {}]);
  });

  test('has its count again when the turndown is deleted', () => {
    const night = crash();
    night.cluster.terminate(refOf(nights));
    night.settle(NIGHT).settle(NIGHT + 10 * SECOND);
    expect([night.replicas(), night.get(nights)]).toEqual([3, undefined]);
  });

  test('has the count saved on it before its ScaledObject is unpaused', () => {
    const night = crash();
    expect(night.pass(MORNING)).not.toContain('scaler');
  });

  test('keeps its saved count while pools wait for their bounds', () => {
    const night = crash().settle(MORNING, true);
    expect([night.replicas(), night.settle(MORNING).replicas()]).toEqual([replicas, 3]);
  });
});

test.each([{ [PAUSED]: 'true' }, { [PAUSED]: 'yes' }, { [PAUSED_REPLICAS]: '3' }])(
  'a ScaledObject that its user paused with %o is never written to',
  (annotations) => {
    const night = new Night(nights, web, scaledObject('shop/scaler', 'web', { annotations }));
    const before = night.get(scaler);
    expect([night.settle(NIGHT).replicas(), night.settle(MORNING).replicas()]).toEqual([0, 3]);
    expect(night.get(scaler)).toBe(before);
  },
);

test('a ScaledObject that says it is not paused is paused', () => {
  const night = new Night(nights, web, scaledObject('shop/scaler', 'web', { annotations: { [PAUSED]: 'false' } }));
  expect(night.settle(NIGHT).get(scaler)?.metadata.annotations?.[PAUSED_REPLICAS]).toBe('0');
});

test.each([
  [
    object('monitoring.coreos.com/v1', 'Prometheus', 'shop/k8s', { spec: { replicas: 1, shards: 3 } }),
    { replicas: 0, shards: 3 },
  ],
  [database('shop/db'), { instances: 0 }],
])('KEDA is not asked to zero a $0.kind, whose scale subresource may be any field', (target, asleep) => {
  const { apiVersion, kind, metadata } = target;
  const spec = { scaleTargetRef: { apiVersion, kind, name: metadata.name } };
  const night = new Night(turndown({ customKinds: DATABASES }), target, { ...scaler, spec }).settle(NIGHT);
  const { [PAUSED]: paused, [PAUSED_REPLICAS]: count } = night.get(scaler).metadata.annotations;
  expect([paused, count, night.get(target)?.spec]).toEqual(['true', undefined, asleep]);
  night.settle(MORNING);
  expect([night.get(scaler)?.metadata.annotations, night.get(target)?.spec]).toEqual([{}, target.spec]);
});

test.each([
  [1, 0, 3],
  [2, 9, 3],
  [0, 1, 3],
  [0, 5, 0],
  [1, 10, 1],
  [5, 1, 5],
])('a count of %i that KEDA writes %i s after the wake ends as %i', (replicas, seconds, expected) => {
  const night = new Night(nights, web, scaler).settle(NIGHT).settle(MORNING);
  expect(night.get(nights)?.status?.state).toBe('Up');
  night
    .edit(web, { replicas })
    .settle(MORNING + seconds * SECOND)
    .settle(MORNING + 10 * SECOND);
  expect([night.replicas(), night.get(web)?.metadata.annotations]).toEqual([expected, {}]);
});

test("a wake that stopped after restoring the count still guards it against KEDA's overwrite", () => {
  const night = new Night(nights, web, scaler).settle(NIGHT);
  night.pass(MORNING);
  expect(night.replicas()).toBe(0);
  night.edit(web, { replicas: 3 }).settle(MORNING);
  night.edit(web, { replicas: 1 }).settle(MORNING + SECOND);
  expect(night.replicas()).toBe(3);
});
