import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../src/api/duration.js';
import type { Action } from '../../src/model/action.js';
import { describeRef, refOf } from '../../src/model/wire.js';
import { seededRandom } from '../../src/simulator/random.js';
import { unfinishedIn, wasteIn, watchSafety } from './promises.js';
import { EVENTFUL, randomCluster } from './random-cluster.js';

const seeds = (count: number) =>
  Array.from({ length: Number(process.env.EBBTIDE_SEEDS ?? count) }, (_, index) => index);

/** It is safe throughout. Once it is quiet, every pod runs, nothing is half done, and no node is plainly wasted. */
async function expectSafeAndSettled({ sim, start, pools }: ReturnType<typeof randomCluster>) {
  const faults = watchSafety(sim);
  await sim.runUntil(start + EVENTFUL);
  await sim.settle();
  expect([...faults, ...unfinishedIn(sim), ...wasteIn(sim, pools)]).toEqual([]);
}

test.for(seeds(40))('random cluster %i stays safe, saves, and settles', async (seed) => {
  await expectSafeAndSettled(randomCluster(seed));
});

test.for(seeds(40))('random cluster %i does the same when every few writes go wrong', async (seed) => {
  const cluster = randomCluster(seed);
  const random = seededRandom(seed + 1_000_000);
  const faults = ['Crash', 'Crash', 'ReplyLost', 'Refused'] as const;
  for (let nth = 1; nth < 300; nth += 1 + Math.floor(random() * 12)) {
    cluster.sim.failWrite(nth, faults[Math.floor(random() * faults.length)] ?? 'Crash');
  }
  await expectSafeAndSettled(cluster);
});

test('a random cluster survives a restart after any one write', async () => {
  const seed = 8;
  const undisturbed = randomCluster(seed);
  await expectSafeAndSettled(undisturbed);
  expect(undisturbed.sim.journal.removals.length).toBeGreaterThan(0);
  for (let nth = 1; nth <= undisturbed.sim.writes; nth++) {
    const cluster = randomCluster(seed);
    cluster.sim.failWrite(nth, 'Crash');
    await expectSafeAndSettled(cluster);
  }
});

function summary(action: Action) {
  const { type } = action;
  const detail = JSON.stringify({ ...action, type: undefined, target: undefined, notices: undefined });
  return `${type} ${describeRef(type === 'Create' ? refOf(action.object) : action.target)} ${detail}`;
}

test.for(seeds(12))('in random cluster %i, ticking often and jumping give the same actions', async (seed) => {
  const actionsWith = async (interval: number) => {
    const log: string[] = [];
    const { sim, start } = randomCluster(seed, {
      onPass: ({ at, actions }) => log.push(...actions.map((action) => `${(at - start) / SECOND} ${summary(action)}`)),
    });
    while (sim.now < start + EVENTFUL) {
      await sim.runUntil(Math.min(sim.now + interval, start + EVENTFUL));
      await sim.tick();
    }
    return log;
  };
  const jumping = await actionsWith(EVENTFUL);
  expect(jumping).not.toEqual([]);
  const ticking = await actionsWith(MINUTE + 1);
  const parting = Math.max(
    0,
    ticking.findIndex((action, index) => action !== jumping[index]),
  );
  expect(ticking.slice(parting, parting + 3)).toEqual(jumping.slice(parting, parting + 3));
  expect(ticking).toHaveLength(jumping.length);
});
