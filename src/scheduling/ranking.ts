import { type NodeResources, UNFIT } from './node-resources.js';
import type { ScoringClass } from './scoring-class.js';

/** The rough scores of a list of nodes for one scoring class, in a binary tree in which each entry is the higher of its two children. */
export class Ranking {
  /** How many changes to nodes the scores reflect. */
  seen = Number.NEGATIVE_INFINITY;
  readonly #firstLeaf: number;
  readonly #tree: Int32Array;

  /** `indexes` and `staticScores` are by the node's position in the list. */
  constructor(
    private readonly scoringClass: ScoringClass,
    private readonly indexes: readonly number[],
    private readonly staticScores: readonly number[],
    private readonly resources: NodeResources,
  ) {
    this.#firstLeaf = 2 ** Math.ceil(Math.log2(indexes.length));
    this.#tree = new Int32Array(2 * this.#firstLeaf).fill(UNFIT);
  }

  rescoreAll(): void {
    const { length } = this.indexes;
    for (let position = 0; position < length; position++)
      this.#tree[this.#firstLeaf + position] = this.#score(position);
    for (let entry = (this.#firstLeaf + length - 1) >> 1; entry > 0; entry--)
      this.#tree[entry] = this.#higherChildOf(entry);
  }

  rescore(position: number): void {
    let entry = this.#firstLeaf + position;
    for (let score = this.#score(position); entry > 0 && score !== this.#at(entry); entry >>= 1) {
      this.#tree[entry] = score;
      score = this.#higherChildOf(entry >> 1);
    }
  }

  /** What `best` gives for one node when none is refused, found in one descent. */
  first(): number | undefined {
    let entry = 1;
    while (entry < this.#firstLeaf) entry = this.#betterChildOf(entry);
    return this.#at(entry) === UNFIT ? undefined : entry - this.#firstLeaf;
  }

  /** The positions of the best `count` nodes that fit and are not refused, best first. The first position wins a tie. */
  best(count: number, isRefused: ((position: number) => boolean) | undefined): number[] {
    const leaves: number[] = [];
    const waiting = [1];
    let toBeat = UNFIT;
    for (let entry = waiting.pop(); entry !== undefined; entry = waiting.pop()) {
      while (entry < this.#firstLeaf && this.#at(entry) > toBeat) {
        entry = this.#betterChildOf(entry);
        if (this.#at(entry ^ 1) > toBeat) waiting.push(entry ^ 1);
      }
      if (this.#at(entry) <= toBeat || isRefused?.(entry - this.#firstLeaf)) continue;
      let place = Math.min(leaves.length, count - 1);
      for (; place > 0 && this.#at(leaves[place - 1] ?? 0) < this.#at(entry); place--)
        leaves[place] = leaves[place - 1] ?? 0;
      leaves[place] = entry;
      if (leaves.length === count) toBeat = this.#at(leaves[count - 1] ?? 0);
    }
    return leaves.map((leaf) => leaf - this.#firstLeaf);
  }

  #score(position: number): number {
    const staticScore = this.staticScores[position] as number;
    if (staticScore === UNFIT) return UNFIT;
    const resourceScore = this.resources.score(this.indexes[position] as number, this.scoringClass);
    return resourceScore === UNFIT ? UNFIT : staticScore + resourceScore;
  }

  #betterChildOf(entry: number): number {
    return 2 * entry + Number(this.#at(2 * entry) < this.#at(2 * entry + 1));
  }

  #higherChildOf(entry: number): number {
    return Math.max(this.#at(2 * entry), this.#at(2 * entry + 1));
  }

  #at(entry: number): number {
    return this.#tree[entry] as number;
  }
}
