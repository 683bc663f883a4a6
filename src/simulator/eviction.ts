import type { EvictionReply } from '../model/cluster.js';
import { matchesSelector } from '../model/label-selector.js';
import type { WirePod } from '../model/pod-shape.js';
import { conditionOf, type KubeObject } from '../model/wire.js';
import type { ApiPdb } from './kinds.js';

function covers(pdb: ApiPdb, pod: KubeObject): boolean {
  const selector = pdb.spec?.selector;
  if (!selector || pdb.metadata.namespace !== pod.metadata.namespace) return false;
  return matchesSelector(selector, pod.metadata.labels ?? {});
}

/** The Eviction API's reply for an existing pod. `spends` is the PDB whose `disruptionsAllowed` must be lowered. */
export function admitEviction(pod: WirePod, pdbs: Iterable<ApiPdb>): { reply: EvictionReply; spends?: ApiPdb } {
  const evicted = { reply: { result: 'Evicted' } } as const;
  if (pod.status?.phase !== 'Running' || pod.metadata.deletionTimestamp) return evicted;
  const [pdb, another] = [...pdbs].filter((candidate) => covers(candidate, pod));
  if (!pdb) return evicted;
  if (another) {
    const message = 'This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.';
    return { reply: { result: 'Refused', message } };
  }
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = pdb.status ?? {};
  const letsUnreadyGo =
    pdb.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  if (letsUnreadyGo && conditionOf(pod.status, 'Ready')?.status !== 'True') return evicted;
  if (disruptionsAllowed > 0) return { ...evicted, spends: pdb };
  const message = `The disruption budget ${pdb.metadata.name} needs ${desiredHealthy} healthy pods and has ${currentHealthy} currently`;
  return { reply: { result: 'BudgetSpent', message } };
}
