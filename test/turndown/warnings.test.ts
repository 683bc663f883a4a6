import { describe, expect, it } from 'vitest';
import type { KubeObject } from '../../src/model/wire.js';
import { cronJob, deployment } from '../support/objects.js';
import { NIGHT, NOON, planAt, turndown } from './fixtures.js';
import { MORNING, Night } from './night.js';

const warningsAt = (now: number, spec: object, ...objects: KubeObject[]) =>
  planAt(now, [turndown(spec), ...objects]).plan.warnings;

describe('a CronJob, under a turndown that is up on weekdays from 08:00 to 19:00', () => {
  const backup = (schedule: string, startingDeadlineSeconds?: number, more = {}) =>
    cronJob('shop/backup', { spec: { schedule, startingDeadlineSeconds, ...more } });

  it.each<[string, KubeObject]>([
    ['at night', backup('0 2 * * *', 300)],
    ['at weekends', backup('*/5 * * * 0,6', 3600)],
    ['once a month, at night', backup('@monthly', 3600)],
    ['at noon in a zone where that is night', backup('0 12 * * *', 300, { timeZone: 'Asia/Tokyo' })],
    ['in a zone that its schedule names', backup('CRON_TZ=Asia/Tokyo 0 12 * * *', 300)],
  ])('is warned of, by day and night, when it runs %s', (_, job) => {
    const warning = expect.stringMatching(/CronJob shop\/backup never runs.*startingDeadlineSeconds/);
    expect([NOON, NIGHT].map((now) => warningsAt(now, {}, job))).toEqual([[warning], [warning]]);
  });

  it.each<[string, KubeObject, object?]>([
    ['has no deadline, and so runs late', backup('0 2 * * *')],
    ['has a deadline that reaches the morning', backup('0 2 * * *', 7 * 3600)],
    ['also runs by day', backup('0 2,14 * * *', 300)],
    ['runs as the turndown wakes', backup('0 2,8 * * *', 30)],
    ['runs by day in some months', backup('0 12 1 * *', 300)],
    ['is kept alive', backup('0 2 * * *', 300), { keepAlive: [{ names: ['backup'] }] }],
    ['is excluded', backup('0 2 * * *', 300), { exclude: [{ names: ['backup'] }] }],
    ['was suspended by its owner', backup('0 2 * * *', 300, { suspend: true })],
    ['has a schedule that ebbtide cannot read', backup('@every 1h', 300)],
    ['misses only a holiday', backup('0 2 * * *', 300), { schedule: { during: [{ until: '2026-03-20' }] } }],
  ])('is not warned of when it %s', (_, job, spec = {}) => {
    expect([NOON, NIGHT].flatMap((now) => warningsAt(now, spec, job))).toEqual([]);
  });

  it('stays in the status while it is suspended', () => {
    const night = new Night(turndown(), backup('0 2 * * *', 300));
    const counts = [NIGHT, MORNING].map((now) => night.settle(now).get(turndown())?.status?.warnings);
    expect(counts).toEqual(Array(2).fill([expect.stringContaining('never runs')]));
  });
});

it.each(['keepAlive', 'workloads', 'exclude'])(
  'each name and namespace in %s that matches nothing is named',
  (field) => {
    const term = { names: ['web', 'wbe', 'site', 'db-*'], namespaces: ['shop', 'shpo'] };
    expect(warningsAt(NOON, { [field]: [term] }, deployment('shop/web'), deployment('blog/site'))).toEqual(
      ['names: "wbe"', 'names: "site"', 'names: "db-*"', 'namespaces: "shpo"'].map(
        (part) => `Turndown nights: spec.${field}[0].${part} matches nothing`,
      ),
    );
  },
);
