import type { Activity } from '@aws-sdk/client-auto-scaling';
import { MINUTE } from '../../api/duration.js';
import { brief } from '../cloud/http.js';
import type { AwsClient } from './client.js';
import type { AwsState } from './group.js';

const LAUNCH_ISSUES = new Set(['AsgInstanceLaunchFailures', 'InstanceLimitExceeded', 'InsufficientFreeAddresses']);
const ENDED = /^(Successful|Failed|Cancelled)$/;
const REFRESHING = /^(Pending|InProgress|Baking|Cancelling|RollbackInProgress)$/;
const FAILURE_MEMORY = 10 * MINUTE;
/** How long Auto Scaling may take to begin a launch after the size has been raised. */
const REACTION_TIME = MINUTE;

/** The group's latest activities other than terminations. AWS lists unfinished ones first, so one page has them. */
export async function readLaunches(aws: AwsClient, { name }: AwsState): Promise<Activity[]> {
  const { Activities = [] } = await aws.call('autoscaling:DescribeScalingActivities', (options) =>
    aws.autoScaling.describeScalingActivities({ AutoScalingGroupName: name, MaxRecords: 100 }, options),
  );
  return Activities.filter(({ Description }) => !Description?.startsWith('Terminating'));
}

/** The instance ID of each launch in progress, or undefined for a launch that has no instance yet. */
export function unfinished(launches: readonly Activity[]): (string | undefined)[] {
  return launches
    .filter(({ StatusCode = '' }) => !ENDED.test(StatusCode))
    .map(({ Description = '' }) => /\bi-[\da-f]+/.exec(Description)?.[0]);
}

/**
 * Why the group is short of instances. A failed launch is ignored while AWS is trying another zone or instance type,
 * and also if it came before `grewAt`, the last time that ebbtide raised the size.
 */
export function shortageOf(
  { nodegroup }: AwsState,
  launches: readonly Activity[],
  { now, grewAt }: { readonly now: number; readonly grewAt: number },
): string | undefined {
  if (unfinished(launches).length > 0) return undefined;
  const since = Math.max(grewAt, now - FAILURE_MEMORY);
  const recent = launches.filter(({ StartTime }) => Number(StartTime) >= since);
  const [latest] = recent.toSorted((a, b) => Number(b.StartTime) - Number(a.StartTime));
  if (latest?.StatusCode === 'Failed') return brief(latest.StatusMessage ?? 'the launch failed');
  if (now < grewAt + REACTION_TIME) return undefined;
  const issue = nodegroup?.health?.issues?.find(({ code = '' }) => LAUNCH_ISSUES.has(code));
  return issue?.message && brief(issue.message);
}

/** A group has at most one instance refresh under way, and AWS lists the latest first. */
export async function isRefreshing(aws: AwsClient, { name }: AwsState): Promise<boolean> {
  const { InstanceRefreshes = [] } = await aws.call('autoscaling:DescribeInstanceRefreshes', (options) =>
    aws.autoScaling.describeInstanceRefreshes({ AutoScalingGroupName: name, MaxRecords: 5 }, options),
  );
  return InstanceRefreshes.some(({ Status = '' }) => REFRESHING.test(Status));
}
