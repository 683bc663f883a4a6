import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/api/duration.js';
import { parsePolicy } from '../../src/api/kinds.js';
import { paidUntil } from '../../src/planner/pools/billing.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { daemonSet, deployment, pod } from '../support/objects.js';
import { planOf, poolPolicy, replicas, worker } from './scene.js';

const at = (time: string) => Date.parse(`2026-03-02T${time}Z`);
const EMPTY = { consolidationPolicy: ['Empty' as const] };

function billingOf(billing: object) {
  const parsed = parsePolicy('PoolPolicy', { nodeSelector: {}, autoscaler: 'None', billing });
  if ('problems' in parsed) throw new Error(parsed.problems.join());
  return parsed.spec.billing;
}

describe('the next charge of a node launched at 09:50', () => {
  test.each([
    ['is an hour after its launch', { period: '1h' }, '10:20:00', '10:50:00'],
    ['moves on at the boundary itself', { period: '1h' }, '10:50:00', '11:50:00'],
    [
      'is on the hour with a clock anchor, even in its first hour',
      { period: '1h', anchor: 'Clock' },
      '09:55:00',
      '10:00:00',
    ],
    ['waits for a minimum of several periods', { period: '1h', minimum: '3h' }, '10:00:00', '12:50:00'],
    ['counts a minimum in clock hours', { period: '1h', minimum: '2h', anchor: 'Clock' }, '09:55:00', '11:00:00'],
    ['is the end of the minimum when billed by the second', { minimum: '10m' }, '09:51:00', '10:00:00'],
    ['follows a preset', { preset: 'hetzner' }, '10:20:00', '10:50:00'],
    [
      'follows an explicit field over the preset',
      { preset: 'hetzner', period: '30m', minimum: '30m' },
      '10:00:00',
      '10:20:00',
    ],
    ['is still its first when our clock is behind the cloud', { period: '1h' }, '09:49:00', '10:50:00'],
  ])('%s', (_, billing, now, expected) => {
    expect(paidUntil(billingOf(billing), at('09:50:00'), at(now))).toBe(at(expected));
  });

  test('is always ahead, and does not move until it is reached', () => {
    const instants = fc.integer({ min: 0, max: 100 * HOUR });
    const billings = fc.record({
      period: fc.constantFrom('1s', '7m', '1h'),
      minimum: fc.constantFrom('0s', '1m', '90m'),
      anchor: fc.constantFrom('Launch', 'Clock'),
    });
    const property = fc.property(billings, instants, instants, (written, launchedAt, age) => {
      const billing = billingOf(written);
      const next = paidUntil(billing, launchedAt, launchedAt + age);
      expect(next).toBeGreaterThan(launchedAt + age);
      expect(paidUntil(billing, launchedAt, next - 1)).toBe(next);
      expect(paidUntil(billing, launchedAt, next)).toBe(next + billing.period);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('an empty node', () => {
  const launched = { annotations: { 'ebbtide.dev/launched-at': '2026-03-02T10:00:00Z' }, created: at('10:03:00') };
  const hourly = (spec = {}) =>
    poolPolicy({ billing: { period: '1h', hourlyPrice: 0.51 }, disruption: EMPTY, ...spec });

  test.each([
    ['10:04:00', 'Hold PaidTime'],
    ['10:57:59', 'Hold PaidTime'],
    ['10:58:00', 'Remove Empty'],
    ['10:59:59', 'Remove Empty'],
    ['11:00:00', 'Hold PaidTime'],
  ])('launched at 10:00 is at %s: %s', (time, verdict) => {
    expect(planOf([hourly(), worker('n', launched)], at(time)).verdicts).toEqual({ n: verdict });
  });

  test('wakes the planner when its margin begins, and is left out of the cost after', () => {
    const { plan } = planOf(
      [hourly(), worker('n', launched), worker('busy'), replicas('web', ['busy'])],
      at('10:20:00'),
    );
    expect(plan.requeueAt).toBe(at('10:58:00'));
    expect(plan.hourlyCost).toEqual({ before: 1.02, after: 0.51, priced: true });
  });

  test('with no record of its launch is taken to have booted for three minutes', () => {
    expect(planOf([hourly(), worker('n', { created: at('10:03:00') })], at('10:20:00')).of('n')?.paidUntil).toBe(
      at('11:00:00'),
    );
  });

  test('may run DaemonSet, static and finished pods', () => {
    const pods = [
      pod('agent', { node: 'n', owner: daemonSet('agent') }),
      pod('static', { node: 'n', annotations: { 'kubernetes.io/config.mirror': 'abc' } }),
      pod('done', { node: 'n', phase: 'Succeeded' }),
    ];
    expect(planOf([hourly(), worker('n', launched), pods], at('10:58:30')).verdicts).toEqual({ n: 'Remove Empty' });
  });

  test.each([
    ['10:07:59', 'Keep RecentPodChange'],
    ['10:08:00', 'Remove Empty'],
  ])('billed by the second waits for consolidateAfter, and is at %s: %s', (time, verdict) => {
    expect(planOf([poolPolicy({ disruption: EMPTY }), worker('n', launched)], at(time)).verdicts).toEqual({
      n: verdict,
    });
  });

  test.each([
    ['no policy selects it', [], {}, 'Unmanaged'],
    ['two policies select it', [hourly(), poolPolicy({ nodeSelector: {} }, 'all')], {}, 'PolicyOverlap'],
    [
      'it is in the control plane',
      [hourly()],
      { labels: { 'node-role.kubernetes.io/control-plane': '' } },
      'ControlPlane',
    ],
    ['its policy removes nothing', [hourly({ disruption: {} })], {}, 'NotEnabled'],
    ['its policy is suspended', [hourly({ suspend: true })], {}, 'PolicyFrozen'],
    ['its policy is invalid', [hourly({ weight: 'high' })], {}, 'PolicyFrozen'],
    ['it is committed', [hourly({ billing: { committed: true } })], {}, 'Committed'],
    ['its pool is at its minimum', [hourly({ minNodes: 1 })], {}, 'MinNodes'],
    ['a budget is zero', [hourly({ disruption: { ...EMPTY, budgets: [{ nodes: 0 }] } })], {}, 'NodeBudget'],
    [
      'its user has disabled its scale-down for Karpenter',
      [hourly()],
      { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
      'UserHold',
    ],
    [
      'its record is from a later release',
      [hourly()],
      { annotations: { 'ebbtide.dev/record': '{"v":2}' } },
      'UnreadableRecord',
    ],
    ['a pending pod will take it', [hourly(), pod('waiting')], {}, 'PendingPods'],
  ])('stays when %s', (_, objects, options, reason) => {
    expect(planOf([objects, worker('n', { ...launched, ...options })], at('10:58:30')).verdicts).toEqual({
      n: `Keep ${reason}`,
    });
  });
});

describe('over time', () => {
  function hourlyPool(billing = {}) {
    const sim = new Simulation();
    const pool = sim.addPool('workers');
    sim.manage(pool, { billing: { period: '1h', ...billing }, disruption: EMPTY });
    const start = sim.now;
    const removalMinutes = () => sim.journal.removals.map(({ removed = 0 }) => Math.floor((removed - start) / MINUTE));
    return { sim, pool, start, removalMinutes };
  }

  test('a node that is used again in its margin stays for another hour', async () => {
    const { sim, pool, start, removalMinutes } = hourlyPool();
    const name = pool.addNode({ launched: start });
    await sim.runUntil(start + 58 * MINUTE + SECOND);
    sim.apply(pod('late'));
    sim.at(sim.now + 10 * MINUTE, () => sim.delete(pod('late')));
    await sim.settle();
    expect(sim.journal.stays.map(({ node }) => node)).toEqual([name]);
    expect(sim.journal.launches).toEqual([]);
    expect(removalMinutes()).toEqual([118]);
  });

  test.each([
    ['early in its margin goes at once', 58.5, 58],
    ['too late to stop the meter uses the next hour', 59.25, 118],
  ])('a node that empties %s', async (_, emptied, minute) => {
    const { sim, pool, start, removalMinutes } = hourlyPool();
    pool.addNode({ launched: start });
    sim.apply(pod('job'));
    sim.at(start + emptied * MINUTE, () => sim.delete(pod('job')));
    await sim.runUntil(start + emptied * MINUTE + SECOND);
    sim.restart();
    await sim.settle();
    expect(removalMinutes()).toEqual([minute]);
  });

  test('a removal that a dead controller did not finish by the boundary is given up, and the hour is used', async () => {
    const { sim, pool, start } = hourlyPool();
    const name = pool.addNode({ launched: start });
    await sim.runUntil(start + 58 * MINUTE + SECOND);
    sim.stop();
    await sim.runUntil(start + 61 * MINUTE);
    sim.restart();
    await sim.runFor(MINUTE);
    expect(sim.snapshot.nodes.get(name)?.taints.map(({ effect }) => effect)).toEqual(['PreferNoSchedule']);
    expect(sim.events.map(({ reason }) => reason)).toEqual(['RemovalStarted', 'MissedBoundary']);
  });

  test('a controller that starts afresh knows when the last pod left', async () => {
    const { sim, pool, start, removalMinutes } = hourlyPool({ period: '1s' });
    pool.addNode();
    sim.apply(pod('job'));
    sim.at(start + 20 * MINUTE, () => sim.delete(pod('job')));
    await sim.runUntil(start + 21 * MINUTE);
    sim.restart();
    await sim.settle();
    expect(removalMinutes()).toEqual([25]);
  });
});

test('a drain that could not finish before the charge waits for the next one', async () => {
  const sim = new Simulation({ podStartup: 20 * SECOND });
  const pool = sim.addPool('workers');
  const launched = sim.now - HOUR + MINUTE + 15 * SECOND;
  pool.addNode({ launched });
  pool.addNode({ launched });
  sim.apply(deployment('web', { replicas: 4 }));
  await sim.runFor(MINUTE);
  sim.manage(pool, {
    billing: { period: '1h' },
    disruption: { consolidationPolicy: ['Underutilized'], consolidateAfter: '0s' },
  });
  await sim.runFor(10 * MINUTE);
  expect(sim.journal.evictions).toEqual([]);
  await sim.runUntil(launched + 2 * HOUR);
  expect([pool.size, sim.journal.evictions.length]).toEqual([1, 2]);
});
