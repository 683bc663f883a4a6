import { messageOf } from '../api/errors.js';
import { ClusterError, type ClusterFault } from '../model/cluster.js';
import type { GroupKind } from '../model/wire.js';

/** The body with which the API server refuses a request or ends a watch. */
export interface Status {
  readonly code: number;
  readonly message: string;
  readonly details?: {
    readonly name?: string;
    readonly kind?: string;
    readonly causes?: readonly { readonly reason?: string; readonly message?: string }[];
  };
}

const MAX_QUOTED = 200;
const MAX_MESSAGE = 400;

/** Also accepts plain text or HTML, which is how proxies and load balancers refuse. */
export function parseStatus(code: number, body: string): Status {
  try {
    const status = JSON.parse(body) as Status;
    if (typeof status.message === 'string') return { ...status, code, message: withoutQuotedObject(status.message) };
  } catch {}
  return { code, message: body.replace(/\s+/g, ' ').trim().slice(0, MAX_QUOTED) || `HTTP ${code}` };
}

/**
 * Validation and admission errors may quote the refused object, or a diff of it, with its environment values. The
 * message goes to logs, events and statuses, so it is cut where such a quotation starts, and quoted values are removed.
 */
function withoutQuotedObject(message: string): string {
  const start = message.search(/\{|@@ |map\[|\n\s*(?:apiVersion|env):/);
  const text = (start < 0 ? message : `${message.slice(0, start)} …`)
    .replace(/(value: )"(?:[^"\\]|\\.)*"?/g, '$1"…"')
    .replace(/\s+/g, ' ')
    .trim();
  return text.length > MAX_MESSAGE ? `${[...text.slice(0, 2 * MAX_MESSAGE)].slice(0, MAX_MESSAGE).join('')} …` : text;
}

export function hasCause(status: Status, reason: string): boolean {
  return status.details?.causes?.some((cause) => cause.reason === reason) ?? false;
}

/** `action` completes "Cannot ...", as in "list pods". */
export function statusError(action: string, status: Status): ClusterError {
  const [fault, explanation] = diagnose(status);
  return new ClusterError(fault, `Cannot ${action}: ${explanation}`);
}

function diagnose(status: Status): [ClusterFault, string] {
  const { code, message, details } = status;
  if (code === 401) {
    return ['Forbidden', 'the cluster rejected the credentials. Log in again, or choose another --context.'];
  }
  if (code === 403) {
    const lacksRight = / cannot \w+ (resource|path) /.test(message);
    return ['Forbidden', lacksRight ? `${message}. Grant that right in a role bound to that user.` : message];
  }
  if (code === 404 && details?.kind === 'namespaces') {
    return ['NotFound', `${message}. Create it with "kubectl create namespace ${details.name}".`];
  }
  // A 404 for a missing object names the object in `details`. A 404 for an unknown path does not.
  if (code === 404) return [details?.name ? 'NotFound' : 'NotServed', message];
  // A resource version that the server no longer has, or does not have yet, is a failed precondition too.
  if (code === 409 || code === 410 || hasCause(status, 'ResourceVersionTooLarge')) return ['Conflict', message];
  if (code === 429) return ['Throttled', `the API server is overloaded (${message}). Try again later.`];
  if (code >= 400 && code < 500 && code !== 408) return ['Invalid', message];
  return ['Unavailable', `the API server answered ${code} (${message}). Check its health, and try again.`];
}

export function notServedError(kind: GroupKind): ClusterError {
  const fix = kind.endsWith('.ebbtide.dev')
    ? 'Install the CRDs with "ebbtide crds | kubectl apply --server-side -f -".'
    : 'Check that its CRD is installed.';
  return new ClusterError('NotServed', `The cluster does not serve ${kind}. ${fix}`);
}

export function networkError(server: string, error: unknown): ClusterError {
  const code = codeOf(error);
  // Failing on every address of a host gives an error with a code and no message.
  const reason = messageOf(error).trim() || code;
  const message = /CERT|SIGNATURE|ISSUER/.test(code)
    ? `Cannot trust the cluster at ${server}: ${reason}. ` +
      "Check the kubeconfig's certificate-authority, or fetch the kubeconfig again."
    : `Cannot reach the cluster at ${server}: ${reason}. ` +
      'Check that it is up and reachable from here, or choose another --context.';
  return new ClusterError('Unavailable', message, { cause: error });
}

/** The peer dropped an open socket, as happens when a kept-alive one is reused just too late. */
export function isReset(error: unknown): boolean {
  return error instanceof ClusterError && ['ECONNRESET', 'EPIPE'].includes(codeOf(error.cause));
}

function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}
