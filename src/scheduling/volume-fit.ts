import { ZONE_LABEL } from '../model/names.js';
import type { Pod } from '../model/pod.js';
import type { Labels } from '../model/wire.js';
import type { Layout, NodeInfo } from './layout.js';
import { mountsClaims, type PodVolume, volumesOf } from './pod-volumes.js';
import type { Refusal } from './refusal.js';
import { type Labelled, matchesAnyTerm } from './static-fit.js';

const REGION_LABEL = 'topology.kubernetes.io/region';

/** The labels by which older volumes say where they are, each with its present name. */
const PLACE_LABELS = [
  [ZONE_LABEL, ZONE_LABEL],
  [REGION_LABEL, REGION_LABEL],
  ['failure-domain.beta.kubernetes.io/zone', ZONE_LABEL],
  ['failure-domain.beta.kubernetes.io/region', REGION_LABEL],
] as const;

/** Holds for every node alike. */
export function exclusiveClaimRefusal(pod: Pod, volumes: readonly PodVolume[], layout: Layout): Refusal | undefined {
  for (const { claim, exclusive } of volumes) {
    if (!exclusive) continue;
    for (const other of layout.snapshot.podsIn(pod.namespace)) {
      if (other.shape.claims.includes(claim) && layout.nodeOf(other)) return { code: 'VolumeInUse', claim };
    }
  }
  return undefined;
}

export function volumeRefusal(volumes: readonly PodVolume[], node: NodeInfo, layout: Layout): Refusal | undefined {
  const distant = volumes.find((volume) => !reaches(node, volume));
  return distant ? { code: 'VolumeAffinity', claim: distant.claim } : limitRefusal(volumes, node, layout);
}

export function reaches(node: Labelled, { nodeTerms, labels, selectedNode }: PodVolume): boolean {
  if (selectedNode !== undefined && selectedNode !== node.name) return false;
  return (!nodeTerms || matchesAnyTerm(nodeTerms, node)) && (!labels || inSamePlace(labels, node.labels));
}

/** A node with none of these labels is taken to be in a cluster of one zone. */
function inSamePlace(volume: Labels, node: Labels): boolean {
  if (!PLACE_LABELS.some(([key]) => key in node)) return true;
  return PLACE_LABELS.every(([key, presentKey]) => {
    const places = volume[key]?.split('__');
    return !places || places.includes(node[key] ?? node[presentKey] ?? '');
  });
}

function limitRefusal(volumes: readonly PodVolume[], node: NodeInfo, layout: Layout): Refusal | undefined {
  const { snapshot } = layout;
  const model = layout.modelOf(node);
  for (const [driver, limit] of (model && snapshot.csiNodes.get(model.name)?.limits) ?? []) {
    const disksOf = (mounts: readonly PodVolume[]): string[] =>
      mounts.filter((mount) => mount.driver === driver).map(({ disk }) => disk);
    const wanted = disksOf(volumes);
    if (wanted.length === 0) continue;
    const mounted = layout
      .podsOn(node)
      .filter(mountsClaims)
      .flatMap((pod) => volumesOf(pod, snapshot));
    const attached = new Set(disksOf(mounted));
    const total = new Set([...attached, ...wanted]).size;
    if (total > attached.size && total > limit) return { code: 'VolumeLimit', driver, limit };
  }
  return undefined;
}
