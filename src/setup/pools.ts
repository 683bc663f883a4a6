import { formatDuration } from '../api/duration.js';
import type { PoolPolicySpec } from '../api/pool-policy.js';
import { hasLabels } from '../model/label-selector.js';
import { isControlPlane, type Node } from '../model/node.js';
import { flawAsSentences } from '../model/pool-flaws.js';
import { type PoolReport, ProviderError, type ProviderFactory, type ProviderFault } from '../model/provider.js';
import type { Snapshot } from '../model/snapshot.js';
import { isInstanceOf } from '../planner/index.js';
import { error, type Finding, warning } from './finding.js';
import type { Survey } from './survey.js';

/** A valid pool policy, with whatever is known of its nodes and its provider. */
export interface CheckedPool {
  readonly subject: string;
  readonly name: string;
  readonly spec: PoolPolicySpec;
  readonly nodes: readonly Node[];
  readonly report?: PoolReport;
  readonly failure?: ProviderError;
}

const PROVIDER_FIXES: Partial<Record<ProviderFault, string>> = {
  Denied: "Run check with the controller's credentials, and give those the rights listed in docs/platforms/.",
  NotFound: 'Correct spec.provider.',
};

export function poolsOf(policies: Snapshot['policies'], survey: Survey): CheckedPool[] {
  const workers = [...survey.nodes.values()].filter((node) => !isControlPlane(node));
  return [...policies.PoolPolicy.values()].flatMap(({ name, spec }) => {
    if (!spec) return [];
    const nodes = workers.filter(({ labels }) => hasLabels(spec.nodeSelector, labels));
    return { subject: `PoolPolicy ${name}`, name, spec, nodes };
  });
}

export async function withProviderAnswer(pool: CheckedPool, factory: ProviderFactory): Promise<CheckedPool> {
  if (!pool.spec.provider) return pool;
  try {
    return { ...pool, report: await (await factory(pool.spec.provider)).describe() };
  } catch (failure) {
    if (!(failure instanceof ProviderError)) throw failure;
    return { ...pool, failure };
  }
}

export function checkProvider({ subject, nodes, report, failure }: CheckedPool): Finding[] {
  if (failure) {
    const fix = PROVIDER_FIXES[failure.fault] ?? 'Check the network, and try again.';
    return [error(subject, `Its provider failed (${failure.fault}): ${failure.message.replace(/\.$/, '')}. ${fix}`)];
  }
  if (!report) return [];
  const findings = (report.warnings ?? []).map((message) => warning(subject, message));
  if (report.busy) findings.push(warning(subject, `No node can be removed for now: ${report.busy}`));
  if (report.cannotGrow) findings.push(warning(subject, `It cannot grow for now: ${report.cannotGrow}`));
  if (report.fixedMinimum) {
    findings.push(warning(subject, `A turndown stops at its minimum of ${report.bounds.min}: ${report.fixedMinimum}`));
  }
  if (report.shortage) findings.push(warning(subject, `It is short of nodes: ${report.shortage}`));
  const unknownNode = nodes.find(
    (node) => !node.deleting && !report.instances.some((each) => isInstanceOf(node, each)),
  );
  if (unknownNode) {
    const fix = 'Make nodeSelector and spec.provider name the same pool.';
    findings.push(error(subject, `It selects node ${unknownNode.name}, which its provider does not have. ${fix}`));
  }
  return findings;
}

export function checkPolicies(
  pools: readonly CheckedPool[],
  policies: Snapshot['policies'],
  survey: Survey,
): Finding[] {
  return [
    ...pools.flatMap((pool, index) => pools.slice(index + 1).flatMap((other) => overlapOf(pool, other))),
    ...pools.flatMap((pool) => warningsFor(pool, survey)),
    ...[...policies.Turndown.values()].flatMap(({ name, spec }) =>
      (spec?.pools ?? [])
        .filter((pool) => !policies.PoolPolicy.has(pool))
        .map((pool) =>
          warning(`Turndown ${name}`, `No PoolPolicy named ${pool} was seen. Add it, or correct spec.pools.`),
        ),
    ),
  ];
}

function overlapOf(a: CheckedPool, b: CheckedPool): Finding[] {
  const subject = `PoolPolicies ${a.name} and ${b.name}`;
  const fix = 'so ebbtide leaves it alone. Narrow a nodeSelector.';
  const shared = a.nodes.find(({ labels }) => hasLabels(b.spec.nodeSelector, labels));
  if (shared) return [error(subject, `Both select node ${shared.name}, ${fix}`)];
  if (hasLabels(a.spec.nodeSelector, b.spec.nodeSelector) || hasLabels(b.spec.nodeSelector, a.spec.nodeSelector)) {
    return [error(subject, `Any node of one is also selected by the other, ${fix}`)];
  }
  // Spot and on-demand policies may share a Karpenter NodePool, which has no size to fight over.
  const { provider } = a.spec;
  if (provider && !provider.karpenter && JSON.stringify(provider) === JSON.stringify(b.spec.provider)) {
    return [error(subject, 'Both name the same provider pool, and would fight over its size. Merge them.')];
  }
  return [];
}

function warningsFor({ subject, spec, nodes, report }: CheckedPool, survey: Survey): Finding[] {
  const messages: string[] = [];
  if (!spec.provider && (spec.autoscaler === 'None' || spec.autoscaler === 'Ebbtide')) {
    messages.push(flawAsSentences('NoProvider'));
  }
  if (spec.autoscaler === 'None' && spec.disruption.consolidationPolicy.length > 0) {
    messages.push(flawAsSentences('NeverGrows'));
  }
  if (report?.launchTime !== undefined && report.launchTime > spec.launchTimeout) {
    messages.push(
      `Its nodes can take ${formatDuration(report.launchTime)} to start. Raise spec.launchTimeout to that.`,
    );
  }
  const mayBeEmpty = report?.karpenter || report?.size === 0;
  if (survey.nodes.size > 0 && nodes.length === 0 && !mayBeEmpty) {
    messages.push('It selects no node. Unless the pool is empty, correct spec.nodeSelector.');
  }
  return messages.map((message) => warning(subject, message));
}
