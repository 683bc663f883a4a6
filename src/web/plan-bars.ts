import { MINUTE } from '../api/duration.js';
import type { NodeVerdict, Plan } from '../planner/index.js';
import { type History, type Sighting, sightingKey } from './history.js';
import { type Bar, type Phase, phasesOf, type Turn } from './timeline.js';

/** How long a removal is drawn, as nobody knows how long it will take. */
const LEAVING = 2 * MINUTE;

/** Each node's past as it was seen, and its future as it is planned, up to `end`. Those that will go come first. */
export function planBars(history: History, plan: Plan, end: number): Bar[] {
  const verdicts = new Map(plan.nodes.map((verdict) => [sightingKey(verdict), verdict]));
  const rows = [...history.sightings].map(([key, sighting]) => {
    const leaveAt = leaveTimeOf(verdicts.get(key), plan.at);
    const { node, pool, charges } = sighting;
    const phases = courseOf(sighting, leaveAt, end);
    const rank = sighting.goneAt === undefined ? (leaveAt ?? end) : end + 1;
    return { rank, bar: { node, pool, charges, phases } };
  });
  return rows.sort((a, b) => a.rank - b.rank).map(({ bar }) => bar);
}

function leaveTimeOf(verdict: NodeVerdict | undefined, now: number): number | undefined {
  if (verdict?.verdict === 'Remove' || verdict?.managed?.state === 'Leaving') return now;
  return verdict?.verdict === 'Hold' ? Math.max(now, verdict.planned?.leaveAt ?? verdict.paidUntil ?? now) : undefined;
}

function courseOf({ turns, goneAt, paidUntil = 0 }: Sighting, leaveAt: number | undefined, end: number): Phase[] {
  const gone = goneAt ?? (leaveAt === undefined ? undefined : leaveAt + LEAVING);
  if (gone === undefined) return phasesOf(turns, end);
  const leaving: Turn[] = leaveAt === undefined ? [] : [{ at: leaveAt, activity: 'draining' }];
  return phasesOf([...turns, ...leaving, { at: gone, activity: 'forfeited' }], Math.max(gone, paidUntil));
}
