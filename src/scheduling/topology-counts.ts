import { memo } from '../model/memo.js';
import type { Pod } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Labels } from '../model/wire.js';
import type { NodeInfo, SchedulerCache } from './cache.js';
import { type DomainCounts, PodCounts, Topology } from './domain-counts.js';
import { PodFinder } from './pod-finder.js';
import { affinityQuery, type PodQuery, QueryIndex } from './pod-query.js';

/** The owners for whose pods the scheduler applies its default spread. A Deployment owns only pods that are planned. */
const REPLICATING_KINDS = new Set(['ReplicaSet.apps', 'StatefulSet.apps', 'ReplicationController', 'Deployment.apps']);

/** Which nodes a topology takes in. */
export interface NodeFilter {
  /** Equal for filters that pass the same nodes. */
  readonly key: string;
  readonly readsTaints: boolean;
  passes(node: NodeInfo): boolean;
}

const EVERY_NODE: NodeFilter = { key: '', readsTaints: false, passes: () => true };

/** One term of required anti-affinity, and where the pods that carry it are. */
export interface ExistingAntiAffinity {
  readonly query: PodQuery;
  readonly podsWithTerm: PodCounts;
  readonly domains: DomainCounts;
}

/** A cache for what follows from a pod's shape, labels and namespace, all of which replicas share. */
export class ReplicaCache<T> {
  readonly #values = new Map<PodShape, Map<Labels, Map<string, T>>>();

  constructor(private readonly build: (pod: Pod) => T) {}

  of(pod: Pod): T {
    const byLabels = memo(this.#values, pod.shape, () => new Map());
    const byNamespace = memo(byLabels, pod.labels, () => new Map());
    return memo(byNamespace, pod.namespace, () => this.build(pod));
  }
}

/** Counts of pods by topology. Each is taken when it is first asked for, and kept current from then on. */
export class TopologyCounts {
  readonly #finder: PodFinder;
  readonly #countsByQuery = new Map<string, PodCounts>();
  readonly #queriesByPod = new QueryIndex<{ query: PodQuery; counts: PodCounts }>();
  /** By namespace, then by the owner's name. */
  readonly #replicas = new Map<string, Map<string, PodCounts>>();
  readonly #topologies = new Map<string, Topology>();
  readonly #topologiesByTaint: Topology[] = [];
  readonly #antiAffinities = new Map<string, ExistingAntiAffinity>();
  readonly #antiAffinitiesByTarget = new QueryIndex<ExistingAntiAffinity>();
  readonly #antiAffinitiesByPod = new ReplicaCache((pod) => this.#antiAffinitiesOf(pod));
  #antiAffinitiesCounted = false;

  constructor(private readonly cache: SchedulerCache) {
    this.#finder = new PodFinder(cache.snapshot);
  }

  matching(query: PodQuery): PodCounts {
    return memo(this.#countsByQuery, query.key, () => {
      const counts = this.#countPods(this.#finder.find(query));
      this.#queriesByPod.add({ query, counts });
      return counts;
    });
  }

  /** Where the pods of the same owner are, for the pods that the scheduler spreads by default. */
  replicasOf({ owner }: Pod): PodCounts | undefined {
    if (!owner || !REPLICATING_KINDS.has(owner.kind)) return undefined;
    const byName = memo(this.#replicas, owner.namespace, () => new Map());
    return memo(byName, owner.name, () =>
      this.#countPods([...this.cache.snapshot.podsOwnedBy(owner)].filter((pod) => !pod.deleting)),
    );
  }

  topology(key: string, filter = EVERY_NODE): Topology {
    return memo(this.#topologies, `${key} ${filter.key}`, () => {
      const topology = new Topology(key, filter.passes, this.cache.nodes);
      if (filter.readsTaints) this.#topologiesByTaint.push(topology);
      return topology;
    });
  }

  /** The terms of other pods' anti-affinity that are aimed at this one. */
  antiAffinitiesAgainst(pod: Pod): ExistingAntiAffinity[] {
    this.#countAntiAffinities();
    return this.#antiAffinitiesByTarget.matching(pod);
  }

  /** To be called before the layout changes, since a count that starts now must start from the old state. */
  podWillMove(pod: Pod, from: NodeInfo | undefined, to: NodeInfo | undefined): void {
    const isSimulated = pod.nodeName === undefined && !this.cache.snapshot.pendingPods.has(pod);
    if (isSimulated) this.#finder.addSimulated(pod);
    for (const { counts } of this.#queriesByPod.matching(pod)) shift(counts, from, to);
    // A count that starts later finds the snapshot's pods wherever they are by then, but would miss a guest.
    const replicas = isSimulated || this.#replicas.size > 0 ? this.replicasOf(pod) : undefined;
    if (replicas && !pod.deleting) shift(replicas, from, to);
    if (!pod.shape.affinity?.podAntiAffinity) return;
    this.#countAntiAffinities();
    for (const { podsWithTerm } of this.#antiAffinitiesByPod.of(pod)) shift(podsWithTerm, from, to);
  }

  /** For a node with no pods on it. */
  countNode(node: NodeInfo, change: 1 | -1): void {
    for (const topology of this.#topologies.values()) topology.countNode(node, change);
  }

  whileRetainting(node: NodeInfo, change: () => void): void {
    for (const topology of this.#topologiesByTaint) topology.countNode(node, -1);
    change();
    for (const topology of this.#topologiesByTaint) {
      topology.countNode(node, 1);
      topology.version++;
    }
  }

  #countPods(pods: readonly Pod[]): PodCounts {
    const counts = new PodCounts();
    for (const pod of pods) shift(counts, undefined, this.cache.nodeOf(pod));
    return counts;
  }

  #countAntiAffinities(): void {
    if (this.#antiAffinitiesCounted) return;
    this.#antiAffinitiesCounted = true;
    for (const pod of this.cache.snapshot.podsWithRequiredAntiAffinity) {
      const node = this.cache.nodeOf(pod);
      for (const { podsWithTerm } of this.#antiAffinitiesByPod.of(pod)) shift(podsWithTerm, undefined, node);
    }
  }

  #antiAffinitiesOf(pod: Pod): ExistingAntiAffinity[] {
    const terms = pod.shape.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    return terms.map((term) => {
      const query = affinityQuery(term, pod, this.cache.snapshot);
      return memo(this.#antiAffinities, `${term.topologyKey} ${query.key}`, () => {
        const podsWithTerm = new PodCounts();
        const antiAffinity = { query, podsWithTerm, domains: podsWithTerm.by(this.topology(term.topologyKey)) };
        this.#antiAffinitiesByTarget.add(antiAffinity);
        return antiAffinity;
      });
    });
  }
}

function shift(counts: PodCounts, from: NodeInfo | undefined, to: NodeInfo | undefined): void {
  if (from) counts.add(from, -1);
  if (to) counts.add(to, 1);
}
