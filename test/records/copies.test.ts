import { describe, expect, test } from 'vitest';
import { HOUR } from '../../src/api/duration.js';
import { RECORD_ANNOTATION } from '../../src/model/record.js';
import { type KubeObject, refOf } from '../../src/model/wire.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { cronJob, deployment, node, object, pdb, pod, policy, recorded, statefulSet } from '../support/objects.js';
import { asleep, NIGHT } from '../turndown/fixtures.js';
import { MORNING, Night, nights, web } from '../turndown/night.js';

const renamed = (original: KubeObject, metadata: object): KubeObject => ({
  ...original,
  metadata: { ...original.metadata, ...metadata },
});

/** Each object after a controller with no policies has undone all that it can. Undefined if it was deleted. */
async function afterUndoing(...objects: KubeObject[]) {
  const sim = new Simulation();
  sim.apply(...objects);
  await sim.runFor(HOUR);
  return objects.map((each) => sim.cluster.find(refOf(each)));
}

describe("a person's copy of a sleeping workload", () => {
  describe.each([{ name: 'other' }, { namespace: 'other' }])('with the metadata %o', (metadata) => {
    test.each([web, statefulSet('shop/db'), cronJob('shop/report')])('of a $kind is never written to', (original) => {
      const night = new Night(nights, original).settle(NIGHT);
      const copy = night.cluster.add(renamed(night.get(original), metadata));
      night.settle(NIGHT).settle(MORNING).cluster.terminate(refOf(nights));
      expect(night.settle(MORNING).get(copy)).toBe(copy);
      expect([night.get(original)?.spec, night.get(nights)]).toEqual([original.spec, undefined]);
    });
  });

  test('sleeps and wakes with a count of its own', () => {
    const night = new Night(nights, web).settle(NIGHT);
    const copy = night.cluster.add(renamed(night.get(web), { name: 'other' }));
    expect(night.edit(copy, { replicas: 1 }).settle(NIGHT).replicas(copy)).toBe(0);
    expect(night.settle(MORNING).replicas(copy)).toBe(1);
  });

  test("is recognised as a copy once the controller has updated the original's record from the first release", () => {
    const night = new Night(nights, deployment('shop/web', asleep(3))).settle(NIGHT);
    const copy = night.cluster.add(renamed(night.get(web), { name: 'other' }));
    expect([night.settle(MORNING).replicas(), night.replicas(copy)]).toEqual([3, 0]);
  });
});

test('a sleeping workload that is restored from a backup wakes', () => {
  const backup = new Night(nights, web).settle(NIGHT).get(web);
  const night = new Night(nights, deployment('shop/earlier'), backup);
  expect(night.get(web)?.metadata.uid).not.toBe(backup.metadata.uid);
  expect(night.settle(MORNING).replicas()).toBe(3);
});

describe.each([
  ['names its object', 'Prometheus.monitoring.coreos.com/shop/k8s'],
  ['is from the first release', undefined],
])("an operator's copy of a record that %s", (_, of) => {
  const marks = recorded({ of, by: ['Turndown/nights'], fields: { '/spec/replicas': { prior: 2, set: 0 } } });
  const owner = object('monitoring.coreos.com/v1', 'Prometheus', 'shop/k8s', { ...marks, spec: { replicas: 0 } });
  const set = statefulSet('shop/prometheus-k8s', { ...marks, owner, replicas: 0 });
  const others = [pod('shop/p', marks), pdb('shop/b', marks), object('v1', 'Service', 'shop/s', marks)];

  test('scales nothing, and is taken off a StatefulSet only when the original has gone', () => {
    const night = new Night(nights, owner, set).settle(NIGHT);
    expect(night.get(set)).toMatchObject({ metadata: marks, spec: { replicas: 0 } });
    night.settle(MORNING);
    expect([night.replicas(owner), night.replicas(set), night.get(set)?.metadata.annotations]).toEqual([2, 0, {}]);
  });

  test('does not keep a deleted turndown, and is left on other kinds', () => {
    const night = new Night(nights, owner, ...others).settle(NIGHT);
    night.cluster.terminate(refOf(nights));
    expect(night.settle(NIGHT).get(nights)).toBeUndefined();
    for (const each of others) expect(night.get(each)?.metadata.annotations).toEqual(marks.annotations);
  });
});

describe.each([true, false])('copies of objects that ebbtide created (the record names its object: %s)', (isNamed) => {
  const created = (of: string, by: string) => recorded({ of: isNamed ? of : undefined, by: [by], created: 'digest' });

  test('only the original is deleted', async () => {
    const placeholder = created('Deployment.apps/ebbtide/headroom-room', 'Headroom/room');
    const budget = created('PodDisruptionBudget.policy/shop/ebbtide-protection-p', 'Protection/p');
    const left = await afterUndoing(
      ...['ebbtide/headroom-room', 'ebbtide/mine', 'shop/headroom-room'].map((id) => deployment(id, placeholder)),
      ...['shop/ebbtide-protection-p', 'shop/mine'].map((id) => pdb(id, budget)),
      object('v1', 'Service', 'ebbtide/headroom-room', placeholder),
    );
    expect(left.map(Boolean)).toEqual([false, true, true, false, true, true]);
  });
});

test('a record that was copied to another node or pod is not undone there', async () => {
  const annotated = (of: string) => {
    const fields = { '/metadata/annotations/karpenter.sh~1do-not-disrupt': { prior: null, set: 'true' } };
    return { annotations: { ...recorded({ of, fields }).annotations, 'karpenter.sh/do-not-disrupt': 'true' } };
  };
  const nodes = ['a', 'b'].map((name) => node(name, annotated('Node//a')));
  const pods = ['a', 'b'].map((name) => pod(name, annotated('Pod/default/a')));
  const left = await afterUndoing(...nodes, ...pods);
  expect(left.map((each) => Object.keys(each.metadata.annotations).length)).toEqual([0, 2, 0, 2]);
});

test.each(['PoolPolicy.ebbtide.dev//old', undefined])('a copy of a pool policy (of: %s) wakes no pool', async (of) => {
  const sim = new Simulation();
  const pool = sim.addPool('workers');
  const beforeTurndown = { size: 4, bounds: { min: 4 } };
  const marks = recorded({ of, by: ['PoolPolicy/old', 'Turndown/nights'], beforeTurndown });
  sim.apply(policy('PoolPolicy', 'workers', {}, marks));
  sim.manage(pool, { autoscaler: 'None' });
  await sim.runFor(HOUR);
  expect(pool.machines).toEqual([]);
  const { metadata, status } = sim.cluster.find(refOf(policy('PoolPolicy', 'workers', {})));
  expect(status.conditions[0].reason, metadata.annotations[RECORD_ANNOTATION]).not.toBe('Invalid');
});
