/**
 * Changes a replica count without ever becoming its field manager, so that a server-side apply such as Helm 4's meets no
 * conflict, even if the controller crashes half-way. A patch of the workload itself always takes the field over. A write
 * to the scale subresource records no manager when the field has none, or when the new count is zero.
 */

import { type Cluster, ClusterError, isClusterFault } from '../model/cluster.js';
import { releasePatch } from '../model/field-managers.js';
import { refuseUnlessLeading } from '../model/leading.js';
import type { Meta } from '../model/meta.js';
import { RECORD_ANNOTATION } from '../model/record.js';
import type { Json, KubeObject } from '../model/wire.js';

/** A workload's controller writes its status several times after each change, so a second write often conflicts. */
export const FOLLOW_UP_TRIES = 6;

type Scalable = KubeObject<{ readonly replicas?: number }>;
type Patch = { readonly [key: string]: Json | undefined };

interface Parts {
  readonly cluster: Cluster;
  mayWrite(): boolean;
}

/** Whether the patch sets the count, and nothing else in the spec, of a workload that a server-side apply may deploy. */
export function scalesAppliedWorkload({ kind, writers, record }: Meta, patch: Patch): boolean {
  const { replicas, ...otherFields } = (patch.spec ?? {}) as Patch;
  const hasScale = kind === 'Deployment.apps' || kind === 'StatefulSet.apps';
  const setsCount = typeof replicas === 'number' && Object.keys(otherFields).length === 0;
  return hasScale && setsCount && writers?.tool === 'Applier' && !record?.created;
}

/** Carries out such a patch as two writes, and resolves with the workload as it is afterwards. */
export async function scaleWithoutOwning(workload: Meta, patch: Patch, parts: Parts): Promise<KubeObject> {
  const { replicas } = patch.spec as { replicas: number };
  // Admission policies often cover a workload and not its scale subresource. This lets them refuse or change the patch.
  const { cluster } = parts;
  const admitted = await cluster.dryRunPatch<Scalable>(workload, patch);
  if (admitted.spec?.replicas !== replicas) return cluster.patch(workload, patch);

  const metadataFor = (object: KubeObject, asleep: boolean): Json => ({
    metadata: { ...(patch.metadata as Patch), ...releasePatch(object, asleep).metadata },
  });
  refuseUnlessLeading(parts.mayWrite);
  // The record is there for as long as the count is not the user's own, so a crash between the writes loses nothing.
  if (replicas === 0) {
    const recorded = await cluster.patch<Scalable>(workload, metadataFor(admitted, true));
    await followUp(
      workload,
      recorded,
      ({ metadata }) => setReplicas(workload, 0, metadata.resourceVersion, cluster),
      parts,
    );
    return (await cluster.get(workload)) ?? recorded;
  }
  await setReplicas(workload, replicas, workload.resourceVersion, cluster);
  const scaled = { metadata: { annotations: workload.annotations }, spec: { replicas } };
  return followUp(workload, scaled, (live) => cluster.patch(workload, metadataFor(live, false)), parts);
}

async function setReplicas(
  workload: Meta,
  replicas: number,
  resourceVersion: string | undefined,
  cluster: Cluster,
): Promise<void> {
  const patch = { metadata: { resourceVersion }, spec: { replicas } };
  try {
    await cluster.patch(workload, patch, 'scale');
  } catch (error) {
    // A role from an earlier chart does not cover the subresource. The field is then taken over, and released afterwards.
    if (!isClusterFault(error, 'Forbidden', 'Invalid')) throw error;
    await cluster.patch(workload, patch);
  }
}

/** Makes the second write on the latest version, unless the record or the count has changed since the first. */
async function followUp<T>(
  workload: Meta,
  expected: Pick<Scalable, 'spec'> & { readonly metadata: Pick<Scalable['metadata'], 'annotations'> },
  write: (live: KubeObject) => Promise<T>,
  { cluster, mayWrite }: Parts,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    const live = await cluster.get<Scalable>(workload);
    const isAsLeft =
      live?.metadata.uid === workload.uid &&
      live.spec?.replicas === expected.spec?.replicas &&
      live.metadata.annotations?.[RECORD_ANNOTATION] === expected.metadata.annotations?.[RECORD_ANNOTATION];
    if (!isAsLeft) throw new ClusterError('Conflict', 'it was changed while it was being scaled');
    refuseUnlessLeading(mayWrite);
    try {
      return await write(live);
    } catch (error) {
      if (!isClusterFault(error, 'Conflict') || tries === FOLLOW_UP_TRIES) throw error;
    }
  }
}
