import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { DryRunLog } from '../../src/controller/dry-run.js';
import { Reconciler } from '../../src/controller/reconciler.js';
import { silentLog } from '../../src/model/log.js';
import { cronJob, deployment } from '../support/objects.js';
import { NIGHT, scaledObject } from '../turndown/fixtures.js';
import { MORNING, Night, nights, web } from '../turndown/night.js';

function reconcilerOver({ store, cluster }: Night) {
  const clock = { now: () => NIGHT, sleep: async () => undefined };
  return new Reconciler({ store, cluster, clock, log: silentLog, providerFactory: () => Promise.reject() });
}

test('sleeping and waking each say on the workload what was changed', () => {
  const night = new Night(nights, web, cronJob('shop/report', { spec: { suspend: false } }));
  const about = (name: string) =>
    night.events.filter((event) => event.about.name === name).map(({ message }) => message);
  night.settle(NIGHT).settle(MORNING);
  expect(about('web')).toEqual([
    'Set spec.replicas to 0, and saved 3: Turndown nights is down until 2026-03-03T08:00:00Z',
    'Set spec.replicas back to 3: it no longer sleeps under Turndown nights',
  ]);
  expect(about('report')).toEqual([
    expect.stringMatching(/^Set spec.suspend to true/),
    expect.stringMatching(/back to false/),
  ]);
});

test('the events follow the last patch, and the pass does not wait for them', async () => {
  const workloads = Array.from({ length: 50 }, (_, index) => deployment(`shop/app-${index}`));
  const night = new Night(nights, ...workloads);
  const patch = night.cluster.patch.bind(night.cluster);
  const awakeAtEachEvent: number[] = [];
  let answer = () => {};
  const answered = new Promise<void>((resolve) => {
    answer = resolve;
  });
  night.cluster.patch = (...args) => turn().then(() => patch(...args));
  night.cluster.create = async (event) => {
    if (event.reason === 'Sleep') awakeAtEachEvent.push(workloads.filter((each) => night.replicas(each)).length);
    return answered.then(() => event);
  };
  const reconciler = reconcilerOver(night);
  await reconciler.pass();
  answer();
  await reconciler.events.idle();
  expect(awakeAtEachEvent).toEqual(workloads.map(() => 0));
});

test('a dry run lists each workload that would sleep, once', () => {
  const reconciler = reconcilerOver(
    new Night(nights, web, scaledObject('shop/scaler', 'web'), deployment('kube-system/dns')),
  );
  const lines: string[] = [];
  const log = new DryRunLog({ ...silentLog, info: ({ object }, message) => lines.push(`${object} ${message}`) });
  for (const { plan, actions } of [reconciler.plan(), reconciler.plan()]) log.report(plan, actions);
  expect(lines.filter((line) => !line.startsWith('Turndown'))).toEqual([
    expect.stringMatching(/^Deployment shop\/web Sleep: Turndown nights is down/),
    expect.stringMatching(/^ScaledObject shop\/scaler Sleep: /),
  ]);
});
