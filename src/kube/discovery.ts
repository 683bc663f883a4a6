import { ClusterError, isClusterFault } from '../model/cluster.js';
import { bareKind, describeRef, type GroupKind, type ObjectRef } from '../model/wire.js';
import { notServedError } from './faults.js';
import type { Requests } from './requests.js';

/** How the server serves one kind. */
export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

interface ApiGroup {
  readonly versions?: readonly { readonly groupVersion: string }[];
  readonly preferredVersion?: { readonly groupVersion: string };
}

interface ApiResourceList {
  readonly resources?: readonly { readonly name: string; readonly kind: string; readonly namespaced: boolean }[];
}

/** Asks only about the group in question, so that a broken aggregated API cannot affect any other. */
export class Discovery {
  readonly #resources = new Map<GroupKind, Promise<Resource>>();

  constructor(private readonly requests: Requests) {}

  /** Only success is remembered: a CRD may be installed at any moment. */
  resolve(kind: GroupKind): Promise<Resource> {
    let resource = this.#resources.get(kind);
    if (!resource) {
      resource = this.#discover(kind);
      this.#resources.set(kind, resource);
      resource.catch(() => this.forget(kind));
    }
    return resource;
  }

  forget(kind: GroupKind): void {
    this.#resources.delete(kind);
  }

  async #discover(groupKind: GroupKind): Promise<Resource> {
    const kind = bareKind(groupKind);
    // A group's preferred version need not hold all of its kinds.
    for (const apiVersion of await this.#versionsOf(groupKind)) {
      const list = await this.#ask<ApiResourceList>(groupKind, versionPath(apiVersion));
      const found = list?.resources?.find((resource) => resource.kind === kind && !resource.name.includes('/'));
      if (found) return { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
    }
    throw notServedError(groupKind);
  }

  async #versionsOf(kind: GroupKind): Promise<Set<string>> {
    const name = kind.slice(bareKind(kind).length + 1);
    if (name === '') return new Set(['v1']);
    const group = await this.#ask<ApiGroup>(kind, `/apis/${segment(name)}`);
    const versions = [group?.preferredVersion ?? [], group?.versions ?? []].flat();
    return new Set(versions.map((version) => version.groupVersion));
  }

  async #ask<T>(kind: GroupKind, path: string): Promise<T | undefined> {
    try {
      return await this.requests.read<T>(`look up ${kind}`, { path });
    } catch (error) {
      if (!isClusterFault(error, 'NotServed', 'NotFound')) throw error;
      if (path !== versionPath('v1')) return undefined;
      // Every API server serves /api/v1. Treating this as NotServed would make a wrong address look like an empty
      // cluster.
      throw new ClusterError('Unavailable', "The server has no Kubernetes API. Check the kubeconfig's address.");
    }
  }
}

/** Without a namespace, the collection spans them all. */
export function collectionPath({ apiVersion, plural, namespaced }: Resource, namespace?: string): string {
  const scope = namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${versionPath(apiVersion)}${scope}/${segment(plural)}`;
}

export function objectPath(resource: Resource, ref: ObjectRef): string {
  requireNamespace(resource, ref);
  return `${collectionPath(resource, ref.namespace)}/${segment(ref.name)}`;
}

export function requireNamespace(resource: Resource, ref: ObjectRef): void {
  if (resource.namespaced && !ref.namespace)
    throw new ClusterError('Invalid', `${describeRef(ref)} needs a namespace.`);
}

function versionPath(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion.split('/').map(segment).join('/')}`;
}

function segment(name: string): string {
  // Escaping cannot make these names safe. Each would aim the request, perhaps a DELETE, at a collection or its parent.
  if (!name || name === '.' || name === '..' || name.includes('/')) {
    throw new ClusterError('Invalid', `"${name}" cannot be the name of anything in Kubernetes.`);
  }
  return encodeURIComponent(name);
}
