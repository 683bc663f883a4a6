import { expect, it } from 'vitest';
import { keyOf } from '../../src/model/meta.js';
import { type KubeObject, refOf } from '../../src/model/wire.js';
import { decide, next } from '../../src/planner/index.js';
import { poolPolicy, replicas, worker } from '../planner/scene.js';
import { deployment, object } from '../support/objects.js';
import { storeOf } from '../support/store.js';
import { asleep, NIGHT, NOON, scaledObject, turndown } from './fixtures.js';

/** One pass of the planner, after the API server has refused a write to `denied`. */
function passAt(now: number, denied: KubeObject, ...objects: KubeObject[]) {
  const store = storeOf([turndown(), denied, objects]);
  store.refusedWrites.set(keyOf(refOf(denied)), { message: 'at least one replica', by: ['Turndown/nights'] });
  const plan = decide(store, now, { assumeProviders: true });
  const { workloads } = plan.turndown;
  return {
    plan,
    verdicts: Object.fromEntries(
      workloads.map(({ workload, verdict, reason }) => [workload.name, `${verdict} ${reason.code}`]),
    ),
    patched: next(store, plan).actions.flatMap((action) => (action.type === 'Patch' ? action.target.name : [])),
  };
}

it('a workload whose sleep is refused is packed onto one node, the other nodes go, and the write is retried', () => {
  const names = ['a', 'b', 'c'];
  const [stubborn, ...pods] = replicas('stubborn', names) as [KubeObject, ...KubeObject[]];
  const rest = [poolPolicy({ autoscaler: 'None' }), ...names.map((name) => worker(name)), ...replicas('web', names)];
  const { plan, verdicts, patched } = passAt(NIGHT, stubborn, ...pods, ...rest);
  expect(verdicts).toEqual({ stubborn: 'Awake WriteRefused', web: 'Sleep Turndown' });
  expect(plan.turndown.workloads[0]?.reason.message).toContain('at least one replica');
  expect(plan.nodes.filter(({ planned }) => planned)).toHaveLength(2);
  expect(patched).toEqual(expect.arrayContaining(['stubborn', 'web']));
});

it('a ScaledObject whose pause is refused keeps its target awake', () => {
  const { verdicts } = passAt(NIGHT, scaledObject('shop/scaler', 'web'), deployment('shop/web'));
  expect(verdicts).toEqual({ web: 'Awake WriteRefused', scaler: 'Awake WriteRefused' });
});

it('a resource whose sleep is refused keeps its own operator awake', () => {
  const prometheus = object('monitoring.coreos.com/v1', 'Prometheus', 'watch/k8s', { spec: { replicas: 1 } });
  const { verdicts } = passAt(NIGHT, prometheus, deployment('ops/prometheus-operator'));
  expect(verdicts['prometheus-operator']).toBe('Awake Operator');
});

it('a workload whose wake is refused is reported asleep, is retried, reserves no room and delays no other', () => {
  const { plan, verdicts, patched } = passAt(
    NOON,
    deployment('shop/web', asleep(3)),
    deployment('shop/api', asleep(1)),
  );
  expect(verdicts).toEqual({ web: 'Sleep WriteRefused', api: 'Awake Schedule' });
  expect(plan.turndown.wakingPods.map(({ name }) => name)).toEqual(['api-0']);
  expect(patched).toEqual(expect.arrayContaining(['web', 'api']));
});

it('a refusal is ignored once no write is due', () => {
  expect(passAt(NIGHT, deployment('shop/web', asleep(3))).verdicts).toEqual({ web: 'Sleep Turndown' });
  expect(passAt(NOON, deployment('shop/web')).verdicts).toEqual({ web: 'Awake Schedule' });
});
