import type { Nodegroup, NodegroupScalingConfig, Update } from '@aws-sdk/client-eks';
import { MINUTE } from '../../api/duration.js';
import type { Clock } from '../../model/clock.js';
import { ProviderError } from '../../model/provider.js';
import { brief } from '../cloud/http.js';
import { waitUntil } from '../cloud/waiting.js';
import type { AwsClient } from './client.js';

/** An EKS managed node group. It owns one Auto Scaling group, and that group's bounds. */
export class ManagedGroup {
  constructor(
    private readonly aws: AwsClient,
    private readonly clock: Clock,
    private readonly clusterName: string | undefined,
    private readonly nodegroupName: string | undefined,
  ) {}

  async read(): Promise<{ nodegroup: Nodegroup; groupName: string }> {
    const { clusterName, nodegroupName } = this;
    const { nodegroup } = await this.aws.call('eks:DescribeNodegroup', (options) =>
      this.aws.eks.describeNodegroup({ clusterName, nodegroupName }, options),
    );
    const [group, ...others] = nodegroup?.resources?.autoScalingGroups ?? [];
    if (!nodegroup || !group?.name || others.length > 0) {
      throw new ProviderError('Busy', `EKS node group ${nodegroupName} does not have exactly one Auto Scaling group`);
    }
    return { nodegroup, groupName: group.name };
  }

  /** EKS applies an update some time after accepting it. `meanwhile` runs at each poll until the update ends. */
  async update(scalingConfig: NodegroupScalingConfig, meanwhile: () => Promise<unknown>): Promise<void> {
    const { clusterName, nodegroupName } = this;
    const started = await this.aws.call('eks:UpdateNodegroupConfig', (options) =>
      this.aws.writers.eks.updateNodegroupConfig({ clusterName, nodegroupName, scalingConfig }, options),
    );
    if (hasSucceeded(started.update)) return;
    await waitUntil(this.clock, `EKS to update ${nodegroupName}`, 5 * MINUTE, async () => {
      await meanwhile();
      const { update } = await this.aws.call('eks:DescribeUpdate', (options) =>
        this.aws.eks.describeUpdate({ name: clusterName, nodegroupName, updateId: started.update?.id }, options),
      );
      return hasSucceeded(update);
    });
  }
}

function hasSucceeded(update: Update | undefined): boolean {
  if (update?.status !== 'Failed' && update?.status !== 'Cancelled') return update?.status === 'Successful';
  const [error] = update.errors ?? [];
  const fault = /AccessDenied|NotPermitted/.test(error?.errorCode ?? '') ? 'Denied' : 'Unavailable';
  throw new ProviderError(fault, brief(`EKS update ${update.id} ended ${update.status}: ${error?.errorMessage ?? ''}`));
}
