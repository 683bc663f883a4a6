/** Groups items by pool, in order of name. Unmanaged nodes, whose pool is the empty string, come last. */
export function byPool<T>(items: readonly T[], poolOf: (item: T) => string): [name: string, items: T[]][] {
  const pools = [...new Set(items.map(poolOf))].sort((a, b) => Number(!a) - Number(!b) || a.localeCompare(b));
  return pools.map((name) => [name || 'Not managed', items.filter((item) => poolOf(item) === name)]);
}
