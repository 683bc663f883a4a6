import type { Node } from '../../model/node.js';
import type { Pod } from '../../model/pod.js';
import type { ClusterState } from '../cluster-state/cluster-state.js';
import type { Provisioning } from '../provisioning/provision.js';
import type { Launch, NodeVerdict } from './plan.js';

/** The planned nodes that ebbtide itself must ask for, now. */
export function launchesOf(
  cluster: ClusterState,
  provisioning: Provisioning,
  verdicts: readonly NodeVerdict[],
): Launch[] {
  if (cluster.launches.length === 0) return [];
  const uses = new Map(
    cluster.launches.map((stateNode) => [stateNode, { pods: [] as Pod[], sources: new Set<Node>() }]),
  );
  for (const [pod, stateNode] of provisioning.placed) uses.get(stateNode)?.pods.push(pod);
  for (const { node, verdict, planned } of verdicts) {
    for (const { pod, to } of planned?.moves ?? []) {
      const use = to && uses.get(to);
      use?.pods.push(pod);
      if (verdict === 'Remove') use?.sources.add(node);
    }
  }
  return [...uses].flatMap(([stateNode, { pods, sources }]) => {
    const { pool, launchReason: reason } = stateNode;
    if (!pool || !reason) return [];
    const isForPods = reason === 'PendingPods' || reason === 'Waking' || reason === 'MinNodes';
    // Another autoscaler sees pending pods for itself.
    const isOurs = isForPods ? reason !== 'PendingPods' || pool.launcher === 'Provider' : sources.size > 0;
    return isOurs ? { pool, reason, stateNode, pods, sources: [...sources] } : [];
  });
}
