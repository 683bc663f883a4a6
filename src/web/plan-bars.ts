import { MINUTE } from '../api/duration.js';
import type { NodeVerdict, Plan } from '../planner/index.js';
import { type History, type NodeHistory, nodeKey } from './history.js';
import { type Bar, type Phase, phasesOf, type Transition } from './timeline.js';

/** The length at which a planned removal is drawn, since its real duration is unknown. */
const LEAVING = 2 * MINUTE;

/** Each node's recorded past and planned future, up to `end`. The nodes that will be removed soonest come first. */
export function planBars(history: History, plan: Plan, end: number): Bar[] {
  const verdicts = new Map(plan.nodes.map((verdict) => [nodeKey(verdict), verdict]));
  const rows = [...history.byNode].map(([key, seen]) => {
    const beginAt = leaveTimeOf(verdicts.get(key), plan.at);
    const { node, pool, charges } = seen;
    const phases = phasesUntil(seen, beginAt, end);
    const rank = seen.goneAt === undefined ? (beginAt ?? end) : end + 1;
    return { rank, bar: { node, pool, charges, phases } };
  });
  return rows.sort((a, b) => a.rank - b.rank).map(({ bar }) => bar);
}

function leaveTimeOf(verdict: NodeVerdict | undefined, now: number): number | undefined {
  if (verdict?.verdict === 'Remove' || verdict?.managed?.state === 'Leaving') return now;
  return verdict?.verdict === 'Hold' ? Math.max(now, verdict.planned?.beginAt ?? verdict.paidUntil ?? now) : undefined;
}

function phasesUntil(
  { transitions, goneAt, paidUntil = 0 }: NodeHistory,
  beginAt: number | undefined,
  end: number,
): Phase[] {
  const gone = goneAt ?? (beginAt === undefined ? undefined : beginAt + LEAVING);
  if (gone === undefined) return phasesOf(transitions, end);
  const leaving: Transition[] = beginAt === undefined ? [] : [{ at: beginAt, activity: 'draining' }];
  return phasesOf([...transitions, ...leaving, { at: gone, activity: 'forfeited' }], Math.max(gone, paidUntil));
}
