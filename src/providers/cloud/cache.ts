import type { Clock } from '../../model/clock.js';

/** Caches values for `lifetime`. When `load` returns undefined, an expired value is used. */
export class Cache<T> {
  readonly #entries = new Map<string, { value: T; expires: number; usedAt: number }>();
  #sweptAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly lifetime: number,
  ) {}

  async get(key: string, load: () => Promise<T | undefined>): Promise<T | undefined> {
    const now = this.clock.now();
    const known = this.#entries.get(key);
    if (known) known.usedAt = now;
    this.#sweep(now);
    if (known && now < known.expires) return known.value;
    return (await this.refresh(key, load)) ?? known?.value;
  }

  /** Always calls `load`, and caches the result. It never returns an old value. */
  async refresh(key: string, load: () => Promise<T | undefined>): Promise<T | undefined> {
    const value = await load();
    const now = this.clock.now();
    if (value !== undefined) this.#entries.set(key, { value, expires: now + this.lifetime, usedAt: now });
    return value;
  }

  #sweep(now: number): void {
    if (now < this.#sweptAt + this.lifetime) return;
    this.#sweptAt = now;
    for (const [key, { usedAt }] of this.#entries) if (usedAt + this.lifetime <= now) this.#entries.delete(key);
  }
}
