import type { Groups } from '../../model/groups.js';
import type { Pod } from '../../model/pod.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { Availability } from '../disruption/availability.js';
import type { UnreadyNodes } from '../disruption/blockers/unready.js';
import type { PlaceholderFacts, ProtectionFacts, TurndownFacts } from '../policies/facts.js';
import type { Fleet } from '../pools/build.js';
import type { LoadBalancers } from '../shutdown/load-balancers.js';
import type { LocalVolume } from '../storage/local-volumes.js';
import type { KeptForWaking } from '../waking/kept-nodes.js';
import type { ClusterState } from './cluster-state.js';
import type { OngoingRemovals } from './ongoing-removals.js';

/** What grow and shrink work from. */
export interface Context {
  readonly snapshot: Snapshot;
  readonly clock: RequeueClock;
  readonly protection: ProtectionFacts;
  readonly turndown: TurndownFacts;
  readonly placeholders: PlaceholderFacts;
  readonly fleet: Fleet;
  readonly removals: OngoingRemovals;
  /** The nodes that sleeping workloads could not get again, by name. */
  readonly keptForWaking: ReadonlyMap<string, KeptForWaking>;
  readonly loadBalancers: LoadBalancers;
  readonly availability: Availability;
  readonly unready: UnreadyNodes;
  /** By the name of their node. */
  readonly localVolumes: Groups<LocalVolume>;
  readonly cluster: ClusterState;
  readonly assumeProviders: boolean;
  /** Bound pods that will end without our evicting them. Their room counts as free. */
  readonly endingPods: ReadonlySet<Pod>;
}
