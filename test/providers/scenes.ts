import type { SpecInput } from '../../src/api/kinds.js';
import type { PoolPolicyStatus } from '../../src/api/pool-policy.js';
import { Simulation } from '../../src/simulator/simulation.js';
import type { CloudPool, PoolShape } from '../../src/simulator/world/cloud-pool.js';
import { deployment, policy } from '../support/objects.js';

export const ALWAYS = policy('Turndown', 'always', { schedule: {} });

/** Each of its pods needs a node to itself. */
export const web = (replicas: number) => deployment('web', { replicas, cpu: 3 });

/** A pool named workers, with one pod of `web` on each node. */
export function fullPool(size: number, spec: Partial<SpecInput<'PoolPolicy'>> = {}, shape: Partial<PoolShape> = {}) {
  const sim = new Simulation();
  const pool = sim.addPool('workers', shape);
  for (let count = 0; count < size; count++) pool.addNode();
  sim.apply(web(size));
  sim.manage(pool, spec);
  return { sim, pool };
}

/** Changes what the provider reports, and has the controller read it. */
export function restrict(sim: Simulation, pool: CloudPool, restrictions: CloudPool['restrictions']) {
  pool.restrictions = restrictions;
  sim.world.machinesChanged();
}

export const warningsOf = (sim: Simulation) =>
  (sim.snapshot.policies.PoolPolicy.get('workers')?.status as PoolPolicyStatus | undefined)?.warnings ?? [];

export const events = (sim: Simulation, reason: string) =>
  sim.events.filter((event) => event.reason === reason).map(({ message }) => message);

export const pendingPods = (sim: Simulation) => sim.snapshot.pendingPods.size;
