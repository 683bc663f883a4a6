import { expect, test } from 'vitest';
import { MINUTE } from '../../src/api/duration.js';
import { formatInstant } from '../../src/model/clock.js';
import { NOON, planOf, poolPolicy, worker } from '../planner/scene.js';
import { node, pod, policy, statefulSet } from '../support/objects.js';
import { consolidating } from './objects.js';

const silentFor = (minutes: number) => ({
  status: {
    conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime: formatInstant(NOON - minutes * MINUTE) }],
  },
});
const several = (count: number, make) => Array.from({ length: count }, (_, index) => make(index));
const lost = (count: number, minutes = 60) => several(count, (index) => worker(`lost-${index}`, silentFor(minutes)));
const well = (count: number) => several(count, (index) => worker(`well-${index}`));
const verdictsOf = (...objects) => planOf([poolPolicy(consolidating), ...objects]).verdicts;

test('an unreachable node has twenty minutes to come back', () => {
  const { verdicts, plan } = planOf([poolPolicy(consolidating), lost(1, 11), well(3)]);
  expect(verdicts['lost-0']).toBe('Keep NotReady');
  expect(plan.requeueAt).toBe(NOON + 9 * MINUTE);
  expect(verdictsOf(lost(1, 20), well(3))['lost-0']).toBe('Remove Empty');
});

test.each([
  [2, 8, 'Remove Empty', 'Remove Empty'],
  [3, 7, 'Keep ManyNotReady', 'Remove Empty'],
  [3, 1, 'Keep ManyNotReady', 'Remove Empty'],
  [5, 5, 'Keep ManyNotReady', 'Keep ManyNotReady'],
])('with %i nodes unreachable and %i Ready, the verdicts are %s and %s', (unready, ready, ofLost, ofWell) => {
  expect(verdictsOf(lost(unready), well(ready))).toMatchObject({ 'lost-0': ofLost, 'well-0': ofWell });
});

test('a small pool that is unreachable stays, although the rest of the cluster is Ready', () => {
  expect(
    verdictsOf(
      lost(2),
      several(50, (index) => node(`other-${index}`)),
    )['lost-0'],
  ).toBe('Keep ManyNotReady');
});

test("a pool's only unreachable node stays while other nodes in the cluster are unreachable", () => {
  const others = several(2, (index) => node(`other-${index}`, silentFor(60)));
  expect(verdictsOf(lost(1), well(4), others)['lost-0']).toBe('Keep ManyNotReady');
});

test('a protected pod keeps an unreachable node after it has been marked for deletion', () => {
  const db = statefulSet('db');
  const marked = pod('db-0', {
    node: 'lost-0',
    owner: db,
    metadata: { deletionTimestamp: formatInstant(NOON - 50 * MINUTE) },
  });
  const objects = [lost(1), well(3), db, marked];
  expect(verdictsOf(...objects)['lost-0']).toBe('Remove Empty');
  expect(verdictsOf(...objects, policy('Protection', 'db', { workloads: [{ names: ['db'] }] }))['lost-0']).toBe(
    'Keep Protected',
  );
});
