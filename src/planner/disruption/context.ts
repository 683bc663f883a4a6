import type { Groups } from '../../model/groups.js';
import type { Pod } from '../../model/pod.js';
import type { ProtectionFacts } from '../policies/facts.js';
import type { Pools } from '../pools/build.js';
import type { ProvisioningContext } from '../provisioning/provision.js';
import type { LoadBalancers } from '../shutdown/load-balancers.js';
import type { LocalVolume } from '../storage/local-volumes.js';
import type { KeptForWaking } from '../waking/kept-nodes.js';
import type { Availability } from './availability.js';
import type { UnreadyNodes } from './blockers/unready.js';

/** What disruption works from. */
export interface Context extends ProvisioningContext {
  readonly unmanaged: Pools['unmanaged'];
  readonly protection: ProtectionFacts;
  /** The nodes that sleeping workloads could not get again, by name. */
  readonly keptForWaking: ReadonlyMap<string, KeptForWaking>;
  readonly loadBalancers: LoadBalancers;
  readonly availability: Availability;
  readonly unready: UnreadyNodes;
  /** By the name of their node. */
  readonly localVolumes: Groups<LocalVolume>;
  readonly assumeProviders: boolean;
  /** The names of the nodes for which every blocker is wanted. */
  readonly explain: readonly string[];
  /** Bound pods that will end without being evicted. Their room counts as free. */
  readonly endingPods: ReadonlySet<Pod>;
}
