import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../src/api/duration.js';
import { checkSingleInstall, isControllerAlive } from '../../src/cli/running/liveness.js';
import { OtherInstalls } from '../../src/kube/other-installs.js';
import { ClusterError } from '../../src/model/cluster.js';
import { silentLog } from '../../src/model/log.js';
import { reducePolicy } from '../../src/model/policy.js';
import { refOf } from '../../src/model/wire.js';
import { MemoryCluster } from '../../src/simulator/memory-cluster.js';
import { object, policy } from '../support/objects.js';

const START = Date.parse('2026-03-02T12:00:00Z');
const ALWAYS = Infinity;

/** Leases, oldest first, each with the time at which its holder stops renewing it. Time moves when someone sleeps. */
function installs(stopsAfter: Record<string, number>, onSleep = (_elapsed: number) => {}) {
  let elapsed = 0;
  const renew = () => {
    for (const [index, [namespace, stop]] of Object.entries(stopsAfter).entries()) {
      const renewTime = new Date(START + Math.min(elapsed, stop)).toISOString();
      const spec = { holderIdentity: namespace, leaseDurationSeconds: 15, renewTime };
      cluster.seed(
        object('coordination.k8s.io/v1', 'Lease', `${namespace}/ebbtide`, { created: 1000 * (index + 1), spec }),
      );
    }
  };
  const sleep = async (duration: number) => {
    onSleep(elapsed);
    elapsed += duration;
    renew();
  };
  const clock = { now: () => START + elapsed, sleep };
  const cluster = new MemoryCluster(clock);
  renew();
  return { cluster, clock };
}

const forbid = (cluster: MemoryCluster) => {
  cluster.list = () => Promise.reject(new ClusterError('Forbidden', 'no'));
};

test.each([
  ['is alone', { own: ALWAYS }, 0, []],
  ['finds the lease of an install that is long gone', { old: -10 * MINUTE, own: ALWAYS }, 0, []],
  ['replaces one that has just stopped', { old: 0, own: ALWAYS }, 30, []],
  ['came second', { old: ALWAYS, own: ALWAYS }, undefined, ['old']],
  ['came second, and the first stops after 20 s', { old: 20 * SECOND, own: ALWAYS }, 50, []],
  ['came first, and is back to find another', { own: ALWAYS, new: ALWAYS }, 15, ['new']],
  ['may not list leases', undefined, 0, []],
])('an install that %s', async (_, leases, actsAfter, reported) => {
  const term = new AbortController();
  const seen = { actsAfter: undefined as number | undefined, reported: [] as readonly string[] };
  const { cluster, clock } = installs(leases ?? {}, (elapsed) => {
    if (otherInstalls.mayAct) seen.actsAfter ??= elapsed / SECOND;
    if (elapsed > 2 * MINUTE) term.abort();
  });
  if (!leases) forbid(cluster);
  const onChange = (others: readonly string[]) => Object.assign(seen, { reported: others });
  const otherInstalls = new OtherInstalls(cluster, {
    namespace: 'own',
    leaseDuration: 15 * SECOND,
    clock,
    log: silentLog,
    onChange,
  });
  await otherInstalls.run(term.signal);
  expect(seen).toEqual({ actsAfter, reported });
  expect(otherInstalls.mayAct, 'once its term is over').toBe(false);
});

test.each([
  ['renews its lease', { a: ALWAYS }, true],
  ['died a moment ago', { a: 0 }, false],
  ['never ran', {}, false],
])('a controller that %s counts as alive: %j, %s', async (_, leases, isAlive) => {
  const { cluster, clock } = installs(leases);
  expect(await isControllerAlive(cluster, clock, [], true)).toBe(isAlive);
});

test.each([true, false])('a user who may not list leases goes by the status (answered: %s)', async (answers) => {
  const { cluster, clock } = installs({});
  forbid(cluster);
  const nights = cluster.add(policy('Turndown', 'nights', { schedule: {} }));
  if (answers) cluster.update(refOf(nights), { status: { overrides: ['up'] } });
  expect(await isControllerAlive(cluster, clock, [reducePolicy('Turndown', nights)], true)).toBe(answers);
});

test('check does not take the lease of an install that has just died for a second one', async () => {
  const { cluster, clock } = installs({ old: 0, new: ALWAYS });
  expect(await checkSingleInstall(cluster, clock)).toEqual([]);
});
