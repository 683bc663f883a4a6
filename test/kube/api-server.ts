import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { ApiCluster } from '../../src/kube/api-cluster.js';
import { connect } from '../../src/kube/connection.js';
import { kubeconfigText } from '../support/kubeconfig.js';
import { scratchFile } from '../support/scratch.js';

export async function connectTo(server: string, user?: object) {
  const connection = await connect({ kubeconfig: scratchFile('config', kubeconfigText(server, user)) });
  onTestFinished(() => connection.close());
  return connection;
}

/** Time moves only when someone sleeps or the test says so. */
class SkippingClock {
  time = 0;
  readonly sleeps: number[] = [];
  now = () => this.time;
  sleep = async (duration: number) => {
    this.sleeps.push(duration);
    this.time += duration;
    await setImmediate();
  };
}

interface Seen {
  path: string;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  body: unknown;
  port: number | undefined;
}

export type Step = (response: ServerResponse, request: Seen) => void;

export const answer =
  (body: unknown, code = 200, headers = {}): Step =>
  (response) =>
    void response.writeHead(code, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

export const refuse = (code: number, message: string, details?: object, headers = {}) =>
  answer({ kind: 'Status', code, message, details }, code, headers);

export const reset: Step = (response) => void response.destroy();
export const hang: Step = () => undefined;
export const unknownPath = answer('404 page not found', 404);

export const item = (name: string, resourceVersion = '1') => ({ metadata: { name, uid: name, resourceVersion } });

export const page = (resourceVersion: string, names: string[], next?: string) =>
  answer({ metadata: { resourceVersion, continue: next }, items: names.map((name) => item(name)) });

export const resources = (...kinds: string[]) =>
  answer({
    resources: kinds.flatMap((kind) =>
      ['/status', ''].map((sub) => ({ kind, name: `${kind.toLowerCase()}s${sub}`, namespaced: kind !== 'Node' })),
    ),
  });

export function group(name: string, ...versions: string[]) {
  const listed = versions.map((version) => ({ groupVersion: `${name}/${version}` }));
  return answer({ preferredVersion: listed[0], versions: listed.toReversed() });
}

const isDiscovery = (path: string) => /^\/(api\/v1|apis\/[^/]+(\/[^/]+)?)$/.test(path);

/**
 * A fake API server on loopback. It answers discovery from a table and other requests from a script, and then hangs.
 */
export async function startApiServer(script: Step[], user?: object) {
  const discovery: Record<string, Step> = { '/api/v1': resources('Pod', 'Node') };
  const seen: Seen[] = [];
  const lookups: string[] = [];
  const server = createServer(async (incoming, response) => {
    const { pathname: path, searchParams } = new URL(incoming.url ?? '', 'http://127.0.0.1');
    const { headers, socket } = incoming;
    const body = JSON.parse((await text(incoming)) || 'null');
    const request = { path, query: Object.fromEntries(searchParams), headers, body, port: socket.remotePort };
    if (isDiscovery(path)) {
      lookups.push(path);
      (discovery[path] ?? unknownPath)(response, request);
    } else (script[seen.push(request) - 1] ?? hang)(response, request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => new Promise<unknown>((done) => server.close(done).closeAllConnections());
  onTestFinished(async () => void (await stop()));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const connection = await connectTo(url, user);
  const clock = new SkippingClock();
  return { url, stop, seen, lookups, discovery, connection, clock, cluster: new ApiCluster(connection, clock) };
}
