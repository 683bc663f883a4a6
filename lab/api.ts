import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import type { KubeObject } from '../src/model/wire.js';

export interface Endpoint {
  readonly server: string;
  readonly ca: string;
  readonly token: string;
}

export interface Type {
  readonly apiVersion: string;
  readonly kind: string;
}

/** Enough of an object to find it. */
export interface Named extends Type {
  readonly metadata: { readonly name: string; readonly namespace?: string; readonly uid?: string };
}

interface Resource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

/** A reply with a status of 300 or more. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof ApiError && statuses.includes(error.status);

/** For `.catch`: turns these replies into `undefined`. */
export const ignoring =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!hasStatus(error, ...statuses)) throw error;
  };

/** The simulated world's own client. It shares nothing with src/kube, so a fault there cannot hide itself. */
export class Api {
  readonly #agent: Agent;
  readonly #resources = new Map<string, Resource>();

  constructor(private readonly endpoint: Endpoint) {
    this.#agent = new Agent({ ca: endpoint.ca, keepAlive: true });
  }

  open(method: string, path: string, body?: unknown, type = 'application/json'): Promise<IncomingMessage> {
    const payload = Buffer.from(body === undefined ? '' : JSON.stringify(body));
    const headers = {
      authorization: `Bearer ${this.endpoint.token}`,
      'content-type': type,
      'content-length': payload.length,
    };
    return new Promise((resolve, reject) => {
      request(this.endpoint.server + path, { method, headers, agent: this.#agent }, resolve)
        .on('error', reject)
        .end(payload);
    });
  }

  async send<T>(method: string, path: string, body?: unknown, type?: string): Promise<T> {
    const response = await this.open(method, path, body, type);
    const reply = await text(response);
    const status = response.statusCode ?? 0;
    if (status >= 300) throw new ApiError(status, `${method} ${path}: ${status} ${reply}`);
    return response.headers['content-type']?.includes('json') ? JSON.parse(reply) : (reply as T);
  }

  async resource({ apiVersion, kind }: Type): Promise<Resource> {
    const key = `${apiVersion}/${kind}`;
    if (!this.#resources.has(key)) {
      const { resources } = await this.send<{ resources: Resource[] }>('GET', rootOf(apiVersion));
      for (const each of resources)
        if (!each.name.includes('/')) this.#resources.set(`${apiVersion}/${each.kind}`, each);
    }
    const resource = this.#resources.get(key);
    if (!resource) throw new ApiError(404, `The lab does not serve ${kind} in ${apiVersion}`);
    return resource;
  }

  async collectionPath(type: Type, namespace?: string): Promise<string> {
    const { name, namespaced } = await this.resource(type);
    return `${rootOf(type.apiVersion)}${namespaced && namespace ? `/namespaces/${namespace}` : ''}/${name}`;
  }

  async path(object: Named): Promise<string> {
    return `${await this.collectionPath(object, object.metadata.namespace ?? 'default')}/${object.metadata.name}`;
  }

  async get<T extends KubeObject>(object: Named): Promise<T | undefined> {
    return this.send<T>('GET', await this.path(object)).catch(ignoring(404));
  }

  async list<T extends KubeObject>(type: Type, query = ''): Promise<T[]> {
    const { items } = await this.send<{ items: T[] }>('GET', `${await this.collectionPath(type)}?${query}`);
    return items.map((item) => ({ ...item, ...type }));
  }

  async create<T extends KubeObject>(object: T): Promise<T> {
    return this.send('POST', await this.collectionPath(object, object.metadata.namespace ?? 'default'), object);
  }

  async apply<T extends KubeObject>(object: T): Promise<T> {
    const path = `${await this.path(object)}?fieldManager=lab&force=true`;
    return this.send('PATCH', path, object, 'application/apply-patch+yaml');
  }

  async patch<T extends KubeObject>(object: Named, patch: object, subresource?: 'status'): Promise<T> {
    const path = (await this.path(object)) + (subresource ? `/${subresource}` : '');
    return this.send('PATCH', path, patch, 'application/merge-patch+json');
  }

  async delete(object: Named, options: object = {}): Promise<void> {
    const body = { preconditions: { uid: object.metadata.uid }, ...options };
    await this.send('DELETE', await this.path(object), body).catch(ignoring(404, 409));
  }

  /** Does nothing when a PDB refuses the eviction. */
  async evict(pod: Named): Promise<void> {
    const { name, namespace, uid } = pod.metadata;
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
    const body = { ...eviction, deleteOptions: { preconditions: { uid } } };
    await this.send('POST', `${await this.path(pod)}/eviction`, body).catch(ignoring(404, 409, 429));
  }

  close(): void {
    this.#agent.destroy();
  }
}

const rootOf = (apiVersion: string): string => (apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`);
