import { Readable } from 'node:stream';
import { expect } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { isFinished, isReady, isWorkload } from '../../lab/kinds.js';
import { POD_SCRIPT } from '../../lab/kubelets.js';
import type { Lab } from '../../lab/lab.js';
import { startPrometheusOperator } from '../../lab/operators/prometheus.js';
import type { TurndownStatus } from '../../src/api/turndown.js';
import { readObjects } from '../../src/kube/files.js';
import type { KubeObject } from '../../src/model/wire.js';
import { mergePatch } from '../../src/simulator/merge-patch.js';
import { object } from '../support/objects.js';
import { sharedData } from '../support/shared-data.js';

export const NIGHTS = { kind: 'Turndown.ebbtide.dev', name: 'nights' };

type Scalable = KubeObject<{ replicas?: number; suspend?: boolean }>;

export const statusOf = async (lab: Lab) =>
  (await lab.cluster.get<KubeObject<unknown, TurndownStatus>>(NIGHTS))?.status;

/** Moves the window, so that a test need not wait for a clock. */
export const endWindowAt = (lab: Lab, instant: number) =>
  lab.cluster.patch(NIGHTS, { spec: { schedule: { during: [{ until: new Date(instant).toISOString() }] } } });

/** Everything that must be the same after a turndown as before it. */
export async function stateOf(lab: Lab) {
  const kinds = ['Deployment.apps', 'StatefulSet.apps', 'CronJob.batch', 'MachineDeployment.cluster.x-k8s.io'];
  const objects = (await Promise.all(kinds.map((kind) => lab.cluster.list<Scalable>(kind)))).flat();
  const described = objects.map(({ kind, metadata: { name, labels, annotations }, spec }) => [
    `${kind}/${name}`,
    { labels, annotations, spec },
  ]);
  const nodes = await lab.nodes();
  return {
    objects: Object.fromEntries(described),
    nodes: nodes.length,
    taints: nodes.flatMap(({ spec }) => spec?.taints ?? []),
    running: await runningApps(lab),
  };
}

/** The app of each running pod, sorted. Fails while any pod is starting or terminating. */
export async function runningApps(lab: Lab) {
  const pods = (await lab.pods()).filter((pod) => isWorkload(pod) && !isFinished(pod));
  expect(pods.filter((pod) => !isReady(pod)).map(({ metadata }) => metadata.name)).toEqual([]);
  return pods.map(({ metadata: { labels } }) => labels?.['app.kubernetes.io/name'] ?? labels?.app).sort();
}

export const untilRunning = (lab: Lab, pods: number) =>
  eventually(async () => expect(await runningApps(lab)).toHaveLength(pods));

/** No pod is admitted without its service account, and the manifests of kube-prometheus come without theirs. */
function serviceAccountOf({ metadata, spec }: KubeObject) {
  const name = (spec as { template?: { spec?: { serviceAccountName?: string } } })?.template?.spec?.serviceAccountName;
  return name ? [object('v1', 'ServiceAccount', `${metadata.namespace ?? 'default'}/${name}`)] : [];
}

/** Applies Online Boutique, kube-prometheus, OpenCost and ingress-nginx, with a simulated Prometheus operator. */
export async function applyRealManifests(lab: Lab) {
  const objects: KubeObject[] = [];
  await readObjects([sharedData('manifests')], Readable.from([]), (object) => objects.push(object));
  await lab.apply(objects.flatMap(serviceAccountOf));
  const deployment = objects.find(
    ({ kind, metadata }) => kind === 'Deployment' && metadata.name === 'prometheus-operator',
  );
  await startPrometheusOperator(lab, { deployment });
  const finishing = { spec: { template: { metadata: { annotations: { [POD_SCRIPT.runFor]: '0' } } } } };
  await lab.apply(
    objects.map((object) => (object.kind === 'Job' ? (mergePatch(object, finishing) as KubeObject) : object)),
  );
}
