import type { PodAffinityTerm } from '../api/pod-spec.js';
import type { Pod } from '../model/pod.js';
import type { Snapshot } from '../model/snapshot.js';
import type { NodeInfo } from './cache.js';
import type { DomainCounts } from './domain-counts.js';
import { affinityQuery, intersection } from './pod-query.js';
import type { Refusal } from './refusal.js';
import type { ExistingAntiAffinity, TopologyCounts } from './topology-counts.js';

/** A pod's own affinity and anti-affinity to other pods. */
export interface AffinityRules {
  /** One entry for each required affinity term. As in kube-scheduler, each counts the pods that match all the terms. */
  readonly affinityCounts: readonly DomainCounts[];
  /** The pod matches its own terms, so it may be scheduled while no matching pod exists. */
  readonly mayBeFirst: boolean;
  readonly antiAffinityCounts: readonly DomainCounts[];
  /** The weights of anti-affinity are negative. */
  readonly preferredTerms: readonly { readonly weight: number; readonly pods: DomainCounts }[];
}

export function affinityRules(pod: Pod, topologyCounts: TopologyCounts, snapshot: Snapshot): AffinityRules | undefined {
  const { podAffinity, podAntiAffinity } = pod.shape.affinity ?? {};
  if (!podAffinity && !podAntiAffinity) return undefined;
  const count = (term: PodAffinityTerm, query = affinityQuery(term, pod, snapshot)): DomainCounts =>
    topologyCounts.matching(query).by(topologyCounts.topology(term.topologyKey));
  const preferredTermsOf = (affinity: typeof podAffinity, sign: number): AffinityRules['preferredTerms'] =>
    (affinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ weight, podAffinityTerm }) => ({
      weight: sign * weight,
      pods: count(podAffinityTerm),
    }));
  const required = podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const matchingAllTerms = intersection(required.map((term) => affinityQuery(term, pod, snapshot)));
  return {
    affinityCounts: required.map((term) => count(term, matchingAllTerms)),
    mayBeFirst: matchingAllTerms.matches(pod),
    antiAffinityCounts: (podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) =>
      count(term),
    ),
    preferredTerms: [...preferredTermsOf(podAffinity, 1), ...preferredTermsOf(podAntiAffinity, -1)],
  };
}

export function affinityRefusal(
  { affinityCounts, mayBeFirst, antiAffinityCounts }: AffinityRules,
  node: NodeInfo,
): Refusal | undefined {
  for (const pods of affinityCounts) {
    const count = pods.inDomainOf(node);
    if (count === undefined) return { code: 'MissingTopology', topologyKey: pods.topology.key };
    if (count === 0 && !(mayBeFirst && affinityCounts.every(({ isEmpty }) => isEmpty))) {
      return { code: 'PodAffinity', topologyKey: pods.topology.key };
    }
  }
  for (const pods of antiAffinityCounts)
    if (pods.inDomainOf(node)) return { code: 'PodAntiAffinity', topologyKey: pods.topology.key };
  return undefined;
}

export function existingAntiAffinityRefusal(
  existingAntiAffinities: readonly ExistingAntiAffinity[],
  node: NodeInfo,
): Refusal | undefined {
  for (const { domains } of existingAntiAffinities) {
    if (domains.inDomainOf(node)) return { code: 'Repelled', topologyKey: domains.topology.key };
  }
  return undefined;
}
