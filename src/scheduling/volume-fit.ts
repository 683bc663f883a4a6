import { ZONE_LABEL } from '../model/names.js';
import type { Pod } from '../model/pod.js';
import type { Labels } from '../model/wire.js';
import type { NodeInfo, SchedulerCache } from './cache.js';
import { mountsClaims, type PodVolume, volumesOf } from './pod-volumes.js';
import type { Refusal } from './refusal.js';
import { type Labelled, matchesAnyTerm } from './static-fit.js';

const REGION_LABEL = 'topology.kubernetes.io/region';

/** The zone and region labels that a PersistentVolume may carry, each with the current name of that label. */
const TOPOLOGY_LABELS = [
  [ZONE_LABEL, ZONE_LABEL],
  [REGION_LABEL, REGION_LABEL],
  ['failure-domain.beta.kubernetes.io/zone', ZONE_LABEL],
  ['failure-domain.beta.kubernetes.io/region', REGION_LABEL],
] as const;

/** Refuses a pod whose ReadWriteOncePod claim is in use. The answer is the same for every node. */
export function exclusiveClaimRefusal(
  pod: Pod,
  volumes: readonly PodVolume[],
  cache: SchedulerCache,
): Refusal | undefined {
  for (const { claim, exclusive } of volumes) {
    if (!exclusive) continue;
    for (const other of cache.snapshot.podsIn(pod.namespace)) {
      if (other.shape.claims.includes(claim) && cache.nodeOf(other)) return { code: 'VolumeInUse', claim };
    }
  }
  return undefined;
}

export function volumeRefusal(
  volumes: readonly PodVolume[],
  node: NodeInfo,
  cache: SchedulerCache,
): Refusal | undefined {
  const unreachable = volumes.find((volume) => !reaches(node, volume));
  return unreachable ? { code: 'VolumeAffinity', claim: unreachable.claim } : limitRefusal(volumes, node, cache);
}

export function reaches(node: Labelled, { nodeTerms, labels, selectedNode }: PodVolume): boolean {
  if (selectedNode !== undefined && selectedNode !== node.name) return false;
  return (!nodeTerms || matchesAnyTerm(nodeTerms, node)) && (!labels || matchesVolumeZone(labels, node.labels));
}

/** A node with none of these labels is taken to be in a cluster of one zone. */
function matchesVolumeZone(volume: Labels, node: Labels): boolean {
  if (!TOPOLOGY_LABELS.some(([key]) => key in node)) return true;
  return TOPOLOGY_LABELS.every(([key, presentKey]) => {
    const places = volume[key]?.split('__');
    return !places || places.includes(node[key] ?? node[presentKey] ?? '');
  });
}

function limitRefusal(volumes: readonly PodVolume[], node: NodeInfo, cache: SchedulerCache): Refusal | undefined {
  const { snapshot } = cache;
  const sampleNode = cache.sampleNodeOf(node);
  for (const [driver, limit] of (sampleNode && snapshot.csiNodes.get(sampleNode.name)?.limits) ?? []) {
    const disksOf = (mounts: readonly PodVolume[]): string[] =>
      mounts.filter((mount) => mount.driver === driver).map(({ disk }) => disk);
    const wanted = disksOf(volumes);
    if (wanted.length === 0) continue;
    const mounted = cache
      .podsOn(node)
      .filter(mountsClaims)
      .flatMap((pod) => volumesOf(pod, snapshot));
    const attached = new Set(disksOf(mounted));
    const total = new Set([...attached, ...wanted]).size;
    if (total > attached.size && total > limit) return { code: 'VolumeLimit', driver, limit };
  }
  return undefined;
}
