import type { Action } from '../../model/action.js';
import type { Meta } from '../../model/meta.js';
import { hasUnreadableRecord } from '../../model/meta.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { DesiredState } from './desired-state.js';
import type { Changes } from './marks.js';

/**
 * Gives back the fields that ebbtide has set on workloads. While it is their manager, a server-side apply that does
 * not force, such as Helm 4's, fails with a conflict. A workload that is being changed has its turn in a later pass.
 */
export function diffReleases(snapshot: Snapshot, desired: DesiredState, changes: ReadonlyMap<Meta, Changes>): Action[] {
  const actions: Action[] = [];
  for (const target of snapshot.workloads.values()) {
    const { writers, record, uid } = target;
    if (!writers?.fieldOwnership || uid === '' || target.deleting || record?.created || hasUnreadableRecord(target))
      continue;
    if (changes.get(target)?.size) continue;
    const asleep = record?.fields !== undefined || desired.lost.has(target);
    // Argo CD's `managedFieldsManagers` setting ignores a field only for as long as ebbtide manages it.
    if (asleep && (writers.fieldOwnership === 'Mark' || writers.tool !== 'Applier')) continue;
    if (!desired.recovered.has(target)) actions.push({ type: 'Patch', target, patch: {}, release: { asleep } });
  }
  return actions;
}
