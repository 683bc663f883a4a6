import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { ApiCluster } from '../../src/kube/api-cluster.js';
import { proxyFromEnvironment } from '../../src/kube/proxy.js';
import { connectTo, page, startApiServer } from './api-server.js';

const PROXY = 'http://proxy.invalid:3128';

afterEach(() => void vi.unstubAllEnvs());

test.each([
  ['https://api.corp.invalid', '', true],
  ['https://api.corp.invalid', '*', false],
  ['https://api.corp.invalid', 'other.invalid, CORP.invalid', false],
  ['https://corp.invalid', 'corp.invalid', false],
  ['https://corp.invalid', '.corp.invalid', true],
  ['https://api.corp.invalid', '*.corp.invalid', false],
  ['https://mycorp.invalid', 'corp.invalid', true],
  ['https://corp.invalid:6443', 'corp.invalid:443', true],
  ['https://corp.invalid', 'corp.invalid:443', false],
  ['https://192.0.2.7:6443', '192.0.2.0/24', false],
  ['https://192.0.2.7:6443', '192.0.2.7:6443', false],
  ['https://192.0.2.7', '192.0.2.128/25,2.7,192.0.2.0/99', true],
  ['https://[2001:db8::1]', '2001:db8::/32', false],
  ['https://[2001:db8::1]:6443', '[2001:db8::1]:6443', false],
  ['https://localhost:6443', '', false],
  ['https://127.0.0.2', '', false],
  ['https://[::1]', '', false],
  ['http://api.corp.invalid', '', false],
])('%s with NO_PROXY=%s goes through HTTPS_PROXY: %s', (server, NO_PROXY, isProxied) => {
  expect(proxyFromEnvironment(server, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(isProxied ? PROXY : undefined);
});

test('a proxy may be in lower case and lack a scheme, and a bad one is not quoted', () => {
  expect(proxyFromEnvironment('https://corp.invalid', { https_proxy: 'proxy.invalid:3128' })).toBe(PROXY);
  expect(() => proxyFromEnvironment('https://corp.invalid', { HTTPS_PROXY: 'ftp://me:hunter2@x' })).toThrow(
    /^HTTPS_PROXY is not(?!.*hunter2)/,
  );
});

test.each(['https://192.0.2.1', 'https://kubernetes.default.svc'])(
  'a pod reaches its own cluster at %s directly',
  (server) => {
    expect(proxyFromEnvironment(server, { HTTPS_PROXY: PROXY, KUBERNETES_SERVICE_HOST: '192.0.2.1' })).toBeUndefined();
  },
);

test('a cluster that only the proxy can reach is read through it, and a failure names the proxy', async () => {
  const { url, clock } = await startApiServer([page('1', ['a'])]);
  const tunnels: (string | undefined)[] = [];
  const proxy = createServer().on('connect', (request, client) => {
    tunnels.push(request.url);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    const upstream = connect(Number(new URL(url).port), '127.0.0.1');
    for (const socket of [client, upstream]) socket.on('error', () => undefined);
    client.pipe(upstream).pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const address = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  vi.stubEnv('HTTP_PROXY', `http://me:hunter2@${address}`);
  for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, '');

  const cluster = new ApiCluster(await connectTo('http://private.invalid:8001'), clock);
  expect(await cluster.list('Pod')).toMatchObject([{ metadata: { name: 'a' } }]);
  expect(new Set(tunnels)).toEqual(new Set(['private.invalid:8001']));
  proxy.close();
  await expect(cluster.list('Pod')).rejects.toThrow(`private.invalid:8001 through the proxy ${address}: `);
});
