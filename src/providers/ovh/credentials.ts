import { createHash } from 'node:crypto';
import { z } from 'zod';
import { MINUTE, SECOND } from '../../api/duration.js';
import type { Clock } from '../../model/clock.js';
import { ProviderError } from '../../model/provider.js';
import { expectShape, faultOfStatus, type HttpReply, type HttpRequest, retryAfterOf, send } from '../cloud/http.js';
import type { ProviderContext } from '../context.js';

export interface Endpoint {
  readonly api: string;
  readonly token: string;
}

export interface Credentials {
  headersFor(request: HttpRequest): Promise<Record<string, string>>;
  /** Drops the token or the measured clock skew. */
  forget(): void;
}

const TOKEN_MARGIN = MINUTE;
const tokenReply = z.object({ access_token: z.string(), expires_in: z.number() });

/** Reads the variables that OVH's own clients read. */
export function credentialsOf(endpoint: Endpoint, { env, clock }: ProviderContext): Credentials {
  // A Secret made with `echo` ends in a newline.
  const read = (name: string): string => env[`OVH_${name}`]?.trim() ?? '';
  const client = { id: read('CLIENT_ID'), secret: read('CLIENT_SECRET') };
  const keys = { key: read('APPLICATION_KEY'), secret: read('APPLICATION_SECRET'), consumer: read('CONSUMER_KEY') };
  const isOnly = (chosen: object, other: object): boolean =>
    Object.values(chosen).every(Boolean) && !Object.values(other).some(Boolean);
  if (isOnly(client, keys)) return oauth2(endpoint, client, clock);
  if (isOnly(keys, client)) return signatures(endpoint, keys, clock);
  throw new ProviderError(
    'Denied',
    'OVH credentials: set either OVH_CLIENT_ID and OVH_CLIENT_SECRET, or OVH_APPLICATION_KEY, OVH_APPLICATION_SECRET and OVH_CONSUMER_KEY',
  );
}

function signatures(
  endpoint: Endpoint,
  keys: { key: string; secret: string; consumer: string },
  clock: Clock,
): Credentials {
  let skew: number | undefined;
  const measureSkew = async (): Promise<number> => {
    const what = 'OVH GET /auth/time';
    const reply = await send(clock, { what, method: 'GET', url: `${endpoint.api}/auth/time` });
    if (!reply.ok) throw refusal(what, reply, clock);
    return expectShape(what, z.number(), reply.json) * SECOND - clock.now();
  };
  return {
    async headersFor({ method, url, body = '' }) {
      skew ??= await measureSkew();
      const timestamp = String(Math.floor((clock.now() + skew) / SECOND));
      const signed = [keys.secret, keys.consumer, method, url, body, timestamp].join('+');
      return {
        'X-Ovh-Application': keys.key,
        'X-Ovh-Consumer': keys.consumer,
        'X-Ovh-Timestamp': timestamp,
        'X-Ovh-Signature': `$1$${createHash('sha1').update(signed).digest('hex')}`,
      };
    },
    forget() {
      skew = undefined;
    },
  };
}

function oauth2(endpoint: Endpoint, client: { id: string; secret: string }, clock: Clock): Credentials {
  let token: { value: string; expires: number } | undefined;
  const fetchToken = async (): Promise<{ value: string; expires: number }> => {
    const what = 'OVH token for OVH_CLIENT_ID';
    const form = { grant_type: 'client_credentials', scope: 'all', client_id: client.id, client_secret: client.secret };
    const reply = await send(clock, {
      what,
      method: 'POST',
      url: endpoint.token,
      headers: { 'Content-Type': 'application/x-www-form-urlencoded' },
      body: new URLSearchParams(form).toString(),
    });
    if (!reply.ok) throw refusal(what, reply, clock);
    const granted = expectShape(what, tokenReply, reply.json);
    return { value: granted.access_token, expires: clock.now() + granted.expires_in * SECOND - TOKEN_MARGIN };
  };
  return {
    async headersFor() {
      if (!token || token.expires <= clock.now()) token = await fetchToken();
      return { Authorization: `Bearer ${token.value}` };
    },
    forget() {
      token = undefined;
    },
  };
}

/** The body is left out, since it may repeat what was sent. */
function refusal(what: string, { status, headers }: HttpReply, clock: Clock): ProviderError {
  const retryAfter = retryAfterOf(headers.get('Retry-After'), clock.now());
  return new ProviderError(faultOfStatus(status), `${what}: HTTP ${status}`, { retryAfter });
}
