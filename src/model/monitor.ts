import type { Meta } from './meta.js';
import type { WireTemplate } from './pod.js';
import type { Requirements } from './pod-requests.js';
import { bareKind } from './wire.js';

type PodSpec = NonNullable<WireTemplate['spec']>;

/** The spec of a Prometheus or an Alertmanager. */
export interface MonitorSpec
  extends Pick<
    PodSpec,
    'nodeSelector' | 'affinity' | 'tolerations' | 'topologySpreadConstraints' | 'priorityClassName' | 'hostNetwork'
  > {
  readonly podMetadata?: WireTemplate['metadata'];
  readonly resources?: Requirements;
  readonly containers?: readonly { readonly name: string; readonly resources?: Requirements }[];
}

// The requests that the Prometheus operator gives its sidecar, unless the operator's flags override them.
const RELOADER = { name: 'config-reloader', resources: { requests: { cpu: '10m', memory: '50Mi' } } };

/** The pod template that the Prometheus operator will generate, as far as the spec shows it. */
export function monitorTemplate({ kind, name }: Meta, spec: MonitorSpec): WireTemplate {
  const app = bareKind(kind).toLowerCase();
  const containers = new Map([{ name: app, resources: spec.resources }, RELOADER].map((own) => [own.name, own]));
  for (const patch of spec.containers ?? []) {
    containers.set(patch.name, {
      name: patch.name,
      resources: patch.resources ?? containers.get(patch.name)?.resources,
    });
  }
  const { nodeSelector, affinity, tolerations, topologySpreadConstraints, priorityClassName, hostNetwork } = spec;
  return {
    metadata: {
      labels: {
        ...spec.podMetadata?.labels,
        'app.kubernetes.io/name': app,
        'app.kubernetes.io/instance': name,
        'app.kubernetes.io/managed-by': 'prometheus-operator',
        [app]: name,
      },
      annotations: spec.podMetadata?.annotations,
    },
    spec: {
      containers: [...containers.values()],
      nodeSelector,
      affinity,
      tolerations,
      topologySpreadConstraints,
      priorityClassName,
      hostNetwork,
    },
  };
}
