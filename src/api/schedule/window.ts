import type { Zone } from './zone.js';

/** A state that lasts at least until `until`. The state may be the same after that. */
export interface Interval {
  readonly active: boolean;
  readonly until: number;
}

export type Window = (time: number) => Interval;

/**
 * Turns a window over wall time into one over instants. The result caches its last answer, because it is also asked at
 * the edges of every other window in the schedule.
 */
export function inZone(window: Window, zone: Zone): Window {
  let from = Infinity;
  let known: Interval = { active: false, until: -Infinity };
  return (instant) => {
    if (instant < from || instant >= known.until) {
      const { active, until } = window(zone.wallAt(instant));
      from = instant;
      known = { active, until: zone.instantOf(until) };
    }
    return known;
  };
}

export function anyOf(windows: readonly Window[]): Window {
  return (time) => {
    let openUntil = -Infinity;
    let closedUntil = Infinity;
    for (const window of windows) {
      const { active, until } = window(time);
      if (active) openUntil = Math.max(openUntil, until);
      else closedUntil = Math.min(closedUntil, until);
    }
    return openUntil > -Infinity ? { active: true, until: openUntil } : { active: false, until: closedUntil };
  };
}

export function not(window: Window): Window {
  return (time) => {
    const { active, until } = window(time);
    return { active: !active, until };
  };
}

export function between(from: number, until: number): Window {
  return (time) => {
    if (time < from) return { active: false, until: from };
    return time < until ? { active: true, until } : { active: false, until: Infinity };
  };
}
