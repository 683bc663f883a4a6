import { createHash } from 'node:crypto';
import type { KubeObject, Labels } from '../../src/model/wire.js';
import { type MetaOptions, object, ownerReference } from '../../test/support/objects.js';
import { type Crd, minimalCrd } from '../crds.js';

export const PROMETHEUS = { apiVersion: 'monitoring.coreos.com/v1', kind: 'Prometheus' };
export const ALERTMANAGER = { apiVersion: 'monitoring.coreos.com/v1', kind: 'Alertmanager' };
export const STATEFUL_SET = { apiVersion: 'apps/v1', kind: 'StatefulSet' };
export const INPUT_HASH = 'prometheus-operator-input-hash';

interface MonitorSpec {
  readonly replicas?: number;
  /** Only a Prometheus has shards. */
  readonly shards?: number;
  readonly paused?: boolean;
  readonly podMetadata?: { readonly labels?: Labels; readonly annotations?: Labels };
  readonly resources?: { readonly requests?: Labels };
  readonly nodeSelector?: Labels;
  readonly tolerations?: readonly object[];
  readonly affinity?: object;
  readonly priorityClassName?: string;
  readonly storage?: { readonly volumeClaimTemplate?: { readonly spec: object } };
  readonly persistentVolumeClaimRetentionPolicy?: { readonly whenScaled?: string; readonly whenDeleted?: string };
}

/** A Prometheus or an Alertmanager. */
export type Monitor = KubeObject<MonitorSpec, object>;

export const prometheus = (id: string, spec: MonitorSpec = {}, options: MetaOptions = {}) =>
  object(PROMETHEUS.apiVersion, PROMETHEUS.kind, id, { ...options, spec }) as Monitor;

export const alertmanager = (id: string, spec: MonitorSpec = {}, options: MetaOptions = {}) =>
  object(ALERTMANAGER.apiVersion, ALERTMANAGER.kind, id, { ...options, spec }) as Monitor;

/** Scaling a Prometheus changes its shards, while scaling an Alertmanager changes its replicas. */
export function monitorCrds(): Crd[] {
  const crd = minimalCrd(PROMETHEUS) as Required<Crd>;
  const scale = { specReplicasPath: '.spec.shards', statusReplicasPath: '.status.shards' };
  const versions = crd.spec.versions.map((version) => ({ ...version, subresources: { status: {}, scale } }));
  return [{ ...crd, spec: { ...crd.spec, versions } }, minimalCrd(ALERTMANAGER)];
}

/** The operator reads zero shards as one, so a Prometheus that is scaled to zero keeps running. */
export const shardsOf = ({ spec }: Monitor): number[] => [...Array(Math.max(1, spec?.shards ?? 1)).keys()];

export const statefulSetName = ({ kind, metadata }: Monitor, shard: number): string =>
  `${kind.toLowerCase()}-${metadata.name}${shard > 0 ? `-shard-${shard}` : ''}`;

export function podLabelsOf({ kind, metadata: { name } }: Monitor): Labels {
  const app = kind.toLowerCase();
  return {
    'app.kubernetes.io/name': app,
    'app.kubernetes.io/instance': name,
    'app.kubernetes.io/managed-by': 'prometheus-operator',
    [app]: name,
  };
}

/** What the operator writes for one shard. Labels and annotations are added to the existing ones, and none is removed. */
export function statefulSetFor(monitor: Monitor, shard: number, existing?: KubeObject): KubeObject {
  const { namespace, generation, labels, annotations } = monitor.metadata;
  const copied = Object.entries(annotations ?? {}).filter(([key]) => !key.startsWith('kubectl.kubernetes.io/'));
  // The existing spec is an input, which is how the operator notices and undoes a change to it.
  const inputs = JSON.stringify([generation, labels, annotations, existing?.spec]);
  const hash = createHash('sha256').update(inputs).digest('hex');
  const spec = statefulSetSpec(monitor, shard);
  const metadata = {
    name: statefulSetName(monitor, shard),
    namespace,
    resourceVersion: existing?.metadata.resourceVersion,
    labels: { ...existing?.metadata.labels, ...labels, ...spec.selector.matchLabels },
    annotations: { ...existing?.metadata.annotations, ...Object.fromEntries(copied), [INPUT_HASH]: hash },
    ownerReferences: [ownerReference(monitor)],
  };
  return { ...STATEFUL_SET, metadata, spec };
}

function statefulSetSpec(monitor: Monitor, shard: number) {
  const { replicas = 1, podMetadata, resources, storage, persistentVolumeClaimRetentionPolicy } = monitor.spec ?? {};
  const { nodeSelector, tolerations, affinity, priorityClassName } = monitor.spec ?? {};
  const app = monitor.kind.toLowerCase();
  const isPrometheus = monitor.kind === PROMETHEUS.kind;
  const shardLabels = {
    'operator.prometheus.io/name': monitor.metadata.name,
    'operator.prometheus.io/shard': `${shard}`,
  };
  const matchLabels = { ...podLabelsOf(monitor), ...(isPrometheus ? shardLabels : {}) };
  const requests = { ...(isPrometheus ? {} : { memory: '200Mi' }), ...resources?.requests };
  const containers = [
    { name: app, image: `example.invalid/${app}`, resources: { requests } },
    {
      name: 'config-reloader',
      image: 'example.invalid/prometheus-config-reloader',
      resources: { requests: { cpu: '10m', memory: '50Mi' } },
    },
  ];
  const data = `${statefulSetName(monitor, 0)}-db`;
  const claim = storage?.volumeClaimTemplate;
  const volumes = claim ? [] : [{ name: data, emptyDir: {} }];
  return {
    replicas,
    serviceName: `${app}-operated`,
    podManagementPolicy: 'Parallel',
    selector: { matchLabels },
    persistentVolumeClaimRetentionPolicy,
    volumeClaimTemplates: claim && [
      { metadata: { name: data }, spec: { accessModes: ['ReadWriteOnce'], ...claim.spec } },
    ],
    template: {
      metadata: { labels: { ...podMetadata?.labels, ...matchLabels }, annotations: podMetadata?.annotations },
      spec: { containers, volumes, nodeSelector, tolerations, affinity, priorityClassName },
    },
  };
}
