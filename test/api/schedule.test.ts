import { describe, expect, test } from 'vitest';
import { HOUR } from '../../src/api/duration.js';
import { compileSchedule, cronWindow, type Schedule, type ScheduleInput, transitions } from '../../src/api/schedule.js';

const iso = (instant: number) => new Date(instant).toISOString().slice(5, 16);

/** `+03-02T08:00` is a start and `-03-02T17:00` an end, in UTC. */
const flips = (schedule: Schedule, from: string, to: string) =>
  transitions(schedule, Date.parse(from), Date.parse(to))
    .map(({ at, active }) => (active ? '+' : '-') + iso(at))
    .join(' ');

const bratislava = (...during: NonNullable<ScheduleInput['during']>) => ({ timeZone: 'Europe/Bratislava', during });

// 2 March 2026 is a Monday. Bratislava skips 02:00-03:00 on 29 March and repeats it on 25 October, both at 01:00 UTC.
test.each<[string, ScheduleInput, string, string, string]>([
  [
    'the days name the start of a night',
    { during: [{ hours: 'Fri 20:00-06:00' }] },
    '03-02',
    '03-09',
    '+03-06T20:00 -03-07T06:00',
  ],
  [
    'a night reaches into the next week',
    { during: [{ hours: 'Sun 22:00-02:00' }] },
    '03-02',
    '03-09',
    '-03-02T02:00 +03-08T22:00',
  ],
  [
    'whole days merge, and wrap round the week',
    { during: [{ hours: 'Sat-Tue' }] },
    '03-02',
    '03-09',
    '-03-04T00:00 +03-07T00:00',
  ],
  [
    'windows that touch merge',
    { during: [{ hours: 'Mon 08:00-24:00' }, { start: '0 0 * * 2', end: '0 9 * * *' }] },
    '03-02',
    '03-08',
    '+03-02T08:00 -03-03T09:00',
  ],
  [
    'except wins',
    { during: [{ hours: 'Mon 08:00-17:00' }], except: [{ hours: '12:00-13:00' }] },
    '03-02',
    '03-08',
    '+03-02T08:00 -03-02T12:00 +03-02T13:00 -03-02T17:00',
  ],
  [
    'a weekday start lasts through the weekend',
    { during: [{ start: '0 20 * * 1-5', end: '0 8 * * 1-5' }] },
    '03-06',
    '03-10',
    '-03-06T08:00 +03-06T20:00 -03-09T08:00 +03-09T20:00',
  ],
  [
    'an end on the same minute beats a start',
    { during: [{ start: '0 8 * * *', end: '0 8 * * 3' }] },
    '03-02',
    '03-08',
    '-03-04T08:00 +03-05T08:00',
  ],
  [
    'a date and a weekday add up',
    { during: [{ start: '0 0 3 * fri', end: '0 1 * * *' }] },
    '03-02',
    '03-08',
    '+03-03T00:00 -03-03T01:00 +03-06T00:00 -03-06T01:00',
  ],
  [
    'Sunday is 7 or a name too',
    { during: [{ start: '0 0 * * SAT-SUN', end: '0 1 * * 6-7' }] },
    '03-02',
    '03-09',
    '+03-07T00:00 -03-07T01:00 +03-08T00:00 -03-08T01:00',
  ],
  [
    'a date is local unless it has an offset',
    bratislava({ from: '2026-03-03', until: '2026-03-04T00:00:00-05:00' }),
    '03-02',
    '03-08',
    '+03-02T23:00 -03-04T05:00',
  ],
  [
    'hours follow daylight saving',
    bratislava({ hours: '08:00-17:00' }),
    '03-28',
    '03-30',
    '+03-28T07:00 -03-28T16:00 +03-29T06:00 -03-29T15:00',
  ],
  [
    'a skipped start happens when the gap ends',
    bratislava({ start: '30 2 * * *', end: '0 5 * * *' }),
    '03-29',
    '03-30',
    '+03-29T01:00 -03-29T03:00',
  ],
  [
    'a skipped date happens when the gap ends',
    bratislava({ from: '2026-03-29 02:30' }),
    '03-29',
    '03-30',
    '+03-29T01:00',
  ],
  ['a window inside the gap does not happen', bratislava({ hours: 'Sun 02:10-02:50' }), '03-29', '03-30', ''],
  [
    'a repeated time happens once, the first time',
    bratislava({ hours: 'Sun 02:10-02:50' }),
    '10-24',
    '10-26',
    '+10-25T00:10 -10-25T00:50',
  ],
  [
    'a window across the repeat lasts an hour longer',
    bratislava({ hours: 'Sun 02:30-03:00' }),
    '10-24',
    '10-26',
    '+10-25T00:30 -10-25T02:00',
  ],
])('%s', (_, input, from, to, expected) => {
  expect(flips(compileSchedule(input), `2026-${from}`, `2026-${to}`)).toBe(expected);
});

