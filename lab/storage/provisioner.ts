import { ignoring } from '../api.js';
import { type Attachment, type Claim, NODE, type Node, VOLUME, type Volume } from '../kinds.js';
import type { World } from '../world.js';
import { DRIVER_ZONE_LABEL, LOCAL_PROVISIONER, ZONAL_DRIVER, zoneOf } from './classes.js';

const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
const WANTED_FROM = 'volume.kubernetes.io/storage-provisioner';
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

const isOurs = (provisioner: string | undefined) => provisioner === ZONAL_DRIVER || provisioner === LOCAL_PROVISIONER;
const volumeNameFor = (claim: Claim) => `pvc-${claim.metadata.uid}`;

/** Makes a volume for each claim whose pod the scheduler has placed. The real controller manager then binds the two. */
export async function provision(world: World): Promise<void> {
  const existing = new Set(world.volumes.all().map(({ metadata }) => metadata.name));
  for (const claim of world.claims.all()) {
    const { annotations = {}, deletionTimestamp, resourceVersion } = claim.metadata;
    const name = annotations[SELECTED_NODE];
    if (!name || !isOurs(annotations[WANTED_FROM]) || deletionTimestamp) continue;
    if (claim.spec?.volumeName || existing.has(volumeNameFor(claim))) continue;
    const node = await world.api.get<Node>({ ...NODE, metadata: { name } });
    if (node) await world.api.create(volumeFor(claim, node)).catch(ignoring(409));
    // Without the annotation, the scheduler chooses another node.
    else await world.api.patch(claim, { metadata: { resourceVersion, annotations: { [SELECTED_NODE]: null } } });
  }
}

/** Our volumes whose claim has been deleted, and that no node has attached any more. */
export function reclaimable(volumes: readonly Volume[], attachments: readonly Attachment[]): Volume[] {
  const attached = new Set(attachments.map(({ spec }) => spec?.source.persistentVolumeName));
  return volumes.filter(
    ({ metadata, spec, status }) =>
      isOurs(metadata.annotations?.[PROVISIONED_BY]) &&
      status?.phase === 'Released' &&
      spec?.persistentVolumeReclaimPolicy === 'Delete' &&
      !metadata.deletionTimestamp &&
      !attached.has(metadata.name),
  );
}

function volumeFor(claim: Claim, node: Node) {
  const { name, namespace, uid, annotations } = claim.metadata;
  const provisioner = annotations?.[WANTED_FROM] ?? '';
  const handle = volumeNameFor(claim);
  const [source, key, value] =
    provisioner === ZONAL_DRIVER
      ? [{ csi: { driver: ZONAL_DRIVER, volumeHandle: handle } }, DRIVER_ZONE_LABEL, zoneOf(node)]
      : [{ local: { path: `/mnt/${handle}` } }, 'kubernetes.io/hostname', node.metadata.name];
  return {
    ...VOLUME,
    metadata: { name: handle, annotations: { [PROVISIONED_BY]: provisioner } },
    spec: {
      ...source,
      capacity: claim.spec?.resources?.requests,
      accessModes: claim.spec?.accessModes,
      storageClassName: claim.spec?.storageClassName,
      persistentVolumeReclaimPolicy: 'Delete',
      claimRef: { apiVersion: claim.apiVersion, kind: claim.kind, name, namespace, uid },
      nodeAffinity: {
        required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }] },
      },
    },
  };
}
