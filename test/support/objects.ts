import { GPU, type Node, type Pod, type Taint, type Toleration, ZONE_LABEL } from '../../lab/kinds.js';
import { POD_SCRIPT, scriptAnnotations } from '../../lab/kubelet/script.js';
import { type OwnershipRecord, RECORD_ANNOTATION, serializeRecord } from '../../src/model/record.js';
import type { KubeObject, Labels, OwnerReference } from '../../src/model/wire.js';

/** Builders of objects as the API server sends them. `lab.apply` drops the fields that only the server may set. */

export const CREATED = '2026-01-01T00:00:00Z';

type Instant = string | number;
type Quantity = string | number;

export interface MetaOptions {
  labels?: Labels;
  annotations?: Labels;
  created?: Instant;
  /** The lab's garbage collector deletes an object whose owner is made up, so there let the real owner make it. */
  owner?: KubeObject;
  /** Laid over the built `metadata`, `spec` and `status`, one level deep. */
  metadata?: object;
  spec?: object;
  status?: object;
}

const timestamp = (instant: Instant = CREATED) => new Date(instant).toISOString().replace(/\.\d+Z$/, 'Z');

export function ownerReference({ apiVersion, kind, metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? '', controller: true };
}

/** The options for an object that carries ebbtide's record. */
export const recorded = (record: Omit<OwnershipRecord, 'v'>) => ({
  annotations: { [RECORD_ANNOTATION]: serializeRecord({ v: 1, ...record }) },
});

/** Any kind. `id` is `name` or `namespace/name`. */
export function object(apiVersion: string, kind: string, id: string, options: MetaOptions = {}): KubeObject {
  const [name = '', namespace] = id.split('/').reverse();
  const metadata = {
    name,
    namespace,
    uid: `${kind.toLowerCase()}-${id.replace('/', '-')}`,
    resourceVersion: '1',
    generation: 1,
    creationTimestamp: timestamp(options.created),
    labels: options.labels,
    annotations: options.annotations,
    ownerReferences: options.owner && [ownerReference(options.owner)],
    ...options.metadata,
  };
  // The round trip drops what is undefined, as the wire does.
  return JSON.parse(JSON.stringify({ apiVersion, kind, metadata, spec: options.spec, status: options.status }));
}

const namespaced = (id: string) => (id.includes('/') ? id : `default/${id}`);
const nameOf = (id: string) => id.slice(id.indexOf('/') + 1);

export const namespace = (name: string, options: MetaOptions = {}) =>
  object('v1', 'Namespace', name, { ...options, labels: { 'kubernetes.io/metadata.name': name, ...options.labels } });

export interface NodeOptions extends MetaOptions {
  cpu?: Quantity;
  memory?: Quantity;
  pods?: number;
  /** Other resources, such as GPUs. */
  allocatable?: Labels;
  taints?: readonly Taint[];
  providerId?: string;
  zone?: string;
  ready?: boolean;
}

/** Ready, with 4 CPUs and 16Gi. */
export function node(name: string, options: NodeOptions = {}) {
  const { cpu = 4, memory = '16Gi', pods = 110, ready = true } = options;
  const allocatable = { cpu: `${cpu}`, memory: `${memory}`, pods: `${pods}`, ...options.allocatable };
  const conditions = [
    { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: timestamp(options.created) },
  ];
  return object('v1', 'Node', name, {
    ...options,
    labels: {
      'kubernetes.io/hostname': name,
      'kubernetes.io/os': 'linux',
      'kubernetes.io/arch': 'amd64',
      ...(options.zone && { [ZONE_LABEL]: options.zone }),
      ...options.labels,
    },
    spec: { providerID: options.providerId ?? `lab://${name}`, taints: options.taints, ...options.spec },
    status: { allocatable, capacity: allocatable, conditions, ...options.status },
  }) as Node;
}

interface TemplateOptions extends MetaOptions {
  cpu?: Quantity;
  memory?: Quantity;
  gpus?: number;
  /** The names of the claims that it mounts. */
  claims?: readonly string[];
  /** Its `terminationGracePeriodSeconds`. */
  gracePeriod?: number;
  nodeSelector?: Labels;
  tolerations?: readonly Toleration[];
  /** Laid over the pod's spec. */
  podSpec?: object;
  podAnnotations?: Labels;
  /** For the lab's kubelets, in seconds; `Infinity` is never, but no pod outlasts its grace period. */
  readyAfter?: number;
  runFor?: number;
  terminateAfter?: number;
}

