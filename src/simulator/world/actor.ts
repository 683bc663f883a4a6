import type { Snapshot } from '../../model/snapshot.js';
import type { GroupKind, KubeObject } from '../../model/wire.js';
import type { MemoryCluster } from '../memory-cluster.js';
import type { VirtualClock } from '../virtual-clock.js';

/** What the parts of the world share. */
export interface WorldView {
  readonly clock: VirtualClock;
  readonly cluster: MemoryCluster;
  /** The store is replaced when the controller restarts, so an actor must not keep a reference to it. */
  readonly store: Snapshot;
}

export interface Change {
  readonly kind: GroupKind;
  readonly object: KubeObject;
  readonly gone: boolean;
}

/** One of the cluster's own controllers. */
export interface Actor {
  /** Called in the middle of a write, so it must only queue work, like an informer's event handler. */
  observe(change: Change): void;
  /** Does the queued work. It is called again for as long as any object changes. */
  act?(): void;
}
