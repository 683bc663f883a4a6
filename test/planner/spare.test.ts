import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/api/duration.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { pod, policy } from '../support/objects.js';

/** Runs jobs that each fill a node from ten past to half past the given hours. */
async function jobsIn(
  hours: number[],
  { billing = {}, minNodes = 0, restartAt = 0, setUp = (_: Simulation) => {} } = {},
) {
  const sim = new Simulation();
  const start = sim.now;
  const pool = sim.addPool('workers');
  sim.manage(pool, {
    minNodes,
    billing: { period: '1h', anchor: 'Clock', ...billing },
    disruption: { consolidationPolicy: ['Empty'] },
  });
  setUp(sim);
  for (const [index, hour] of hours.entries()) {
    const job = pod(`job-${index}`, { cpu: 3 });
    sim.at(start + hour * HOUR + 10 * MINUTE, () => sim.apply(job));
    sim.at(start + hour * HOUR + 30 * MINUTE, () => sim.delete(job));
  }
  await sim.runUntil(start + restartAt);
  sim.restart();
  await sim.runUntil(start + (Math.max(...hours) + 4) * HOUR);
  const hourOf = (instant = 0) => Math.floor((instant - start) / HOUR);
  return {
    launchedIn: sim.journal.launches.map(({ launched }) => hourOf(launched)),
    removedIn: sim.journal.removals.map(({ removed }) => hourOf(removed)),
  };
}

test('a pool that needs a node every hour keeps it from the third, and lets it go after one unused hour', async () => {
  expect(await jobsIn([0, 1, 2, 3, 4, 5, 6])).toEqual({ launchedIn: [0, 1, 2], removedIn: [0, 1, 7] });
});

test('the pattern outlives the controller', async () => {
  expect(await jobsIn([0, 1, 2, 3], { restartAt: 2.75 * HOUR })).toEqual({
    launchedIn: [0, 1, 2],
    removedIn: [0, 1, 4],
  });
});

test('only one node of several is kept', async () => {
  expect((await jobsIn([0, 1, 2, 2, 2])).removedIn).toEqual([0, 1, 2, 2, 3]);
});

test('a node that stays for the minimum is spare enough', async () => {
  expect((await jobsIn([0, 0, 1, 1, 2, 2], { minNodes: 1 })).removedIn).toEqual([0, 1, 2]);
});

test.each([
  ['two bursts', [0, 0, 0, 1, 1, 1], {}],
  ['a job every other hour', [0, 2, 4, 6], {}],
  ['keepSpare: false', [0, 1, 2, 3], { keepSpare: false }],
])('no node crosses a charge empty with %s', async (_, hours, billing) => {
  expect(await jobsIn(hours, { billing })).toEqual({ launchedIn: hours, removedIn: hours });
});

test('with the Launch anchor, where a later launch is a cheaper one, no spare is kept', async () => {
  const { launchedIn, removedIn } = await jobsIn([0, 1, 2, 3], { billing: { anchor: 'Launch' } });
  expect({ launchedIn, removedIn }).toEqual({ launchedIn: [0, 1, 2, 3], removedIn: [1, 2, 3, 4] });
});

test.each([
  ['of higher weight', { weight: 10 }],
  ['that is cheaper', { billing: { hourlyPrice: 0.2 } }],
])('a spare does not keep pods from a pool %s', async (_, spec) => {
  const template = { allocatable: { cpu: 4, memory: '16Gi' } };
  const setUp = (sim: Simulation) =>
    sim.at(sim.now + 2.75 * HOUR, () => sim.manage(sim.addPool('better'), { template, ...spec }));
  expect(await jobsIn([0, 1, 2, 3], { billing: { hourlyPrice: 1 }, setUp })).toEqual({
    launchedIn: [0, 1, 2, 3],
    removedIn: [0, 1, 2],
  });
});

test('no spare is bought for the hour in which a turndown begins', async () => {
  const schedule = { during: [{ hours: '03:00-09:00' }] };
  const setUp = (sim: Simulation) => sim.apply(policy('Turndown', 'nights', { schedule }));
  expect((await jobsIn([0, 1, 2], { setUp })).removedIn).toEqual([0, 1, 2]);
});

test('a small pod that tolerates every taint does not keep a spare in use', async () => {
  const setUp = (sim: Simulation) => {
    sim.apply(pod('resident', { cpu: 2 }));
    for (let hour = 3; hour < 12; hour++) {
      const visitor = pod(`visitor-${hour}`, { cpu: '100m', tolerations: [{ operator: 'Exists' }] });
      sim.at(sim.now + (hour + 0.2) * HOUR, () => sim.apply(visitor));
      sim.at(sim.now + (hour + 0.3) * HOUR, () => sim.delete(visitor));
    }
  };
  expect((await jobsIn([0, 1, 2], { setUp })).removedIn).toEqual([0, 1, 4]);
});
