import { readFileSync, statSync } from 'node:fs';

export interface Write {
  readonly user: string;
  readonly verb: 'create' | 'update' | 'patch' | 'delete' | 'deletecollection';
  /** As in RBAC: `nodes`, `pods/eviction`. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly code: number;
  readonly at: number;
  readonly body?: unknown;
}

/** The writes that the API server has logged since the last `clear`. */
export class AuditLog {
  #start = 0;

  constructor(private readonly path: string) {}

  clear(): void {
    this.#start = statSync(this.path).size;
  }

  writes(user: string): Write[] {
    const lines = readFileSync(this.path).subarray(this.#start).toString().split('\n');
    return lines
      .slice(0, -1)
      .filter((line) => line.startsWith('{"kind":"Event","apiVersion":"audit.k8s.io'))
      .map(toWrite)
      .filter((write) => write.user === user);
  }
}

function toWrite(line: string): Write {
  const { user, verb, objectRef = {}, responseStatus, requestReceivedTimestamp, requestObject } = JSON.parse(line);
  return {
    user: user.username,
    verb,
    resource: [objectRef.resource, objectRef.subresource].filter(Boolean).join('/'),
    namespace: objectRef.namespace,
    name: objectRef.name,
    code: responseStatus?.code,
    at: Date.parse(requestReceivedTimestamp),
    body: requestObject,
  };
}
