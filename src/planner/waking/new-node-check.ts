import type { Taint } from '../../api/pod-spec.js';
import { memo } from '../../model/memo.js';
import type { Pod } from '../../model/pod.js';
import type { PodShape } from '../../model/pod-shape.js';
import { NO_USAGE, parseResources, type Resources } from '../../model/resources.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Labels } from '../../model/wire.js';
import { qualifiedName } from '../../model/wire.js';
import { shortResource } from '../../scheduling/node-fit.js';
import { PLATFORM_LABELS } from '../../scheduling/platform.js';
import { type PodVolume, volumesOf } from '../../scheduling/pod-volumes.js';
import { admits } from '../../scheduling/static-fit.js';
import { unknownInSpec } from '../../scheduling/unknown.js';
import { reaches } from '../../scheduling/volume-fit.js';
import type { Pool } from '../pools/pool.js';
import { zonesOf } from '../pools/zones.js';
import { localVolumesOf } from '../storage/local-volumes.js';

/** `topology.kubernetes.io/zone`, its older name, and the storage drivers' own. */
const ZONE_KEY = /[/.]zone(-id)?$/;

/** A node that a pool is sure to get when a pod needs it. */
interface NewNode {
  readonly pool: Pool;
  /** False when the pool spans zones. Its zone labels then have no value. */
  readonly isZoneKnown: boolean;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly allocatable: Resources;
}

/** Says whether a pod could get a new node, if the ones that it can use now were removed. It lasts for one pass. */
export class NewNodeCheck {
  readonly #nodes: readonly NewNode[];
  readonly #growing: readonly Pool[];
  /** Local volumes that may go with their node, and so tie their pods to none. */
  readonly #disposable: ReadonlySet<string>;
  readonly #byShape = new Map<PodShape, string | null>();

  constructor(
    pools: readonly Pool[],
    private readonly snapshot: Snapshot,
  ) {
    this.#growing = pools.filter(
      ({ launcher, spec, max }) => max > 0 && (launcher !== undefined || spec.autoscaler === 'Karpenter'),
    );
    this.#disposable = new Set(
      localVolumesOf(snapshot).flatMap(({ claim, disposable }) => (claim && disposable ? qualifiedName(claim) : [])),
    );
    this.#nodes = this.#growing.flatMap(newNodeOf);
  }

  /** Why it could not, as a clause about the pod. */
  obstacleTo(pod: Pod): string | undefined {
    const { shape } = pod;
    const obstacle =
      shape.claims.length > 0 ? this.#obstacleTo(pod) : memo(this.#byShape, shape, () => this.#obstacleTo(pod));
    return obstacle ?? undefined;
  }

  /** Why it could get no new node of the operating system and architecture that it is known to run on. */
  obstacleOnPlatformOf(home: Labels, pod: Pod): string | undefined {
    const isForeign = (labels: Labels): boolean =>
      PLATFORM_LABELS.some((key) => home[key] && labels[key] && labels[key] !== home[key]);
    if (!this.#nodes.some(({ labels }) => isForeign(labels))) return undefined;
    const native = this.#obstacleTo(pod, (labels) => !isForeign(labels));
    return native
      ? `runs on ${PLATFORM_LABELS.flatMap((key) => home[key] ?? []).join('/')}, and could get no new node of that platform`
      : undefined;
  }

  #obstacleTo(pod: Pod, isUsable: (labels: Labels) => boolean = () => true): string | null {
    const { shape } = pod;
    const volumes = volumesOf(pod, this.snapshot).filter(
      ({ claim }) => !this.#disposable.has(`${pod.namespace}/${claim}`),
    );
    const launchesFor = (pool: Pool): boolean => {
      const { autoscaler } = pool.spec;
      // A pool of fixed size gets its nodes back whatever the pods are.
      if (autoscaler === 'None' || !unknownInSpec(shape)) return true;
      return autoscaler !== 'Ebbtide' && !shape.usesResourceClaims;
    };
    const suitable = this.#nodes.filter(
      (node) => launchesFor(node.pool) && isUsable(node.labels) && suits(node, shape),
    );
    const needsZones = spansZones(shape);
    const serves = (node: NewNode): boolean =>
      (node.isZoneKnown || !needsZones) && volumes.every((volume) => reaches(node, volume));
    if (suitable.some(serves)) return null;
    const choosing = this.#growing.filter((pool) => launchesFor(pool) && choosesForPods(pool));
    if (choosing.some((pool) => canChoose(pool, shape, volumes, isUsable))) return null;

    const unknown = unknownInSpec(shape);
    if (unknown && !this.#growing.some(launchesFor)) return `${unknown}, so no node would be launched for it`;
    if (needsZones && suitable.length > 0)
      return 'must be in a zone of its own, and ebbtide cannot ask for a node in one';
    const distant = suitable.length > 0 && volumes.find((volume) => !suitable.some((node) => reaches(node, volume)));
    return distant
      ? `needs claim ${distant.claim}, and ebbtide cannot ask for a node in its zone`
      : 'would fit no new node that ebbtide can ask for';
  }
}

/** Where a pool spans zones its cloud chooses one, so a new node is not sure to be in any. */
function newNodeOf(pool: Pool): NewNode | [] {
  if (!pool.template) return [];
  const { labels, taints, allocatable } = pool.template;
  const declared = { ...pool.spec.template?.labels, ...pool.spec.nodeSelector };
  const isZoneKnown = zonesOf(pool).length <= 1 || Object.keys(declared).some((key) => ZONE_KEY.test(key));
  // A volume that names its zone by a label reaches any node that has no zone label, so the label stays, with no value.
  const unzoned = Object.entries(labels).map(([key, value]) => [key, ZONE_KEY.test(key) ? '' : value]);
  return {
    pool,
    isZoneKnown,
    labels: isZoneKnown ? labels : Object.fromEntries(unzoned),
    taints,
    allocatable: parseResources(allocatable),
  };
}

function suits(node: NewNode, shape: PodShape): boolean {
  return admits(shape, node) && !shortResource(shape.requests, { allocatable: node.allocatable, usage: NO_USAGE });
}

/** Karpenter picks a machine for the pod. On GKE, Cluster Autoscaler has a group to grow in each zone. */
function choosesForPods({ spec }: Pool): boolean {
  return (
    spec.autoscaler === 'Karpenter' || (spec.autoscaler === 'ClusterAutoscaler' && spec.provider?.gke !== undefined)
  );
}

/** Such an autoscaler can launch again any kind of node that the pool has now. */
function canChoose(
  { nodes, template }: Pool,
  shape: PodShape,
  volumes: readonly PodVolume[],
  isUsable: (labels: Labels) => boolean,
): boolean {
  const taints = template?.taints ?? [];
  return nodes.some(
    ({ node: { labels } }) =>
      isUsable(labels) && admits(shape, { labels, taints }) && volumes.every((volume) => reaches({ labels }, volume)),
  );
}

/** Whether its replicas cannot all run in one zone. */
function spansZones({ affinity, spread }: PodShape): boolean {
  const repelling = affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const spreading = spread.filter(
    ({ whenUnsatisfiable, minDomains = 1 }) => whenUnsatisfiable !== 'ScheduleAnyway' && minDomains > 1,
  );
  return [...repelling, ...spreading].some(({ topologyKey }) => ZONE_KEY.test(topologyKey));
}
