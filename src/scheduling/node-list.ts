/** The nodes that a pod may be placed on, with the filters and scores that need only one node and the pod's shape. */
import type { PodShape } from '../model/pod-shape.js';
import type { NodeInfo, SchedulerCache } from './cache.js';
import type { Filter } from './framework.js';
import { staticRefusal } from './node-fit.js';
import { UNFIT } from './node-resources.js';
import { Ranking } from './ranking.js';
import { affinityWeight, type NodeScores, roughScore, softTaints } from './score.js';
import type { ScoringClass } from './scoring-class.js';

/** How many rankings are cached for each list. Pods come sorted by size, so few are in use at a time. */
const RANKINGS_KEPT = 64;
const NOT_LISTED = -1;

/** How well each node's labels and taints suit the pods that share a node selector, node affinity and tolerations. */
class StaticFits {
  /** By the node's position. Undefined for a node that keeps such pods out. */
  readonly scores: (NodeScores | undefined)[] = [];
  /** The `roughScore` of each, or `UNFIT`. */
  readonly rough: number[] = [];
  /** The cache's count of taint changes that the scores reflect. */
  #seen = -1;

  constructor(
    private readonly rules: PodShape,
    private readonly nodes: readonly NodeInfo[],
  ) {}

  update(cache: SchedulerCache): void {
    if (this.#seen === cache.taintChanges) return;
    const { rules, nodes } = this;
    for (let position = 0; position < nodes.length; position++) {
      const node = nodes[position] as NodeInfo;
      if (cache.lastTaintChangeOf(node) <= this.#seen) continue;
      const scores = staticRefusal(rules, node)
        ? undefined
        : {
            node,
            softTaints: softTaints(rules, node),
            affinityWeight: affinityWeight(rules, node),
            resourceScore: 0,
            total: 0,
          };
      this.scores[position] = scores;
      this.rough[position] = scores ? roughScore(scores) : UNFIT;
    }
    this.#seen = cache.taintChanges;
  }
}

/** A list of nodes that remembers what it has worked out, so that the next pod is placed on it quickly. */
export class NodeList {
  readonly #indexes: readonly number[];
  readonly #fits = new Map<PodShape, StaticFits>();
  readonly #rankings = new Map<ScoringClass, Ranking>();
  #positions: Int32Array | undefined;

  constructor(
    private readonly nodes: readonly NodeInfo[],
    private readonly cache: SchedulerCache,
  ) {
    this.#indexes = nodes.map(({ index }) => index);
  }

  /** Every node that fits the pod and passes the filter. The scores are valid until the next call. */
  feasible(scoringClass: ScoringClass, filter: Filter | undefined): NodeScores[] {
    const { scores } = this.#fitsOf(scoringClass);
    const feasible: NodeScores[] = [];
    for (let position = 0; position < scores.length; position++) {
      const each = scores[position];
      if (each && this.#rate(each, scoringClass) && !filter?.(each.node)) feasible.push(each);
    }
    return feasible;
  }

  /** The node that fits the pod and has the highest rough score. */
  first(scoringClass: ScoringClass): NodeInfo | undefined {
    const position = this.#rankingFor(scoringClass).first();
    return position === undefined ? undefined : this.nodes[position];
  }

  /** The `count` nodes with the highest rough scores that fit the pod and pass the filter, best first. */
  best(scoringClass: ScoringClass, count: number, filter: Filter | undefined): NodeScores[] {
    const { scores } = this.#fitsOf(scoringClass);
    const isRefused = filter && ((position: number) => filter(this.nodes[position] as NodeInfo) !== undefined);
    const best: NodeScores[] = [];
    for (const position of this.#rankingFor(scoringClass).best(count, isRefused)) {
      const each = scores[position];
      if (each && this.#rate(each, scoringClass)) best.push(each);
    }
    return best;
  }

  #rate(scores: NodeScores, scoringClass: ScoringClass): boolean {
    scores.resourceScore = this.cache.resources.score(scores.node.index, scoringClass);
    return scores.resourceScore !== UNFIT;
  }

  #fitsOf({ rules }: ScoringClass): StaticFits {
    let fits = this.#fits.get(rules);
    if (!fits) {
      fits = new StaticFits(rules, this.nodes);
      this.#fits.set(rules, fits);
    }
    fits.update(this.cache);
    return fits;
  }

  /** A ranking catches up with the changes to nodes only when it is next used. */
  #rankingFor(scoringClass: ScoringClass): Ranking {
    const { changes, resources } = this.cache;
    const { rough } = this.#fitsOf(scoringClass);
    let ranking = this.#rankings.get(scoringClass);
    if (!ranking) {
      if (this.#rankings.size >= RANKINGS_KEPT) this.#rankings.clear();
      ranking = new Ranking(scoringClass, this.#indexes, rough, resources);
      this.#rankings.set(scoringClass, ranking);
    }
    if (changes.count - ranking.seen > Math.min(changes.kept, this.nodes.length)) ranking.rescoreAll();
    else {
      this.#positions ??= positionsIn(this.#indexes);
      for (let change = ranking.seen; change < changes.count; change++) {
        const position = this.#positions[changes.nodeIndexAt(change)] ?? NOT_LISTED;
        if (position !== NOT_LISTED) ranking.rescore(position);
      }
    }
    ranking.seen = changes.count;
    return ranking;
  }
}

/** Each node's position in the list, by the node's index. */
function positionsIn(indexes: readonly number[]): Int32Array {
  const positions = new Int32Array(indexes.reduce((a, b) => Math.max(a, b)) + 1).fill(NOT_LISTED);
  for (const [position, index] of indexes.entries()) positions[index] = position;
  return positions;
}
