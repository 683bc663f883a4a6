import { SECOND } from '../../api/duration.js';
import type { Reconciler } from '../../controller/reconciler.js';
import type { Clock } from '../../model/clock.js';
import { hasUnreadableRecord, keyOf, type Meta } from '../../model/meta.js';
import { FINALIZER, PLACEHOLDER_KIND_LABEL } from '../../model/names.js';
import type { Pod } from '../../model/pod.js';
import { RECORD_ANNOTATION } from '../../model/record.js';
import { ownersOf } from '../../model/snapshot.js';
import type { Store } from '../../model/store.js';
import { allPolicies, type Plan } from '../../planner/index.js';
import type { Caches } from '../running/caches.js';
import { shortPools } from './pools.js';

export const POLL = 100;
const PROVIDER_POLL = 2 * SECOND;
/** A running controller may still finish a pass that it began before the policies were suspended. */
const QUIET = 1.5 * SECOND;

/** Resolves with what is still not undone when the time is up. */
export async function undoAll(
  reconciler: Reconciler,
  caches: Caches,
  store: Store,
  timeout: number,
  clock: Clock,
): Promise<{ stuck: Meta[]; plan: Plan }> {
  const deadline = clock.now() + timeout;
  const policies = [...store.policies.PoolPolicy.values()];
  const turnedDown = new Set(policies.flatMap(({ name, record }) => (record?.beforeTurndown ? name : [])));
  let busyAt = clock.now();
  let askedAt = busyAt;
  for (;;) {
    caches.sync();
    const { plan, actions } = await reconciler.pass();
    const short = shortPools(plan, turnedDown).map(({ policy }) => policy);
    if (clock.now() >= askedAt + PROVIDER_POLL) {
      askedAt = clock.now();
      for (const { name } of short) reconciler.providers.invalidate(name);
    }
    // A workload has no record by the time that its fields are given back, so only the planned write shows that work.
    const patched = actions.flatMap((action) =>
      action.type === 'Patch' && (action.release || action.target.copy) ? action.target : [],
    );
    const left = [...leftovers(store, plan), ...uncollectedPlaceholders(store), ...short, ...patched];
    const stuck = [...new Map(left.map((object) => [keyOf(object), object])).values()];
    if (actions.length > 0 || !stuck.every(hasUnreadableRecord)) busyAt = clock.now();
    if (clock.now() >= Math.min(deadline, busyAt + QUIET)) return { stuck, plan };
    await clock.sleep(POLL);
  }
}

/** A node that its provider is already taking away keeps its taint to the end. */
export function leftovers(store: Store, plan?: Plan): Meta[] {
  const going = new Set<Meta>(plan?.nodes.flatMap(({ node, managed }) => (managed?.state === 'Leaving' ? node : [])));
  const held = allPolicies(store).filter(({ finalizers }) => finalizers.includes(FINALIZER));
  const isGoing = (object: Meta): boolean => going.has(object) || (object.kind === 'Pod' && object.deleting);
  // A record that was copied from another object is not ebbtide's to undo.
  const marked = [...store.marked].filter(({ copy }) => copy === undefined);
  return [...new Set([...marked, ...held])].filter((object) => !isGoing(object));
}

/** Workloads that ebbtide put to sleep, and whose record somebody has removed since. */
export function lostSleepers(store: Store): Meta[] {
  return [...store.workloads.values()].filter(
    (workload) =>
      workload.writers?.fieldOwnership && !workload.deleting && !(RECORD_ANNOTATION in workload.annotations),
  );
}

/** Their Deployment is gone, but they hold their nodes until the garbage collector gets to them. */
export function uncollectedPlaceholders(store: Store): Pod[] {
  return [...store.podsIn(store.settings.namespace)]
    .filter(({ labels, owner, deleting }) => PLACEHOLDER_KIND_LABEL in labels && owner && !deleting)
    .filter((pod) => !ownersOf(store, pod).some(({ kind }) => kind === 'Deployment.apps'));
}
