import { hasLabels } from '../model/label-selector.js';
import { memo } from '../model/memo.js';
import { INSTANCE_TYPE_LABEL } from '../model/names.js';
import type { Node } from '../model/node.js';
import { compareText } from '../model/order.js';
import type { Labels } from '../model/wire.js';
import { type FoundPool, HETZNER_POOL_LABEL, presetOf, seenAutoscaler } from './platforms.js';
import type { Survey } from './survey.js';

type Pool = Omit<FoundPool, 'unneededTime'>;

/** `hcloud://bm-…` and `hrobot://…` are dedicated servers, which are rented by the month. */
const HETZNER_CLOUD_SERVER = /^hcloud:\/\/\d+$/;
/** Cluster Autoscaler names a Hetzner server after its pool, with a random 63-bit number in hexadecimal. */
const AUTOSCALED_NAME = /-[\da-f]{10,16}$/;
const OPENSHIFT_LABEL = 'node.openshift.io/os_id';
const WORKER_ROLE = 'node-role.kubernetes.io/worker';

/** Finds the pools of platforms that put no pool label on their nodes. `nodes` are the nodes that have no pool yet. */
export function unlabelledPools(nodes: readonly Node[], survey: Survey): Pool[] {
  const onHetzner = (node: Node): boolean => HETZNER_CLOUD_SERVER.test(node.providerId ?? '');
  return [
    ...hetznerPools(nodes.filter(onHetzner), survey),
    ...openShiftPools(
      nodes.filter((node) => !onHetzner(node) && OPENSHIFT_LABEL in node.labels && WORKER_ROLE in node.labels),
      survey,
    ),
  ];
}

/** Cluster Autoscaler, kube-hetzner and hetzner-k3s all name a server after its pool, and add one suffix. */
function hetznerPools(servers: readonly Node[], survey: Survey): Pool[] {
  return grouped(servers, ({ name }) => name.replace(/(-[^-]+|\d+)$/, '') || name).map(([name, nodes]) => {
    const ownLabel = labelNamingPool(nodes, survey);
    const command = `kubectl label node ${nodes.map((node) => node.name).join(' ')} ${HETZNER_POOL_LABEL}=${name}`;
    return {
      platform: 'Hetzner',
      name,
      nodes,
      nodeSelector: ownLabel ?? { [HETZNER_POOL_LABEL]: name },
      autoscaler: nodes.every((node) => AUTOSCALED_NAME.test(node.name)) ? 'ClusterAutoscaler' : 'None',
      preset: 'hetzner',
      needsLabel: !ownLabel,
      note: ownLabel
        ? undefined
        : `No label names the pool ${name}. Run "${command}", and add that label to the pool's kubelet flags.`,
    };
  });
}

/** A pool or group label that the user gave to all of these nodes, and to no others. */
function labelNamingPool(nodes: readonly Node[], survey: Survey): Labels | undefined {
  const poolNodes = new Set(nodes);
  return Object.entries(nodes[0]?.labels ?? {})
    .filter(([key]) => /pool|group/.test(key))
    .map(([key, value]) => ({ [key]: value }))
    .find((label) => [...survey.nodes.values()].every((node) => hasLabels(label, node.labels) === poolNodes.has(node)));
}

/** OpenShift has a MachineSet for each zone and instance type. Those of one type make a pool that spans the zones. */
function openShiftPools(workers: readonly Node[], survey: Survey): Pool[] {
  const isTyped = workers.every(({ labels }) => labels[INSTANCE_TYPE_LABEL]);
  return grouped(workers, ({ labels }) => (isTyped && labels[INSTANCE_TYPE_LABEL]) || '').map(([type, nodes]) => ({
    platform: 'OpenShift',
    name: type ? `worker-${type}` : 'worker',
    nodes,
    nodeSelector: { [WORKER_ROLE]: nodes[0]?.labels[WORKER_ROLE] ?? '', ...(type && { [INSTANCE_TYPE_LABEL]: type }) },
    autoscaler: seenAutoscaler(survey),
    preset: presetOf(nodes),
  }));
}

function grouped(nodes: readonly Node[], nameOf: (node: Node) => string): [string, Node[]][] {
  const groups = new Map<string, Node[]>();
  for (const node of nodes) memo(groups, nameOf(node), () => []).push(node);
  return [...groups].sort(([a], [b]) => compareText(a, b));
}
