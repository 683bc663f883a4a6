import type { BillingPresetName } from '../api/billing-presets.js';
import type { PoolPolicySpec } from '../api/pool-policy.js';
import { INSTANCE_TYPE_LABEL, KARPENTER_POOL_LABEL } from '../model/names.js';
import type { Node } from '../model/node.js';
import type { Labels } from '../model/wire.js';
import type { Survey } from './survey.js';

/** A field is undefined when the cluster does not reveal it. */
type ProviderDraft = Readonly<Record<string, Readonly<Record<string, string | undefined>>>>;

export interface PoolFacts {
  readonly autoscaler: PoolPolicySpec['autoscaler'];
  readonly provider?: ProviderDraft;
  readonly preset?: BillingPresetName;
  readonly committed?: boolean;
  readonly launchTimeout?: string;
  /** What the user should confirm or do. */
  readonly note?: string;
}

export interface FoundPool extends PoolFacts {
  readonly platform: string;
  readonly name: string;
  readonly nodeSelector: Labels;
  /** Its nodes have yet to be given the label that `nodeSelector` names. */
  readonly needsLabel?: boolean;
  readonly nodes: readonly Node[];
  readonly unneededTime: number | undefined;
}

interface Clues {
  readonly survey: Survey;
  /** The kubeconfig's name for the cluster, which `aws` and `gcloud` build from its identity. */
  readonly clusterName: string;
  readonly pool: string;
  readonly nodes: readonly Node[];
}

/** A cloud or node provisioner that labels each node with the name of its pool. */
export interface Platform {
  readonly name: string;
  readonly label: string;
  /** Whether the node really is this platform's. Needed only when other platforms use the same label. */
  readonly owns?: (node: Node, survey: Survey) => boolean;
  /** The pools that the platform's own objects declare, including those that have no node now. */
  readonly declared?: (survey: Survey) => Iterable<string>;
  readonly facts: (clues: Clues) => PoolFacts;
}

export const HETZNER_POOL_LABEL = 'hcloud/node-group';
/** Only OVH's nodes have it. Its value is `standard` or `gpu`. */
const OVH_TYPE_LABEL = 'node.k8s.ovh/type';
const OVH_GPU_FLAVOR = /^(t[12]|a10|a100|h100|h200|l4|l40s|rtx\d+)-/;

const PRESET_BY_SCHEME = new Map<string | undefined, BillingPresetName>([
  ['aws', 'aws'],
  ['gce', 'gcp'],
  ['azure', 'azure'],
  ['hcloud', 'hetzner'],
  ['scaleway', 'scaleway'],
  ['linode', 'linode'],
  ['vultr', 'vultr'],
  ['digitalocean', 'digitalocean'],
]);

/** A node belongs to the first platform in this list that matches it. */
export const PLATFORMS: readonly Platform[] = [
  {
    name: 'Karpenter',
    label: KARPENTER_POOL_LABEL,
    declared: (survey) => survey.karpenterPools.keys(),
    facts: ({ pool, nodes, survey }) => ({
      autoscaler: 'Karpenter',
      provider: { karpenter: { nodePool: pool } },
      preset: presetOf(nodes) ?? presetOf([...survey.nodes.values()]),
    }),
  },
  { name: 'EKS', label: 'eks.amazonaws.com/nodegroup', facts: eksFacts },
  { name: 'eksctl', label: 'alpha.eksctl.io/nodegroup-name', facts: eksctlFacts },
  { name: 'GKE', label: 'cloud.google.com/gke-nodepool', facts: gkeFacts },
  {
    name: 'OVH',
    label: 'nodepool',
    owns: ({ labels, providerId }, { ovhPools }) =>
      OVH_TYPE_LABEL in labels ||
      (ovhPools.size > 0 ? ovhPools.has(labels.nodepool ?? '') : Boolean(providerId?.startsWith('openstack:'))),
    declared: (survey) => survey.ovhPools.keys(),
    facts: ovhFacts,
  },
  throughAutoscaler('AKS', 'kubernetes.azure.com/agentpool', 'azure'),
  throughAutoscaler('Hetzner', HETZNER_POOL_LABEL, 'hetzner'),
  throughAutoscaler('Scaleway', 'k8s.scaleway.com/pool-name', 'scaleway'),
  throughAutoscaler('Linode', 'lke.linode.com/pool-id', 'linode'),
  throughAutoscaler('Vultr', 'vke.vultr.com/node-pool', 'vultr'),
  throughAutoscaler('DigitalOcean', 'doks.digitalocean.com/node-pool', 'digitalocean'),
  onAnyCloud('Exoscale', 'node.exoscale.net/nodepool-id'),
  onAnyCloud('OpenShift', 'hypershift.openshift.io/nodePool'),
];

