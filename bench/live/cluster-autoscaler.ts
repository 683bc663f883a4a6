import { closeSync, openSync, readFileSync } from 'node:fs';
import { eventually } from '../../lab/eventually.js';
import type { Lab } from '../../lab/lab.js';
import { freePort, hasExited, spawnTethered, terminate } from '../../lab/process.js';
import { type Figures, measure } from './process.js';

/** The real Cluster Autoscaler with its KWOK provider, which takes the cluster's nodes as its node groups. */

const GROUP = 'cluster-autoscaler.kwok.nodegroup';
const MAIN_LOOP = { name: 'cluster_autoscaler_function_duration_seconds', labels: '{function="main"}' };
/** It plans every second, and changes nothing: it sets no taints, and a node must be unneeded for a day before it goes. */
const FLAGS = [
  '--cloud-provider=kwok',
  '--leader-elect=false',
  '--scan-interval=1s',
  '--scale-down-delay-after-add=0s',
  '--scale-down-unneeded-time=24h',
  '--max-bulk-soft-taint-count=0',
  '--write-status-configmap=false',
];

/** What makes a node a member of the provider's node group. */
export function inNodeGroup(name: string, group: string, size: number) {
  return { providerId: `kwok:${name}`, annotations: { [`${GROUP}/name`]: group, [`${GROUP}/max-count`]: `${size}` } };
}

/** Also gives the number of nodes that it would remove, which shows that it had something to plan. */
export async function measureClusterAutoscaler(
  lab: Lab,
  binary: string,
  flags: readonly string[],
): Promise<Figures & { readonly unneeded: number }> {
  const config = { apiVersion: 'v1alpha1', readNodesFrom: 'cluster', nodegroups: { fromNodeLabelKey: 'pool' } };
  const metadata = { name: 'kwok-provider-config', namespace: 'default' };
  await lab.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { config: JSON.stringify(config) } });

  const kubeconfig = lab.plane.writeKubeconfig(lab.plane.endpoint('autoscaler'));
  const address = `127.0.0.1:${await freePort()}`;
  const logFile = lab.plane.file('cluster-autoscaler.log');
  const log = openSync(logFile, 'a');
  const child = spawnTethered(binary, [...FLAGS, `--kubeconfig=${kubeconfig}`, `--address=${address}`, ...flags], {
    env: { KUBECONFIG: kubeconfig, KWOK_PROVIDER_MODE: 'local', POD_NAMESPACE: metadata.namespace },
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  const metrics = async () => (await fetch(`http://${address}/metrics`)).text();
  try {
    const hasPlanned = async () => hasExited(child) || (await metrics()).includes(MAIN_LOOP.labels);
    await eventually(hasPlanned, { timeout: 120_000 });
    if (hasExited(child))
      throw new Error(`Cluster Autoscaler has exited:\n${readFileSync(logFile, 'utf8').slice(-2000)}`);
    const figures = await measure({ pid: child.pid, metrics, histogram: MAIN_LOOP }, async () => undefined);
    const unneeded = Number(/^cluster_autoscaler_unneeded_nodes_count (\d+)/m.exec(await metrics())?.[1]);
    return { ...figures, unneeded };
  } finally {
    // After SIGTERM, the provider would delete every node.
    await terminate(child, 'SIGKILL');
  }
}
