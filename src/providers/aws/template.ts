import type { InstanceTypeInfo } from '@aws-sdk/client-ec2';
import { INSTANCE_TYPE_LABEL, ZONE_LABEL } from '../../model/names.js';
import type { ReportedTemplate } from '../../model/provider.js';
import { allocatableMillicores, allocatableOf, EVICTION_THRESHOLD, taintOf } from '../cloud/node-shape.js';
import type { AwsState } from './group.js';

/** Cluster Autoscaler's way to describe the nodes of an empty group. */
const TAG_PREFIX = 'k8s.io/cluster-autoscaler/node-template';
/** The hypervisor and the kernel keep some memory. This is the allowance that Karpenter makes for them. */
const VISIBLE_MEMORY = 0.925;

export function templateOf(state: AwsState, region: string, types: readonly InstanceTypeInfo[]): ReportedTemplate {
  const { group, nodegroup } = state;
  const tagged = (section: string): [string, string][] => {
    const prefix = `${TAG_PREFIX}/${section}/`;
    const tags = (group.Tags ?? []).filter(({ Key }) => Key?.startsWith(prefix));
    return tags.map(({ Key = '', Value = '' }) => [Key.slice(prefix.length), Value]);
  };
  const labels = {
    'kubernetes.io/os': nodegroup?.amiType?.startsWith('WINDOWS') ? 'windows' : 'linux',
    'kubernetes.io/arch': only(types.map(architectureOf)),
    [INSTANCE_TYPE_LABEL]: only(types.map(({ InstanceType }) => InstanceType)),
    'topology.kubernetes.io/region': region,
    [ZONE_LABEL]: only(group.AvailabilityZones ?? []),
    'eks.amazonaws.com/nodegroup': nodegroup?.nodegroupName,
    'eks.amazonaws.com/capacityType': nodegroup?.capacityType,
    ...nodegroup?.labels,
    ...Object.fromEntries(tagged('label')),
  };
  const taints = [
    ...(nodegroup?.taints ?? []).map(taintOf),
    ...tagged('taint').map(([key, text]) => taintOf({ key, value: text.split(':')[0], effect: text.split(':')[1] })),
  ];
  const allocatable = { ...smallestOf(types, nodegroup !== undefined), ...Object.fromEntries(tagged('resources')) };
  return {
    allocatable: allocatable.cpu && allocatable.memory ? allocatable : undefined,
    labels: Object.fromEntries(
      Object.entries(labels).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])),
    ),
    taints: [...new Map(taints.map((taint) => [`${taint.key}:${taint.effect}`, taint])).values()],
  };
}

/** A label is promised only when every new node will have the same value. */
function only(values: readonly (string | undefined)[]): string | undefined {
  return new Set(values).size === 1 ? values[0] : undefined;
}

function architectureOf({ ProcessorInfo }: InstanceTypeInfo): string {
  return ProcessorInfo?.SupportedArchitectures?.includes('arm64') ? 'arm64' : 'amd64';
}

/** AWS may launch any of the types, so the template has the smallest amount of each resource. */
function smallestOf(types: readonly InstanceTypeInfo[], isManaged: boolean): Record<string, string> {
  if (types.length === 0) return {};
  const least = (measure: (type: InstanceTypeInfo) => number): number => Math.min(...types.map(measure));
  return allocatableOf({
    millicores: least(({ VCpuInfo }) => allocatableMillicores(VCpuInfo?.DefaultVCpus ?? 0)),
    mebibytes: least(allocatableMemory),
    pods: least(isManaged ? managedPodLimit : podLimit),
    gpus: least(nvidiaGpus),
  });
}

/** The EKS images reserve 255 MiB, and 11 MiB for each pod. */
function allocatableMemory(type: InstanceTypeInfo): number {
  return (type.MemoryInfo?.SizeInMiB ?? 0) * VISIBLE_MEMORY - (255 + 11 * podLimit(type)) - EVICTION_THRESHOLD;
}

/** The VPC CNI gives each pod a secondary address of a network interface. Two system pods use the host network. */
function podLimit({ NetworkInfo }: InstanceTypeInfo): number {
  return (NetworkInfo?.MaximumNetworkInterfaces ?? 0) * ((NetworkInfo?.Ipv4AddressesPerInterface ?? 1) - 1) + 2;
}

/** EKS caps the pods of a managed node at 110, or at 250 above 30 vCPUs. */
function managedPodLimit(type: InstanceTypeInfo): number {
  return Math.min(podLimit(type), (type.VCpuInfo?.DefaultVCpus ?? 0) > 30 ? 250 : 110);
}

function nvidiaGpus({ GpuInfo }: InstanceTypeInfo): number {
  const nvidia = GpuInfo?.Gpus?.filter(({ Manufacturer }) => Manufacturer === 'NVIDIA') ?? [];
  return nvidia.reduce((sum, { Count = 0 }) => sum + Count, 0);
}
