import { memo } from '../model/memo.js';
import type { Pod } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import { type Census, PerReplicaSet } from './census.js';
import type { Layout, NodeInfo } from './layout.js';
import { portRefusal, resourceRefusal, staticRefusal } from './node-fit.js';
import { type AffinityRules, affinityRefusal, affinityRules, repulsionRefusal } from './pod-affinity.js';
import { mountsClaims, volumesOf } from './pod-volumes.js';
import type { Refusal } from './refusal.js';
import type { Wishes } from './score.js';
import { DefaultSpread, type SpreadRule, spreadRefusal, spreadRules } from './spread.js';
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
export class Judge {
  readonly #rules = new PerReplicaSet((pod) => this.#buildRules(pod));
  readonly #defaultSpreads = new Map<PodShape, DefaultSpread>();

  constructor(
    private readonly layout: Layout,
    private readonly census: Census,
  ) {}

  /** What refuses the pod on every node alike. */
  blanketRefusal(pod: Pod): Refusal | undefined {
    const { layout } = this;
    const constraint = unknownConstraint(pod, layout.snapshot);
    if (constraint) return { code: 'Unknown', constraint };
    return mountsClaims(pod) ? exclusiveClaimRefusal(pod, volumesOf(pod, layout.snapshot), layout) : undefined;
  }

  /** Every other hard filter. It holds until the next change to the layout. */
  filterFor(pod: Pod): Filter {
    const { layout } = this;
    const { shape } = pod;
    const { affinity, hardSpread } = this.#rulesOf(pod);
    const repulsions = this.census.repulsionsAgainst(pod);
    const volumes = mountsClaims(pod) ? volumesOf(pod, layout.snapshot) : undefined;
    return (node) =>
      staticRefusal(shape, node) ??
      resourceRefusal(shape.requests, node) ??
      spreadRefusal(hardSpread, node) ??
      (affinity && affinityRefusal(affinity, node)) ??
      repulsionRefusal(repulsions, node) ??
      portRefusal(shape, node, layout) ??
      (volumes && volumeRefusal(volumes, node, layout));
  }

  wishesOf(pod: Pod, withDefaultSpread: boolean): Wishes {
    const { affinity, softSpread } = this.#rulesOf(pod);
    const neighbours = affinity?.wishes ?? [];
    if (softSpread) return { neighbours, spread: softSpread, needsEveryKey: true };
    return { neighbours, spread: withDefaultSpread ? this.#defaultSpread(pod) : [], needsEveryKey: false };
  }

  #defaultSpread(pod: Pod): SpreadRule[] {
    const { shape } = pod;
    const replicas = this.census.replicasOf(pod);
    return replicas
      ? memo(this.#defaultSpreads, shape, () => new DefaultSpread(shape, this.census)).over(replicas)
      : [];
  }

  #rulesOf(pod: Pod): TopologyRules {
    return pod.shape.affinity || pod.shape.spread.length > 0 ? this.#rules.of(pod) : NO_RULES;
  }

  #buildRules(pod: Pod): TopologyRules {
    const { census } = this;
    return {
      affinity: affinityRules(pod, census, this.layout.snapshot),
      hardSpread: spreadRules(pod, 'DoNotSchedule', census),
      softSpread: pod.shape.spread.length > 0 ? spreadRules(pod, 'ScheduleAnyway', census) : undefined,
    };
  }
}
