import { formatDuration } from '../api/duration.js';
import { KARPENTER_POOL_LABEL } from '../model/names.js';
import { flawAsSentences } from '../model/pool-flaws.js';
import type { Snapshot } from '../model/snapshot.js';
import { error, type Finding, warning } from './finding.js';
import type { CheckedPool } from './pools.js';
import type { Survey } from './survey.js';

const DEFAULT_PRIORITY_CUTOFF = '-10';

/** Settings of other autoscalers that work against the policies. */
export function checkAutoscalers(
  pools: readonly CheckedPool[],
  { policies, settings }: Pick<Snapshot, 'policies' | 'settings'>,
  survey: Survey,
): Finding[] {
  const findings = pools.flatMap((pool) => [
    ...ownerOfSize(pool, survey),
    ...karpenter(pool),
    ...scaleDownByAutoscaler(pool, survey),
  ]);
  const cutoff = Number(survey.autoscalerFlags?.get('expendable-pods-priority-cutoff') ?? DEFAULT_PRIORITY_CUTOFF);
  const priority = settings.placeholderPriority;
  if (survey.autoscalerFlags && cutoff > priority && policies.Reservation.size + policies.Headroom.size > 0) {
    const fix = `Set its --expendable-pods-priority-cutoff=${priority}, or run ebbtide with --placeholder-priority=${cutoff}.`;
    findings.push(error('Cluster Autoscaler', `It adds no node for placeholders at priority ${priority}. ${fix}`));
  }
  return findings;
}

function ownerOfSize(
  { subject, spec: { autoscaler, provider }, nodes, report }: CheckedPool,
  survey: Survey,
): Finding[] {
  const pool = nodes.map(({ labels }) => labels[KARPENTER_POOL_LABEL]).find(Boolean);
  const isStatic = report?.karpenter?.static ?? survey.karpenterPools.get(pool ?? '')?.spec?.replicas !== undefined;
  if (pool || provider?.karpenter) {
    if (autoscaler === 'Karpenter' || isStatic) return [];
    return [error(subject, "Karpenter launches this pool's nodes. Set autoscaler: Karpenter.")];
  }
  if (autoscaler === 'Karpenter' && nodes.length > 0) {
    return [error(subject, "Karpenter did not launch this pool's nodes. Correct spec.autoscaler.")];
  }
  if (report?.autoscaled && (autoscaler === 'None' || autoscaler === 'Ebbtide')) {
    return [error(subject, flawAsSentences('TwoOwners'))];
  }
  // AWS does not know whether anything autoscales a group.
  if (report && !report.autoscaled && !provider?.aws && autoscaler === 'ClusterAutoscaler') {
    const fix = 'Switch it on, or set autoscaler: Ebbtide.';
    return [error(subject, `The pool's own autoscaling is off, so nothing adds nodes for pending pods. ${fix}`)];
  }
  return [];
}

function karpenter({ subject, spec, report }: CheckedPool): Finding[] {
  const movesPods = spec.disruption.consolidationPolicy.some((reason) => reason !== 'Empty');
  if (!movesPods || !report?.karpenter?.consolidatesBusyNodes) return [];
  return [warning(subject, flawAsSentences('TwoConsolidators'))];
}

/** Without a provider, a node goes only when Cluster Autoscaler takes it. */
function scaleDownByAutoscaler({ subject, spec }: CheckedPool, survey: Survey): Finding[] {
  if (spec.autoscaler !== 'ClusterAutoscaler' || spec.provider) return [];
  if (survey.autoscalerFlags?.get('scale-down-enabled') === 'false') {
    const fix = 'Remove that flag, or add spec.provider.';
    return [
      error(subject, `Cluster Autoscaler has --scale-down-enabled=false, so it would never remove a node. ${fix}`),
    ];
  }
  if (spec.billing.period <= spec.billing.margin) return [];
  const messages: string[] = [];
  const unneeded = survey.unneededTime(spec.nodeSelector);
  if (unneeded !== undefined && unneeded !== spec.clusterAutoscaler.unneededTime) {
    const time = formatDuration(unneeded);
    const fix = `Set spec.clusterAutoscaler.unneededTime to ${time}.`;
    messages.push(
      `Cluster Autoscaler waits ${time} before it removes a node, so nodes would not be removed on time. ${fix}`,
    );
  }
  const pause = survey.durationFlag('scale-down-delay-after-add', '10m');
  if (pause) {
    const fix = 'Set its --scale-down-delay-after-add=0s.';
    messages.push(
      `Any scale-up stops Cluster Autoscaler's removals for ${formatDuration(pause)}, so a node may be charged again before it is removed. ${fix}`,
    );
  }
  return messages.map((message) => warning(subject, message));
}
