import { expect, test } from 'vitest';
import { consolidateOnLab } from '../../bench/packing/on-lab.js';
import { fewestEvictions, lowestCost } from '../../bench/packing/optimum.js';
import { fragmented } from '../../bench/packing/states.js';
import { openLab } from '../support/open-lab.js';

const lab = await openLab();

// `npm run bench drain` does the same with a larger state.
test('a random state ends within one node, and 10% of the evictions, of its optimum', async () => {
  const machines = fragmented(41);
  const nodes = Math.round((await lowestCost(machines)).bound);
  const fewest = (await fewestEvictions(machines, nodes)).bound;
  const { evictions, launches } = await consolidateOnLab(lab, machines, nodes + 1, [{ nodes: '100%' }]);
  expect(launches).toBe(0);
  expect(evictions).toBeGreaterThan(0);
  expect(evictions).toBeLessThanOrEqual(Math.ceil(1.1 * fewest));
});
