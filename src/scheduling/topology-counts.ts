import { memo } from '../model/memo.js';
import type { Pod } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Labels, ObjectRef } from '../model/wire.js';
import type { NodeInfo, SchedulerCache } from './cache.js';
import { type DomainCounts, PodCounts, Topology } from './domain-counts.js';
import { Domains } from './domains.js';
import { PodFinder } from './pod-finder.js';
import { affinityQuery, type PodQuery, QueryIndex } from './pod-query.js';

/**
 * The owners whose pods get kube-scheduler's default spread. Only simulated pods are owned by a Deployment directly.
 */
const REPLICATING_KINDS = new Set(['ReplicaSet.apps', 'StatefulSet.apps', 'ReplicationController', 'Deployment.apps']);

/** Which nodes are eligible for a topology. */
export interface NodeFilter {
  /** Equal for filters that pass the same nodes. */
  readonly key: string;
  readonly readsTaints: boolean;
  passes(node: NodeInfo): boolean;
}

const EVERY_NODE: NodeFilter = { key: '', readsTaints: false, passes: () => true };

/** One required anti-affinity term of existing pods, and where the pods that have the term are. */
export interface ExistingAntiAffinity {
  readonly query: PodQuery;
  readonly podsWithTerm: PodCounts;
  readonly domains: DomainCounts;
}

/** Caches a value that depends only on a pod's shape, labels and namespace, so that replicas share it. */
export class ReplicaCache<T> {
  readonly #values = new Map<PodShape, Map<Labels, Map<string, T>>>();

  constructor(private readonly build: (pod: Pod) => T) {}

  of(pod: Pod): T {
    return this.#values.get(pod.shape)?.get(pod.labels)?.get(pod.namespace) ?? this.#add(pod);
  }

  #add(pod: Pod): T {
    const byLabels = memo(this.#values, pod.shape, () => new Map());
    const byNamespace = memo(byLabels, pod.labels, () => new Map());
    return memo(byNamespace, pod.namespace, () => this.build(pod));
  }
}

/**
 * Pod counts by topology domain, which kube-scheduler computes in PreFilter and PreScore for every pod. Here each count
 * is computed on first use, and then updated as pods move.
 */
export class TopologyCounts {
  readonly #finder: PodFinder;
  readonly #countsByQuery = new Map<string, PodCounts>();
  readonly #queriesByPod = new QueryIndex<{ query: PodQuery; counts: PodCounts }>();
  /** By namespace, then by the owner's name. */
  readonly #replicas = new Map<string, Map<string, PodCounts>>();
  readonly #domains = new Map<string, Domains>();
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

  /** Where the pods of the same owner are. Undefined for a pod that does not get the default spread. */
  replicasOf(pod: Pod): PodCounts | undefined {
    const { owner } = pod;
    if (!owner || !REPLICATING_KINDS.has(owner.kind)) return undefined;
    return this.#countedReplicasOf(pod) ?? this.#countReplicas(owner);
  }

  topology(key: string, filter = EVERY_NODE): Topology {
    return memo(this.#topologies, `${key} ${filter.key}`, () => {
      const domains = memo(this.#domains, key, () => new Domains(key));
      const topology = new Topology(
        domains,
        filter.readsTaints || filter === EVERY_NODE ? filter.passes : onceForEachNode(filter),
        this.cache,
      );
      if (filter.readsTaints) this.#topologiesByTaint.push(topology);
      return topology;
    });
  }

  /** The required anti-affinity terms of other pods that select this pod. */
  antiAffinitiesAgainst(pod: Pod): readonly ExistingAntiAffinity[] {
    this.#countAntiAffinities();
    return this.#antiAffinitiesByTarget.matching(pod);
  }

  /** Call this before the cache changes. A count that is first computed during this call must see the old placement. */
  podWillMove(pod: Pod, from: NodeInfo | undefined, to: NodeInfo | undefined): void {
    const isSimulated = pod.nodeName === undefined && !this.cache.snapshot.pendingPods.has(pod);
    if (isSimulated) this.#finder.addSimulated(pod);
    for (const { counts } of this.#queriesByPod.matching(pod)) shift(counts, from, to);
    // A replica count that is computed later finds the snapshot's pods, but would miss a simulated pod.
    const replicas = isSimulated ? this.replicasOf(pod) : this.#countedReplicasOf(pod);
    if (replicas && !pod.deleting) shift(replicas, from, to);
    if (!pod.shape.affinity?.podAntiAffinity) return;
    this.#countAntiAffinities();
    for (const { podsWithTerm } of this.#antiAffinitiesByPod.of(pod)) shift(podsWithTerm, from, to);
  }

  /** Adds or removes a node, which must have no pods on it. */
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

  #countedReplicasOf({ owner }: Pod): PodCounts | undefined {
    const counts = owner && this.#replicas.size > 0 && this.#replicas.get(owner.namespace)?.get(owner.name);
    return counts && REPLICATING_KINDS.has(owner.kind) ? counts : undefined;
  }

  #countReplicas(owner: Required<ObjectRef>): PodCounts {
    const byName = memo(this.#replicas, owner.namespace, () => new Map());
    return memo(byName, owner.name, () =>
      this.#countPods([...this.cache.snapshot.podsOwnedBy(owner)].filter((pod) => !pod.deleting)),
    );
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

/** A node's labels never change within a pass. */
function onceForEachNode({ passes }: NodeFilter): NodeFilter['passes'] {
  const known = new Map<number, boolean>();
  const ask = (node: NodeInfo): boolean => memo(known, node.index, () => passes(node));
  return (node) => known.get(node.index) ?? ask(node);
}

function shift(counts: PodCounts, from: NodeInfo | undefined, to: NodeInfo | undefined): void {
  if (from) counts.add(from, -1);
  if (to) counts.add(to, 1);
}
