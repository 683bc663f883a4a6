import { expect, test, vi } from 'vitest';
import { Watcher } from '../../src/kube/watch.js';
import { silentLog } from '../../src/model/log.js';
import { Store } from '../../src/model/store.js';
import { pod } from '../support/objects.js';
import { answer, reset, type Step, startApiServer } from './api-server.js';
import { keepRunning } from './watching.js';

const at = (name: string, version: number) => pod(name, { metadata: { resourceVersion: `${version}` } });
const listOf = (version: number, ...items: object[]) => answer({ metadata: { resourceVersion: `${version}` }, items });
const versionsIn = (store: Store) =>
  [...store.pods.values()].map((each) => `${each.name}@${each.resourceVersion}`).sort();

test('a list overrules the versions, objects and deletions that were known before it was sent', async () => {
  const store = new Store({ now: () => 0 });
  for (const each of [at('edited', 90), at('created', 91), at('deleted', 5)]) store.put(each);
  store.remove(at('deleted', 92));
  const { cluster } = await startApiServer([listOf(10, at('edited', 4), at('deleted', 5))]);
  await cluster.listInto('Pod', store);
  expect(versionsIn(store)).toEqual(['deleted@5', 'edited@4']);
  store.put(at('deleted', 11));
  store.put(at('edited', 3));
  expect(versionsIn(store)).toEqual(['deleted@11', 'edited@4']);
});

test('a list does not undo the writes that were answered while it was on its way', async () => {
  const store = new Store({ now: () => 0 });
  const slow: Step = (response, request) => {
    for (const each of [at('edited', 11), at('created', 12)]) store.put(each);
    store.remove(at('deleted', 13));
    listOf(10, at('edited', 4), at('deleted', 5))(response, request);
  };
  await (await startApiServer([slow])).cluster.listInto('Pod', store);
  expect(versionsIn(store)).toEqual(['created@12', 'edited@11']);
});

test.each(['hangs on a version from the future', 'finds no server twice'])(
  'a watch that %s lists again',
  async (how) => {
    const silent: Step = (response, { query }) => {
      clock.time += Number(query.timeoutSeconds) * 1000;
      response.end();
    };
    const broken: Step = (response) => response.write('{', () => reset(response, {} as never));
    const script = [listOf(90, at('a', 90)), broken, how.startsWith('hangs') ? silent : broken, listOf(10, at('a', 4))];
    const { cluster, clock, seen } = await startApiServer(script);
    const store = new Store(clock);
    keepRunning(new Watcher(cluster, 'Pod', store, { clock, log: silentLog }));
    await vi.waitFor(() => expect(seen).toHaveLength(5), { timeout: 30_000 });
    expect(seen.map(({ query }) => query.resourceVersion)).toEqual([undefined, '90', '90', undefined, '10']);
    expect(versionsIn(store)).toEqual(['a@4']);
  },
);
