import type { NodeSelectorTerm } from '../api/pod-spec.js';
import type { Pod } from '../model/pod.js';
import type { EphemeralVolume } from '../model/pod-shape.js';
import type { Snapshot } from '../model/snapshot.js';
import type { StorageClass } from '../model/storage.js';
import type { Labels } from '../model/wire.js';

/** A volume that a pod mounts through a claim, or will once it has been made. */
export interface PodVolume {
  readonly claim: string;
  /** Why we cannot tell which nodes reach the volume, worded to follow "the pod". */
  readonly doubt?: string;
  readonly driver?: string;
  /** Equal for mounts that share one attachment. */
  readonly disk: string;
  readonly nodeTerms?: readonly NodeSelectorTerm[];
  /** The volume's labels, which may name its zone. */
  readonly labels?: Labels;
  readonly selectedNode?: string;
  readonly exclusive?: boolean;
}

export function mountsClaims({ shape }: Pod): boolean {
  return shape.claims.length > 0 || shape.ephemeralVolumes.length > 0;
}

export function volumesOf(pod: Pod, snapshot: Snapshot): PodVolume[] {
  return [
    ...pod.shape.claims.map((claim) => claimedVolume(pod.namespace, claim, snapshot)),
    ...pod.shape.ephemeralVolumes.map((volume) => ephemeralVolume(pod, volume, snapshot)),
  ];
}

function claimedVolume(namespace: string, name: string, snapshot: Snapshot): PodVolume {
  const disk = `${namespace}/${name}`;
  const claim = snapshot.claims.get(disk);
  if (!claim) return { claim: name, disk, doubt: `uses claim ${name}, which was not found` };
  const { exclusive, selectedNode, volumeName } = claim;
  const deleted = claim.deleting && { doubt: `uses claim ${name}, which is being deleted` };
  if (volumeName === undefined) {
    return { ...futureVolume(name, disk, claim.storageClassName, snapshot), exclusive, selectedNode, ...deleted };
  }
  const volume = snapshot.volumes.get(volumeName);
  if (!volume) return { claim: name, disk, doubt: `uses claim ${name}, whose volume ${volumeName} was not found` };
  const { driver, handle, nodeTerms, labels } = volume;
  return { claim: name, disk: `${driver} ${handle}`, driver, nodeTerms, labels, exclusive, ...deleted };
}

/** The replacement of a bound pod gets a new ephemeral volume, so the present volume does not limit where it goes. */
function ephemeralVolume(pod: Pod, { name, storageClassName }: EphemeralVolume, snapshot: Snapshot): PodVolume {
  const claim = `${pod.name}-${name}`;
  const disk = `${pod.namespace}/${claim}`;
  if (pod.nodeName === undefined && snapshot.claims.has(disk)) return claimedVolume(pod.namespace, claim, snapshot);
  return futureVolume(claim, disk, storageClassName, snapshot);
}

function futureVolume(claim: string, disk: string, className: string | undefined, snapshot: Snapshot): PodVolume {
  const storageClass = className === undefined ? defaultClass(snapshot) : snapshot.storageClasses.get(className);
  const driver = storageClass?.driver;
  if (driver && storageClass.waitsForPod) return { claim, disk, driver, nodeTerms: storageClass.nodeTerms };
  return { claim, disk, driver, doubt: `needs a volume for claim ${claim}, and where that will be is not known yet` };
}

function defaultClass(snapshot: Snapshot): StorageClass | undefined {
  const defaults = [...snapshot.storageClasses.values()].filter(({ isDefault }) => isDefault);
  return defaults.sort((a, b) => b.createdAt - a.createdAt)[0];
}
