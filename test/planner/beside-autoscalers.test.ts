import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/api/duration.js';
import { ClusterError } from '../../src/model/cluster.js';
import {
  HOSTNAME_LABEL,
  INSTANCE_TYPE_LABEL,
  isOwnTaint,
  SCALE_DOWN_DISABLED,
  ZONE_LABEL,
} from '../../src/model/names.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { deployment, policy, type WorkloadOptions } from '../support/objects.js';

/** Policies with no provider. The tests play Cluster Autoscaler by hand. */
const handingOver = (name: string, consolidationPolicy: string[], spec: object = {}) =>
  policy('PoolPolicy', name, {
    nodeSelector: { pool: name },
    autoscaler: 'ClusterAutoscaler',
    disruption: { consolidationPolicy },
    ...spec,
  });

function marksOn(sim: Simulation, name: string) {
  const node = sim.snapshot.nodes.get(name);
  const taints = node?.taints.filter(isOwnTaint).map(({ effect }) => effect) ?? [];
  return node?.annotations[SCALE_DOWN_DISABLED] ? ['scale-down disabled', ...taints] : taints;
}

const pausePods = (sim: Simulation) => [...sim.snapshot.pods.values()].filter(({ role }) => role === 'Launch');

async function onePodOnFallback(web: WorkloadOptions = {}, labels = {}) {
  const sim = new Simulation();
  const spot = sim.addPool('spot', { labels: { pool: 'spot', ...labels } });
  const fallback = sim.addPool('fallback', { labels: { pool: 'fallback', ...labels } });
  fallback.addNode();
  spot.addNode();
  sim.apply(deployment('resident', { cpu: 4, nodeSelector: { pool: 'spot' } }));
  await sim.runFor(MINUTE);
  sim.apply(deployment('web', { cpu: 3, ...web }));
  await sim.runFor(HOUR);
  sim.apply(handingOver('spot', [], { weight: 10 }), handingOver('fallback', ['Underweight']));
  return { sim, spot, fallback };
}

const requiring = (key: string, value: string) => ({
  podSpec: {
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values: [value, 'other'] }] }],
        },
      },
    },
  },
});

const spreading = (topologyKey: string, whenUnsatisfiable: string) => ({
  podSpec: {
    topologySpreadConstraints: [
      { topologyKey, whenUnsatisfiable, maxSkew: 1, labelSelector: { matchLabels: { app: 'web' } } },
    ],
  },
});

test.each([
  ['nothing', {}, {}],
  ['a label by selector', { nodeSelector: { disk: 'ssd' } }, { disk: 'ssd' }],
  ['a label by affinity', requiring('disk', 'ssd'), { disk: 'ssd' }],
  ['an instance type', requiring(INSTANCE_TYPE_LABEL, 'c4'), { [INSTANCE_TYPE_LABEL]: 'c4' }],
  ['a zone', requiring(ZONE_LABEL, 'a'), { [ZONE_LABEL]: 'a' }],
  ['a spread over zones', spreading(ZONE_LABEL, 'DoNotSchedule'), { [ZONE_LABEL]: 'a' }],
  ['a spread over zones, if it can', spreading(ZONE_LABEL, 'ScheduleAnyway'), {}],
  ['a spread over hosts', spreading(HOSTNAME_LABEL, 'DoNotSchedule'), {}],
])('a pause pod is pinned only to what decides the fit, for a pod that asks for %s', async (_, web, pinned) => {
  const { sim } = await onePodOnFallback(web, { disk: 'ssd', [INSTANCE_TYPE_LABEL]: 'c4', [ZONE_LABEL]: 'a' });
  await sim.tick();
  expect(pausePods(sim).map(({ shape }) => [shape.requests.cpu, shape.priority, shape.nodeSelector])).toEqual([
    [3000, -10, { pool: 'spot', ...pinned }],
  ]);
});

test('a crash or a lost reply at any write of a move costs no second pause pod, eviction or mark', async () => {
  const move = async (prepare: (sim: Simulation) => void) => {
    const { sim, spot } = await onePodOnFallback();
    const before = sim.writes;
    prepare(sim);
    await sim.runFor(MINUTE);
    expect(pausePods(sim)).toHaveLength(1);
    await spot.grow(1, 2);
    await sim.runFor(5 * MINUTE);
    expect([marksOn(sim, 'fallback-1'), marksOn(sim, 'spot-2'), pausePods(sim)]).toEqual([
      ['PreferNoSchedule', 'NoSchedule'],
      [],
      [],
    ]);
    expect(sim.journal.evictions).toHaveLength(1);
    return sim.writes - before;
  };
  const writes = await move(() => {});
  expect(writes).toBeGreaterThan(10);
  for (const fault of ['Crash', 'ReplyLost'] as const)
    for (let nth = 1; nth <= writes; nth++) await move((sim) => sim.failWrite(nth, fault));
});

test('a launch is announced once', async () => {
  const { sim } = await onePodOnFallback();
  await sim.runFor(MINUTE);
  expect(sim.events.filter(({ reason }) => reason === 'Launching')).toHaveLength(1);
});

test('a launch whose pause pod is refused fails in its time, and says so', async () => {
  const { sim } = await onePodOnFallback();
  const start = sim.now;
  const create = sim.cluster.create.bind(sim.cluster);
  sim.cluster.create = (object) =>
    object.kind === 'Pod' ? Promise.reject(new ClusterError('Forbidden', 'exceeded quota')) : create(object);
  await sim.runFor(11 * MINUTE);
  expect(sim.events.filter(({ reason }) => reason.startsWith('Launch'))).toMatchObject([
    { reason: 'Launching' },
    { reason: 'LaunchFailed', at: start + 10 * MINUTE, message: expect.stringContaining('no pause pod') },
  ]);
  expect(marksOn(sim, 'fallback-1')).toEqual([]);
});