export function presetOf(nodes: readonly Node[]): BillingPresetName | undefined {
  return PRESET_BY_SCHEME.get(nodes.find(({ providerId }) => providerId)?.providerId?.split(':')[0]);
}

export function seenAutoscaler({ autoscalerFlags, autoscalerStatus }: Survey): PoolFacts['autoscaler'] {
  return autoscalerFlags || autoscalerStatus !== undefined ? 'ClusterAutoscaler' : 'None';
}

function throughAutoscaler(name: string, label: string, preset: BillingPresetName): Platform {
  return { name, label, facts: (clues) => ({ autoscaler: isFixed(clues) ? 'None' : 'ClusterAutoscaler', preset }) };
}

/**
 * Whether the pool is known not to be autoscaled. These clouds run Cluster Autoscaler outside the cluster, so only its
 * status ConfigMap reveals it. A live cluster without that ConfigMap has no autoscaler, but a dump may just omit it.
 */
function isFixed({ survey, nodes }: Clues): boolean {
  const { autoscalerStatus, autoscalerFlags, isOfLiveCluster } = survey;
  if (autoscalerStatus === undefined) return isOfLiveCluster && !autoscalerFlags;
  // The status names a pool by its name or by its ID, and nodes have a label for each.
  const names = Object.entries(nodes[0]?.labels ?? {}).filter(([key, value]) => value && /pool|group/.test(key));
  return !names.some(([, name]) => autoscalerStatus.includes(name));
}

function onAnyCloud(name: string, label: string): Platform {
  return {
    name,
    label,
    facts: ({ survey, nodes }) => ({ autoscaler: seenAutoscaler(survey), preset: presetOf(nodes) }),
  };
}

function awsRegion([node]: readonly Node[]): string | undefined {
  const ofZone = /^aws:\/\/\/([a-z-]+-\d+)/.exec(node?.providerId ?? '')?.[1];
  return node?.labels['topology.kubernetes.io/region'] ?? ofZone;
}

function eksFacts({ survey, clusterName, pool, nodes }: Clues): PoolFacts {
  const cluster = nodes[0]?.labels['alpha.eksctl.io/cluster-name'] ?? /^arn:.*:cluster\/(.+)$/.exec(clusterName)?.[1];
  const provider = { aws: { region: awsRegion(nodes), cluster, nodeGroup: pool } };
  return { autoscaler: seenAutoscaler(survey), preset: 'aws', provider };
}

function eksctlFacts({ survey, nodes }: Clues): PoolFacts {
  const provider = { aws: { region: awsRegion(nodes), autoScalingGroup: undefined } };
  return { autoscaler: seenAutoscaler(survey), preset: 'aws', provider };
}

function gkeFacts({ survey, clusterName, pool, nodes }: Clues): PoolFacts {
  const [, named, location, cluster] = /^gke_([^_]+)_([^_]+)_([^_]+)$/.exec(clusterName) ?? [];
  const project = named ?? /^gce:\/\/([^/]+)/.exec(nodes[0]?.providerId ?? '')?.[1];
  // A node is named after its instance group, and the status lists only the groups that are autoscaled.
  const isScaled = nodes.some(({ name }) => survey.autoscalerStatus?.includes(`${name.replace(/-[^-]+$/, '')}-grp`));
  const provider = { gke: { project, location, cluster, nodePool: pool } };
  return { autoscaler: isScaled ? 'ClusterAutoscaler' : 'None', preset: 'gcp', provider };
}

function ovhFacts({ survey, pool, nodes }: Clues): PoolFacts {
  const declared = survey.ovhPools.get(pool)?.spec;
  const labels = nodes[0]?.labels ?? {};
  const hasGpus =
    labels[OVH_TYPE_LABEL] === 'gpu' || OVH_GPU_FLAVOR.test(declared?.flavor ?? labels[INSTANCE_TYPE_LABEL] ?? '');
  const isSure = declared !== undefined || OVH_TYPE_LABEL in labels;
  return {
    launchTimeout: hasGpus ? '75m' : undefined,
    note: isSure
      ? undefined
      : `The nodes of ${pool} lack the label ${OVH_TYPE_LABEL}. On an OpenStack cloud other than OVH, correct its billing.`,
    autoscaler: declared ? (declared.autoscale ? 'ClusterAutoscaler' : 'None') : seenAutoscaler(survey),
    preset: 'ovh',
    committed: declared?.monthlyBilled || undefined,
    provider: { ovh: { endpoint: undefined, project: undefined, cluster: undefined, nodePool: pool } },
  };
}
