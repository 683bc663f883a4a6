import { type Meta, reduceMeta } from './meta.js';
import type { KubeObject, Labels } from './wire.js';

export interface Service extends Meta {
  readonly selector: Labels | undefined;
  /** The `externalTrafficPolicy` of a LoadBalancer or NodePort Service. Undefined for other types. */
  readonly externalTraffic: 'Cluster' | 'Local' | undefined;
}

type WireService = KubeObject<{
  readonly selector?: Labels;
  readonly type?: string;
  readonly externalTrafficPolicy?: 'Cluster' | 'Local';
}>;

export function reduceService(object: KubeObject): Service {
  const { spec } = object as WireService;
  const isExternal = spec?.type === 'LoadBalancer' || spec?.type === 'NodePort';
  return Object.assign(reduceMeta(object, 'default'), {
    selector: spec?.selector,
    externalTraffic: isExternal ? (spec.externalTrafficPolicy ?? 'Cluster') : undefined,
  });
}

interface ServiceRef {
  readonly namespace: string;
  readonly name: string;
}

interface WireWebhook {
  readonly clientConfig?: { readonly service?: ServiceRef };
}

type WireBackend = KubeObject<{
  readonly service?: ServiceRef | null;
  readonly conversion?: { readonly webhook?: WireWebhook };
}> & { readonly webhooks?: readonly WireWebhook[] };

/** A webhook configuration, APIService or CustomResourceDefinition: something that makes the API server call a Service. */
export interface Backend extends Meta {
  readonly services: readonly ServiceRef[];
}

export function reduceBackend(object: KubeObject): Backend {
  const { spec, webhooks = [] } = object as WireBackend;
  const services = [
    spec?.service,
    ...[...webhooks, spec?.conversion?.webhook].map((hook) => hook?.clientConfig?.service),
  ];
  return Object.assign(reduceMeta(object), { services: services.flatMap((service) => service ?? []) });
}
