import { isFinished, type Node, type Pod } from '../kinds.js';
import { ZONAL_DRIVER } from '../storage/classes.js';
import type { World } from '../world.js';

/** Which volumes pods need, at one instant. Only the lab's zonal driver attaches anything. */
export class Mounts {
  /** For each bound claim, the names by which a node's status lists its volume: one, or none if it is not attached. */
  readonly #attachable = new Map<string, string[]>();

  constructor(world: World) {
    const volumes = new Map(world.volumes.all().map((volume) => [volume.metadata.name, volume]));
    for (const { metadata, spec } of world.claims.all()) {
      const volume = volumes.get(spec?.volumeName ?? '');
      if (!volume) continue;
      const csi = volume.spec?.csi;
      const names = csi?.driver === ZONAL_DRIVER ? [`kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`] : [];
      this.#attachable.set(`${metadata.namespace}/${metadata.name}`, names);
    }
  }

  /** The `volumesInUse` of a node with these pods. */
  inUseBy(pods: readonly Pod[]): string[] {
    const claims = pods.filter((pod) => !isFinished(pod)).flatMap(claimsOf);
    return [...new Set(claims.flatMap((claim) => this.#attachable.get(claim) ?? []))].sort();
  }

  /** A kubelet mounts a volume only after it has reported it in use, so that it cannot be detached meanwhile. */
  canMount(pod: Pod, { status }: Node): boolean {
    const isUsable = (name: string) =>
      status?.volumesInUse?.includes(name) && status.volumesAttached?.some((attached) => attached.name === name);
    return claimsOf(pod).every((claim) => this.#attachable.get(claim)?.every(isUsable));
  }
}

function claimsOf({ metadata, spec }: Pod): string[] {
  return (spec?.volumes ?? []).flatMap(({ name, persistentVolumeClaim, ephemeral }) => {
    const claim = ephemeral ? `${metadata.name}-${name}` : persistentVolumeClaim?.claimName;
    return claim ? [`${metadata.namespace}/${claim}`] : [];
  });
}
