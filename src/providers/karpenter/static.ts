import { z } from 'zod';
import { SECOND } from '../../api/duration.js';
import { parseQuantity } from '../../api/quantity.js';
import type { Clock } from '../../model/clock.js';
import type { Cluster } from '../../model/cluster.js';
import { conditionOf } from '../../model/wire.js';
import { type KarpenterPool, type NodeClaim, patchPool, readAnnotation, readPool } from './pool.js';

/**
 * A static NodePool replaces a deleted claim, and picks the claim to delete itself when `replicas` falls. So a removal
 * first caps `limits.nodes` to stop the replacement, then deletes the claims, and finally lowers `replicas` and lifts
 * the cap. The first write sets this annotation and the last clears it, so that an interrupted removal can be finished.
 */
const REMOVAL = 'ebbtide.dev/removing';
const removalSchema = z.object({
  claims: z.array(z.string()),
  nodeLimit: z.union([z.string(), z.number()]).nullable(),
});
type Removal = z.output<typeof removalSchema>;

const TERMINATION_START_TIMEOUT = 5 * SECOND;
const TERMINATION_START_POLL = 200;

export async function beginRemoval(
  cluster: Cluster,
  { nodePool }: KarpenterPool,
  victims: readonly NodeClaim[],
): Promise<void> {
  const claims = victims.map(({ metadata }) => metadata.name);
  const removal: Removal = { claims, nodeLimit: nodePool.spec?.limits?.nodes ?? null };
  const size = Math.max(0, (nodePool.spec?.replicas ?? 0) - claims.length);
  const cap = Math.min(size, parseQuantity(removal.nodeLimit ?? size));
  await patchPool(cluster, nodePool, { limits: { nodes: String(cap) } }, { [REMOVAL]: JSON.stringify(removal) });
}

/** Lowers `replicas` by the claims that were really deleted. Gives the pool with no removal under way. */
export async function finishRemoval(cluster: Cluster, clock: Clock, name: string): Promise<KarpenterPool> {
  const deadline = clock.now() + TERMINATION_START_TIMEOUT;
  for (;;) {
    const pool = await readPool(cluster, name);
    const removal = readAnnotation(pool.nodePool, REMOVAL, removalSchema);
    if (!removal) return pool;
    // If Karpenter saw the lower `replicas` before it saw the deletions, it would delete as many claims again.
    if (pool.claims.some((claim) => awaitsTermination(claim, removal)) && clock.now() < deadline) {
      await clock.sleep(TERMINATION_START_POLL);
      continue;
    }
    const limits = removal.nodeLimit === null ? null : { nodes: removal.nodeLimit };
    await patchPool(cluster, pool.nodePool, { replicas: replicasAfter(pool, removal), limits }, { [REMOVAL]: null });
  }
}

/** The pool as `finishRemoval` would leave it. */
export function afterRemoval(pool: KarpenterPool): KarpenterPool {
  const removal = readAnnotation(pool.nodePool, REMOVAL, removalSchema);
  if (!removal) return pool;
  const limits = removal.nodeLimit === null ? undefined : { nodes: removal.nodeLimit };
  const spec = { ...pool.nodePool.spec, replicas: replicasAfter(pool, removal), limits };
  return { ...pool, nodePool: { ...pool.nodePool, spec } };
}

function replicasAfter({ nodePool, claims }: KarpenterPool, removal: Removal): number {
  const live = new Set(claims.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.name)));
  return Math.max(0, (nodePool.spec?.replicas ?? 0) - removal.claims.filter((name) => !live.has(name)).length);
}

function awaitsTermination({ metadata, status }: NodeClaim, removal: Removal): boolean {
  const terminating = conditionOf(status, 'Drained') ?? conditionOf(status, 'InstanceTerminating');
  return removal.claims.includes(metadata.name) && metadata.deletionTimestamp !== undefined && !terminating;
}
