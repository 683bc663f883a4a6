import { memo } from '../model/memo.js';
import type { Pod } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { NodeInfo, SchedulerCache } from './cache.js';
import { portRefusal, resourceRefusal, staticRefusal } from './node-fit.js';
import { type AffinityRules, affinityRefusal, affinityRules, existingAntiAffinityRefusal } from './pod-affinity.js';
import { mountsClaims, volumesOf } from './pod-volumes.js';
import type { Refusal } from './refusal.js';
import type { PreScoreState } from './score.js';
import { DefaultSpread, type SpreadRule, spreadRefusal, spreadRules } from './spread.js';
import { ReplicaCache, type TopologyCounts } from './topology-counts.js';
import { unknownConstraint } from './unknown.js';
import { exclusiveClaimRefusal, volumeRefusal } from './volume-fit.js';

interface TopologyRules {
  readonly affinity: AffinityRules | undefined;
  readonly hardSpread: readonly SpreadRule[];
  /** Undefined for a pod that has no constraints of its own, and so gets the default. */
  readonly softSpread: readonly SpreadRule[] | undefined;
}

const NO_RULES: TopologyRules = { affinity: undefined, hardSpread: [], softSpread: undefined };

export type Filter = (node: NodeInfo) => Refusal | undefined;

/** Gathers the scheduler's filters and preferences for a pod that is on no node. */
export class Framework {
  readonly #rules = new ReplicaCache((pod) => this.#buildRules(pod));
  readonly #defaultSpreads = new Map<PodShape, DefaultSpread>();

  constructor(
    private readonly cache: SchedulerCache,
    private readonly topologyCounts: TopologyCounts,
  ) {}

  /** What refuses the pod on every node alike. */
  preFilter(pod: Pod): Refusal | undefined {
    const { cache } = this;
    const constraint = unknownConstraint(pod, cache.snapshot);
    if (constraint) return { code: 'Unknown', constraint };
    return mountsClaims(pod) ? exclusiveClaimRefusal(pod, volumesOf(pod, cache.snapshot), cache) : undefined;
  }

  /** Every other hard filter. It holds until the next change to the layout. */
  filterFor(pod: Pod): Filter {
    const { cache } = this;
    const { shape } = pod;
    const { affinity, hardSpread } = this.#rulesOf(pod);
    const existingAntiAffinities = this.topologyCounts.antiAffinitiesAgainst(pod);
    const volumes = mountsClaims(pod) ? volumesOf(pod, cache.snapshot) : undefined;
    return (node) =>
      staticRefusal(shape, node) ??
      resourceRefusal(shape.requests, node) ??
      spreadRefusal(hardSpread, node) ??
      (affinity && affinityRefusal(affinity, node)) ??
      existingAntiAffinityRefusal(existingAntiAffinities, node) ??
      portRefusal(shape, node, cache) ??
      (volumes && volumeRefusal(volumes, node, cache));
  }

  preScore(pod: Pod, withDefaultSpread: boolean): PreScoreState {
    const { affinity, softSpread } = this.#rulesOf(pod);
    const podAffinity = affinity?.preferredTerms ?? [];
    if (softSpread) return { podAffinity, spread: softSpread, requireAllTopologies: true };
    return { podAffinity, spread: withDefaultSpread ? this.#defaultSpread(pod) : [], requireAllTopologies: false };
  }

  #defaultSpread(pod: Pod): SpreadRule[] {
    const { shape } = pod;
    const replicas = this.topologyCounts.replicasOf(pod);
    return replicas
      ? memo(this.#defaultSpreads, shape, () => new DefaultSpread(shape, this.topologyCounts)).over(replicas)
      : [];
  }

  #rulesOf(pod: Pod): TopologyRules {
    return pod.shape.affinity || pod.shape.spread.length > 0 ? this.#rules.of(pod) : NO_RULES;
  }

  #buildRules(pod: Pod): TopologyRules {
    const { topologyCounts } = this;
    return {
      affinity: affinityRules(pod, topologyCounts, this.cache.snapshot),
      hardSpread: spreadRules(pod, 'DoNotSchedule', topologyCounts),
      softSpread: pod.shape.spread.length > 0 ? spreadRules(pod, 'ScheduleAnyway', topologyCounts) : undefined,
    };
  }
}
