import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/api/duration.js';
import { DO_NOT_DISRUPT, SAFE_TO_EVICT, SCALE_DOWN_DISABLED } from '../../src/model/names.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { deployment, pdb, pod, policy } from '../support/objects.js';

/** A world without ebbtide. */
function start(nodes: number, bounds = { min: 0, max: 10 }) {
  const sim = new Simulation();
  sim.stop();
  const pool = sim.addPool('n', { bounds });
  for (let count = 0; count < nodes; count++) pool.addNode();
  const begin = sim.now;
  const change = (name: string, patch) => sim.cluster.update({ kind: 'Node', name }, patch);
  const removals = () => sim.journal.removals.map(({ name, removed = 0 }) => [name, (removed - begin) / SECOND]);
  const taintsOn = (name: string) => sim.snapshot.nodes.get(name)?.taints.map(({ key }) => key);
  return { sim, pool, change, removals, taintsOn };
}

async function expectQuiet(sim: Simulation) {
  await sim.settle();
  expect(sim.world.clock.next).toBe(Infinity);
}

describe('Cluster Autoscaler', () => {
  test.each([
    [-10, 3],
    [-11, 0],
  ])('for five large pods of priority %i, it adds %i of at most three nodes', async (priority, size) => {
    const { sim, pool } = start(0, { min: 0, max: 3 });
    sim.addClusterAutoscaler([pool]);
    sim.apply(deployment('web', { replicas: 5, cpu: 3, podSpec: { priority } }));
    await expectQuiet(sim);
    expect(pool.size).toBe(size);
  });

  test('it taints and removes unneeded nodes down to the minimum, and disabling scale-down resets the timer', async () => {
    const { sim, pool, change, removals, taintsOn } = start(3, { min: 1, max: 3 });
    sim.addClusterAutoscaler([pool]);
    const disableScaleDown = (name: string, value) =>
      change(name, { metadata: { annotations: { [SCALE_DOWN_DISABLED]: value } } });
    await sim.runFor(5 * MINUTE);
    disableScaleDown('n-2', 'true');
    disableScaleDown('n-3', 'true');
    await sim.runFor(5 * MINUTE + 10 * SECOND);
    expect(taintsOn('n-1')).toContain('ToBeDeletedByClusterAutoscaler');
    disableScaleDown('n-2', null);
    disableScaleDown('n-3', null);
    await expectQuiet(sim);
    expect(removals()).toEqual([
      ['n-1', 620],
      ['n-2', 1230],
    ]);
  });

  test('a scale-up stops removals for ten minutes', async () => {
    const { sim, pool, removals } = start(1);
    sim.addClusterAutoscaler([pool, sim.addPool('large', { allocatable: { cpu: '8' } })], { unneededTime: MINUTE });
    sim.apply(deployment('web', { cpu: 6 }));
    await expectQuiet(sim);
    expect(removals()).toEqual([['n-1', 620]]);
  });

  test.each([
    ['under half used', {}, [], {}, 1],
    ['half used', { cpu: 2 }, [], {}, 2],
    ['under a spent PDB', {}, [pdb('web', { maxUnavailable: 0 })], {}, 2],
    ['not safe to evict', { podAnnotations: { [SAFE_TO_EVICT]: 'false' } }, [], {}, 2],
    ['under half used, with drains off', {}, [], { utilizationThreshold: 0 }, 2],
  ])('two nodes that are %s', async (_, web, objects, options, size) => {
    const { sim, pool } = start(2);
    sim.addClusterAutoscaler([pool], options);
    sim.apply(deployment('web', { replicas: 2, cpu: 1, ...web }), ...objects);
    await expectQuiet(sim);
    expect([pool.size, sim.journal.evictions.length, sim.snapshot.pendingPods.size]).toEqual([size, 2 - size, 0]);
  });

  test.each(['Refused', 'Reported', 'Silent'] as const)('after a stock-out (%s) it grows another pool', async (how) => {
    const { sim, pool } = start(0);
    const large = sim.addPool('large', { allocatable: { cpu: '8' } });
    sim.addClusterAutoscaler([large, pool]);
    pool.runOutOfStock(how);
    sim.apply(deployment('web', { cpu: 3 }));
    await sim.runFor(5 * MINUTE);
    expect(sim.snapshot.pendingPods.size).toBe(how === 'Silent' ? 1 : 0);
    await expectQuiet(sim);
    expect([pool.size, large.size]).toEqual([0, 1]);
  });
});

