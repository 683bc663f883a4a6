import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import type { KubeObject } from '../src/model/wire.js';
import { hasSharedData, sharedData } from '../test/support/shared-data.js';
import type { Type } from './api.js';

export const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

export type Crd = KubeObject<{
  readonly group: string;
  readonly scope: string;
  readonly names: { readonly kind: string; readonly plural: string };
  readonly versions: readonly { readonly name: string; readonly served: boolean; readonly storage: boolean }[];
}>;

type Scope = 'Namespaced' | 'Cluster';

export function servedType({ spec }: Crd): Type {
  return {
    apiVersion: `${spec?.group}/${spec?.versions.find(({ served }) => served)?.name}`,
    kind: spec?.names.kind ?? '',
  };
}

/** A CRD that accepts any fields, with the status and scale subresources. */
export function minimalCrd({ apiVersion, kind }: Type, scope: Scope = 'Namespaced'): Crd {
  const [group = '', name = ''] = apiVersion.split('/');
  const plural = kind.toLowerCase() + (kind.endsWith('s') ? 'es' : 's');
  const version = {
    name,
    served: true,
    storage: true,
    schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    subresources: { status: {}, scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' } },
  };
  return {
    ...CRD,
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions: [version] },
  };
}

/** The project's own CRD when it is at hand, else a minimal one. It serves one version, as nothing here converts. */
export function foreignCrd(type: Type, scope: Scope): Crd {
  if (!hasSharedData) return minimalCrd(type, scope);
  const [group, version] = type.apiVersion.split('/');
  const path = sharedData(`crds/${group}_${type.kind.toLowerCase()}s.yaml`);
  const real = load(readFileSync(path, 'utf8')) as Required<Crd>;
  const versions = real.spec.versions
    .filter(({ name }) => name === version)
    .map((each) => ({ ...each, storage: true }));
  return { ...real, spec: { ...real.spec, versions } };
}
