import { consolidatesBusyNodes, DEFAULT_EXPIRY, type NodePoolDisruption } from '../model/node-pool.js';
import { type Requirements, requestsOf, type SizedContainer } from '../model/pod-requests.js';
import type { WirePod } from '../model/pod-shape.js';
import { groupKindOf, type KubeObject, qualifiedName } from '../model/wire.js';

type WireNodePool = KubeObject<{
  readonly disruption?: NodePoolDisruption;
  readonly template?: { readonly spec?: { readonly expireAfter?: string } };
}>;

export interface KarpenterPool {
  readonly consolidatesBusyNodes: boolean;
  readonly expireAfter: string;
}

const NODE_POOL = 'NodePool.karpenter.sh';

/** Facts that an audit needs and the snapshot drops. They are collected from whole objects, as those are read. */
export class AuditContext {
  /** The kinds that an audit reads in addition to those that planning reads. */
  readonly kinds = [NODE_POOL];
  /** By the pod's qualified name. A container with no limit counts at its request. */
  readonly memoryLimits = new Map<string, number>();
  readonly karpenterPools = new Map<string, KarpenterPool>();

  observe(object: KubeObject): void {
    const kind = groupKindOf(object);
    const { namespace = 'default', name } = object.metadata;
    if (kind === 'Pod') this.memoryLimits.set(qualifiedName({ namespace, name }), memoryLimitOf(object as WirePod));
    if (kind === NODE_POOL) this.karpenterPools.set(name, karpenterPoolOf(object as WireNodePool));
  }
}

function memoryLimitOf({ spec }: WirePod): number {
  const atLimit = (resources: Requirements | undefined): Requirements | undefined => {
    const memory = resources?.limits?.memory ?? resources?.requests?.memory;
    return memory === undefined ? undefined : { requests: { memory } };
  };
  const atLimits = (container: SizedContainer): SizedContainer => ({
    ...container,
    resources: atLimit(container.resources),
  });
  return requestsOf({
    containers: spec?.containers?.map(atLimits) ?? [],
    initContainers: spec?.initContainers?.map(atLimits),
    resources: spec?.resources?.limits?.memory === undefined ? undefined : atLimit(spec.resources),
  }).memory;
}

function karpenterPoolOf({ spec }: WireNodePool): KarpenterPool {
  return {
    consolidatesBusyNodes: consolidatesBusyNodes(spec?.disruption),
    expireAfter: spec?.template?.spec?.expireAfter ?? DEFAULT_EXPIRY,
  };
}
