import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import type { Endpoint } from './api.js';

export interface ProxiedRequest {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly body: string;
}

/** A pattern is tried on `METHOD path body` of writes only. A function sees every request. */
export type Match = RegExp | ((request: ProxiedRequest) => boolean);

/** The writes that change the cluster: all but leases, events and access reviews. */
export const anyChange = ({ method, path }: ProxiedRequest): boolean =>
  method !== 'GET' && !/\/(leases|events|\w+reviews)\b/.test(path);

interface Fault {
  /** Runs before the server sees the request. */
  before?(request: ProxiedRequest): unknown;
  /** Runs once the server has answered, before the client hears of it. */
  after?(request: ProxiedRequest): unknown;
  readonly refuse?: number;
  readonly loseReply?: boolean;
}

interface Rule {
  readonly match: Match;
  readonly fault: Fault;
  readonly fired: (request: ProxiedRequest) => void;
  skip: number;
  times: number;
}

/** Stands between one client and the API server, and misbehaves on request. Each fault resolves once it has struck. */
export class FaultProxy {
  readonly requests: ProxiedRequest[] = [];
  kubeconfig = '';
  readonly #server: Server;
  readonly #agent: Agent;
  readonly #watches = new Map<ServerResponse, IncomingMessage>();
  #rules: Rule[] = [];
  #partitioned = false;

  constructor(
    private readonly upstream: Endpoint,
    key: string,
  ) {
    this.#agent = new Agent({ ca: upstream.ca, keepAlive: true });
    this.#server = createServer({ key, cert: upstream.ca, keepAliveTimeout: 0 }, (incoming, outgoing) => {
      this.#serve(incoming, outgoing).catch(() => outgoing.destroy());
    });
  }

  async listen(writeKubeconfig: (endpoint: Endpoint) => string): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const { port } = this.#server.address() as AddressInfo;
    this.kubeconfig = writeKubeconfig({ ...this.upstream, server: `https://127.0.0.1:${port}` });
  }

  /** Holds the nth match back while `callback` runs. It is not sent on if the client has died meanwhile. */
  before(match: Match, callback: (request: ProxiedRequest) => unknown, nth = 1): Promise<ProxiedRequest> {
    return this.#add(match, { before: callback }, nth);
  }

  /** Lets the nth match take effect, and holds its reply back while `callback` runs. */
  after(match: Match, callback: (request: ProxiedRequest) => unknown, nth = 1): Promise<ProxiedRequest> {
    return this.#add(match, { after: callback }, nth);
  }

  /** Lets the nth match take effect, and resets the connection in place of its reply. */
  loseReply(match: Match, nth = 1): Promise<ProxiedRequest> {
    return this.#add(match, { loseReply: true }, nth);
  }

  /** Answers the next matches with this status, without sending them on. */
  refuse(match: Match, status: number, times = 1): Promise<ProxiedRequest> {
    return this.#add(match, { refuse: status }, 1, times);
  }

  /** Answers the next requests with 429 and `Retry-After: 1`. */
  throttle(times: number, match: Match = () => true): Promise<ProxiedRequest> {
    return this.refuse(match, 429, times);
  }

  cutWatches(): void {
    for (const outgoing of this.#watches.keys()) outgoing.destroy();
  }

  /** The watches that are open now stay open, and never say another word. */
  silenceWatches(): void {
    for (const [outgoing, reply] of this.#watches) reply.unpipe(outgoing);
  }

  /** Ends the open watches with 410 Gone. */
  expireWatches(): void {
    this.silenceWatches();
    const event = JSON.stringify({ type: 'ERROR', object: failure(410, 'Expired') });
    // One that has just ended by itself is listed until it closes.
    for (const outgoing of this.#watches.keys()) if (!outgoing.writableEnded) outgoing.end(`${event}\n`);
  }

  /** Resets every connection until `heal`. */
  partition(): void {
    this.#partitioned = true;
    this.#server.closeAllConnections();
  }

  /** Ends a partition, and drops the faults that have not struck. */
  heal(): void {
    this.#partitioned = false;
    this.#rules = [];
  }

  close(): void {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  #add(match: Match, fault: Fault, nth: number, times = 1): Promise<ProxiedRequest> {
    return new Promise((fired) => this.#rules.push({ match, fault, fired, skip: nth - 1, times }));
  }

  async #serve(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    if (this.#partitioned) return void outgoing.destroy();
    const body = await buffer(incoming);
    const seen = { method: incoming.method ?? '', path: incoming.url ?? '', body: body.toString() };
    this.requests.push(seen);
    const due = this.#rules.filter((rule) => matches(rule.match, seen) && rule.skip-- <= 0 && rule.times-- > 0);
    try {
      await this.#relay(
        incoming,
        body,
        outgoing,
        seen,
        due.map(({ fault }) => fault),
      );
    } finally {
      for (const rule of due) if (rule.times <= 0) rule.fired(seen);
    }
  }

  async #relay(
    incoming: IncomingMessage,
    body: Buffer,
    outgoing: ServerResponse,
    seen: ProxiedRequest,
    faults: Fault[],
  ): Promise<void> {
    for (const fault of faults) await fault.before?.(seen);
    // A client that the callback killed has closed its socket, but we may not have heard yet.
    if (faults.some(({ before }) => before)) await delay(20);
    if (incoming.socket.destroyed) return;
    const status = faults.find(({ refuse }) => refuse)?.refuse;
    if (status) {
      outgoing.writeHead(status, { 'content-type': 'application/json', ...(status === 429 && { 'retry-after': '1' }) });
      return void outgoing.end(JSON.stringify(failure(status, status === 429 ? 'TooManyRequests' : 'Refused')));
    }
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method: seen.method, headers: incoming.headers, agent: this.#agent };
      request(this.upstream.server + seen.path, options, resolve)
        .on('error', reject)
        .end(body);
    });
    reply.on('error', () => outgoing.destroy());
    outgoing.on('close', () => {
      this.#watches.delete(outgoing);
      reply.destroy();
    });
    for (const fault of faults) await fault.after?.(seen);
    if (faults.some(({ loseReply }) => loseReply)) return void outgoing.destroy();
    if (/[?&]watch=/.test(seen.path)) this.#watches.set(outgoing, reply);
    outgoing.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
    reply.pipe(outgoing);
  }
}

function matches(match: Match, request: ProxiedRequest): boolean {
  if (typeof match === 'function') return match(request);
  return request.method !== 'GET' && match.test(`${request.method} ${request.path} ${request.body}`);
}

function failure(code: number, reason: string): object {
  return { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message: `${reason} by the fault proxy` };
}