test('a replacement is not used until Karpenter has initialized it', async () => {
  const { sim, spot } = await onePodOnFallback();
  await sim.runFor(MINUTE);
  const name = spot.addNode({ labels: { 'karpenter.sh/registered': 'true' } });
  await sim.runFor(5 * MINUTE);
  expect(sim.journal.evictions).toEqual([]);
  sim.cluster.update({ kind: 'Node', name }, { metadata: { labels: { 'karpenter.sh/initialized': 'true' } } });
  await sim.runFor(MINUTE);
  expect(sim.journal.evictions).toHaveLength(1);
});

test('a paid node is let go early enough for the autoscaler, and stays so when that misses the charge', async () => {
  const sim = new Simulation();
  const launched = sim.now - 3 * MINUTE;
  const node = sim.addPool('workers').addNode();
  sim.apply(handingOver('workers', ['Empty'], { billing: { period: '1h' } }));
  // The margin, the unneeded time and two scans.
  const release = launched + HOUR - 2 * MINUTE - 10 * MINUTE - 20 * SECOND;
  await sim.runUntil(release - SECOND);
  expect(marksOn(sim, node)).toEqual(['scale-down disabled', 'PreferNoSchedule']);
  await sim.runUntil(release);
  expect(marksOn(sim, node)).toEqual(['PreferNoSchedule']);

  await sim.runUntil(launched + HOUR + 10 * MINUTE);
  expect(marksOn(sim, node)).toEqual(['PreferNoSchedule']);
  expect(sim.events.filter(({ reason }) => reason === 'MissedBoundary')).toMatchObject([{ at: launched + HOUR }]);

  sim.apply(deployment('web'));
  await sim.runFor(MINUTE);
  expect(marksOn(sim, node)).toEqual(['scale-down disabled']);
});

test('an empty node that its policy will never remove keeps its scale-down enabled', async () => {
  const sim = new Simulation();
  const node = sim.addPool('workers').addNode();
  sim.apply(handingOver('workers', ['Underweight'], { billing: { period: '1h' } }));
  await sim.runFor(MINUTE);
  expect(marksOn(sim, node)).toEqual([]);
});

test.each([
  ['is left to Karpenter while in use', [deployment('web', { replicas: 2 })], 2],
  ['goes when it is empty', [], 0],
  ['goes in a turndown', [deployment('web'), policy('Turndown', 'nights', { schedule: {} })], 0],
])('a drifted node %s', async (_, objects, nodesLeft) => {
  const sim = new Simulation();
  const pool = sim.addPool('workers');
  const describe = pool.describe.bind(pool);
  pool.describe = async () => {
    const report = await describe();
    return { ...report, instances: report.instances.map((instance) => ({ ...instance, drifted: true })) };
  };
  pool.addNode();
  pool.addNode();
  sim.apply(...objects);
  sim.manage(pool, { autoscaler: 'Karpenter', disruption: { consolidationPolicy: ['Underutilized'] } });
  await sim.settle();
  expect(pool.size).toBe(nodesLeft);
});

test('a drained node that the autoscaler does not take is opened again, and reported', async () => {
  const { sim, spot } = await onePodOnFallback();
  await spot.grow(1, 2);
  await sim.runFor(DAY);
  expect(marksOn(sim, 'fallback-1')).toEqual(['PreferNoSchedule']);
  expect(sim.snapshot.policies.PoolPolicy.get('fallback')?.status).toMatchObject({
    warnings: [expect.stringMatching(/has not removed node fallback-1; the pool's minimum/)],
  });
  expect(sim.journal.evictions).toHaveLength(1);
});

test("a user who pins a node with the other autoscaler's annotation does not lose ebbtide's", async () => {
  const sim = new Simulation();
  const pool = sim.addPool('workers');
  const name = pool.addNode();
  sim.addKarpenter().addNodePool(pool, { consolidateAfter: 0 });
  sim.manage(pool, {
    autoscaler: 'Karpenter',
    billing: { period: '1h' },
    disruption: { consolidationPolicy: ['Empty'] },
  });
  await sim.tick();
  sim.cluster.update({ kind: 'Node', name }, { metadata: { annotations: { [SCALE_DOWN_DISABLED]: 'true' } } });
  await sim.runFor(DAY);
  expect([...sim.snapshot.nodes.keys()]).toEqual([name]);
});

test('a node that a Reservation needs has its scale-down disabled, although something else keeps it too', async () => {
  const sim = new Simulation();
  const node = sim.addPool('workers').addNode();
  sim.apply(
    handingOver('workers', ['Empty'], { billing: { committed: true } }),
    policy('Reservation', 'warm', { replicas: 1 }),
  );
  await sim.runFor(MINUTE);
  expect([sim.plan?.nodes[0]?.reason.code, marksOn(sim, node)]).toEqual(['Committed', ['scale-down disabled']]);
});

test.each([
  ['1h', [expect.stringMatching(/cannot see drift.*set spec.provider/)]],
  ['1s', undefined],
])('with Karpenter, no provider and a period of %s, the warnings are %j', async (period, warnings) => {
  const sim = new Simulation();
  sim.addPool('workers').addNode();
  sim.apply(handingOver('workers', ['Empty'], { autoscaler: 'Karpenter', billing: { period } }));
  await sim.runFor(SECOND);
  expect(sim.snapshot.policies.PoolPolicy.get('workers')?.status.warnings).toEqual(warnings);
});
