import { z } from 'zod';
import type { Clock } from '../../model/clock.js';
import { refuseUnlessLeading } from '../../model/leading.js';
import { ProviderError, type ProviderFault } from '../../model/provider.js';
import {
  brief,
  expectShape,
  faultOfStatus,
  type HttpReply,
  type HttpRequest,
  retryAfterOf,
  send,
} from '../cloud/http.js';
import type { ProviderContext } from '../context.js';
import { type Credentials, credentialsOf, type Endpoint } from './credentials.js';

const ENDPOINTS = {
  eu: { api: 'https://eu.api.ovh.com/1.0', token: 'https://www.ovh.com/auth/oauth2/token' },
  ca: { api: 'https://ca.api.ovh.com/1.0', token: 'https://ca.ovh.com/auth/oauth2/token' },
  us: { api: 'https://api.us.ovhcloud.com/1.0', token: 'https://us.ovhcloud.com/auth/oauth2/token' },
} as const;

type Region = keyof typeof ENDPOINTS;

const errorBody = z.object({ message: z.string().catch(''), errorCode: z.string().catch('') });

/** `OVH_ENDPOINT` wins when it is a URL. A name in it, such as `ovh-eu`, is meant for other clients. */
export function endpointOf(region: Region, env: ProviderContext['env']): Endpoint {
  const api = env.OVH_ENDPOINT?.trim().replace(/\/+$/, '') ?? '';
  if (!URL.canParse(api)) return ENDPOINTS[region];
  const known = Object.values(ENDPOINTS).find((endpoint) => endpoint.api === api);
  return known ?? { api, token: new URL('/auth/oauth2/token', api).href };
}

export class OvhClient {
  readonly #endpoint: Endpoint;
  readonly #credentials: Credentials;
  readonly #clock: Clock;
  readonly #mayWrite: ProviderContext['mayWrite'];

  constructor(region: Region, context: ProviderContext) {
    this.#endpoint = endpointOf(region, context.env);
    this.#credentials = credentialsOf(this.#endpoint, context);
    this.#clock = context.clock;
    this.#mayWrite = context.mayWrite;
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return (await this.#page(path, schema)).body;
  }

  /** Reads every page. A list that was cut short would make running nodes look like size that was never delivered. */
  async list<T>(path: string, schema: z.ZodType<T>): Promise<T[]> {
    const items: T[] = [];
    const cursors = new Set<string | undefined>();
    let cursor: string | undefined;
    do {
      if (cursors.has(cursor)) throw new ProviderError('Unavailable', `OVH GET ${path}: the pages never end`);
      cursors.add(cursor);
      const page = await this.#page(path, z.array(schema), cursor);
      items.push(...page.body);
      cursor = page.next;
    } while (cursor);
    return items;
  }

  async put(path: string, body: object): Promise<void> {
    const request = { ...this.#request('PUT', path), body: JSON.stringify(body) };
    this.#bodyOf(request, await this.#write(request));
  }

  /** Resolves with false when the credentials do not have the right to make this call. */
  async deleteIfAllowed(path: string): Promise<boolean> {
    const request = this.#request('DELETE', path);
    const reply = await this.#write(request);
    if (reply.status !== 403) this.#bodyOf(request, reply);
    return reply.ok;
  }

  async #page<T>(path: string, schema: z.ZodType<T>, cursor?: string): Promise<{ body: T; next?: string }> {
    const request = { ...this.#request('GET', path), headers: cursor ? { 'X-Pagination-Cursor': cursor } : undefined };
    let reply = await this.#send(request);
    if (isStale(reply)) reply = await this.#send(request);
    const body = expectShape(request.what, schema, this.#bodyOf(request, reply));
    return { body, next: reply.headers.get('X-Pagination-Cursor-Next') ?? undefined };
  }

  /** A write is never retried, because the pool state that it was checked against would be stale by then. */
  async #write(request: HttpRequest): Promise<HttpReply> {
    refuseUnlessLeading(this.#mayWrite);
    const reply = await this.#send(request);
    if (isStale(reply)) throw new ProviderError('Unavailable', `${request.what}: the token or timestamp had expired`);
    return reply;
  }

  #request(method: HttpRequest['method'], path: string): HttpRequest {
    // The signature covers the URL as it goes on the wire.
    return { what: `OVH ${method} ${path}`, method, url: new URL(this.#endpoint.api + path).href };
  }

  async #send(request: HttpRequest): Promise<HttpReply> {
    const credentials = await this.#credentials.headersFor(request);
    const headers = { 'Content-Type': 'application/json', ...request.headers, ...credentials };
    const reply = await send(this.#clock, { ...request, headers });
    if (isStale(reply)) this.#credentials.forget();
    return reply;
  }

  #bodyOf({ what }: HttpRequest, reply: HttpReply): unknown {
    if (reply.ok) return reply.json;
    const message = errorBody.safeParse(reply.json).data?.message ?? '';
    const query = reply.headers.get('X-Ovh-QueryID');
    const detail = brief(`HTTP ${reply.status} ${message}`) + (query ? ` (query ${query})` : '');
    const retryAfter = retryAfterOf(reply.headers.get('Retry-After'), this.#clock.now());
    throw new ProviderError(faultOf(reply.status, message), `${what}: ${detail}`, { retryAfter });
  }
}

function isStale({ status, json }: HttpReply): boolean {
  return status === 401 || errorBody.safeParse(json).data?.errorCode === 'QUERY_TIME_OUT';
}

/** OVH's HTTP errors have no code for a quota or a stock-out, so their wording is all there is to go by. */
function faultOf(status: number, message: string): ProviderFault {
  if (status === 429 || status === 404) return faultOfStatus(status);
  if (/quota/i.test(message)) return 'Quota';
  if (/out of stock|no valid host|flavor.* (not |un)available/i.test(message)) return 'NoCapacity';
  return faultOfStatus(status);
}
