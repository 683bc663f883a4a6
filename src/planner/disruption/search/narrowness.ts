import { memo } from '../../../model/index.js';
import type { NodeSet, PodClass } from './eligibility.js';

/** A class with at least this share of the widest one's nodes counts as just as wide. */
const ABOUT_AS_MANY = 0.93;

/**
 * Ranks the classes of pods by how few nodes they can run on, so that the most restricted are evicted first. The least
 * restricted get 0, those with down to half as many nodes get 1, those with down to a quarter get 2, and so on.
 */
export function narrownessOf(classes: readonly PodClass[]): Map<PodClass, number> {
  const widths = widthsOf(classes);
  const widest = [...widths.values()].reduce((a, b) => Math.max(a, b), 0);
  const halvings = (width: number): number => Math.ceil(Math.log2((ABOUT_AS_MANY * widest) / Math.max(1, width)));
  return new Map([...widths].map(([podClass, width]) => [podClass, Math.max(0, halvings(width))]));
}

/**
 * How many nodes each class can use, with one exception. Suppose that many workloads each tolerate a small dedicated pool.
 * Each has few more nodes than the pods that tolerate none, but together they have far more. So classes that share the
 * same nodes are each counted as having all the nodes that only one of them can use.
 */
function widthsOf(classes: readonly PodClass[]): Map<PodClass, number> {
  const users = new Map<NodeSet, number>();
  for (const { sets } of classes) for (const set of sets) users.set(set, (users.get(set) ?? 0) + 1);
  const widths = new Map(classes.map((podClass) => [podClass, podClass.size]));
  const bySharedSets = new Map<string, { podClass: PodClass; own: number }[]>();
  for (const podClass of classes) {
    const shared = podClass.sets.filter((set) => users.get(set) !== 1);
    const own = shared.reduce((left, { members }) => left - members.length, podClass.size);
    if (own > 0) memo(bySharedSets, shared.map(({ index }) => index).join(), () => []).push({ podClass, own });
  }
  for (const alike of bySharedSets.values()) {
    const together = alike.reduce((sum, { own }) => sum + own, 0);
    for (const { podClass, own } of alike) widths.set(podClass, podClass.size - own + together);
  }
  return widths;
}
