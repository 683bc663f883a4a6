interface Cache<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

/** The value under the key, built and stored on first use. */
export function memo<K, V>(cache: Cache<K, V>, key: K, build: () => NoInfer<V>): V {
  let value = cache.get(key);
  if (value === undefined) {
    value = build();
    cache.set(key, value);
  }
  return value;
}

const MOST_REMEMBERED = 1000;

/** Caches a pure function's results by its argument. The cache is emptied when it is full. */
export function memoized<K, V>(build: (key: K) => V): (key: K) => V {
  const values = new Map<K, V>();
  const add = (key: K): V => {
    if (values.size >= MOST_REMEMBERED) values.clear();
    return memo(values, key, () => build(key));
  };
  return (key) => values.get(key) ?? add(key);
}
