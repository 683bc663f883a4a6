import { DEFAULT_SETTINGS, type Settings } from '../../src/model/settings.js';
import { Store } from '../../src/model/store.js';
import type { KubeObject } from '../../src/model/wire.js';

/** A store of these objects. Its clock stands still, which matters only to tests that later remove pods from it. */
export function storeOf(objects: readonly (KubeObject | readonly KubeObject[])[], settings: Partial<Settings> = {}) {
  const store = new Store({ now: () => 0 }, { ...DEFAULT_SETTINGS, ...settings });
  for (const object of objects.flat()) store.put(object);
  return store;
}
