import { expect, it } from 'vitest';
import { podsFromTemplates } from '../../src/cli/reading/manifest-pods.js';
import type { KubeObject } from '../../src/model/wire.js';
import { planOf, poolPolicy, worker } from '../planner/scene.js';
import { claim, deployment, node, object, pod } from '../support/objects.js';
import { storeOf } from '../support/store.js';
import { NIGHT, turndown } from './fixtures.js';
import { Night } from './night.js';

const podSet = object('core.strimzi.io/v1beta2', 'StrimziPodSet', 'queue/kafka');
const nightOf = (spec: object, ...objects: KubeObject[]) =>
  planOf([turndown(spec), poolPolicy(), worker('n'), node('spare'), ...objects], NIGHT);

it("an operator's pod is moved only while the operator is known to be awake", () => {
  const broker = pod('queue/kafka-0', { owner: podSet, node: 'n' });
  expect(nightOf({}, broker, deployment('ops/strimzi-operator')).moves).toEqual(['kafka-0 spare']);
  const { moves, of } = nightOf({}, broker, deployment('ops/brain'));
  expect([moves, of('n')?.reason.code]).toEqual([[], 'OperatorAsleep']);
});

it('a run-once pod that the turndown evicts keeps neither its node nor its operator', () => {
  const runner = pod('queue/run', { owner: podSet, node: 'n', podSpec: { restartPolicy: 'Never' } });
  const { plan, of } = nightOf({ runningPods: { policy: 'Evict' } }, runner, deployment('ops/strimzi-operator'));
  expect([of('n')?.reason.code, plan.turndown.workloads[0]?.verdict]).toEqual(['Turndown', 'Sleep']);
});

it.each([
  ['ClaimsDeleted', {}],
  ['Turndown', { 'ebbtide.dev/disposable': 'true' }],
])('the node of a kept pod that owns its claim has the reason %s', (code, annotations) => {
  const broker = pod('queue/kafka-0', { owner: podSet, node: 'n', claims: ['log'] });
  const log = claim('queue/log', 'ssd', { owner: broker, annotations, spec: { volumeName: 'pv' } });
  expect(nightOf({}, broker, log, object('v1', 'PersistentVolume', 'pv')).of('n')?.reason.code).toBe(code);
});

it('a resource whose sleep is refused does not keep other operators from sleeping', () => {
  const prometheus = object('monitoring.coreos.com/v1', 'Prometheus', 'watch/k8s', { spec: { replicas: 1 } });
  const night = new Night(
    turndown(),
    prometheus,
    deployment('ops/prometheus-operator'),
    deployment('ops/redis-operator'),
  );
  night.store.refusedWrites.set('Prometheus.monitoring.coreos.com/watch/k8s', { message: 'no', by: [] });
  expect(night.pass(NIGHT).filter((name) => name.endsWith('operator'))).toEqual(['redis-operator']);
});

it("a Rollout's manifest makes pods from the template of its workloadRef", () => {
  const spec = { replicas: 2, workloadRef: { kind: 'Deployment', name: 'web' } };
  const store = storeOf([
    object('argoproj.io/v1alpha1', 'Rollout', 'shop/canary', { spec }),
    deployment('shop/web', { replicas: 0 }),
  ]);
  expect(podsFromTemplates(store, [...store.workloads.values()]).map(({ name }) => name)).toEqual([
    'canary-0',
    'canary-1',
  ]);
});
