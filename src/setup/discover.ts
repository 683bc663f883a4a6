import { hasLabels } from '../model/label-selector.js';
import { isControlPlane, type Node } from '../model/node.js';
import type { Labels } from '../model/wire.js';
import { type FoundPool, PLATFORMS, presetOf, seenAutoscaler } from './platforms.js';
import type { MachineDeployment, Survey } from './survey.js';
import { unlabelledPools } from './unlabelled-pools.js';

export interface Discovery {
  readonly pools: readonly FoundPool[];
  /** What was left without a policy, and why. */
  readonly notes: readonly string[];
}

type Candidate = Omit<FoundPool, 'nodeSelector' | 'unneededTime'> & { readonly nodeSelector: Labels | undefined };

const CAPI = 'cluster.x-k8s.io';
/** Cluster API copies labels of these domains from a Machine to its node. */
const SYNCED_LABEL = /^(node-role\.kubernetes\.io|(.+\.)?node(-restriction\.kubernetes\.io|\.cluster\.x-k8s\.io))\//;
/** These labels describe a machine, not a pool. Another pool may get the same values, so they make bad selectors. */
const HARDWARE_LABEL = /^((beta|node|topology|failure-domain\.beta)\.)?kubernetes\.io\//;

export function discoverPools(survey: Survey, clusterName = ''): Discovery {
  const workers = [...survey.nodes.values()].filter((node) => !isControlPlane(node));
  const unclaimed = new Set(workers);
  const claim = (nodes: readonly Node[]): readonly Node[] => nodes.filter((node) => unclaimed.delete(node));

  const candidates = clusterApiPools(survey, workers, claim);
  for (const { name: platform, label, owns, declared, facts } of PLATFORMS) {
    const own = claim(workers.filter((node) => label in node.labels && (owns?.(node, survey) ?? true)));
    const names = new Set([...own.map(({ labels }) => String(labels[label])), ...(declared?.(survey) ?? [])]);
    for (const name of [...names].sort()) {
      const nodes = own.filter(({ labels }) => String(labels[label]) === name);
      const nodeSelector = { [label]: name };
      candidates.push({ platform, name, nodes, nodeSelector, ...facts({ survey, clusterName, pool: name, nodes }) });
    }
  }
  for (const pool of unlabelledPools([...unclaimed], survey)) candidates.push({ ...pool, nodes: claim(pool.nodes) });

  const pools = candidates.flatMap(({ nodeSelector, ...pool }) =>
    nodeSelector ? { ...pool, nodeSelector, unneededTime: survey.unneededTime(nodeSelector) } : [],
  );
  const notes = candidates
    .filter(({ nodeSelector }) => !nodeSelector)
    .map(
      ({ name }) => `No label tells the nodes of ${name} from the rest. Add node.${CAPI}/pool to its Machine template.`,
    );
  notes.push(...pools.flatMap(({ note }) => note ?? []));
  if (unclaimed.size > 0) {
    const names = [...unclaimed].slice(0, 3).map(({ name }) => name);
    const more = unclaimed.size > names.length ? ` and ${unclaimed.size - names.length} more` : '';
    notes.push(
      `No pool was recognised for ${names.join(', ')}${more}. Nodes that no policy selects are never removed.`,
    );
  }
  return { pools, notes };
}

function clusterApiPools(
  survey: Survey,
  workers: readonly Node[],
  claim: (nodes: readonly Node[]) => readonly Node[],
): Candidate[] {
  const owners = new Map(workers.map((node) => [node, deploymentOf(node, survey)]));
  const ids = new Set([...survey.machineDeployments.keys(), ...[...owners.values()].flatMap((id) => id ?? [])]);
  return [...ids].sort().flatMap((id) => {
    const own = workers.filter((node) => owners.get(node) === id);
    const deployment = survey.machineDeployments.get(id);
    // Managed services are built on Cluster API too, and a management cluster holds other clusters' pools.
    if (!deployment && own.some((node) => PLATFORMS.some(({ label }) => label in node.labels))) return [];
    const [namespace = '', name = ''] = id.split('/');
    if (own.length === 0 && !isOfThisCluster(deployment, workers)) return [];
    const nodes = claim(own);
    const isScaled = `${CAPI}/cluster-api-autoscaler-node-group-max-size` in (deployment?.metadata.annotations ?? {});
    return {
      platform: 'Cluster API',
      name,
      nodes,
      nodeSelector: distinctLabel(nodes, deployment, workers),
      autoscaler: isScaled ? 'ClusterAutoscaler' : deployment ? 'None' : seenAutoscaler(survey),
      provider: deployment && { clusterAPI: { namespace, machineDeployment: name } },
      preset: presetOf(workers),
    };
  });
}

/**
 * The node's MachineDeployment. If the Machine was not read, the node's annotations still name its MachineSet, which is
 * named after the MachineDeployment with a suffix.
 */
function deploymentOf({ name, annotations }: Node, survey: Survey): string | undefined {
  const set = annotations[`${CAPI}/owner-kind`] === 'MachineSet' ? annotations[`${CAPI}/owner-name`] : undefined;
  const guess = set && `${annotations[`${CAPI}/cluster-namespace`] ?? 'default'}/${set.replace(/-[^-]+$/, '')}`;
  return survey.deploymentOfNode.get(name) ?? (guess || undefined);
}

function isOfThisCluster(deployment: MachineDeployment | undefined, workers: readonly Node[]): boolean {
  const cluster = deployment?.metadata.labels?.[`${CAPI}/cluster-name`];
  return cluster === undefined || workers.some(({ annotations }) => annotations[`${CAPI}/cluster-name`] === cluster);
}

/** A label that all of the pool's nodes have, and no others. */
function distinctLabel(
  nodes: readonly Node[],
  deployment: MachineDeployment | undefined,
  workers: readonly Node[],
): Labels | undefined {
  const templateLabels = Object.entries(deployment?.spec?.template?.metadata?.labels ?? {});
  const candidates = nodes[0]
    ? Object.entries(nodes[0].labels)
    : templateLabels.filter(([key]) => SYNCED_LABEL.test(key));
  const poolNodes = new Set(nodes);
  const namesPool = (key: string): number => Number(/pool|group/.test(key));
  return candidates
    .filter(([key]) => !HARDWARE_LABEL.test(key))
    .sort(([a], [b]) => namesPool(b) - namesPool(a))
    .map(([key, value]) => ({ [key]: value }))
    .find((label) => workers.every((node) => hasLabels(label, node.labels) === poolNodes.has(node)));
}
