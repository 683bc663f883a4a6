import type { z } from 'zod';
import { SECOND } from '../../api/duration.js';
import { messageOf } from '../../api/errors.js';
import type { Clock } from '../../model/clock.js';
import { ProviderError, type ProviderFault } from '../../model/provider.js';
import { withTimeout } from './waiting.js';

const LONGEST_DETAIL = 400;

export interface HttpRequest {
  /** Names the call in messages. */
  readonly what: string;
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
}

export interface HttpReply {
  readonly ok: boolean;
  readonly status: number;
  readonly headers: Headers;
  /** Absent when the body is not JSON, as with a gateway's error page. */
  readonly json: unknown;
}

/** Never follows a redirect, which would carry credentials to a host that nobody chose. */
export function send(clock: Clock, { what, url, ...init }: HttpRequest): Promise<HttpReply> {
  return withTimeout(clock, what, async (signal) => {
    try {
      const response = await fetch(url, { ...init, redirect: 'manual', signal });
      const { ok, status, headers } = response;
      return { ok, status, headers, json: parseJson(await response.text()) };
    } catch (error) {
      // Only the network error in `cause` is quoted. The error for a malformed header would include the credential.
      const reason = error instanceof Error && error.cause ? messageOf(error.cause) : 'the request could not be sent';
      throw new ProviderError('Unavailable', `${what}: ${reason}`);
    }
  });
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Validates a reply. Pool sizes are computed from replies, so an unexpected one must fail the call. */
export function expectShape<T>(what: string, schema: z.ZodType<T>, json: unknown): T {
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join('.') || 'the body';
  throw new ProviderError('Unavailable', `${what}: the reply is not what the API documents, at ${field}`);
}

/** A template tag that keeps each value inside one path segment. */
export function path(parts: TemplateStringsArray, ...segments: string[]): string {
  return String.raw(parts, ...segments.map(encodeSegment));
}

function encodeSegment(segment: string): string {
  // URL parsers resolve dot segments even when they are percent-encoded.
  if (/^\.{0,2}$/.test(segment)) throw new ProviderError('NotFound', `"${segment}" is not a name`);
  return encodeURIComponent(segment);
}

export function faultOfStatus(status: number): ProviderFault {
  if (status === 404) return 'NotFound';
  if (status === 409 || status === 412) return 'Busy';
  if (status === 429) return 'Throttled';
  return status >= 400 && status < 500 && status !== 408 ? 'Denied' : 'Unavailable';
}

/** `Retry-After` holds seconds or an HTTP date. */
export function retryAfterOf(header: string | null | undefined, now: number): number | undefined {
  if (!header) return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - now;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

/** Shortens a cloud's error message to fit a status condition. */
export function brief(text: string): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > LONGEST_DETAIL ? `${line.slice(0, LONGEST_DETAIL)}…` : line;
}

/** For a call about an instance that may have gone since it was listed. */
export function unlessNotFound<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (error instanceof ProviderError && error.fault === 'NotFound') return undefined;
    throw error;
  });
}
