import { expect, test } from 'vitest';
import { memoryViolations, type Sample } from '../../lab/faults/memory.js';

/** Half an hour of samples. */
const run = (at: (minute: number) => Partial<Sample>) =>
  Array.from({ length: 180 }, (_, index) => ({ data: 40, code: 8, rss: 160, ...at(index / 6) }));

test.each<[string, Sample[], string[]]>([
  ['warming up', run((minute) => ({ data: 30 + Math.min(10, minute) })), []],
  ['a spike', run((minute) => ({ data: minute > 28 ? 60 : 40 })), []],
  ['more compiled code', run((minute) => ({ code: 8 + minute / 10 })), []],
  ['pages given back for a while', run((minute) => ({ rss: minute > 12 && minute < 19 ? 145 : 160 })), []],
  ['0.2 MiB more data a minute', run((minute) => ({ data: 40 + minute / 5 })), ['(data) rose by 2.00 MiB']],
  ['a leak outside the heap', run((minute) => ({ rss: 160 + 2 * minute })), ['(rss) rose by 20.00 MiB']],
  ['a probe that said nothing', [], ['hardly sampled']],
])('the verdict on memory after %s', (_, samples, expected) => {
  expect(memoryViolations(samples)).toEqual(expected.map((text) => expect.stringContaining(text)));
});
