import { existsSync } from 'node:fs';
import pLimit from 'p-limit';
import { eventually } from '../lab/eventually.js';
import { type Lab, startLab } from '../lab/lab.js';
import { toTable } from '../src/cli/output.js';
import type { KubeObject } from '../src/model/wire.js';
import { runCli, startController } from '../test/support/cli.js';
import { node, pod, policy, replicaSet } from '../test/support/objects.js';
import { inNodeGroup, measureClusterAutoscaler } from './live/cluster-autoscaler.js';
import { type Figures, measure } from './live/process.js';
import { medianOf, timesOf } from './support/figures.js';

const NODES = 1000;
const PODS_PER_NODE = 27;
const REPLICAS = 9;
const SAMPLES = 15;
/** Cluster Autoscaler's default, and the one at which it considers every node, as ebbtide does. */
const THRESHOLDS = [0.5, 1];

const ms = (time: number) => `${Math.round(time)} ms`;

/** The built controller against the real API server, and then the real Cluster Autoscaler on the same cluster. */
export async function run(): Promise<void> {
  const autoscaler = process.env.EBBTIDE_CLUSTER_AUTOSCALER;
  if (autoscaler && !existsSync(autoscaler))
    throw new Error(`EBBTIDE_CLUSTER_AUTOSCALER: ${autoscaler} does not exist.`);
  const lab = await startLab({ scheduler: false, controllerManager: false, kubelets: false });
  try {
    await lab.installCrds();
    const rows = [
      ['ebbtide --help', ms(medianOf(await timesOf(SAMPLES, () => runCli(['--help']))))],
      ['Reaction to a change', ms(await reactionTime(lab))],
    ];
    process.stdout.write(toTable(['LIVE CONTROLLER', 'MEASURED'], rows));
    await lab.reset();
    await fill(lab);
    const header = ['1,000 NODES, 27,000 PODS', 'MEDIAN PASS', 'AT FIRST', 'PEAK MEMORY', "EBBTIDE'S REPLANNING"];
    process.stdout.write(toTable(header, await passes(lab, autoscaler)));
  } finally {
    await lab.stop();
  }
}

const workers = (consolidationPolicy: string[]) =>
  policy('PoolPolicy', 'workers', {
    nodeSelector: { pool: 'workers' },
    autoscaler: 'ClusterAutoscaler',
    billing: { period: '24h' },
    disruption: { consolidationPolicy, consolidateAfter: '0s' },
  });

/** From creating an empty node to the controller's first write to it, by the audit log. */
async function reactionTime(lab: Lab): Promise<number> {
  await lab.apply(workers(['Empty']));
  await (await startController(lab, ['--lease-duration', '15s'])).ready();
  const times: number[] = [];
  while (times.length < SAMPLES) {
    const [name, started] = [`new-${times.length}`, Date.now()];
    await lab.apply(node(name, { labels: { pool: 'workers' } }));
    const write = await eventually(() => lab.writes().find((each) => each.name === name) ?? false);
    times.push(write.at - started);
  }
  return medianOf(times);
}

/** Nodes about 60% full, with pods of 3,000 ReplicaSets in 48 sizes. */
async function fill(lab: Lab): Promise<void> {
  const limit = pLimit(16);
  const applyAll = (objects: KubeObject[]) => Promise.all(objects.map((object) => limit(() => lab.apply(object))));
  const count = (NODES * PODS_PER_NODE) / REPLICAS;
  const sizeOf = (index: number) => ({
    cpu: `${100 * (1 + (index % 6))}m`,
    memory: `${256 * (1 + ((index >> 3) % 8))}Mi`,
  });
  const sets = Array.from({ length: count }, (_, index) =>
    replicaSet(`team-${index % 50}/app-${index}`, { replicas: REPLICAS, ...sizeOf(index) }),
  );
  await applyAll(
    Array.from({ length: NODES }, (_, index) =>
      node(`n${index}`, {
        cpu: 16,
        memory: '64Gi',
        labels: { pool: 'workers' },
        ...inNodeGroup(`n${index}`, 'workers', NODES),
      }),
    ),
  );
  await applyAll(sets);
  await applyAll(
    sets.flatMap((owner, index) =>
      Array.from({ length: REPLICAS }, (_, replica) => {
        const { namespace, name } = owner.metadata;
        const options = {
          owner,
          labels: { app: name },
          node: `n${(index * 37 + replica * 101) % NODES}`,
          ...sizeOf(index),
        };
        return pod(`${namespace}/${name}-${replica}`, options);
      }),
    ),
  );
}

/** A dry run changes nothing, so every pass does the whole search again. */
async function measureEbbtide(lab: Lab, reasons: string[]): Promise<Figures> {
  await lab.apply(workers(reasons));
  const controller = await startController(lab, ['--dry-run', '--log-level', 'warn']);
  await controller.ready();
  const { pid, metrics } = controller;
  const figures = await measure({ pid, metrics, histogram: { name: 'ebbtide_pass_duration_seconds' } }, () =>
    lab.cluster.patch({ kind: 'Node', name: 'n0' }, { metadata: { annotations: { poke: `${Date.now()}` } } }),
  );
  await controller.stop();
  return figures;
}

async function passes(lab: Lab, autoscaler: string | undefined): Promise<string[][]> {
  const cells = ({ time, timeAtFirst, memory }: Figures) => [ms(time), ms(timeAtFirst), `${Math.round(memory)} MiB`];
  const idle = await measureEbbtide(lab, ['Empty']);
  const full = await measureEbbtide(lab, ['Empty', 'Underutilized']);
  const rows = [
    ['ebbtide, [Empty]', ...cells(idle)],
    ['ebbtide, [Empty, Underutilized]', ...cells(full)],
  ];
  if (!autoscaler) return [...rows, ['Cluster Autoscaler', 'Skipped: set EBBTIDE_CLUSTER_AUTOSCALER']];
  for (const threshold of THRESHOLDS) {
    const its = await measureClusterAutoscaler(lab, autoscaler, [`--scale-down-utilization-threshold=${threshold}`]);
    const shares = `${(full.time / its.time).toFixed(3)} of its time, ${(full.memory / its.memory).toFixed(2)} of its memory`;
    rows.push([`Cluster Autoscaler, threshold ${threshold}: ${its.unneeded} unneeded`, ...cells(its), shares]);
  }
  return rows;
}
