/** The nodes whose pods or taints have changed lately, so that what was worked out about them can catch up. */
export class ChangeLog {
  /** How many of the latest changes can be read. */
  readonly kept = 8192;
  count = 0;
  readonly #indexes: number[] = [];

  add(nodeIndex: number): void {
    this.#indexes[this.count++ % this.kept] = nodeIndex;
  }

  nodeIndexAt(change: number): number {
    return this.#indexes[change % this.kept] as number;
  }
}
