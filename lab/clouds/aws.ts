import { z } from 'zod';
import { hasValidSignature } from './aws-signature.js';
import { type AwsService, errorOf, resultOf } from './aws-wire.js';
import { answerEc2, type Form, timestamp } from './ec2.js';
import { type Call, type CloudReply, type CloudRequest, FakeCloud, parseOrRefuse, Refusal } from './fake-cloud.js';
import { type Machine, MachineGroup } from './machine-group.js';

export const ACCOUNT = { keyId: 'AKIALAB', secret: 'lab-secret', region: 'eu-west-1' };
export const GROUP = 'eks-workers-lab';
const ZONES = ['eu-west-1a', 'eu-west-1b', 'eu-west-1c'];
const LIFECYCLE = { Starting: 'Pending', Running: 'InService', Leaving: 'Terminating:Wait', Pending: '', Gone: '' };

const count = z.coerce.number().int().min(0);
const named = z.strictObject({ AutoScalingGroupName: z.literal(GROUP) });

const invalid = (message: string) => new Refusal(errorOf('autoscaling', 400, 'ValidationError', message));
export const eksError = (status: number, code: string, message: string) =>
  new Refusal(errorOf('eks', status, code, message));

/** A plain Auto Scaling group, with what EC2 knows of its instances. */
export class FakeAutoScaling extends FakeCloud {
  readonly group: MachineGroup = new MachineGroup('eu-west-1a', this.now, () => `i-0${this.group.history.length + 1}`);
  readonly groups = [this.group];
  readonly spec: FakeCloud['spec'] = { aws: { region: ACCOUNT.region, autoScalingGroup: GROUP } };
  readonly nodeSelector: FakeCloud['nodeSelector'] = { tier: 'batch' };
  readonly throttled = {
    ...errorOf('autoscaling', 400, 'Throttling', 'Rate exceeded'),
    headers: { 'Retry-After': '7' },
  };
  readonly forbidden = errorOf('autoscaling', 403, 'AccessDenied', 'User is not authorized');
  /** Laid over the group's description. */
  overrides: object = {};
  /** The status of the latest instance refresh, if there has been one. */
  refresh: string | undefined;
  readonly #suspended = new Set<string>();

  override start(): Promise<this> {
    this.group.zones = ZONES.slice(0, this.options.zones ?? 1);
    return super.start();
  }

