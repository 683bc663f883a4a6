import { labelOf } from '../model/label-selector.js';
import type { NodeInfo } from './cache.js';

/** The domains of one topology key, such as the zones, over the nodes that are eligible for a constraint. */
export class Topology {
  /** Rises when a taint change may have changed which nodes are eligible. `DomainCounts` then recounts. */
  version = 0;
  #nodesPerDomain: Map<string, number> | undefined;

  constructor(
    readonly key: string,
    private readonly counts: (node: NodeInfo) => boolean,
    private readonly nodes: ReadonlyMap<string, NodeInfo>,
  ) {}

  domainOf(node: NodeInfo): string | undefined {
    return this.counts(node) ? labelOf(node.labels, this.key) : undefined;
  }

  get domainCount(): number {
    if (!this.#nodesPerDomain) {
      this.#nodesPerDomain = new Map();
      for (const node of this.nodes.values()) this.countNode(node, 1);
    }
    return this.#nodesPerDomain.size;
  }

  countNode(node: NodeInfo, change: 1 | -1): void {
    if (this.#nodesPerDomain) adjust(this.#nodesPerDomain, this.domainOf(node), change);
  }
}

/** How many pods of some set are on each node. */
export class PodCounts {
  readonly perNode = new Map<NodeInfo, number>();
  readonly #views: DomainCounts[] = [];

  add(node: NodeInfo, change: 1 | -1): void {
    adjust(this.perNode, node, change);
    for (const view of this.#views) view.add(node, change);
  }

  by(topology: Topology): DomainCounts {
    let view = this.#views.find((candidate) => candidate.topology === topology);
    if (!view) {
      view = new DomainCounts(topology, this.perNode);
      this.#views.push(view);
    }
    return view;
  }
}

/** `PodCounts` summed over each domain of a topology. */
export class DomainCounts {
  readonly #perDomain = new Map<string, number>();
  #version = -1;
  #lowestOccupied: number | undefined;

  constructor(
    readonly topology: Topology,
    private readonly perNode: ReadonlyMap<NodeInfo, number>,
  ) {}

  get isEmpty(): boolean {
    return this.#current().size === 0;
  }

  /** The count in the emptiest domain. */
  get globalMinimum(): number {
    const counts = this.#current();
    if (counts.size === 0 || counts.size < this.topology.domainCount) return 0;
    this.#lowestOccupied ??= Math.min(...counts.values());
    return this.#lowestOccupied;
  }

  /** The count in the node's domain, or undefined when the node lacks the topology key. */
  inDomainOf(node: NodeInfo): number | undefined {
    const domain = labelOf(node.labels, this.topology.key);
    return domain === undefined ? undefined : (this.#current().get(domain) ?? 0);
  }

  add(node: NodeInfo, change: number): void {
    adjust(this.#perDomain, this.topology.domainOf(node), change);
    this.#lowestOccupied = undefined;
  }

  #current(): ReadonlyMap<string, number> {
    if (this.#version !== this.topology.version) {
      this.#version = this.topology.version;
      this.#perDomain.clear();
      for (const [node, count] of this.perNode) this.add(node, count);
    }
    return this.#perDomain;
  }
}

function adjust<K>(counts: Map<K, number>, key: K | undefined, change: number): void {
  if (key === undefined) return;
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}