function template(labels: Labels | undefined, options: TemplateOptions, spec: object = {}) {
  const { cpu = '100m', memory = '128Mi', nodeSelector, tolerations } = options;
  const script = scriptAnnotations(POD_SCRIPT, options);
  const annotations =
    Object.keys(script).length > 0 ? { ...script, ...options.podAnnotations } : options.podAnnotations;
  const limits = options.gpus ? { [GPU]: `${options.gpus}` } : undefined;
  const resources = { requests: { cpu: `${cpu}`, memory: `${memory}`, ...limits }, limits };
  const containers = [{ name: 'main', image: 'example.invalid/app', resources }];
  const volumes = options.claims?.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }));
  return {
    metadata: { labels, annotations },
    spec: {
      containers,
      volumes,
      terminationGracePeriodSeconds: options.gracePeriod,
      nodeSelector,
      tolerations,
      ...spec,
      ...options.podSpec,
    },
  };
}

export interface PodOptions extends TemplateOptions {
  node?: string;
  phase?: 'Pending' | 'Running' | 'Succeeded' | 'Failed';
  ready?: boolean;
}

/** Asks for 100m and 128Mi. Running and Ready when it has a `node`, else Pending. */
export function pod(id: string, options: PodOptions = {}) {
  const { phase = options.node ? 'Running' : 'Pending', ready = phase === 'Running' } = options;
  const { metadata, spec } = template(options.labels, options, { nodeName: options.node });
  const conditions = options.node ? [{ type: 'Ready', status: ready ? 'True' : 'False' }] : undefined;
  return object('v1', 'Pod', namespaced(id), {
    ...options,
    annotations: metadata.annotations ? { ...metadata.annotations, ...options.annotations } : options.annotations,
    spec: { ...spec, ...options.spec },
    status: { phase, conditions, ...options.status },
  }) as Pod;
}

export interface WorkloadOptions extends TemplateOptions {
  replicas?: number;
}

/** It and its pods are labelled `app: NAME`. */
function workload(kind: string, id: string, options: TemplateOptions, spec: object) {
  const app = { app: nameOf(id) };
  const labels = { ...app, ...options.labels };
  return object('apps/v1', kind, namespaced(id), {
    ...options,
    labels,
    spec: { selector: { matchLabels: app }, template: template(labels, options), ...spec, ...options.spec },
  });
}

export const deployment = (id: string, options: WorkloadOptions = {}) =>
  workload('Deployment', id, options, { replicas: options.replicas ?? 1 });

export const replicaSet = (id: string, options: WorkloadOptions = {}) =>
  workload('ReplicaSet', id, options, { replicas: options.replicas ?? 1 });

const claimSpec = (storageClassName: string) => ({
  storageClassName,
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: '1Gi' } },
});

export const claim = (id: string, storageClass: string, options: MetaOptions = {}) =>
  object('v1', 'PersistentVolumeClaim', namespaced(id), {
    ...options,
    spec: { ...claimSpec(storageClass), ...options.spec },
  });

export interface StatefulSetOptions extends WorkloadOptions {
  /** Gives each pod a claim of this class, named `data-NAME-ORDINAL`. */
  storageClass?: string;
  whenScaled?: 'Retain' | 'Delete';
}

export function statefulSet(id: string, options: StatefulSetOptions = {}) {
  const { replicas = 1, storageClass, whenScaled } = options;
  return workload('StatefulSet', id, options, {
    replicas,
    serviceName: nameOf(id),
    volumeClaimTemplates: storageClass && [{ metadata: { name: 'data' }, spec: claimSpec(storageClass) }],
    persistentVolumeClaimRetentionPolicy: whenScaled && { whenScaled },
  });
}

export const daemonSet = (id: string, options: TemplateOptions = {}) => workload('DaemonSet', id, options, {});

const jobSpec = (id: string, options: TemplateOptions) => ({
  template: template({ app: nameOf(id), ...options.labels }, options, { restartPolicy: 'Never' }),
});

export const job = (id: string, options: TemplateOptions = {}) =>
  object('batch/v1', 'Job', namespaced(id), { ...options, spec: { ...jobSpec(id, options), ...options.spec } });

export const cronJob = (id: string, options: TemplateOptions = {}) =>
  object('batch/v1', 'CronJob', namespaced(id), {
    ...options,
    spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: jobSpec(id, options) }, ...options.spec },
  });

interface PdbOptions extends MetaOptions {
  /** Default: `app: NAME`. */
  matchLabels?: Labels;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
}

export function pdb(id: string, options: PdbOptions = {}) {
  const { matchLabels = { app: nameOf(id) }, minAvailable, maxUnavailable } = options;
  const spec = { selector: { matchLabels }, minAvailable, maxUnavailable, ...options.spec };
  return object('policy/v1', 'PodDisruptionBudget', namespaced(id), { ...options, spec });
}

export const priorityClass = (name: string, value: number) => ({
  ...object('scheduling.k8s.io/v1', 'PriorityClass', name),
  value,
});

type PolicyKind = 'PoolPolicy' | 'Turndown' | 'Reservation' | 'Headroom' | 'Protection';

export const policy = (kind: PolicyKind, name: string, spec: object, options: MetaOptions = {}) =>
  object('ebbtide.dev/v1alpha1', kind, name, { ...options, spec });
