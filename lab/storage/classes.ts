import type { KubeObject } from '../../src/model/wire.js';
import { type Node, ZONE_LABEL } from '../kinds.js';

export const ZONAL_DRIVER = 'disk.lab.ebbtide.dev';
export const LOCAL_PROVISIONER = 'lab.ebbtide.dev/local';
/** Like the clouds' drivers, it ties volumes to a zone label of its own, and not to the standard one. */
export const DRIVER_ZONE_LABEL = `topology.${ZONAL_DRIVER}/zone`;

export const STORAGE_API = 'storage.k8s.io/v1';

export const zoneOf = (node: Node): string => node.metadata.labels?.[ZONE_LABEL] ?? 'default';

const storageClass = (name: string, provisioner: string) => ({
  apiVersion: STORAGE_API,
  kind: 'StorageClass',
  metadata: { name },
  provisioner,
  volumeBindingMode: 'WaitForFirstConsumer',
  reclaimPolicy: 'Delete',
});

export const STORAGE_OBJECTS: readonly KubeObject[] = [
  { apiVersion: STORAGE_API, kind: 'CSIDriver', metadata: { name: ZONAL_DRIVER }, spec: { attachRequired: true } },
  storageClass('zonal', ZONAL_DRIVER),
  storageClass('local', LOCAL_PROVISIONER),
];
