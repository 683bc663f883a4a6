import type { Action } from '../model/action.js';
import { type Cluster, ClusterError } from '../model/cluster.js';
import { releasePatch } from '../model/field-managers.js';
import type { Meta } from '../model/meta.js';
import { RECORD_ANNOTATION } from '../model/record.js';
import type { Store } from '../model/store.js';
import type { Json } from '../model/wire.js';

const UNCHANGED = 'the server accepted it and changed nothing; a mutating webhook may be undoing it';

/** Sends one of the executor's patches, on condition that its target has not changed, and stores the reply. */
export async function sendPatch(action: Action & { type: 'Patch' }, cluster: Cluster, store: Store): Promise<void> {
  const { target, patch, release } = action;
  if (release) return releaseFields(target, release.asleep, cluster, store);
  const { resourceVersion } = target;
  const metadata = Object.assign({}, patch.metadata as Record<string, Json>, { resourceVersion });
  const patched = await cluster.patch(target, { ...patch, metadata });
  // The patch that lets a deleted object go is answered with its last version.
  if (patched.metadata.resourceVersion === resourceVersion && !target.deleting)
    throw new ClusterError('Invalid', UNCHANGED);
  store.put(patched);
}

/** The store keeps no `managedFields`, so they are read now. */
async function releaseFields(target: Meta, asleep: boolean, cluster: Cluster, store: Store): Promise<void> {
  const live = await cluster.get(target);
  if (!live) store.forget(target);
  // With another record it may have woken or fallen asleep, so the next pass decides again.
  else if (live.metadata.annotations?.[RECORD_ANNOTATION] !== target.annotations[RECORD_ANNOTATION]) store.put(live);
  else store.put(await cluster.patch(target, releasePatch(live, asleep)));
}
