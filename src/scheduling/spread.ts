import type { TopologySpreadConstraint } from '../api/pod-spec.js';
import { labelOf, matchesSelector } from '../model/label-selector.js';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../model/names.js';
import type { Pod } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { NodeInfo } from './cache.js';
import type { DomainCounts, PodCounts, Topology } from './domain-counts.js';
import { spreadQuery } from './pod-query.js';
import type { Refusal } from './refusal.js';
import { selects, untoleratedTaint } from './static-fit.js';
import type { NodeFilter, TopologyCounts } from './topology-counts.js';

export interface SpreadRule {
  readonly pods: DomainCounts;
  readonly maxSkew: number;
  readonly minDomains: number;
  /** 1 when the pod matches the constraint's own selector, and otherwise 0. */
  readonly selfMatch: number;
}

export function spreadRules(
  pod: Pod,
  when: TopologySpreadConstraint['whenUnsatisfiable'],
  topologyCounts: TopologyCounts,
): SpreadRule[] {
  const constraints = pod.shape.spread.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === when);
  const keys = constraints.map(({ topologyKey }) => topologyKey);
  return constraints.map((constraint) => {
    const { topologyKey, labelSelector, maxSkew, minDomains = 1 } = constraint;
    const topology = topologyCounts.topology(topologyKey, countedNodes(pod.shape, keys, constraint));
    const selfMatch = labelSelector && matchesSelector(labelSelector, pod.labels) ? 1 : 0;
    return { pods: topologyCounts.matching(spreadQuery(constraint, pod)).by(topology), maxSkew, minDomains, selfMatch };
  });
}

/** kube-scheduler's default ScheduleAnyway constraints, for replicas that have no spread constraints of their own. */
export class DefaultSpread {
  readonly #hosts: Topology;
  readonly #zones: Topology;

  constructor(shape: PodShape, topologyCounts: TopologyCounts) {
    this.#hosts = topologyCounts.topology(HOSTNAME_LABEL);
    this.#zones = topologyCounts.topology(ZONE_LABEL, countedNodes(shape, [], {}));
  }

  over(replicas: PodCounts): SpreadRule[] {
    return [
      { pods: replicas.by(this.#hosts), maxSkew: 3, minDomains: 1, selfMatch: 1 },
      { pods: replicas.by(this.#zones), maxSkew: 5, minDomains: 1, selfMatch: 1 },
    ];
  }
}

export function spreadRefusal(rules: readonly SpreadRule[], node: NodeInfo): Refusal | undefined {
  for (const { pods, maxSkew, minDomains, selfMatch } of rules) {
    const { topology } = pods;
    const count = pods.inDomainOf(node);
    if (count === undefined) return { code: 'MissingTopology', topologyKey: topology.key };
    const skew = count + selfMatch - (topology.domainCount < minDomains ? 0 : pods.globalMinimum);
    if (skew > maxSkew) return { code: 'Spread', topologyKey: topology.key, skew, maxSkew };
  }
  return undefined;
}

/** A node is eligible if it has every topology key in `keys`, and passes this constraint's node inclusion policies. */
function countedNodes(
  shape: PodShape,
  keys: readonly string[],
  policies: Pick<TopologySpreadConstraint, 'nodeAffinityPolicy' | 'nodeTaintsPolicy'>,
): NodeFilter {
  const readsLabels = policies.nodeAffinityPolicy !== 'Ignore';
  const readsTaints = policies.nodeTaintsPolicy === 'Honor';
  const required = shape.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return {
    key: JSON.stringify([keys, readsLabels && [shape.nodeSelector, required], readsTaints && shape.tolerations]),
    readsTaints,
    passes: (node) =>
      keys.every((key) => labelOf(node.labels, key) !== undefined) &&
      (!readsLabels || selects(shape, node)) &&
      !(readsTaints && untoleratedTaint(shape.tolerations, node.taints)),
  };
}
