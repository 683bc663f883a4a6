import type { Pod } from '../model/pod.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Alarm } from './alarm.js';
import type { Board } from './board.js';
import type { PlaceholderFacts, ProtectionFacts, TurndownFacts } from './concerns.js';
import type { Fleet } from './pools/fleet.js';
import type { Reason } from './reason.js';
import type { Availability } from './shrink/availability.js';
import type { Drains } from './shrink/drains.js';
import type { UnreadyNodes } from './shrink/unready.js';

/** What grow and shrink work from. */
export interface Context {
  readonly snapshot: Snapshot;
  readonly alarm: Alarm;
  readonly protection: ProtectionFacts;
  readonly turndown: TurndownFacts;
  readonly placeholders: PlaceholderFacts;
  readonly fleet: Fleet;
  readonly drains: Drains;
  readonly availability: Availability;
  readonly unready: UnreadyNodes;
  /** The nodes that hold the data of a local volume, by name. */
  readonly dataNodes: ReadonlyMap<string, Reason>;
  readonly board: Board;
  readonly assumeProviders: boolean;
  /** Bound pods that will end without our evicting them. Their room counts as free. */
  readonly vanishing: ReadonlySet<Pod>;
}
