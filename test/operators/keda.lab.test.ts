import { expect, test } from 'vitest';
import { consistently, eventually } from '../../lab/eventually.js';
import { startKeda } from '../../lab/operators/keda.js';
import { FORCE_ACTIVATION, HPA, PAUSED, PAUSED_REPLICAS, scaledObjectFor } from '../../lab/operators/keda-objects.js';
import { startPrometheusOperator } from '../../lab/operators/prometheus.js';
import { prometheus } from '../../lab/operators/prometheus-objects.js';
import type { KubeObject } from '../../src/model/wire.js';
import { runCli } from '../support/cli.js';
import { deployment } from '../support/objects.js';
import { openLab, startLoggedController } from '../support/open-lab.js';
import { endWindowAt } from '../turndown/lab-helpers.js';
import { nights, podCounts, untilPods } from './lab-helpers.js';

const lab = await openLab();

const KEDA = { 'keda-operator': 1 };
const web = deployment('shop/web', { replicas: 4 });
const webScaler = scaledObjectFor(web, { minReplicaCount: 2 });

const replicasOf = async (workload: KubeObject) =>
  (await lab.api.get<KubeObject<{ replicas: number }>>(workload))?.spec?.replicas;

const hpaNames = async () => (await lab.api.list(HPA)).map(({ metadata }) => metadata.name);

/** The HPA controller syncs every two seconds and KEDA every second, so the counts must stay the same for longer. */
const untilSteady = (counts: Record<string, number>) =>
  eventually(() => consistently(async () => expect(await podCounts(lab)).toEqual(counts), { duration: 2500 }));

test("a user's own pauses, and the shards of a Prometheus that KEDA scales, are the same after a night", async () => {
  await lab.machines.add('only');
  await startKeda(lab);
  await startPrometheusOperator(lab);
  const frozen = deployment('shop/frozen', { replicas: 3 });
  const pinned = deployment('shop/pinned', { replicas: 3 });
  const busy = deployment('shop/busy', { replicas: 2 });
  const sharded = prometheus('shop/sharded', { replicas: 1, shards: 3 });
  const scalers = [
    scaledObjectFor(frozen, {}, { [PAUSED]: 'true' }),
    scaledObjectFor(pinned, { minReplicaCount: 1 }, { [PAUSED_REPLICAS]: '3' }),
    scaledObjectFor(busy, {}, { [FORCE_ACTIVATION]: 'true' }),
    scaledObjectFor(sharded, { minReplicaCount: 1 }),
  ];
  await lab.apply(frozen, pinned, busy, sharded, scalers);
  await startLoggedController(lab);
  const day = { ...KEDA, 'prometheus-operator': 1, frozen: 3, pinned: 3, busy: 2, prometheus: 3 };
  const hpasByDay = ['keda-hpa-busy', 'keda-hpa-sharded'];
  await untilPods(lab, day);
  await eventually(async () => expect(await hpaNames()).toEqual(hpasByDay));

  await lab.apply(nights());
  await untilSteady(KEDA);

  await endWindowAt(lab, Date.now());
  await untilSteady(day);
  expect(await hpaNames()).toEqual(hpasByDay);
  expect(await lab.api.get(sharded)).toMatchObject({ spec: { replicas: 1, shards: 3 } });
  for (const scaler of scalers)
    expect((await lab.api.get(scaler))?.metadata.annotations).toEqual(scaler.metadata.annotations);
});

/** The controller dies just after pausing the ScaledObject, so it is KEDA that takes the target to zero. */
async function dieAfterPausing() {
  await lab.machines.add('only');
  const keda = await startKeda(lab);
  await lab.apply(web, webScaler);
  const proxy = await lab.proxy();
  const doomed = await startLoggedController(lab, { kubeconfig: proxy.kubeconfig });
  await untilPods(lab, { ...KEDA, web: 4 });
  await eventually(async () => expect(await hpaNames()).toHaveLength(1));

  const died = proxy.after(/scaledobjects\/web.*paused-replicas/, () => doomed.kill());
  await lab.apply(nights());
  await died;
  await untilPods(lab, KEDA);
  expect((await lab.api.get(web))?.metadata.annotations ?? {}).not.toHaveProperty(['ebbtide.dev/record']);

  // The write of the restored count is delayed until KEDA has read zero, so that KEDA's minimum overwrites it.
  void proxy.before(/deployments\/web.*"replicas":4/, () =>
    eventually(async () => (await keda.pendingWrite(webScaler)) === 2 || (await replicasOf(web)) === 2),
  );
  return proxy.kubeconfig;
}

test('a controller that died after pausing gives the count back in the morning, though KEDA overwrites it', async () => {
  const kubeconfig = await dieAfterPausing();
  await endWindowAt(lab, Date.now());
  await startLoggedController(lab, { kubeconfig });
  await untilSteady({ ...KEDA, web: 4 });
});

test('restore gives the count back after the controller died, though KEDA overwrites it', async () => {
  const kubeconfig = await dieAfterPausing();
  expect(await runCli(['restore', '--yes', '--kubeconfig', kubeconfig])).toMatchObject({ code: 0 });
  await untilSteady({ ...KEDA, web: 4 });
});
