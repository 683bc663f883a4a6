/** What is wrong with a pool's setup, worded once for both `check` and the controller's warnings. */
const POOL_FLAWS = {
  NoProvider: ['it has no provider, so ebbtide can change nothing', 'set spec.provider'],
  NeverGrows: [
    'it removes nodes, but with autoscaler None nothing will grow the pool again',
    'set autoscaler: Ebbtide to add nodes for pending pods',
  ],
  TwoOwners: [
    "the pool's own autoscaling is on, so both it and ebbtide would resize the pool",
    'switch it off, or set autoscaler: ClusterAutoscaler',
  ],
  TwoConsolidators: [
    "Karpenter's own consolidation competes with this policy, so both would move its pods",
    "set the NodePool's spec.disruption.consolidationPolicy to WhenEmpty",
  ],
} as const satisfies Record<string, readonly [cause: string, fix: string]>;

type PoolFlaw = keyof typeof POOL_FLAWS;

/** The form for a status: `cause; fix`. */
export function flawAsClause(flaw: PoolFlaw): string {
  return POOL_FLAWS[flaw].join('; ');
}

/** The form for a command's output: `Cause. Fix.` */
export function flawAsSentences(flaw: PoolFlaw): string {
  return POOL_FLAWS[flaw].map((part) => `${part.charAt(0).toUpperCase()}${part.slice(1)}.`).join(' ');
}
