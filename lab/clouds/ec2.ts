import { z } from 'zod';
import { errorOf } from './aws-wire.js';
import { parseOrRefuse, Refusal } from './fake-cloud.js';
import type { Machine } from './machine-group.js';

export type Form = Record<string, string>;
type Pager = (items: readonly Machine[], token: string | undefined) => { items: Machine[]; next: string | undefined };

/** Cores, network interfaces, and addresses on each. */
const SIZES: Record<string, readonly [number, number, number]> = {
  large: [2, 3, 10],
  xlarge: [4, 4, 15],
  '4xlarge': [16, 8, 30],
  '16xlarge': [64, 15, 50],
};

export const timestamp = (instant: number) => new Date(instant).toISOString();

/** What EC2 knows of a group's instances. */
export function answerEc2(action: string, form: Form, instances: readonly Machine[], page: Pager): object {
  const refuse = (message: string) => new Refusal(errorOf('ec2', 400, 'InvalidParameterValue', message));
  const only = (keys: RegExp) => parseOrRefuse(z.record(z.string().regex(keys), z.string()), form, refuse);
  if (action === 'DescribeInstances') {
    const values = Object.values(only(/^(Filter\.1\.(Name|Value\.\d+)|NextToken)$/));
    if (form['Filter.1.Name'] !== 'instance-id') throw refuse('The filter is invalid');
    const found = instances.filter(({ id }) => values.includes(id));
    const { items, next } = page(found, form.NextToken);
    const instancesSet = items.map(({ id, launchedAt }) => ({ instanceId: id, launchTime: timestamp(launchedAt) }));
    return { reservationSet: [{ instancesSet }], nextToken: next };
  }
  if (action === 'DescribeLaunchTemplateVersions') {
    only(/^(LaunchTemplateId|LaunchTemplateVersion\.1)$/);
    return { launchTemplateVersionSet: [{ launchTemplateData: { instanceType: 'm5.xlarge' } }] };
  }
  if (action !== 'DescribeInstanceTypes') throw refuse(`Unknown action ${action}`);
  return { instanceTypeSet: Object.values(only(/^InstanceType\.\d+$/)).map(instanceTypeOf) };
}

function instanceTypeOf(instanceType: string): object {
  const [cores = 0, interfaces, addresses] = SIZES[instanceType.split('.')[1] ?? ''] ?? [];
  return {
    instanceType,
    processorInfo: { supportedArchitectures: ['x86_64'] },
    vCpuInfo: { defaultVCpus: cores },
    memoryInfo: { sizeInMiB: cores * 4096 },
    networkInfo: { maximumNetworkInterfaces: interfaces, ipv4AddressesPerInterface: addresses },
  };
}
