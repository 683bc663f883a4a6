import type { AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import type { Nodegroup } from '@aws-sdk/client-eks';
import { counted } from '../../model/counted.js';
import { type Instance, ProviderError } from '../../model/provider.js';
import { liveInstances, type PoolState } from '../cloud/sizing.js';

export interface AwsState extends PoolState {
  readonly name: string;
  readonly group: AutoScalingGroup;
  /** The EKS managed node group that owns it, if any. */
  readonly nodegroup?: Nodegroup;
}

/** Instances in these lifecycle states do not count towards the desired capacity, and are not terminating either. */
const SET_ASIDE = /^(Warmed:|Standby|EnteringStandby|Detach)/;

/** Sizes come from the Auto Scaling group even under EKS, whose own copy lags behind. */
export function stateOf(name: string, group: AutoScalingGroup, nodegroup?: Nodegroup): AwsState {
  const { DesiredCapacity: size, MinSize: min, MaxSize: max } = group;
  if (size === undefined || min === undefined || max === undefined) {
    throw new ProviderError('Unavailable', `AWS described Auto Scaling group ${name} without its sizes`);
  }
  const instances = (group.Instances ?? [])
    .filter(({ LifecycleState = '' }) => !SET_ASIDE.test(LifecycleState))
    .map(({ InstanceId: id = '', AvailabilityZone: zone, LifecycleState = '', ProtectedFromScaleIn }) => ({
      id,
      providerId: `aws:///${zone}/${id}`,
      zone,
      state: instanceState(LifecycleState),
      // Termination by ID would override the protection, but somebody set it to keep the instance.
      unremovable: ProtectedFromScaleIn ? 'it has scale-in protection in its Auto Scaling group' : undefined,
    }));
  const unusable = whyUnusable(name, group, nodegroup);
  const isUpdating = nodegroup?.status === 'UPDATING';
  const zones = group.AvailabilityZones ?? [];
  return {
    name,
    group,
    nodegroup,
    size,
    bounds: { min, max },
    instances,
    locked: unusable ?? (isUpdating ? `EKS node group ${nodegroup.nodegroupName} is UPDATING` : undefined),
    cannotGrow: unusable ?? whySuspended(group, 'Launch'),
    surplusCause: whySuspended(group, 'Terminate') ?? whyProtected(instances),
    balancedZones: zones.length > 1 && !isSuspended(group, 'AZRebalance') ? zones.toSorted() : undefined,
  };
}

function instanceState(lifecycle: string): Instance['state'] {
  if (lifecycle.startsWith('Terminat')) return 'Leaving';
  return lifecycle.startsWith('Pending') ? 'Starting' : 'Running';
}

/** Why the group can be neither shrunk nor grown. */
function whyUnusable(name: string, group: AutoScalingGroup, nodegroup?: Nodegroup): string | undefined {
  if (nodegroup && !/^(ACTIVE|DEGRADED|UPDATING)$/.test(nodegroup.status ?? '')) {
    return `EKS node group ${nodegroup.nodegroupName} is ${nodegroup.status}`;
  }
  if (group.Status) return `Auto Scaling group ${name}: ${group.Status}`;
  if (group.Instances?.some(({ WeightedCapacity = '1' }) => WeightedCapacity !== '1') || isSizedInUnits(group)) {
    return `Auto Scaling group ${name} is sized in weights, vCPUs or memory; ebbtide can only count instances`;
  }
  return undefined;
}

function isSizedInUnits({ DesiredCapacityType = 'units', MixedInstancesPolicy }: AutoScalingGroup): boolean {
  const overrides = MixedInstancesPolicy?.LaunchTemplate?.Overrides ?? [];
  return DesiredCapacityType !== 'units' || overrides.some(({ WeightedCapacity = '1' }) => WeightedCapacity !== '1');
}

function isSuspended({ SuspendedProcesses = [] }: AutoScalingGroup, process: string): boolean {
  return SuspendedProcesses.some(({ ProcessName }) => ProcessName === process);
}

function whySuspended(group: AutoScalingGroup, process: string): string | undefined {
  return isSuspended(group, process) ? `the Auto Scaling group's ${process} process is suspended` : undefined;
}

function whyProtected(instances: readonly Instance[]): string | undefined {
  const count = liveInstances(instances).filter(({ unremovable }) => unremovable).length;
  if (count === 0) return undefined;
  return `${counted(count, 'instance has', 'instances have')} scale-in protection; lift it, or raise the desired capacity`;
}

export function isSpot({ group, nodegroup }: AwsState): boolean | undefined {
  if (nodegroup) return nodegroup.capacityType === 'SPOT';
  const mix = group.MixedInstancesPolicy?.InstancesDistribution;
  return mix && !mix.OnDemandBaseCapacity && mix.OnDemandPercentageAboveBaseCapacity === 0;
}

export function warningsOf({ name, group, balancedZones }: AwsState): string[] {
  const run = (command: string, flags: string): string =>
    `aws autoscaling ${command} --auto-scaling-group-name ${shellWord(name)} ${flags}`;
  const warnings = ['Launch', 'Terminate']
    .filter((process) => isSuspended(group, process))
    .map(
      (process) =>
        `The group's ${process} process is suspended. Run: ${run('resume-processes', `--scaling-processes ${process}`)}`,
    );
  if (balancedZones) {
    const fix = run('suspend-processes', '--scaling-processes AZRebalance');
    warnings.push(`AZRebalance is on, so a node is removed only if the zones stay even. To save more, run: ${fix}`);
  }
  if (group.NewInstancesProtectedFromScaleIn) {
    const fix = run('update-auto-scaling-group', '--no-new-instances-protected-from-scale-in');
    warnings.push(`New instances get scale-in protection, and ebbtide never removes a protected one. Run: ${fix}`);
  }
  const warmPool = group.WarmPoolConfiguration;
  if (warmPool && warmPool.Status !== 'PendingDelete') {
    const cost = warmPool.PoolState === 'Running' ? 'costs as much as the node did' : 'costs a boot and a disk';
    warnings.push(
      `The group has a warm pool, so removing a node can launch a warm instance, which ${cost}. Delete the warm pool, or lower its MaxGroupPreparedCapacity.`,
    );
  }
  return warnings;
}

function shellWord(text: string): string {
  return /^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
