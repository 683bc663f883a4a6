import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { answer, group, item, page, refuse, reset, resources, startApiServer, unknownPath } from './api-server.js';
import { MapSink } from './watching.js';

const web = { kind: 'Pod', namespace: 'shop', name: 'web' };

describe('discovery', () => {
  test('uses the preferred version, or the next that has the kind, and asks only once', async () => {
    const { cluster, discovery, lookups, seen } = await startApiServer([page('1', []), page('1', []), page('1', [])]);
    discovery['/apis/x.dev'] = group('x.dev', 'v2', 'v1');
    discovery['/apis/x.dev/v2'] = resources('Cat');
    discovery['/apis/x.dev/v1'] = resources('Cat', 'Dog');
    await cluster.list('Cat.x.dev');
    await cluster.list('Dog.x.dev');
    lookups.length = 0;
    await cluster.list('Cat.x.dev');
    expect(seen.map(({ path }) => path)).toEqual(['/apis/x.dev/v2/cats', '/apis/x.dev/v1/dogs', '/apis/x.dev/v2/cats']);
    expect(lookups).toEqual([]);
  });

  test('follows a kind whose version goes away', async () => {
    const { cluster, discovery } = await startApiServer([page('1', []), unknownPath, page('2', ['tom'])]);
    Object.assign(discovery, { '/apis/x.dev': group('x.dev', 'v1'), '/apis/x.dev/v1': resources('Cat') });
    await cluster.list('Cat.x.dev');
    Object.assign(discovery, { '/apis/x.dev': group('x.dev', 'v2'), '/apis/x.dev/v2': resources('Cat') });
    expect(await cluster.list('Cat.x.dev')).toMatchObject([{ apiVersion: 'x.dev/v2', kind: 'Cat' }]);
  });

  test('a broken aggregated API is unavailable, not absent, and harms no other group', async () => {
    const { cluster, discovery } = await startApiServer([page('1', ['web'])]);
    Object.assign(discovery, { '/apis/x.dev': group('x.dev', 'v1'), '/apis/x.dev/v1': answer('unavailable', 503) });
    await expect(cluster.list('Cat.x.dev')).rejects.toMatchObject({ fault: 'Unavailable' });
    expect(await cluster.list('Pod')).toHaveLength(1);
  });

  test('a missing ebbtide CRD names the command that installs it', async () => {
    const { cluster } = await startApiServer([]);
    await expect(cluster.list('PoolPolicy.ebbtide.dev')).rejects.toMatchObject({
      fault: 'NotServed',
      message: expect.stringContaining('ebbtide crds | kubectl apply --server-side -f -'),
    });
  });

  test.each([
    ['answers 404', unknownPath, /no Kubernetes API/],
    ['answers with a login page', answer('<html>Log in</html>'), /did not answer in JSON/],
  ])('a server that %s is not taken for an empty cluster', async (_, step, message) => {
    const { cluster, discovery } = await startApiServer([]);
    discovery['/api/v1'] = step;
    await expect(cluster.list('Pod')).rejects.toMatchObject({
      fault: 'Unavailable',
      message: expect.stringMatching(message),
    });
  });
});

