import { KARPENTER_POOL_LABEL, ZONE_LABEL } from '../../model/names.js';
import type { StoredTemplate } from '../../model/record.js';
import { formatResources } from '../../model/resources.js';
import type { Snapshot } from '../../model/snapshot.js';
import { PLATFORM_LABELS } from '../../scheduling/platform.js';
import { isTemporaryTaint } from '../autoscalers/taints.js';
import { largest } from './learn-template.js';
import type { PoolBasics } from './pool.js';

const DEFAULT_MAX_PODS = '110';

/** What a new node will look like: the policy's word first, then the pool's nodes, its memory and its provider. */
export function templateOf(
  pool: PoolBasics,
  learnt: StoredTemplate | undefined,
  snapshot: Snapshot,
): StoredTemplate | undefined {
  const { template: written, nodeSelector, startupTaints } = pool.spec;
  const reported = pool.report?.template;
  const known = learnt ?? (reported?.allocatable ? undefined : borrowTemplate(pool, snapshot));
  const allocatable = { ...(known?.allocatable ?? reported?.allocatable), ...written?.allocatable };
  if (allocatable.cpu === undefined || allocatable.memory === undefined) return undefined;
  return {
    allocatable: Object.fromEntries(
      Object.entries({ pods: DEFAULT_MAX_PODS, ...allocatable }).map(([name, amount]) => [name, String(amount)]),
    ),
    labels: { 'kubernetes.io/os': 'linux', ...known?.labels, ...reported?.labels, ...written?.labels, ...nodeSelector },
    taints: (written?.taints ?? learnt?.taints ?? reported?.taints ?? []).filter(
      (taint) => !isTemporaryTaint(taint, startupTaints),
    ),
  };
}

/**
 * A Karpenter NodePool that never had a node could launch anything. Assume a node like the cluster's largest: a move
 * is checked again against the node that really arrives.
 */
function borrowTemplate({ report }: PoolBasics, snapshot: Snapshot): StoredTemplate | undefined {
  const sample = report?.karpenter && largest([...snapshot.nodes.values()]);
  if (!sample) return undefined;
  const labels = Object.entries(sample.labels).filter(
    ([key]) => PLATFORM_LABELS.some((each) => each === key) || key === ZONE_LABEL,
  );
  for (const [key, values] of Object.entries(report.karpenter?.labelChoices ?? {})) {
    const value = values.find((choice) => choice === sample.labels[key]) ?? values[0];
    if (value !== undefined && key !== KARPENTER_POOL_LABEL) labels.push([key, value]);
  }
  return { allocatable: formatResources(sample.allocatable), labels: Object.fromEntries(labels), taints: [] };
}
