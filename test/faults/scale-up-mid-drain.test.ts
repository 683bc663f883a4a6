import { expect, test } from 'vitest';
import { HOUR } from '../../src/api/duration.js';
import { refOf } from '../../src/model/wire.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { deployment, pdb } from '../support/objects.js';

test.each([
  ['no PDB', []],
  ['a PDB', [pdb('web', { maxUnavailable: 1 })]],
])('a drain waits out a scale-up of a workload with %s, and is not given up', async (_, pdbs) => {
  const web = deployment('web', { replicas: 2, cpu: 1 });
  const sim = new Simulation({
    podStartup: 10_000,
    onPass: ({ plan }) => {
      const hasBegun = plan.nodes.some(({ verdict }) => verdict === 'Remove');
      if (hasBegun && sim.snapshot.pods.size === 2 && sim.journal.evictions.length === 0)
        sim.cluster.update(refOf(web), { spec: { replicas: 3 } });
    },
  });
  const pool = sim.addPool('workers');
  for (let count = 0; count < 2; count++) pool.addNode();
  sim.apply(web, ...pdbs);
  sim.manage(pool, { disruption: { consolidationPolicy: ['Underutilized'] } });
  await sim.runFor(HOUR);

  const reasons = sim.events.map(({ reason }) => reason);
  expect(reasons.filter((reason) => reason !== 'RemovalBlocked')).toEqual(['RemovalStarted', 'Evicted', 'Removed']);
  expect(sim.snapshot.pods.size).toBe(3);
});
