import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/api/duration.js';
import { compileSchedule, transitions, type WindowInput } from '../../src/api/schedule.js';
import { cronMatches, localClock } from '../support/reference-clock.js';

const DAY_NAMES = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];

/** A window as users write it, and whether it opens (true) or closes (false) at a local minute. */
interface Sample {
  input: WindowInput;
  initially: boolean;
  edgeAt(local: Date): boolean | undefined;
}

// Most clock changes fall in the small hours or at midnight.
const hour = fc.oneof(fc.constantFrom(0, 1, 2, 3, 23), fc.nat(23));
const timeOfDay = fc.tuple(hour, fc.constantFrom(0, 1, 15, 30, 59)).map(([h, m]) => h * 60 + m);
const clockText = (minutes: number) => new Date(minutes * MINUTE).toISOString().slice(11, 16);

const hours = fc
  .tuple(fc.uniqueArray(fc.nat(6), { minLength: 1 }), fc.uniqueArray(timeOfDay, { minLength: 2, maxLength: 2 }))
  .map(
    ([days, [start = 0, end = 0]]): Sample => ({
      input: { hours: `${days.map((day) => DAY_NAMES[day]).join()} ${clockText(start)}-${clockText(end)}` },
      initially: false,
      edgeAt(local) {
        const minutes = local.getUTCHours() * 60 + local.getUTCMinutes();
        if (minutes === start && days.includes(local.getUTCDay())) return true;
        return minutes === end ? false : undefined;
      },
    }),
  );

// Each of these fires at least weekly, so that a week's run-up settles the state.
const cron = (minutes: string[]) =>
  fc
    .tuple(
      fc.constantFrom(...minutes),
      fc.oneof(hour.map(String), fc.constantFrom('*', '*/5', '1-3', '2,14', '20/2')),
      fc.constantFrom('* * *', '* * 1-5', '* * 0', '* * 6-7', '*/2 * *', '1,15,29 * 3', '*/3 * 6'),
    )
    .map((fields) => fields.join(' '));

const edges = fc.tuple(cron(['5', '0,31', '*/20', '59']), cron(['0', '30', '15-17', '20'])).map(
  ([start, end]): Sample => ({
    input: { start, end },
    initially: false,
    edgeAt: (local) => (cronMatches(end, local) ? false : cronMatches(start, local) || undefined),
  }),
);

const dates = (change: string) =>
  fc
    .tuple(fc.integer({ min: -1, max: 1 }), timeOfDay, fc.integer({ min: 121, max: 3000 }), fc.nat(2))
    .map(([day, time, length, omitted]): Sample => {
      const from = Date.parse(change) + day * DAY + time * MINUTE;
      const until = from + length * MINUTE;
      const text = (wall: number) => new Date(wall).toISOString().slice(0, 16);
      return {
        input: { from: omitted === 1 ? undefined : text(from), until: omitted === 2 ? undefined : text(until) },
        initially: omitted === 1,
        edgeAt: (local) => (+local === until && omitted !== 2 ? false : +local === from || undefined),
      };
    });

/**
 * For each real minute, the local minutes that it is the first to reach: many after a DST gap, none in a repeated hour.
 */
function localMinutes(timeZone: string, from: number, to: number) {
  const clock = localClock(timeZone);
  let reached = +clock(from - MINUTE);
  return Array.from({ length: (to - from) / MINUTE + 1 }, (_, index) => {
    const instant = from + index * MINUTE;
    const passed: Date[] = [];
    for (const now = +clock(instant); reached < now; reached += MINUTE) passed.push(new Date(reached + MINUTE));
    return { instant, passed };
  });
}

function statesOf(samples: Sample[], minutes: ReturnType<typeof localMinutes>): boolean[] {
  const states = minutes.map(() => false);
  for (const { initially, edgeAt } of samples) {
    let open = initially;
    minutes.forEach(({ passed }, index) => {
      for (const local of passed) open = edgeAt(local) ?? open;
      states[index] ||= open;
    });
  }
  return states;
}

test.each([
  ['UTC', '2028-02-29'],
  ['Europe/Bratislava', '2026-03-29'],
  ['Europe/Bratislava', '2026-10-25'],
  ['America/Santiago', '2026-04-05'],
  ['America/Santiago', '2026-09-06'],
  ['Australia/Lord_Howe', '2026-04-05'],
  ['Australia/Lord_Howe', '2026-10-04'],
  ['Asia/Kathmandu', '2027-01-01'],
  ['Pacific/Apia', '2011-12-30'],
])('agrees minute by minute with a reference in %s around %s', (timeZone, change) => {
  const [from, to] = [Date.parse(change) - 2 * DAY, Date.parse(change) + 2 * DAY];
  const minutes = localMinutes(timeZone, from - 8 * DAY, to);
  const windows = fc.array(fc.oneof(hours, edges, dates(change)), { maxLength: 2 });
  const probes = fc.array(fc.integer({ min: from, max: to }), { minLength: 10, maxLength: 10 });
  const property = fc.property(fc.option(windows), windows, probes, (during, except, instants) => {
    const [open, barred] = [during && statesOf(during, minutes), statesOf(except, minutes)];
    const states = minutes.map(({ instant }, i) => ({ at: instant, active: (open?.[i] ?? true) && !barred[i] }));
    const flips = states.filter(({ at, active }, i) => at > from && active !== states[i - 1]?.active);
    const inputs = (samples: Sample[]) => samples.map(({ input }) => input);
    const schedule = compileSchedule({ timeZone, during: during ? inputs(during) : undefined, except: inputs(except) });

    expect(transitions(schedule, from, to)).toEqual(flips);
    // Out of order and off the minute, which the cache must survive.
    for (const instant of instants) {
      const { active, until } = schedule.at(instant);
      expect(active).toBe(states.findLast(({ at }) => at <= instant)?.active);
      expect(until > to ? undefined : until).toBe(flips.find(({ at }) => at > instant)?.at);
    }
  });
  fc.assert(property, { seed: Date.parse(change), numRuns: 30 });
});