describe('reads', () => {
  test('a list follows its pages with the same filter, and types its items', async () => {
    const { cluster, seen } = await startApiServer([
      page('7', ['a'], 'more+/='),
      page('7', [], 'rest'),
      page('7', ['b']),
    ]);
    const pods = await cluster.list('Pod', { namespace: 'shop', labels: { 'a.io/b': 'c', d: '' }, nodeName: 'n1' });
    expect(pods).toEqual(['a', 'b'].map((name) => ({ apiVersion: 'v1', kind: 'Pod', ...item(name) })));
    expect(seen[1]).toMatchObject({
      path: '/api/v1/namespaces/shop/pods',
      query: { continue: 'more+/=', labelSelector: 'a.io/b=c,d=', fieldSelector: 'spec.nodeName=n1' },
    });
  });

  test('listInto delivers each page before it asks for the next, and retains nothing from half a list', async () => {
    const sink = new MapSink();
    sink.put({ apiVersion: 'v1', kind: 'Pod', ...item('old') });
    const { cluster } = await startApiServer([
      page('7', ['a'], 'more'),
      refuse(410, 'continue expired'),
      page('8', ['b']),
    ]);
    await expect(cluster.listInto('Pod', sink)).rejects.toMatchObject({ fault: 'Conflict' });
    expect(sink.names).toEqual(['a', 'old']);
    expect(await cluster.listInto('Pod', sink)).toBe('8');
    expect(sink.names).toEqual(['b']);
  });

  test('are retried through resets and overload, no sooner than Retry-After', async () => {
    const busy = refuse(429, 'Too many requests', undefined, { 'retry-after': '7' });
    const { cluster, clock } = await startApiServer([reset, busy, answer('bad gateway', 502), answer(item('web'))]);
    expect(await cluster.get(web)).toEqual(item('web'));
    expect(clock.sleeps.map((sleep) => sleep >= 7000)).toEqual([false, true, false]);
  });

  test('give up in the end', async () => {
    const { cluster, seen } = await startApiServer(Array(9).fill(refuse(429, 'Too many requests')));
    await expect(cluster.get(web)).rejects.toMatchObject({ fault: 'Throttled' });
    expect(seen).toHaveLength(5);
  });

  test('accept a compressed answer', async () => {
    const { cluster } = await startApiServer([
      (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(JSON.stringify(item('wéb')))),
    ]);
    expect(await cluster.get(web)).toEqual(item('wéb'));
  });

  test('escape names', async () => {
    const { cluster, seen } = await startApiServer([answer(item('x'))]);
    await cluster.get({ kind: 'Pod', namespace: 'a b', name: 'c?d#e%' });
    expect(seen[0]).toMatchObject({ path: '/api/v1/namespaces/a%20b/pods/c%3Fd%23e%25', query: {} });
  });
});

describe('writes', () => {
  test.each([
    ['a reset', reset, 'Unavailable'],
    ['throttling', refuse(429, 'Too many requests'), 'Throttled'],
    ['a server error', refuse(500, 'etcd is down'), 'Unavailable'],
    ['an unknown path', unknownPath, 'NotServed'],
  ])('are not retried after %s', async (_, step, fault) => {
    const { cluster, seen } = await startApiServer([step, answer(item('web'))]);
    await expect(cluster.patch(web, {})).rejects.toMatchObject({ fault });
    expect(seen).toHaveLength(1);
  });

  test.each([
    ['no name', { ...web, name: '' }],
    ['the name ".."', { ...web, name: '..' }],
    ['a slash in its name', { ...web, name: 'web/status' }],
    ['no namespace', { ...web, namespace: '' }],
  ])('a pod with %s is never deleted', async (_, ref) => {
    const { cluster, seen } = await startApiServer([answer({})]);
    await expect(cluster.delete(ref, 'uid')).rejects.toMatchObject({ fault: 'Invalid' });
    expect(seen).toEqual([]);
  });

  // The replies that a real server can be made to give are in cluster.lab.test.ts.
  const denied = 'admission webhook "drain.example.com" denied the request: not now';
  test.each([
    ["a webhook's 429 means not yet", refuse(429, denied), 'BudgetSpent'],
    ["a webhook's 400 is final", refuse(400, denied), 'Refused'],
    ["a webhook's 500 is final", refuse(500, denied), 'Refused'],
    ['a broken PDB is final', refuse(403, 'pdb disruptions allowed is negative'), 'Refused'],
    ['throttling is not a spent PDB', refuse(429, 'Too many requests, please try again later.'), 'Throttled'],
    ['a lost race is not a replaced pod', refuse(409, 'the object has been modified'), 'Conflict'],
    ['a 404 from a proxy is not a pod that has gone', unknownPath, 'NotServed'],
    ['expired credentials may be renewed', refuse(401, 'Unauthorized'), 'Forbidden'],
    ['a server error may pass', refuse(500, 'etcd is down'), 'Unavailable'],
  ])('eviction: %s', async (_, step, expected) => {
    const { cluster, seen } = await startApiServer([step]);
    const reply = cluster.evict(web, 'uid').then(
      ({ result }) => result,
      ({ fault }) => fault,
    );
    expect(await reply).toBe(expected);
    expect(seen).toMatchObject([{ body: { deleteOptions: { preconditions: { uid: 'uid' } } } }]);
  });
});
