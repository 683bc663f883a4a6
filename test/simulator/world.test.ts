import { describe, expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../src/api/duration.js';
import { refOf } from '../../src/model/wire.js';
import { Simulation, type SimulationOptions } from '../../src/simulator/simulation.js';
import type { PoolShape } from '../../src/simulator/world/cloud-pool.js';
import { providerContract } from '../providers/contract.js';
import { daemonSet, deployment, pdb, pod, priorityClass, statefulSet } from '../support/objects.js';

/** A world without ebbtide. */
function start(nodes: number, options?: SimulationOptions, shape?: Partial<PoolShape>) {
  const sim = new Simulation(options);
  sim.stop();
  const pool = sim.addPool('n', shape);
  for (let count = 0; count < nodes; count++) pool.addNode();
  const pods = () => [...sim.snapshot.pods.values()];
  const places = () => Object.fromEntries(pods().map(({ name, nodeName }) => [name, nodeName]));
  const evict = (index: number) => {
    const target = pods()[index];
    return target && sim.cluster.evict(target, target.uid).then(({ result }) => result);
  };
  return { sim, pool, pods, places, evict };
}

providerContract('A simulated pool', {
  createPool({ size, min, max }) {
    const { sim, pool } = start(size, {}, { bounds: { min, max } });
    return {
      connect: () => pool,
      settle: () => sim.runFor(10 * MINUTE),
      living: () => [...sim.snapshot.nodes.keys()],
      runOutOfStock: () => pool.runOutOfStock(),
    };
  },
});

describe('machines', () => {
  test('take their boot time to become nodes, and their shutdown time to go', async () => {
    const { sim, pool } = start(0);
    const launched = sim.now;
    await pool.grow(0, 1);
    await sim.runFor(3 * MINUTE - 1);
    expect(sim.snapshot.nodes.size).toBe(0);
    await sim.runFor(1);
    await pool.remove([...sim.snapshot.nodes.keys()]);
    await sim.settle();
    expect(sim.journal.launches).toMatchObject([
      { launched, ready: launched + 3 * MINUTE, ended: launched + 4 * MINUTE },
    ]);
  });

  test('that are reclaimed take their pods along, and are replaced once there is stock', async () => {
    const { sim, pool, pods } = start(1);
    sim.apply(deployment('web'));
    await sim.settle();
    pool.runOutOfStock();
    pool.reclaim();
    await sim.settle();
    expect(pods()).toMatchObject([{ nodeName: undefined, unschedulable: true }]);
    expect((await pool.describe()).shortage).toBeDefined();
    pool.restock();
    await sim.settle();
    expect(pods()).toMatchObject([{ nodeName: 'n-2', ready: true }]);
  });
});

describe('the scheduler', () => {
  test('spreads pods over the emptiest nodes, and leaves the rest pending', async () => {
    const { sim, places } = start(2);
    sim.apply(pod('a', { cpu: 2 }), pod('b', { cpu: 2 }), pod('c', { cpu: 3 }));
    await sim.settle();
    expect(places()).toEqual({ a: 'n-1', b: 'n-2', c: undefined });
  });

  test('preempts no more pods of lower priority than it must, and waits for them to end', async () => {
    const { sim, pods, places } = start(1, { podShutdown: 5 * SECOND });
    sim.apply(
      priorityClass('low', -10),
      deployment('spare', { replicas: 4, cpu: 1, podSpec: { priorityClassName: 'low' } }),
    );
    await sim.settle();
    sim.apply(pod('real', { cpu: 2 }));
    await sim.runFor(4 * SECOND);
    expect(pods().find(({ name }) => name === 'real')).toMatchObject({ nodeName: undefined, nominatedNode: 'n-1' });
    await sim.runFor(SECOND);
    expect(places().real).toBe('n-1');
    expect(pods().filter(({ nodeName }) => nodeName)).toHaveLength(3);
  });

  test('gives the room to the pod that preempted for it, although others of its priority wait', async () => {
    const { sim, pods } = start(1, { podShutdown: 5 * SECOND });
    sim.apply(
      priorityClass('low', -10),
      deployment('spare', { replicas: 4, cpu: 1, podSpec: { priorityClassName: 'low' } }),
    );
    await sim.settle();
    sim.apply(deployment('web', { replicas: 3, cpu: 3 }));
    await sim.runFor(4 * SECOND);
    const nominated = pods().filter(({ nominatedNode }) => nominatedNode);
    expect(nominated).toHaveLength(1);
    await sim.runFor(SECOND);
    const running = pods().filter(({ name, nodeName }) => name.startsWith('web') && nodeName);
    expect(running.map(({ name }) => name)).toEqual([nominated[0].name]);
  });
});

describe('workloads', () => {
  test('a Deployment follows its replicas and its template, and takes its pods with it', async () => {
    const { sim, pods } = start(1);
    const requests = async (change: () => void) => {
      change();
      await sim.settle();
      return pods().map(({ shape }) => shape.requests.cpu);
    };
    expect(await requests(() => sim.apply(deployment('web', { replicas: 3 })))).toEqual([100, 100, 100]);
    expect(await requests(() => sim.apply(deployment('web', { replicas: 1 })))).toEqual([100]);
    expect(await requests(() => sim.apply(deployment('web', { cpu: 1 })))).toEqual([1000]);
    expect(await requests(() => sim.delete(deployment('web')))).toEqual([]);
    expect(sim.snapshot.workloads.size).toBe(0);
  });

  test("a StatefulSet's pod returns under its name, once the old one has gone", async () => {
    const { sim, pods, evict } = start(1, { podShutdown: 30 * SECOND });
    sim.apply(statefulSet('db'));
    await sim.settle();
    const [before] = pods();
    await evict(0);
    await sim.runFor(29 * SECOND);
    expect(pods()).toMatchObject([{ uid: before?.uid, deleting: true }]);
    await sim.runFor(SECOND);
    expect(pods()).toMatchObject([{ name: 'db-0', deleting: false, ready: true }]);
  });

  test('a DaemonSet takes its room on a new node before pending pods do', async () => {
    const { sim, pool, places } = start(0);
    sim.apply(daemonSet('agent', { cpu: 1 }), pod('big', { cpu: 4 }));
    await pool.grow(0, 1);
    await sim.settle();
    expect(places()).toEqual({ big: undefined, 'agent-n-1': 'n-1' });
  });

  test('a PDB allows another eviction once the successor is ready', async () => {
    const { sim, evict } = start(1, { podStartup: 20 * SECOND });
    sim.apply(deployment('web', { replicas: 3 }), pdb('web', { maxUnavailable: '30%' }));
    await sim.settle();
    expect([await evict(0), await evict(1)]).toEqual(['Evicted', 'BudgetSpent']);
    await sim.runFor(19 * SECOND);
    expect(sim.cluster.find(refOf(pdb('web')))?.status).toMatchObject({ currentHealthy: 2, disruptionsAllowed: 0 });
    await sim.runFor(SECOND);
    expect(await evict(0)).toBe('Evicted');
  });
});
