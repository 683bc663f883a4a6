import { HOUR } from '../api/duration.js';
import type { PlannedEvent } from '../model/action.js';
import { memo } from '../model/memo.js';
import { hasTaint, LEAVING_TAINT } from '../model/names.js';
import type { Snapshot } from '../model/snapshot.js';
import { lastPodLeftAt, type NodeVerdict, type Plan } from '../planner/index.js';
import type { Activity, Bar, Turn } from './timeline.js';

/** How far back the timeline looks. */
export const LOOK_BACK = 4 * HOUR;
export const MAX_NOTICES = 100;
export const MAX_TURNS = 64;
const MAX_GONE_NODES = 1000;

export type TimedNotice = PlannedEvent & { readonly at: number };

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
  readonly events: TimedNotice[] = [];

  record(snapshot: Snapshot, { at, nodes }: Plan): void {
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

  note(event: PlannedEvent, at: number): void {
    this.events.push({ ...event, at });
    if (this.events.length > MAX_NOTICES) this.events.shift();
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

function activityOf({ node, managed }: NodeVerdict, snapshot: Snapshot): Activity {
  if (managed?.state === 'Starting') return 'starting';
  if (managed?.state === 'Leaving' || hasTaint(node, LEAVING_TAINT)) return 'draining';
  for (const pod of snapshot.podsOn(node.name)) if (pod.role === 'Workload') return 'busy';
  return 'idle';
}

function billingOf({ pool, managed }: NodeVerdict): Pick<Bar, 'pool' | 'charges'> {
  if (!pool || !managed) return { pool: '', charges: undefined };
  const { anchor, period } = pool.spec.billing;
  return { pool: pool.name, charges: { origin: anchor === 'Clock' ? 0 : managed.launchedAt, period } };
}

/** The cluster itself tells some of a node's past: when it came, and since when it has been as it is. */
function firstSighting(verdict: NodeVerdict, snapshot: Snapshot, now: number): Sighting {
  const { node, managed } = verdict;
  const activity = activityOf(verdict, snapshot);
  const inFlight = [...snapshot.podsOn(node.name)].flatMap((pod) =>
    pod.role === 'Workload' ? (pod.startedAt ?? pod.createdAt) : [],
  );
  const known: Partial<Record<Activity, number>> = {
    starting: node.createdAt,
    busy: Math.min(...inFlight),
    idle: lastPodLeftAt(node, snapshot),
    draining: node.record?.removal?.since,
  };
  const turns: Turn[] = [
    { at: managed?.launchedAt ?? node.createdAt, activity: 'starting' },
    { at: node.createdAt, activity: 'unrecorded' },
    { at: Math.min(now, Math.max(node.createdAt, known[activity] ?? now)), activity },
  ];
  return { node: node.name, pool: '', turns };
}
