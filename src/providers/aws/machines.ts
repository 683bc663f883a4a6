import type { InstanceTypeInfo } from '@aws-sdk/client-ec2';
import { DAY, HOUR } from '../../api/duration.js';
import type { Clock } from '../../model/clock.js';
import { Cache } from '../cloud/cache.js';
import type { OptionalReads } from '../cloud/optional-reads.js';
import type { AwsClient } from './client.js';
import type { AwsState } from './group.js';

const MAX_FILTER_VALUES = 200;

interface Launch {
  readonly at: number | undefined;
  readonly spot: boolean;
}

/** Launch times and instance types, which only EC2 knows. They are cached, so polling a quiet pool rarely calls EC2. */
export class Machines {
  readonly #launches = new Map<string, Launch>();
  readonly #templateTypes: Cache<string[]>;
  readonly #types: Cache<InstanceTypeInfo[]>;

  constructor(
    private readonly client: AwsClient,
    private readonly optional: OptionalReads,
    clock: Clock,
  ) {
    this.#templateTypes = new Cache(clock, HOUR);
    this.#types = new Cache(clock, DAY);
  }

  async launchesOf(ids: readonly string[]): Promise<ReadonlyMap<string, Launch>> {
    const wanted = new Set(ids);
    for (const id of this.#launches.keys()) if (!wanted.has(id)) this.#launches.delete(id);
    const unknown = ids.filter((id) => !this.#launches.has(id));
    while (unknown.length > 0) {
      const batch = unknown.splice(0, MAX_FILTER_VALUES);
      await this.optional.attempt('when the instances were launched', () => this.#learnLaunches(batch));
    }
    return this.#launches;
  }

  /** The instance types that the group may launch. */
  async typesOf({ group, nodegroup }: AwsState): Promise<InstanceTypeInfo[]> {
    const mixed = group.MixedInstancesPolicy?.LaunchTemplate;
    const template = group.LaunchTemplate ?? mixed?.LaunchTemplateSpecification;
    let names = distinct(nodegroup?.instanceTypes ?? []);
    if (names.length === 0) names = distinct(mixed?.Overrides?.map(({ InstanceType }) => InstanceType) ?? []);
    if (names.length === 0 && template?.LaunchTemplateId) {
      names = (await this.#typesOfTemplate(template.LaunchTemplateId, template.Version ?? '$Default')) ?? [];
    }
    if (names.length === 0) names = distinct(group.Instances?.map(({ InstanceType }) => InstanceType) ?? []);
    if (names.length === 0) return [];
    const load = (): Promise<InstanceTypeInfo[] | undefined> =>
      this.optional.attempt("the group's instance types", () => this.#describeTypes(names));
    return (await this.#types.get(names.join(), load)) ?? [];
  }

  async #learnLaunches(ids: string[]): Promise<void> {
    // Unlike `InstanceIds`, a filter does not fail on an instance too new for EC2 to list.
    const Filters = [{ Name: 'instance-id', Values: ids }];
    let NextToken: string | undefined;
    do {
      const page = await this.client.call('ec2:DescribeInstances', (options) =>
        this.client.ec2.describeInstances({ Filters, NextToken }, options),
      );
      for (const instance of page.Reservations?.flatMap(({ Instances = [] }) => Instances) ?? []) {
        const launch = { at: instance.LaunchTime?.getTime(), spot: instance.InstanceLifecycle === 'spot' };
        if (instance.InstanceId) this.#launches.set(instance.InstanceId, launch);
      }
      NextToken = page.NextToken;
    } while (NextToken);
  }

  #typesOfTemplate(LaunchTemplateId: string, version: string): Promise<string[] | undefined> {
    return this.#templateTypes.get(`${LaunchTemplateId}/${version}`, () =>
      this.optional.attempt("the group's launch template", async () => {
        const { LaunchTemplateVersions } = await this.client.call('ec2:DescribeLaunchTemplateVersions', (options) =>
          this.client.ec2.describeLaunchTemplateVersions({ LaunchTemplateId, Versions: [version] }, options),
        );
        return distinct([LaunchTemplateVersions?.[0]?.LaunchTemplateData?.InstanceType]);
      }),
    );
  }

  async #describeTypes(names: string[]): Promise<InstanceTypeInfo[]> {
    // The SDK's list of types is only as new as its release.
    const InstanceTypes = names as NonNullable<InstanceTypeInfo['InstanceType']>[];
    const types: InstanceTypeInfo[] = [];
    let NextToken: string | undefined;
    do {
      const page = await this.client.call('ec2:DescribeInstanceTypes', (options) =>
        this.client.ec2.describeInstanceTypes({ InstanceTypes, NextToken }, options),
      );
      types.push(...(page.InstanceTypes ?? []));
      NextToken = page.NextToken;
    } while (NextToken);
    return types;
  }
}

function distinct(names: readonly (string | undefined)[]): string[] {
  return [...new Set(names.filter((name) => name !== undefined))].sort();
}
