import type { Taint } from '../../api/pod-spec.js';
import {
  HOSTNAME_LABEL,
  INSTANCE_TYPE_LABEL,
  KARPENTER_POOL_LABEL,
  PASSING_TAINT_PREFIX,
  ZONE_LABEL,
} from '../../model/names.js';
import type { Node } from '../../model/node.js';
import { byName } from '../../model/order.js';
import type { StoredTemplate } from '../../model/record.js';
import { formatResources } from '../../model/resources.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Labels } from '../../model/wire.js';
import type { PoolBasics } from './pool.js';
import { isStartupTaint } from './taints.js';

const DEFAULT_MAX_PODS = '110';
const PLATFORM_LABELS = ['kubernetes.io/os', 'kubernetes.io/arch'];
/** These may differ between a pool's nodes, but a new node is sure to have them. */
const SAMPLED_LABELS = [ZONE_LABEL, INSTANCE_TYPE_LABEL];

/** What a new node will look like: the policy's word first, then the pool's nodes, its memory and its provider. */
export function templateOf(
  pool: PoolBasics,
  learnt: StoredTemplate | undefined,
  snapshot: Snapshot,
): StoredTemplate | undefined {
  const { template: written, nodeSelector } = pool.spec;
  const reported = pool.report?.template;
  const known = learnt ?? (reported?.allocatable ? undefined : borrowTemplate(pool, snapshot));
  const allocatable = { ...(known?.allocatable ?? reported?.allocatable), ...written?.allocatable };
  if (allocatable.cpu === undefined || allocatable.memory === undefined) return undefined;
  return {
    allocatable: Object.fromEntries(
      Object.entries({ pods: DEFAULT_MAX_PODS, ...allocatable }).map(([name, amount]) => [name, String(amount)]),
    ),
    labels: { 'kubernetes.io/os': 'linux', ...known?.labels, ...reported?.labels, ...written?.labels, ...nodeSelector },
    taints: [...(written?.taints ?? learnt?.taints ?? reported?.taints ?? [])],
  };
}

/** From the pool's Ready nodes, or as last remembered. Nothing that belongs to one node alone is kept. */
export function learnTemplate(pool: PoolBasics): StoredTemplate | undefined {
  const wantedType = pool.report?.template?.labels[INSTANCE_TYPE_LABEL];
  const isWantedType = ({ labels }: { labels: Labels }): boolean =>
    !wantedType || (labels[INSTANCE_TYPE_LABEL] ?? wantedType) === wantedType;
  const nodes = pool.members
    .filter(({ node, state }) => state === 'Ready' && isWantedType(node))
    .map(({ node }) => node);
  const remembered = pool.notes.template && isWantedType(pool.notes.template) ? pool.notes.template : undefined;

  // Keeping to what is remembered, while some node bears it out, stops the record changing as nodes come and go.
  const sample = (remembered && nodes.find((node) => resembles(node, remembered))) ?? largest(nodes);
  if (!sample) return remembered;
  const isShared = (key: string, value: string): boolean =>
    SAMPLED_LABELS.includes(key) || nodes.every((node) => node.labels[key] === value);
  const labels = Object.entries(sample.labels).filter(([key, value]) => key !== HOSTNAME_LABEL && isShared(key, value));
  const taints = sample.taints.filter(
    (taint) => !isPassing(taint) && nodes.every((node) => node.taints.some(({ key }) => key === taint.key)),
  );
  return {
    allocatable: formatResources(sample.allocatable),
    labels: Object.fromEntries(labels),
    taints: taints.map(({ key, value, effect }) => ({ key, value, effect })),
  };
}

/**
 * A Karpenter NodePool that never had a node could launch anything. Assume a node like the cluster's largest: a move
 * is checked again against the node that really arrives.
 */
function borrowTemplate({ report }: PoolBasics, snapshot: Snapshot): StoredTemplate | undefined {
  const sample = report?.karpenter && largest([...snapshot.nodes.values()]);
  if (!sample) return undefined;
  const labels = Object.entries(sample.labels).filter(([key]) => PLATFORM_LABELS.includes(key) || key === ZONE_LABEL);
  for (const [key, values] of Object.entries(report.karpenter?.labelChoices ?? {})) {
    const value = values.find((choice) => choice === sample.labels[key]) ?? values[0];
    if (value !== undefined && key !== KARPENTER_POOL_LABEL) labels.push([key, value]);
  }
  return { allocatable: formatResources(sample.allocatable), labels: Object.fromEntries(labels), taints: [] };
}

function resembles(node: Node, template: StoredTemplate): boolean {
  return (
    `${node.allocatable.cpu}m` === template.allocatable.cpu &&
    String(node.allocatable.memory) === template.allocatable.memory &&
    SAMPLED_LABELS.every((key) => node.labels[key] === template.labels[key])
  );
}

function largest(nodes: readonly Node[]): Node | undefined {
  const isLarger = (a: Node, b: Node): boolean =>
    (a.allocatable.cpu - b.allocatable.cpu || a.allocatable.memory - b.allocatable.memory || byName(b, a)) > 0;
  return nodes.reduce<Node | undefined>((best, node) => (!best || isLarger(node, best) ? node : best), undefined);
}

function isPassing(taint: Taint): boolean {
  return (
    isStartupTaint(taint, []) ||
    taint.key.startsWith(PASSING_TAINT_PREFIX) ||
    taint.key.startsWith('node.kubernetes.io/') ||
    taint.key.endsWith('ClusterAutoscaler')
  );
}
