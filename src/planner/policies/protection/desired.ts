import type { ProtectionStatus } from '../../../api/protection.js';
import type { Pdb } from '../../../model/pdb.js';
import type { Policy } from '../../../model/policy.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { qualifiedName } from '../../../model/wire.js';
import type { DesiredState } from '../../desired/desired-state.js';
import { keepFrozenMarks, markPods } from './marks.js';
import { frozenAmong, type PlannedProtection, type ProtectionPlan } from './plan.js';
import { listOf, risksTo } from './risks.js';

export function declareProtection(desired: DesiredState, snapshot: Snapshot, { protections }: ProtectionPlan): void {
  for (const protection of protections) {
    const { policy, pods } = protection;
    // A terminating pod keeps the marks that it has, but marking it now is not worth a write.
    const marked = policy.frozen ? [] : pods.filter((pod) => !pod.deleting || pod.record);
    const otherPdbs = markPods(desired, snapshot, policy, marked);
    if (policy.spec)
      desired.status(policy, { fields: statusOf(protection, otherPdbs, snapshot), warnings: protection.warnings });
  }
  keepFrozenMarks(desired, snapshot, frozenAmong(protections));
}

function statusOf(
  { policy, coverage, pods }: PlannedProtection,
  otherPdbs: readonly Pdb[],
  snapshot: Snapshot,
): Pick<ProtectionStatus, 'active' | 'pods' | 'risks'> {
  const risks = pods.length > 0 ? [...risksTo(pods, snapshot), ...drainRisks(policy, otherPdbs)] : [];
  return { active: coverage !== undefined, pods: pods.length, risks };
}

function drainRisks({ spec, frozen }: Policy<'Protection'>, otherPdbs: readonly Pdb[]): string[] {
  if (frozen) return ['Other autoscalers and drains: new pods are not marked while this policy is suspended'];
  if (!spec?.blockDrains) return ['Drains: kubectl drain and node upgrades can evict the pods; set blockDrains'];
  if (otherPdbs.length === 0) return [];
  return [
    `Drains: some pods have a disruption budget of their own, which decides: ${listOf(otherPdbs.map(qualifiedName))}`,
  ];
}
