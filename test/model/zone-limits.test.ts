import { expect, test } from 'vitest';
import { checkZoneLimits } from '../../src/model/zone-limits.js';

const balancedZones = ['a', 'b', 'c'];
const words = (text: string) => text.split(' ').filter(Boolean);
/** The first letter of an ID is its zone, and a last `-` means that it is leaving. */
const instancesOf = (ids: string) =>
  words(ids).map((id) => ({ id, zone: id[0], state: id.endsWith('-') ? ('Leaving' as const) : ('Running' as const) }));

test.for([
  ['one node of an even pool', 'a1 b1 c1', 'a1', 'a1'],
  ['a whole pool', 'a1 a2 b1 b2 c1', 'c1 a1 a2 b1 b2', 'a1 b1 c1 a2 b2'],
  ['two nodes of one zone', 'a1 a2 b1 b2 c1 c2', 'a1 a2', 'a1'],
  ['a node of the smallest zone', 'a1 a2 b1 c1', 'b1', ''],
  ['a zone with no node left', 'a1 a2 b1 b2 c1', 'c1', ''],
  ['the fullest zone of an uneven pool', 'a1 a2 a3 a4 b1', 'a1', 'a1'],
  ['a zone that is already losing a node', 'a1- a2 b1 b2 c1 c2', 'a1- a2', 'a1-'],
  ['a zone that the group no longer uses', 'a1 a2 b1 b2 c1 c2 d1', 'd1', 'd1'],
] as const)('balanced zones: %s', ([, pool, batch, allowed]) => {
  const check = checkZoneLimits({ instances: instancesOf(pool), balancedZones }, words(batch));
  expect(check.allowed).toEqual(words(allowed));
  expect(check.objection !== undefined).toBe(words(allowed).length < words(batch).length);
});

test('a per-zone minimum applies to each zone, whatever the total', () => {
  expect(checkZoneLimits({ instances: instancesOf('a1 a2 a3 b1'), minPerZone: 1 }, words('b1 a1 a2 a3'))).toEqual({
    allowed: ['a1', 'a2'],
    objection: expect.stringContaining('minimum of 1 node for each zone'),
  });
});

test('a pool with no zone limits may lose any node', () => {
  expect(checkZoneLimits({ instances: instancesOf('a1 a2 a3 b1') }, ['b1'])).toEqual({ allowed: ['b1'] });
});
