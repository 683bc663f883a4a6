import { memo } from '../model/memo.js';
import type { Pod } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Labels } from '../model/wire.js';
import type { Layout, NodeInfo } from './layout.js';
import { PodFinder } from './pod-finder.js';
import { affinityQuery, type PodQuery, QueryIndex } from './pod-query.js';
import { type DomainTally, Tally, Topology } from './tally.js';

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
export interface Repulsion {
  readonly query: PodQuery;
  readonly carriers: Tally;
  readonly domains: DomainTally;
}

/** A cache for what follows from a pod's shape, labels and namespace, all of which replicas share. */
export class PerReplicaSet<T> {
  readonly #values = new Map<PodShape, Map<Labels, Map<string, T>>>();

  constructor(private readonly build: (pod: Pod) => T) {}

  of(pod: Pod): T {
    const byLabels = memo(this.#values, pod.shape, () => new Map());
    const byNamespace = memo(byLabels, pod.labels, () => new Map());
    return memo(byNamespace, pod.namespace, () => this.build(pod));
  }
}

/** Counts of pods by topology. Each is taken when it is first asked for, and kept current from then on. */
export class Census {
  readonly #finder: PodFinder;
  readonly #tallies = new Map<string, Tally>();
  readonly #talliesByPod = new QueryIndex<{ query: PodQuery; tally: Tally }>();
  /** By namespace, then by the owner's name. */
  readonly #replicas = new Map<string, Map<string, Tally>>();
  readonly #topologies = new Map<string, Topology>();
  readonly #topologiesByTaint: Topology[] = [];
  readonly #repulsions = new Map<string, Repulsion>();
  readonly #repulsionsByTarget = new QueryIndex<Repulsion>();
  readonly #repulsionsByCarrier = new PerReplicaSet((pod) => this.#repulsionsOf(pod));
  #repulsionsCounted = false;

  constructor(private readonly layout: Layout) {
    this.#finder = new PodFinder(layout.snapshot);
  }

  tally(query: PodQuery): Tally {
    return memo(this.#tallies, query.key, () => {
      const tally = this.#count(this.#finder.find(query));
      this.#talliesByPod.add({ query, tally });
      return tally;
    });
  }

  /** Where the pods of the same owner are, for the pods that the scheduler spreads by default. */
  replicasOf({ owner }: Pod): Tally | undefined {
    if (!owner || !REPLICATING_KINDS.has(owner.kind)) return undefined;
    const byName = memo(this.#replicas, owner.namespace, () => new Map());
    return memo(byName, owner.name, () =>
      this.#count([...this.layout.snapshot.podsOwnedBy(owner)].filter((pod) => !pod.deleting)),
    );
  }

  topology(key: string, filter = EVERY_NODE): Topology {
    return memo(this.#topologies, `${key} ${filter.key}`, () => {
      const topology = new Topology(key, filter.passes, this.layout.nodes);
      if (filter.readsTaints) this.#topologiesByTaint.push(topology);
      return topology;
    });
  }

  /** The terms of other pods' anti-affinity that are aimed at this one. */
  repulsionsAgainst(pod: Pod): Repulsion[] {
    this.#countRepulsions();
    return this.#repulsionsByTarget.matching(pod);
  }

  /** To be called before the layout changes, since a count that starts now must start from the old state. */
  podWillMove(pod: Pod, from: NodeInfo | undefined, to: NodeInfo | undefined): void {
    const isGuest = pod.nodeName === undefined && !this.layout.snapshot.pendingPods.has(pod);
    if (isGuest) this.#finder.addGuest(pod);
    for (const { tally } of this.#talliesByPod.matching(pod)) shift(tally, from, to);
    // A count that starts later finds the snapshot's pods wherever they are by then, but would miss a guest.
    const replicas = isGuest || this.#replicas.size > 0 ? this.replicasOf(pod) : undefined;
    if (replicas && !pod.deleting) shift(replicas, from, to);
    if (!pod.shape.affinity?.podAntiAffinity) return;
    this.#countRepulsions();
    for (const { carriers } of this.#repulsionsByCarrier.of(pod)) shift(carriers, from, to);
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

  #count(pods: readonly Pod[]): Tally {
    const tally = new Tally();
    for (const pod of pods) shift(tally, undefined, this.layout.nodeOf(pod));
    return tally;
  }

  #countRepulsions(): void {
    if (this.#repulsionsCounted) return;
    this.#repulsionsCounted = true;
    for (const pod of this.layout.snapshot.repellingPods) {
      const node = this.layout.nodeOf(pod);
      for (const { carriers } of this.#repulsionsByCarrier.of(pod)) shift(carriers, undefined, node);
    }
  }

  #repulsionsOf(pod: Pod): Repulsion[] {
    const terms = pod.shape.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    return terms.map((term) => {
      const query = affinityQuery(term, pod, this.layout.snapshot);
      return memo(this.#repulsions, `${term.topologyKey} ${query.key}`, () => {
        const carriers = new Tally();
        const repulsion = { query, carriers, domains: carriers.by(this.topology(term.topologyKey)) };
        this.#repulsionsByTarget.add(repulsion);
        return repulsion;
      });
    });
  }
}

function shift(tally: Tally, from: NodeInfo | undefined, to: NodeInfo | undefined): void {
  if (from) tally.add(from, -1);
  if (to) tally.add(to, 1);
}
