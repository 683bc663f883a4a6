import { expect, test } from 'vitest';
import { MINUTE } from '../../src/api/duration.js';
import { refOf } from '../../src/model/wire.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { object, policy } from '../support/objects.js';

const KIND = 'Database.example.com';
const database = object('example.com/v1', 'Database', 'shop/main', { spec: { instances: 3 } });
const turndown = policy('Turndown', 'nights', {
  schedule: {},
  customKinds: [{ group: 'example.com', kind: 'Database', path: '/spec/instances', sleepValue: 0 }],
});

test('a deleted turndown keeps its finalizer while a kind that it put to sleep cannot be listed', async () => {
  const sim = new Simulation();
  const instances = () => sim.cluster.find(refOf(database)).spec.instances;
  sim.apply(database, turndown);
  await sim.runFor(MINUTE);
  expect(instances()).toBe(0);

  sim.restart();
  sim.world.store.remove(sim.cluster.find(refOf(database)));
  sim.world.store.unreadKinds.add(KIND);
  sim.delete(turndown);
  await sim.runFor(MINUTE);
  expect(sim.cluster.find(refOf(turndown))).toBeDefined();

  sim.restart();
  await sim.runFor(MINUTE);
  expect(instances()).toBe(3);
  expect(sim.cluster.find(refOf(turndown))).toBeUndefined();
});

test('a kind that never could be listed does not block the deletion of its turndown', async () => {
  const sim = new Simulation();
  sim.world.store.unreadKinds.add(KIND);
  sim.apply(turndown);
  await sim.runFor(MINUTE);
  sim.delete(turndown);
  await sim.runFor(MINUTE);
  expect(sim.cluster.find(refOf(turndown))).toBeUndefined();
});
