/** Remembers when each thing was first asked about. */
export class Stopwatch {
  readonly #since = new Map<string, number>();

  elapsed(key: string): number {
    const since = this.#since.get(key) ?? Date.now();
    this.#since.set(key, since);
    return Date.now() - since;
  }

  seconds(key: string): number {
    return this.elapsed(key) / 1000;
  }

  forget(key: string): void {
    this.#since.delete(key);
  }
}
