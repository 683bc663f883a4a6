import type { PodAffinityTerm } from '../api/pod-spec.js';
import type { Pod } from '../model/pod.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Census, Repulsion } from './census.js';
import type { NodeInfo } from './layout.js';
import { affinityQuery, intersection } from './pod-query.js';
import type { Refusal } from './refusal.js';
import type { DomainTally } from './tally.js';

/** A pod's own affinity and anti-affinity to other pods. */
export interface AffinityRules {
  /** One for each term. All count the same pods: those that match every term. */
  readonly beside: readonly DomainTally[];
  /** The pod matches its own terms, so it may be the first of its group. */
  readonly mayBeFirst: boolean;
  readonly awayFrom: readonly DomainTally[];
  /** The weights of anti-affinity are negative. */
  readonly wishes: readonly { readonly weight: number; readonly pods: DomainTally }[];
}

export function affinityRules(pod: Pod, census: Census, snapshot: Snapshot): AffinityRules | undefined {
  const { podAffinity, podAntiAffinity } = pod.shape.affinity ?? {};
  if (!podAffinity && !podAntiAffinity) return undefined;
  const count = (term: PodAffinityTerm, query = affinityQuery(term, pod, snapshot)): DomainTally =>
    census.tally(query).by(census.topology(term.topologyKey));
  const wishesOf = (affinity: typeof podAffinity, sign: number): AffinityRules['wishes'] =>
    (affinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ weight, podAffinityTerm }) => ({
      weight: sign * weight,
      pods: count(podAffinityTerm),
    }));
  const required = podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const companions = intersection(required.map((term) => affinityQuery(term, pod, snapshot)));
  return {
    beside: required.map((term) => count(term, companions)),
    mayBeFirst: companions.matches(pod),
    awayFrom: (podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) => count(term)),
    wishes: [...wishesOf(podAffinity, 1), ...wishesOf(podAntiAffinity, -1)],
  };
}

export function affinityRefusal({ beside, mayBeFirst, awayFrom }: AffinityRules, node: NodeInfo): Refusal | undefined {
  for (const pods of beside) {
    const count = pods.around(node);
    if (count === undefined) return { code: 'MissingTopology', topologyKey: pods.topology.key };
    if (count === 0 && !(mayBeFirst && beside.every(({ isEmpty }) => isEmpty))) {
      return { code: 'PodAffinity', topologyKey: pods.topology.key };
    }
  }
  for (const pods of awayFrom)
    if (pods.around(node)) return { code: 'PodAntiAffinity', topologyKey: pods.topology.key };
  return undefined;
}

export function repulsionRefusal(repulsions: readonly Repulsion[], node: NodeInfo): Refusal | undefined {
  for (const { domains } of repulsions) {
    if (domains.around(node)) return { code: 'Repelled', topologyKey: domains.topology.key };
  }
  return undefined;
}
