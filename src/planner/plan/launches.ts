import type { Node } from '../../model/node.js';
import type { Pod } from '../../model/pod.js';
import type { Board } from '../cluster-state/cluster-state.js';
import type { Growth } from '../provisioning/provision.js';
import type { Launch, NodeVerdict } from './plan.js';

/** The planned nodes that ebbtide itself must ask for, now. */
export function launchesOf(board: Board, growth: Growth, verdicts: readonly NodeVerdict[]): Launch[] {
  if (board.launches.length === 0) return [];
  const uses = new Map(board.launches.map((site) => [site, { pods: [] as Pod[], sources: new Set<Node>() }]));
  for (const [pod, site] of growth.placed) uses.get(site)?.pods.push(pod);
  for (const { node, verdict, departure } of verdicts) {
    for (const { pod, to } of departure?.moves ?? []) {
      const use = to && uses.get(to);
      use?.pods.push(pod);
      if (verdict === 'Remove') use?.sources.add(node);
    }
  }
  return [...uses].flatMap(([site, { pods, sources }]) => {
    const { pool, launchReason: reason } = site;
    if (!pool || !reason) return [];
    const isForPods = reason === 'PendingPods' || reason === 'Waking' || reason === 'MinNodes';
    // Another autoscaler sees pending pods for itself.
    const isOurs = isForPods ? reason !== 'PendingPods' || pool.launcher === 'Provider' : sources.size > 0;
    return isOurs ? { pool, reason, site, pods, sources: [...sources] } : [];
  });
}
