import { formatInstant } from '../../model/clock.js';
import { keyOf } from '../../model/meta.js';
import type { Snapshot } from '../../model/snapshot.js';
import { Alarm } from '../../planner/alarm.js';
import { planProtection } from '../../planner/protection/plan.js';
import { planTurndown } from '../../planner/turndown/plan.js';
import type { Finding } from '../finding.js';
import type { Subject } from '../subject.js';

/** Asks the planner who will sleep when each turndown is next down. */
export function turndownCheck(snapshot: Snapshot, now: number): (subject: Subject) => Finding[] {
  const sleepsAt = new Map<string, number>();
  for (const instant of nextDownTimes(snapshot, now)) {
    const alarm = new Alarm(instant);
    for (const { workload, verdict } of planTurndown(snapshot, alarm, planProtection(snapshot, alarm)).workloads) {
      if (verdict === 'Sleep' && !sleepsAt.has(keyOf(workload))) sleepsAt.set(keyOf(workload), instant);
    }
  }
  return (subject) => {
    const at = sleepsAt.get(keyOf(subject));
    if (at === undefined) return [];
    const message = `a Turndown puts it to sleep ${at === now ? 'now' : `at ${formatInstant(at)}`}`;
    return [
      {
        risk: 'Turndown',
        likelihood: 'High',
        message,
        fix: "select it in a Protection, or in the Turndown's keepAlive",
      },
    ];
  };
}

function nextDownTimes({ policies }: Snapshot, now: number): number[] {
  const times = [...policies.Turndown.values()].flatMap(({ spec }) => {
    const state = spec?.schedule.at(now);
    return state ? [state.active ? now : state.until] : [];
  });
  return [...new Set([now, ...times])].filter(Number.isFinite).sort((a, b) => a - b);
}
