import type { Condition, KubeObject, Labels } from '../../src/model/wire.js';
import { type NodeOptions, ownerReference } from '../../test/support/objects.js';

export type Version = 'v1beta1' | 'v1beta2';

export const GROUP = 'cluster.x-k8s.io';
export const DEPLOYMENT_LABEL = `${GROUP}/deployment-name`;
export const SET_LABEL = `${GROUP}/set-name`;
export const DELETE_MACHINE = `${GROUP}/delete-machine`;
export const MIN_SIZE = `${GROUP}/cluster-api-autoscaler-node-group-min-size`;
export const MAX_SIZE = `${GROUP}/cluster-api-autoscaler-node-group-max-size`;
const CAPACITY = 'capacity.cluster-autoscaler.kubernetes.io';

export type Scalable = KubeObject<{ readonly replicas?: number; readonly paused?: boolean }, object>;
export type Machine = KubeObject<
  { readonly providerID?: string },
  { readonly phase?: string; readonly nodeRef?: { readonly name: string }; readonly conditions?: readonly Condition[] }
>;

export const typeOf = (version: Version, kind: string) => ({ apiVersion: `${GROUP}/${version}`, kind });

function machineSpec(version: Version, name: string): object {
  const group = `infrastructure.${GROUP}`;
  const api = version === 'v1beta1' ? { apiVersion: `${group}/${version}` } : { apiGroup: group };
  return {
    clusterName: 'lab',
    bootstrap: { dataSecretName: 'lab' },
    infrastructureRef: { ...api, kind: 'LabMachine', name },
  };
}

function scalableSpec(version: Version, name: string, labels: Labels, replicas: number) {
  const template = { metadata: { labels }, spec: machineSpec(version, name) };
  return { clusterName: 'lab', replicas, selector: { matchLabels: labels }, template };
}

/** How a MachineDeployment describes its nodes while it has none. */
export function capacityAnnotations({ cpu, memory, labels = {}, taints }: NodeOptions): Labels {
  return {
    [`${CAPACITY}/cpu`]: `${cpu}`,
    [`${CAPACITY}/memory`]: `${memory}`,
    [`${CAPACITY}/labels`]: Object.entries(labels)
      .map(([key, value]) => `${key}=${value}`)
      .join(','),
    ...(taints && {
      [`${CAPACITY}/taints`]: taints.map(({ key, value = '', effect }) => `${key}=${value}:${effect}`).join(','),
    }),
  };
}

export function machineDeployment(version: Version, name: string, replicas: number, annotations: Labels): Scalable {
  const spec = scalableSpec(version, name, { [DEPLOYMENT_LABEL]: name }, replicas);
  return { ...typeOf(version, 'MachineDeployment'), metadata: { name, namespace: 'default', annotations }, spec };
}

export function machineSet(version: Version, owner: Scalable, revision: number, replicas: number): Scalable {
  const name = `${owner.metadata.name}-r${revision}`;
  const labels = { [DEPLOYMENT_LABEL]: owner.metadata.name, [SET_LABEL]: name };
  const annotations = { 'machinedeployment.clusters.x-k8s.io/revision': `${revision}` };
  return {
    ...typeOf(version, 'MachineSet'),
    metadata: { name, namespace: 'default', labels, annotations, ownerReferences: [ownerReference(owner)] },
    spec: scalableSpec(version, name, labels, replicas),
  };
}

export function machine(version: Version, owner: Scalable, name: string): Machine {
  return {
    ...typeOf(version, 'Machine'),
    metadata: {
      name,
      namespace: 'default',
      labels: owner.metadata.labels,
      finalizers: [`machine.${GROUP}`],
      ownerReferences: [ownerReference(owner)],
    },
    spec: machineSpec(version, name),
  };
}

/** Why a Machine has no instance, as each version reports it. */
export function outOfStockStatus(version: Version): object {
  const condition = {
    type: 'InfrastructureReady',
    status: 'False',
    reason: 'InstanceProvisionFailed',
    message: 'Insufficient capacity',
    lastTransitionTime: new Date(),
    ...(version === 'v1beta1' && { severity: 'Error' }),
  };
  return { phase: 'Provisioning', conditions: [condition] };
}

export function deploymentStatus(
  version: Version,
  deployment: Scalable,
  machines: Machine[],
  upToDate: number,
  paused: boolean,
): object {
  const counts = {
    observedGeneration: deployment.metadata.generation,
    replicas: machines.length,
    readyReplicas: machines.filter(({ status }) => status?.nodeRef).length,
  };
  const rollingOut = conditionFor(deployment, 'RollingOut', upToDate < machines.length);
  const conditions = [rollingOut, conditionFor(deployment, 'Paused', paused)];
  return version === 'v1beta1'
    ? { ...counts, updatedReplicas: upToDate, v1beta2: { conditions } }
    : { ...counts, upToDateReplicas: upToDate, conditions };
}

function conditionFor({ metadata }: Scalable, type: string, holds: boolean): Condition {
  return {
    type,
    status: holds ? 'True' : 'False',
    reason: holds ? type : `Not${type}`,
    message: '',
    lastTransitionTime: metadata.creationTimestamp,
  };
}
