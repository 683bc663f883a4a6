import { expect, test } from 'vitest';
import { carriedOut } from '../../bench/packing/carry-out.js';
import { objectsOf, planned, TURNDOWN } from '../../bench/packing/objects.js';
import {
  type App,
  fragmented,
  KEPT_NAMESPACE,
  type Machine,
  type MachineType,
  mixedPools,
} from '../../bench/packing/states.js';
import { STEER_TAINT } from '../../src/model/names.js';
import type { KubeObject } from '../../src/model/wire.js';
import { planOf } from './scene.js';

const disruption = { consolidationPolicy: ['Empty', 'Underutilized'], budgets: [] };
const sized = (name: string, cores: number, price: number) => ({
  name,
  price,
  cpu: cores * 1000,
  memory: cores * 4096,
});
const [small, large] = [sized('small', 4, 1), sized('large', 16, 3)];

/** Each node as its type and its pods' cores. */
const machinesOf = (...nodes: [MachineType, ...number[]][]): Machine[] =>
  nodes.map(([type, ...cores], n) => ({
    name: `n${n}`,
    type,
    zone: 'a',
    pods: cores.map((each, p): App => ({ ...sized(`app-${n}-${p}`, each, 0), namespace: KEPT_NAMESPACE })),
  }));

const removed = (objects: KubeObject[]) =>
  planOf(objects)
    .plan.nodes.flatMap(({ node, verdict }) => (verdict === 'Remove' ? node.name : []))
    .sort();

test.for<[string, Machine[], string[]]>([
  ['the node with the fewest pods goes', machinesOf([small, 1, 1], [small, 2]), ['n1']],
  [
    'nodes whose pods fit no gap stay, and the others go',
    machinesOf([small, 3], [small, 3], [small, 3], [small, 1, 1, 1]),
    ['n3'],
  ],
  ['one large node gives way to a small one', machinesOf([large, 1, 1], [small, 1]), ['n0']],
  [
    'four small nodes give way to a large one',
    machinesOf([large, 1], [small, 3], [small, 3], [small, 4], [small, 4]),
    ['n1', 'n2', 'n3', 'n4'],
  ],
  ['room in total is not enough', machinesOf([small, 2.5], [small, 2.5], [small, 2.5]), []],
])('%s', ([, machines, expected]) => {
  expect(removed(objectsOf(machines, disruption))).toEqual(expected);
});

test('a node that is already steered is not traded for one with fewer pods', () => {
  const machines = machinesOf([small, 1, 1], [small, 2]);
  const steered = objectsOf(machines, disruption).map((object) =>
    object.metadata.name === 'n0' ? { ...object, spec: { taints: [STEER_TAINT] } } : object,
  );
  expect(removed(steered)).toEqual(['n0']);
});

test('a turndown moves to as many new nodes as are cheaper than the one it has', async () => {
  const machines = machinesOf([{ ...large, price: 4 }, 3, 3, 3], [small]);
  expect(await carriedOut(machines, {}, TURNDOWN)).toEqual({ nodes: 3, cost: 3, evictions: 3 });
});

test.for([1, 11, 38])('consolidation ends as planned, with no pod evicted twice (state %i)', async (seed) => {
  const machines = fragmented(seed);
  const plan = planned(machines, disruption);
  expect(plan.nodes).toBeLessThan(machines.length);
  expect(await carriedOut(machines, disruption)).toEqual(plan);
});

test.for([1, 2, 3, 4])('a turndown over mixed pools ends as planned, and rests (state %i)', async (seed) => {
  const machines = mixedPools(seed);
  const plan = planned(machines, {}, TURNDOWN);
  const reached = await carriedOut(machines, {}, TURNDOWN);
  expect(reached).toEqual({ ...plan, cost: expect.closeTo(plan.cost) });
});
