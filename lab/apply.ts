import type { KubeObject } from '../src/model/wire.js';
import { type Api, ignoring } from './api.js';
import { CRD, type Crd, servedType } from './crds.js';
import { eventually } from './eventually.js';

const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };

/** What others refer to is applied first, in this order. */
const FIRST = ['CustomResourceDefinition', 'Namespace', 'PriorityClass', 'Node'];

export function inApplyOrder(objects: readonly KubeObject[]): KubeObject[] {
  return [
    ...FIRST.flatMap((first) => objects.filter(({ kind }) => kind === first)),
    ...objects.filter(({ kind }) => !FIRST.includes(kind)),
  ];
}

/** The test builders fill in what only the server may set. */
export function withoutServerFields(object: KubeObject): KubeObject {
  const { uid: _uid, resourceVersion: _version, creationTimestamp: _created, ...metadata } = object.metadata;
  return { ...object, metadata };
}

/** Server-side apply of one object, its namespace if that is missing, and its status if it has one. */
export async function applyObject(api: Api, object: KubeObject): Promise<void> {
  const apply = () => api.apply(withoutServerFields(object));
  if (!(await apply().catch(ignoring(404)))) {
    await ensureNamespace(api, object.metadata.namespace ?? 'default');
    await apply();
  }
  if (object.kind === CRD.kind) await untilServed(api, object as Crd);
  else if (object.status) await api.patch(object, { status: object.status }, 'status').catch(ignoring(404));
}

export async function ensureNamespace(api: Api, name: string): Promise<void> {
  await api.create({ ...NAMESPACE, metadata: { name } }).catch(ignoring(409));
}

async function untilServed(api: Api, crd: Crd): Promise<void> {
  await eventually(() => api.list(servedType(crd)));
  // Clients that ask which version is preferred read a document that is updated separately.
  await eventually(() => api.send('GET', `/apis/${crd.spec?.group}`));
}