describe('the next change of state', () => {
  const now = Date.parse('2026-03-02T10:00Z');
  test.each<[string, ScheduleInput, boolean, number]>([
    ['never comes for an empty schedule', {}, true, Infinity],
    ['never comes with no windows', { during: [] }, false, Infinity],
    [
      'never comes when windows cover the week',
      { during: [{ hours: '06:00-18:00' }, { hours: '18:00-06:00' }] },
      true,
      Infinity,
    ],
    ['never comes after the last date', { during: [{ until: '2020-01-01' }] }, false, Infinity],
    ['is found years ahead', { during: [{ start: '0 0 29 2 *', end: '0 0 1 3 *' }] }, false, Date.parse('2028-02-29')],
    [
      'skips edges that an exception hides',
      { during: [{ start: '*/2 * * * *', end: '* * * * 0' }], except: [{ until: '2026-12-01' }] },
      false,
      Date.parse('2026-12-01'),
    ],
    [
      'is found after an exception of years',
      { during: [{ hours: '08:00-09:00' }], except: [{ until: '2030-01-01' }] },
      false,
      Date.parse('2030-01-01T08:00Z'),
    ],
    ['is later than a start at this very instant', { during: [{ hours: '10:00-11:00' }] }, true, now + HOUR],
  ])('%s', (_, input, active, until) => {
    expect(compileSchedule(input).at(now)).toEqual({ active, until });
  });

  test('comes early, but is no transition, when windows hand over every minute', () => {
    const [even, odd] = ['*/2 * * * *', '1/2 * * * *'];
    const schedule = compileSchedule({
      during: [
        { start: even, end: odd },
        { start: odd, end: even },
      ],
    });
    expect(schedule.at(now).until).toBeLessThan(now + 100 * HOUR);
    expect(transitions(schedule, now, now + 200 * HOUR)).toEqual([]);
  });
});

describe("Karpenter's budget windows", () => {
  test.each([
    ['@daily', '10m', '-03-06T00:10 +03-07T00:00 -03-07T00:10 +03-08T00:00'],
    ['0 9 * * mon-fri', 8 * HOUR, '+03-06T09:00 -03-06T17:00'],
    ['@hourly', '2h', ''],
  ])('%s for %s', (cron, duration, expected) => {
    expect(flips(cronWindow(cron, duration), '2026-03-06', '2026-03-08')).toBe(expected);
  });
});

test.each([
  ['2026-03-02T10:00:00', 'needs five fields'],
  ['@every 5m', 'needs five fields'],
  ['CRON_TZ=UTC 0 8 * * *', 'the time zone goes in timeZone'],
  ['0 0 L * *', '"l" is not a number'],
  ['0 0 * * 1#2', '"1#2" is not a number'],
  ['0 0 * * fri-mon', 'from low to high'],
  ['*/0 * * * *', 'a step must fit'],
  ['0 0 * * jan', 'weekdays 0-7'],
  ['0 0 0 * *', 'days 1-31'],
])('refuses the cron expression %s', (start, message) => {
  expect(() => compileSchedule({ during: [{ start, end: '@daily' }] })).toThrow(message);
});
