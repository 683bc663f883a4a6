import type { Snapshot } from '../../model/snapshot.js';
import type { GroupKind, KubeObject } from '../../model/wire.js';
import type { MemoryCluster } from '../memory-cluster.js';
import type { VirtualClock } from '../virtual-clock.js';

/** What the parts of the world share. */
export interface WorldView {
  readonly clock: VirtualClock;
  readonly cluster: MemoryCluster;
  /** Replaced when the controller restarts, so it is never kept. */
  readonly store: Snapshot;
}

export interface Change {
  readonly kind: GroupKind;
  readonly object: KubeObject;
  readonly gone: boolean;
}

/** One of the cluster's own controllers. */
export interface Actor {
  /** Called in the middle of a write, so it only takes notes. */
  observe(change: Change): void;
  /** Works through the notes. It is called again for as long as anything changes. */
  act?(): void;
}