  override settle(): Promise<void> {
    if (!this.#suspended.has('AZRebalance')) this.group.rebalance();
    return super.settle();
  }

  suspend(process: 'AZRebalance' | 'Terminate'): void {
    this.#suspended.add(process);
    this.group.picksVictims = !this.#suspended.has('Terminate');
  }

  get env() {
    return {
      AWS_ACCESS_KEY_ID: ACCOUNT.keyId,
      AWS_SECRET_ACCESS_KEY: ACCOUNT.secret,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ENDPOINT_URL_AUTO_SCALING: `${this.origin}/autoscaling`,
      AWS_ENDPOINT_URL_EC2: `${this.origin}/ec2`,
      AWS_ENDPOINT_URL_EKS: `${this.origin}/eks`,
    };
  }

  nodeOf({ id, zone }: Machine) {
    const labels = {
      ...this.nodeSelector,
      tier: 'batch',
      'node.kubernetes.io/instance-type': 'm5.xlarge',
      'topology.kubernetes.io/zone': zone,
    };
    return { name: `ip-${id}.internal`, providerId: `aws:///${zone}/${id}`, labels, cpu: '3920m', memory: '14162Mi' };
  }

  protected classify({ method, url, body }: CloudRequest): Call {
    const eks = url.pathname.includes('/updates/') ? 'DescribeUpdate' : 'DescribeNodegroup';
    const name = new URLSearchParams(body).get('Action') ?? (method === 'GET' ? eks : 'UpdateNodegroupConfig');
    return { name, isWrite: !name.startsWith('Describe') };
  }

  protected handle(request: CloudRequest, { name }: Call): CloudReply {
    const service = request.url.pathname.split('/')[1] as AwsService;
    if (!hasValidSignature(request, { ...ACCOUNT, service })) {
      return errorOf(service, 403, 'SignatureDoesNotMatch', `It should have been ${JSON.stringify(request.headers)}`);
    }
    const { Action: _action, Version: _version, ...form } = Object.fromEntries(new URLSearchParams(request.body));
    if (service === 'eks') return resultOf(service, name, this.eks(request));
    if (service === 'autoscaling') return resultOf(service, name, this.#autoScaling(name, form));
    return resultOf(service, name, answerEc2(name, form, this.#instances(), this.page.bind(this)));
  }

  protected eks(_request: CloudRequest): object {
    throw eksError(404, 'ResourceNotFoundException', 'No node group found');
  }

  /** A size outside new bounds is moved into them. */
  protected scale(size: number, min = this.min, max = this.max): void {
    Object.assign(this, { min, max });
    this.group.resize(Math.min(max, Math.max(min, size)));
    this.group.cull({ machinesToo: false });
  }

  #autoScaling(action: string, form: Form): object {
    const parse = <T>(schema: z.ZodType<T>) => parseOrRefuse(schema, form, invalid);
    switch (action) {
      case 'DescribeAutoScalingGroups': {
        const [name] = Object.values(parse(z.strictObject({ 'AutoScalingGroupNames.member.1': z.string() })));
        return { AutoScalingGroups: this.exists && name === GROUP ? [this.#description()] : [] };
      }
      case 'DescribeScalingActivities':
        parse(named.extend({ MaxRecords: count.max(100) }));
        return { Activities: this.group.history.flatMap(activitiesOf).reverse() };
      case 'DescribeInstanceRefreshes':
        parse(named.extend({ MaxRecords: count.max(100) }));
        return { InstanceRefreshes: this.refresh ? [{ InstanceRefreshId: 'refresh-1', Status: this.refresh }] : [] };
      case 'SetDesiredCapacity': {
        const size = count.min(this.min).max(this.max);
        this.scale(parse(named.extend({ DesiredCapacity: size, HonorCooldown: z.stringbool() })).DesiredCapacity);
        return {};
      }
      case 'UpdateAutoScalingGroup': {
        const { MinSize, MaxSize } = parse(named.extend({ MinSize: count, MaxSize: count }));
        if (MinSize > MaxSize) throw invalid('Max bound must be greater than or equal to min bound');
        this.scale(this.size, MinSize, MaxSize);
        return {};
      }
      case 'TerminateInstanceInAutoScalingGroup':
        return this.#terminate(
          parse(z.strictObject({ InstanceId: z.string(), ShouldDecrementDesiredCapacity: z.stringbool() })),
        );
      default:
        throw invalid(`Unknown action ${action}`);
    }
  }

  /** Lowers the size again for an instance that is already terminating, since nothing promises that AWS does not. */
  #terminate(request: { InstanceId: string; ShouldDecrementDesiredCapacity: boolean }): object {
    const machine = this.#instances().find(({ id }) => id === request.InstanceId);
    if (!machine) throw invalid('Instance Id not found');
    const size = this.size - Number(request.ShouldDecrementDesiredCapacity);
    if (size < this.min) throw invalid("Terminating instance without replacement will violate group's min size");
    this.group.retire(machine);
    this.scale(size);
    return { Activity: terminationOf(machine.id, this.now()) };
  }

  #instances(): Machine[] {
    return this.group.machines.filter(({ state }) => state !== 'Pending');
  }

  #description(): object {
    const tag = (key: string, Value: string) => ({ Key: `k8s.io/cluster-autoscaler/node-template/${key}`, Value });
    return {
      AutoScalingGroupName: GROUP,
      MinSize: this.min,
      MaxSize: this.max,
      DesiredCapacity: this.size,
      AvailabilityZones: this.group.zones,
      SuspendedProcesses: [...this.#suspended].map((ProcessName) => ({ ProcessName })),
      LaunchTemplate: { LaunchTemplateId: 'lt-1', Version: '3' },
      Tags: [tag('label/tier', 'batch'), tag('taint/slow', ':PreferNoSchedule')],
      Instances: this.#instances().map(({ id, zone, state, protected: isProtected = false }) => ({
        InstanceId: id,
        InstanceType: 'm5.xlarge',
        AvailabilityZone: zone,
        LifecycleState: LIFECYCLE[state],
        ProtectedFromScaleIn: isProtected,
      })),
      ...this.overrides,
    };
  }
}

/** A launch that is tried again is a new activity. */
function activitiesOf({ id, state, launchedAt, failed, landsAt }: Machine): object[] {
  const launch = { ActivityId: id, StartTime: timestamp(launchedAt), Description: 'Launching a new EC2 instance' };
  const StatusMessage = 'InsufficientInstanceCapacity: no m5.xlarge in eu-west-1a';
  const failures = failed ? [{ ...launch, StatusCode: 'Failed', StatusMessage }] : [];
  if (failed && landsAt === undefined) return failures;
  if (state === 'Pending') return [...failures, { ...launch, StatusCode: 'InProgress' }];
  const StatusCode = state === 'Starting' ? 'PreInService' : 'Successful';
  const success = { ...launch, StatusCode, Description: `${launch.Description}: ${id}` };
  return [...failures, success, ...(state === 'Leaving' ? [terminationOf(id, launchedAt)] : [])];
}

function terminationOf(id: string, at: number): object {
  const Description = `Terminating EC2 instance: ${id}`;
  return { ActivityId: `end-${id}`, StartTime: timestamp(at), Description, StatusCode: 'MidLifecycleAction' };
}
