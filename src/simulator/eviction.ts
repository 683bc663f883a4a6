import type { EvictionReply } from '../model/cluster.js';
import { matchesSelector } from '../model/label-selector.js';
import type { WirePod } from '../model/pod-shape.js';
import { conditionOf, type KubeObject } from '../model/wire.js';
import type { ApiBudget } from './kinds.js';

function covers(budget: ApiBudget, pod: KubeObject): boolean {
  const selector = budget.spec?.selector;
  if (!selector || budget.metadata.namespace !== pod.metadata.namespace) return false;
  return matchesSelector(selector, pod.metadata.labels ?? {});
}

/** The Eviction API's answer for a pod that exists, and the budget that pays for it. */
export function admitEviction(
  pod: WirePod,
  budgets: Iterable<ApiBudget>,
): { reply: EvictionReply; spends?: ApiBudget } {
  const evicted = { reply: { result: 'Evicted' } } as const;
  if (pod.status?.phase !== 'Running' || pod.metadata.deletionTimestamp) return evicted;
  const [budget, another] = [...budgets].filter((candidate) => covers(candidate, pod));
  if (!budget) return evicted;
  if (another) {
    const message = 'This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.';
    return { reply: { result: 'Refused', message } };
  }
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  const letsUnreadyGo =
    budget.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' ||
    (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  if (letsUnreadyGo && conditionOf(pod.status, 'Ready')?.status !== 'True') return evicted;
  if (disruptionsAllowed > 0) return { ...evicted, spends: budget };
  const message = `The disruption budget ${budget.metadata.name} needs ${desiredHealthy} healthy pods and has ${currentHealthy} currently`;
  return { reply: { result: 'BudgetSpent', message } };
}
