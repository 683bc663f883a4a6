import { HOUR } from '../api/duration.js';
import type { Notice } from '../model/action.js';
import { memo } from '../model/memo.js';
import { hasTaint, LEAVING_TAINT } from '../model/names.js';
import type { Snapshot } from '../model/snapshot.js';
import type { NodeVerdict, Outcome } from '../planner/plan/plan.js';
import { lastDeparture } from '../planner/pools/timing.js';
import type { Activity, Bar, Turn } from './timeline.js';

/** How far back the timeline looks. */
export const LOOK_BACK = 4 * HOUR;
export const MAX_NOTICES = 100;
export const MAX_TURNS = 64;
const MAX_GONE_NODES = 1000;

export type TimedNotice = Notice & { readonly at: number };

/** What was seen of one node. */
export interface Sighting extends Pick<Bar, 'node' | 'pool' | 'charges'> {
  readonly turns: Turn[];
  paidUntil?: number;
  goneAt?: number;
}

/** What the dashboard remembers between passes. It is bounded, and lost with the process. */
export class History {
  /** By `sightingKey`. */
  readonly sightings = new Map<string, Sighting>();
  /** Oldest first. */
  readonly notices: TimedNotice[] = [];

  record(snapshot: Snapshot, { at, nodes }: Outcome): void {
    const present = new Set<Sighting>();
    for (const verdict of nodes) {
      const sighting = memo(this.sightings, sightingKey(verdict), () => firstSighting(verdict, snapshot, at));
      present.add(sighting);
      // A policy may be applied, or its provider may answer, after the node was first seen.
      Object.assign(sighting, billingOf(verdict), { paidUntil: verdict.paidUntil ?? sighting.paidUntil });
      addTurn(sighting.turns, { at, activity: activityOf(verdict, snapshot) });
    }
    const gone = [...this.sightings].filter(([, sighting]) => !present.has(sighting));
    for (const [index, [key, sighting]] of gone.entries()) {
      sighting.goneAt ??= at;
      if (sighting.goneAt < at - LOOK_BACK || index < gone.length - MAX_GONE_NODES) this.sightings.delete(key);
    }
  }

  note(notice: Notice, at: number): void {
    this.notices.push({ ...notice, at });
    if (this.notices.length > MAX_NOTICES) this.notices.shift();
  }
}

/** The node's UID, since a name may be used again. A node from a manifest has none. */
export function sightingKey({ node }: NodeVerdict): string {
  return node.uid || node.name;
}

function addTurn(turns: Turn[], turn: Turn): void {
  if (turns.at(-1)?.activity !== turn.activity) turns.push(turn);
  const [first] = turns;
  if (first && turns.length > MAX_TURNS) turns.splice(0, 2, { at: first.at, activity: 'unrecorded' });
}

function activityOf({ node, member }: NodeVerdict, snapshot: Snapshot): Activity {
  if (member?.state === 'Starting') return 'starting';
  if (member?.state === 'Leaving' || hasTaint(node, LEAVING_TAINT)) return 'draining';
  for (const pod of snapshot.podsOn(node.name)) if (pod.role === 'Workload') return 'busy';
  return 'idle';
}

function billingOf({ pool, member }: NodeVerdict): Pick<Bar, 'pool' | 'charges'> {
  if (!pool || !member) return { pool: '', charges: undefined };
  const { anchor, period } = pool.spec.billing;
  return { pool: pool.name, charges: { origin: anchor === 'Clock' ? 0 : member.launchedAt, period } };
}

/** The cluster itself tells some of a node's past: when it came, and since when it has been as it is. */
function firstSighting(verdict: NodeVerdict, snapshot: Snapshot, now: number): Sighting {
  const { node, member } = verdict;
  const activity = activityOf(verdict, snapshot);
  const arrivals = [...snapshot.podsOn(node.name)].flatMap((pod) =>
    pod.role === 'Workload' ? (pod.startedAt ?? pod.createdAt) : [],
  );
  const known: Partial<Record<Activity, number>> = {
    starting: node.createdAt,
    busy: Math.min(...arrivals),
    idle: lastDeparture(node, snapshot),
    draining: node.record?.removal?.since,
  };
  const turns: Turn[] = [
    { at: member?.launchedAt ?? node.createdAt, activity: 'starting' },
    { at: node.createdAt, activity: 'unrecorded' },
    { at: Math.min(now, Math.max(node.createdAt, known[activity] ?? now)), activity },
  ];
  return { node: node.name, pool: '', turns };
}
