import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { canRunMoto, HOW_TO_GET_MOTO, startMoto } from '../../../lab/clouds/moto.js';
import { systemClock } from '../../../src/model/clock.js';
import { AwsClient } from '../../../src/providers/aws/client.js';
import type { ProviderContext } from '../../../src/providers/context.js';
import { providerContract } from '../contract.js';
import { connectTo } from './harness.js';

const region = 'eu-west-1';
const isMissing = !process.env.CI && !canRunMoto();
if (isMissing) console.warn(`Skipping the tests against moto. ${HOW_TO_GET_MOTO}`);

describe.skipIf(isMissing)('against moto', () => {
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let aws: AwsClient;
  let LaunchTemplateId: string | undefined;

  beforeAll(async () => {
    moto = await startMoto();
    aws = new AwsClient(region, { env: moto.env, clock: systemClock } as unknown as ProviderContext);
    const { Images = [] } = await aws.ec2.describeImages({ Owners: ['amazon'] });
    const { LaunchTemplate } = await aws.ec2.createLaunchTemplate({
      LaunchTemplateName: 'workers',
      LaunchTemplateData: { ImageId: Images[0]?.ImageId, InstanceType: 'm5.large' },
    });
    LaunchTemplateId = LaunchTemplate?.LaunchTemplateId;
  }, 300_000);
  afterAll(() => moto?.stop());

  const createGroup = (AutoScalingGroupName: string, { size = 2, min = 0, max = 6 } = {}) =>
    aws.autoScaling.createAutoScalingGroup({
      AutoScalingGroupName,
      LaunchTemplate: { LaunchTemplateId, Version: '1' },
      AvailabilityZones: ['eu-west-1a'],
      MinSize: min,
      MaxSize: max,
      DesiredCapacity: size,
    });

  providerContract('An Auto Scaling group', {
    async createPool(options) {
      const name = randomUUID();
      await createGroup(name, options);
      return {
        connect: () => connectTo({ aws: { region, autoScalingGroup: name } }, moto.env, systemClock),
        settle() {},
        async living() {
          const { AutoScalingGroups } = await aws.autoScaling.describeAutoScalingGroups({
            AutoScalingGroupNames: [name],
          });
          return AutoScalingGroups?.[0]?.Instances?.map(({ InstanceId = '' }) => InstanceId) ?? [];
        },
        deletePool: () => aws.autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName: name }),
      };
    },
  });

  // moto puts no group behind a node group, so the test makes one, and their bounds are not linked.
  test('an EKS node group is described from EKS, Auto Scaling and EC2, and takes new bounds', async () => {
    const role = 'arn:aws:iam::123456789012:role/lab';
    const named = { clusterName: 'lab', nodegroupName: 'spot' };
    await aws.eks.createCluster({ name: 'lab', roleArn: role, resourcesVpcConfig: {} });
    const { nodegroup } = await aws.eks.createNodegroup({
      ...named,
      nodeRole: role,
      subnets: ['subnet-1'],
      capacityType: 'SPOT',
      instanceTypes: ['m6g.large'],
      labels: { tier: 'batch' },
      taints: [{ key: 'spot', value: 'true', effect: 'NO_SCHEDULE' }],
      scalingConfig: { minSize: 0, maxSize: 6, desiredSize: 2 },
    });
    await createGroup(nodegroup?.resources?.autoScalingGroups?.[0]?.name ?? '');
    const provider = await connectTo({ aws: { region, cluster: 'lab', nodeGroup: 'spot' } }, moto.env, systemClock);
    const report = await provider.describe();
    expect(report).toMatchObject({ size: 2, spot: true });
    expect(report.template).toMatchObject({
      allocatable: { cpu: '1930m', pods: '29' },
      labels: { tier: 'batch', 'kubernetes.io/arch': 'arm64', 'eks.amazonaws.com/capacityType': 'SPOT' },
      taints: [{ key: 'spot', value: 'true', effect: 'NoSchedule' }],
    });
    expect(report.instances.map(({ launchedAt }) => launchedAt)).toEqual([expect.any(Number), expect.any(Number)]);
    await provider.setBounds({ min: 1, max: 4 });
    expect((await aws.eks.describeNodegroup(named)).nodegroup?.scalingConfig).toMatchObject({ minSize: 1, maxSize: 4 });
  });
});
