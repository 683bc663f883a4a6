import type { Snapshot } from '../../model/snapshot.js';
import type { RequeueClock } from '../core/requeue-clock.js';
import type { DesiredState } from '../desired/desired-state.js';
import type { Plan } from '../plan/plan.js';

/** What `next` works from, and the desired state that it is filling in. */
export interface Pass {
  readonly snapshot: Snapshot;
  readonly plan: Plan;
  readonly clock: RequeueClock;
  readonly desired: DesiredState;
}