describe('Karpenter', () => {
  test('it fills NodePools by weight, within their limits and their stock', async () => {
    const { sim, pool } = start(0);
    const karpenter = sim.addKarpenter();
    const [spot, sold] = [sim.addPool('spot'), sim.addPool('sold')];
    karpenter.addNodePool(pool);
    karpenter.addNodePool(spot, { weight: 10, limits: { cpu: 8000 } });
    karpenter.addNodePool(sold, { weight: 20 });
    sold.runOutOfStock();
    sim.apply(deployment('web', { replicas: 3, cpu: 3 }));
    await expectQuiet(sim);
    expect([sold.size, spot.size, pool.size]).toEqual([0, 2, 1]);
    expect(sim.snapshot.nodes.get('spot-1')?.labels).toMatchObject({
      'karpenter.sh/nodepool': 'spot',
      'karpenter.sh/initialized': 'true',
    });
  });

  test('it removes empty nodes after consolidateAfter, within its node budget, and none with do-not-disrupt', async () => {
    const { sim, pool, change, removals } = start(3);
    sim.addKarpenter().addNodePool(pool, { consolidateAfter: 5 * MINUTE, budgets: [{ nodes: '1' }] });
    change('n-3', { metadata: { annotations: { [DO_NOT_DISRUPT]: 'true' } } });
    await expectQuiet(sim);
    expect(removals()).toEqual([
      ['n-1', 321],
      ['n-2', 391],
    ]);
  });

  test.each([
    ['an open node', [], 0],
    ['a node with a soft taint', [{ key: 'soft', effect: 'PreferNoSchedule' }], 1],
  ])('it replaces a drifted node beside %s', async (_, taints, launches) => {
    const { sim, pool, change } = start(1);
    const nodePool = sim.addKarpenter().addNodePool(pool);
    sim.apply(deployment('web'));
    await sim.runFor(MINUTE);
    change(pool.addNode(), { spec: { taints } });
    sim.apply(pod('anchor', { node: 'n-2' }));
    nodePool.drift(['n-1']);
    await expectQuiet(sim);
    expect(sim.journal.launches).toHaveLength(launches);
    expect(sim.journal.evictions).toMatchObject([{ node: 'n-1', by: 'Karpenter' }]);
  });

  test('a pod that must not be disrupted keeps its drifted node', async () => {
    const { sim, pool, removals } = start(1);
    sim.addKarpenter().addNodePool(pool).drift();
    sim.apply(deployment('web', { podAnnotations: { [DO_NOT_DISRUPT]: 'true' } }));
    await expectQuiet(sim);
    expect(removals()).toEqual([]);
  });

  test('a static NodePool keeps its size through drift, and ignores pending pods', async () => {
    const { sim, pool } = start(2);
    sim.addKarpenter().addNodePool(pool, { static: true }).drift();
    sim.apply(deployment('web', { replicas: 3, cpu: 3 }));
    await expectQuiet(sim);
    expect([[...sim.snapshot.nodes.keys()], sim.snapshot.pendingPods.size]).toEqual([['n-3', 'n-4'], 1]);
  });

  test("a turndown caps the NodePool's limits, and the morning gives them back", async () => {
    const { sim, pool } = start(2);
    const nodePool = sim.addKarpenter().addNodePool(pool, { limits: { cpu: 40_000 } });
    sim.restart();
    sim.manage(pool, { autoscaler: 'Karpenter' });
    sim.apply(
      deployment('web', { replicas: 2, cpu: 3 }),
      policy('Turndown', 'night', { schedule: { during: [{ hours: '01:00-03:00' }] } }),
    );
    await sim.runFor(2 * HOUR);
    expect([pool.size, nodePool.limits]).toEqual([0, { nodes: 1, cpu: 4000 }]);
    await sim.runFor(2 * HOUR);
    expect([pool.size, nodePool.limits]).toEqual([2, { cpu: 40_000 }]);
  });
});
