import { memo } from '../model/memo.js';
import type { PodShape } from '../model/pod-shape.js';
import type { NodeInfo } from './cache.js';
import { shortResource, staticRefusal } from './node-fit.js';
import { roughScore } from './score.js';

const UNFIT = -1;
/** How many rankings are cached for each list of nodes. Pods come sorted by size, so few are in use at a time. */
const RANKINGS_KEPT = 64;
const CHANGES_KEPT = 8192;

/**
 * The nodes' `roughScore` for one pod shape, in a binary tree in which each entry is the higher of its two children.
 */
class Ranking {
  /** How many node changes the tree reflects. */
  seen = Number.NEGATIVE_INFINITY;
  readonly #firstLeaf: number;
  readonly #tree: Int32Array;

  constructor(
    private readonly shape: PodShape,
    private readonly nodes: readonly NodeInfo[],
  ) {
    this.#firstLeaf = 2 ** Math.ceil(Math.log2(nodes.length));
    this.#tree = new Int32Array(2 * this.#firstLeaf).fill(UNFIT);
  }

  rescoreAll(): void {
    this.nodes.forEach((node, position) => {
      this.#tree[this.#firstLeaf + position] = this.#score(node);
    });
    for (let entry = this.#firstLeaf - 1; entry > 0; entry--) this.#updateFromChildren(entry);
  }

  rescore(node: NodeInfo, position: number): void {
    const leaf = this.#firstLeaf + position;
    this.#tree[leaf] = this.#score(node);
    for (let entry = leaf >> 1; entry > 0; entry >>= 1) this.#updateFromChildren(entry);
  }

  /** The best `count` nodes that pass, best first. */
  best(count: number, passes: (node: NodeInfo) => boolean): NodeInfo[] {
    const leaves: number[] = [];
    const waiting = [1];
    let toBeat = UNFIT;
    for (let entry = waiting.pop(); entry !== undefined; entry = waiting.pop()) {
      while (entry < this.#firstLeaf && this.#at(entry) > toBeat) {
        entry = this.#at(2 * entry) >= this.#at(2 * entry + 1) ? 2 * entry : 2 * entry + 1;
        if (this.#at(entry ^ 1) > toBeat) waiting.push(entry ^ 1);
      }
      if (this.#at(entry) <= toBeat || !passes(this.#nodeAt(entry))) continue;
      let place = Math.min(leaves.length, count - 1);
      for (; place > 0 && this.#at(leaves[place - 1] ?? 0) < this.#at(entry); place--)
        leaves[place] = leaves[place - 1] ?? 0;
      leaves[place] = entry;
      if (leaves.length === count) toBeat = this.#at(leaves[count - 1] ?? 0);
    }
    return leaves.map((leaf) => this.#nodeAt(leaf));
  }

  #score(node: NodeInfo): number {
    const { shape } = this;
    return shortResource(shape.requests, node) || staticRefusal(shape, node) ? UNFIT : roughScore(shape, node);
  }

  #updateFromChildren(entry: number): void {
    this.#tree[entry] = Math.max(this.#at(2 * entry), this.#at(2 * entry + 1));
  }

  #at(entry: number): number {
    return this.#tree[entry] ?? UNFIT;
  }

  #nodeAt(leaf: number): NodeInfo {
    return this.nodes[leaf - this.#firstLeaf] as NodeInfo;
  }
}

interface NodeList {
  readonly positions: ReadonlyMap<NodeInfo, number>;
  readonly rankings: Map<string, Ranking>;
}

/** Finds the few best-scoring of many nodes. A ranking catches up with node changes only when it is next used. */
export class Shortlister {
  readonly #lists = new WeakMap<readonly NodeInfo[], NodeList>();
  readonly #keys = new Map<PodShape, string>();
  readonly #recentChanges: NodeInfo[] = [];
  #changes = 0;

  nodeChanged(node: NodeInfo): void {
    this.#recentChanges[this.#changes++ % CHANGES_KEPT] = node;
  }

  shortlist(
    shape: PodShape,
    among: readonly NodeInfo[],
    count: number,
    passes: (node: NodeInfo) => boolean,
  ): NodeInfo[] {
    const { positions, rankings } = memo(this.#lists, among, () => ({
      positions: new Map(among.map((node, position) => [node, position])),
      rankings: new Map(),
    }));
    if (rankings.size > RANKINGS_KEPT) rankings.clear();
    const key = memo(this.#keys, shape, () => rankingKey(shape));
    const ranking = memo(rankings, key, () => new Ranking(shape, among));
    if (this.#changes - ranking.seen > Math.min(CHANGES_KEPT, among.length / 2)) {
      ranking.rescoreAll();
    } else {
      for (let change = ranking.seen; change < this.#changes; change++) {
        const node = this.#recentChanges[change % CHANGES_KEPT] as NodeInfo;
        const position = positions.get(node);
        if (position !== undefined) ranking.rescore(node, position);
      }
    }
    ranking.seen = this.#changes;
    return ranking.best(count, passes);
  }
}

/** Equal for shapes that rank the nodes alike. */
function rankingKey({ requests, nodeSelector, affinity, tolerations }: PodShape): string {
  return JSON.stringify([requests, nodeSelector, affinity?.nodeAffinity, tolerations]);
}
