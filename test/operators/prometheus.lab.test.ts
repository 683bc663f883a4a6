import { expect, test } from 'vitest';
import { consistently, eventually } from '../../lab/eventually.js';
import { POD_SCRIPT } from '../../lab/kubelets.js';
import { scrapedNodes, startPrometheusOperator } from '../../lab/operators/prometheus.js';
import { alertmanager, prometheus } from '../../lab/operators/prometheus-objects.js';
import { runCli } from '../support/cli.js';
import { deployment, policy } from '../support/objects.js';
import { openLab, startLoggedController } from '../support/open-lab.js';
import { nights, podCounts, untilPods } from './lab-helpers.js';

const lab = await openLab();

const ebbtide = (...args: string[]) => runCli([...args, '--kubeconfig', lab.kubeconfig]);
const OPERATOR = { 'prometheus-operator': 1 };

test('Prometheus and Alertmanager stay asleep though their records are copied, and wake --wait waits for their pods', async () => {
  await lab.machines.add('only');
  await startPrometheusOperator(lab);
  // Their pods turn Ready well after the operator's, so a wait for the operator alone would end too early.
  const podMetadata = { annotations: { [POD_SCRIPT.readyAfter]: '2' } };
  const main = prometheus('monitoring/main', { replicas: 2, shards: 2, podMetadata });
  await lab.apply(main, alertmanager('monitoring/alerts', { replicas: 3, podMetadata }));
  const controller = await startLoggedController(lab);
  await untilPods(lab, { ...OPERATOR, prometheus: 4, alertmanager: 3 });

  await lab.apply(nights());
  await untilPods(lab, {});
  await consistently(async () => expect(await lab.pods()).toEqual([]), { until: controller.passes() });

  expect(await ebbtide('wake', '--for', '1h', '--wait')).toMatchObject({ code: 0 });
  expect(await podCounts(lab)).toEqual({ ...OPERATOR, prometheus: 4, alertmanager: 3 });

  // The operator never removes its copies of the record from the StatefulSets, and those still say 2 replicas.
  await lab.api.patch(main, { spec: { replicas: 1 } });
  await untilPods(lab, { ...OPERATOR, prometheus: 2, alertmanager: 3 });
  await controller.passes();
  const scalings = lab
    .writes()
    .filter(({ resource, body }) => resource.startsWith('statefulsets') && 'spec' in Object(body));
  expect(scalings).toEqual([]);
});

test('the operator stays awake for a Prometheus that is kept or would lose its claims, and tracks the nodes', async () => {
  const pool = await lab.addPool('workers', { replicas: 3, cpu: 2 });
  const storage = await lab.addStorage();
  await startPrometheusOperator(lab);
  const volumeClaimTemplate = { spec: { storageClassName: 'zonal', resources: { requests: { storage: '1Gi' } } } };
  const persistentVolumeClaimRetentionPolicy = { whenScaled: 'Delete' };
  const spec = { autoscaler: 'None', billing: { margin: '5s' }, disruption: { evict: ['LocalStorage'] } };
  await lab.apply(
    policy('PoolPolicy', 'workers', { ...pool.policy, ...spec }),
    deployment('shop/web', { replicas: 3, cpu: '1200m' }),
    prometheus('monitoring/main'),
    alertmanager('monitoring/alerts', { storage: { volumeClaimTemplate }, persistentVolumeClaimRetentionPolicy }),
  );
  const controller = await startLoggedController(lab);
  await untilPods(lab, { ...OPERATOR, prometheus: 1, alertmanager: 1, web: 3 });
  await eventually(async () => expect(await scrapedNodes(lab.api)).toHaveLength(3));

  await lab.apply(nights({ keepAlive: [{ names: ['main'] }] }));
  await eventually(async () => expect(await lab.nodes()).toHaveLength(1));
  await untilPods(lab, { ...OPERATOR, prometheus: 1, alertmanager: 1 });
  await eventually(async () => expect(await scrapedNodes(lab.api)).toEqual(await pool.nodeNames()));
  await controller.passes();
  expect(await podCounts(lab)).toEqual({ ...OPERATOR, prometheus: 1, alertmanager: 1 });
  expect([...storage.destroyed]).toEqual([]);
});
