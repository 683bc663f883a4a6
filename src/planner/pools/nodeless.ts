import type { Instance } from '../../model/provider.js';
import type { Snapshot } from '../../model/snapshot.js';

/** The instances that are not leaving and have no Node. */
export function withoutNodes(instances: readonly Instance[], { nodes }: Pick<Snapshot, 'nodes'>): Instance[] {
  const unnamed = instances.filter(({ state, nodeName = '' }) => state !== 'Leaving' && !nodes.has(nodeName));
  if (unnamed.length === 0) return [];
  const providerIds = new Set<string | undefined>();
  for (const { providerId } of nodes.values()) if (providerId !== undefined) providerIds.add(providerId);
  return unnamed.filter(({ providerId }) => !providerIds.has(providerId));
}
