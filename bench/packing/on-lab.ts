import { eventually } from '../../lab/eventually.js';
import { isReady } from '../../lab/kinds.js';
import type { Lab } from '../../lab/lab.js';
import { startController } from '../../test/support/cli.js';
import { pod, policy, replicaSet } from '../../test/support/objects.js';
import { evictionsIn, nameOf, ownTaints } from '../../test/support/traces.js';
import { allocatableOf } from './objects.js';
import type { App, Machine } from './states.js';

/** The pods are made already bound, and their ReplicaSets then adopt them. */
async function createState(lab: Lab, machines: readonly Machine[]) {
  const { cpu, memory } = allocatableOf((machines[0] as Machine).type);
  const pool = await lab.addPool('workers', { replicas: machines.length, max: machines.length, cpu, memory });
  const names = await pool.nodeNames();
  const sized = (app: App) => ({ cpu: `${app.cpu}m`, memory: `${app.memory}Mi`, labels: { app: app.name } });
  await Promise.all(
    machines.map(({ pods }, m) =>
      lab.apply(pods.map((app, p) => pod(`${app.name}-${m}-${p}`, { ...sized(app), node: names[m] }))),
    ),
  );
  const all = machines.flatMap(({ pods }) => pods);
  const apps = [...new Map(all.map((app) => [app.name, app])).values()];
  const replicasOf = (app: App) => all.filter(({ name }) => name === app.name).length;
  await lab.apply(apps.map((app) => replicaSet(app.name, { ...sized(app), replicas: replicasOf(app) })));
  await eventually(async () => (await lab.pods()).every((each) => isReady(each) && each.metadata.ownerReferences));
  return { pool, pods: all.length };
}

/** The real controller drains, and the real scheduler places what it evicts. Fails unless it gets down to `mostNodes`. */
export async function consolidateOnLab(lab: Lab, machines: readonly Machine[], mostNodes: number, budgets?: object[]) {
  const { pool, pods } = await createState(lab, machines);
  const disruption = { consolidationPolicy: ['Empty', 'Underutilized'], consolidateAfter: '1s', budgets };
  await lab.apply(policy('PoolPolicy', 'workers', { ...pool.policy, autoscaler: 'Ebbtide', disruption }));
  const started = Date.now();
  // A drain of this size keeps a small machine too busy for the short lease that other tests use.
  await startController(lab, ['--lease-duration', '30s']);
  const nodes = await eventually(
    async () => {
      const left = await lab.nodes();
      const tainted = left.filter((node) => ownTaints(node).length > 0).map(nameOf);
      if (left.length > mostNodes || tainted.length > 0) {
        throw new Error(`${left.length} nodes are left, of at most ${mostNodes}. Still tainted: [${tainted}]`);
      }
      return (await lab.pods()).filter(isReady).length === pods && left;
    },
    { timeout: 270_000 },
  );
  return {
    nodes: nodes.length,
    evictions: evictionsIn(lab).length,
    launches: pool.history.length - machines.length,
    seconds: Math.round((Date.now() - started) / 1000),
  };
}
