import { expect, test } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { runCli } from '../support/cli.js';
import { deployment, node, object, policy, statefulSet } from '../support/objects.js';
import { openLab, startLoggedController } from '../support/open-lab.js';
import { runningApps, statusOf, untilRunning } from './lab-helpers.js';

const lab = await openLab();

const ebbtide = (...args: string[]) => runCli([...args, '--kubeconfig', lab.kubeconfig]);
const nights = (spec: object = {}) => policy('Turndown', 'nights', { schedule: {}, ...spec });
const untilAwake = (...apps: string[]) => eventually(async () => expect(await runningApps(lab)).toEqual(apps));

async function reasons() {
  const { workloads } = JSON.parse((await ebbtide('plan', '-o', 'json')).stdout);
  return Object.fromEntries(workloads.map(({ name, reason }: Record<string, string>) => [name, reason]));
}

test('the StatefulSet controller deletes only the claims that were called disposable', async () => {
  const storage = await lab.addStorage({ detachSeconds: 0 });
  const deleting = { storageClass: 'zonal', whenScaled: 'Delete' } as const;
  await lab.apply(
    node('n1', { zone: 'a' }),
    statefulSet('shop/db', deleting),
    statefulSet('shop/cache', { ...deleting, annotations: { 'ebbtide.dev/disposable': 'true' } }),
    statefulSet('shop/queue', { storageClass: 'zonal' }),
  );
  await untilRunning(lab, 3);
  await lab.apply(nights({ keepSystem: false }));
  await startLoggedController(lab);

  await untilAwake('db');
  await eventually(() => storage.destroyed.size > 0);
  expect(await reasons()).toEqual({ db: 'ClaimsDeleted', cache: 'Turndown', queue: 'Turndown' });
  expect([...storage.destroyed]).toEqual(['shop/data-cache-0']);
  expect((await lab.claims()).map(({ metadata }) => metadata.name).sort()).toEqual(['data-db-0', 'data-queue-0']);
});

test("a conversion webhook's backend stays awake, and a controller that may not list CRDs still works", async () => {
  // With one version, the API server never calls the webhook.
  const crd = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'widgets.example.com', {
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
      conversion: {
        strategy: 'Webhook',
        webhook: {
          conversionReviewVersions: ['v1'],
          clientConfig: { service: { namespace: 'shop', name: 'convert' } },
        },
      },
    },
  });
  const converter = object('v1', 'Service', 'shop/convert', {
    spec: { selector: { app: 'widget-webhook' }, ports: [{ port: 443 }] },
  });
  const apps = ['other-webhook', 'web', 'widget-webhook'].map((name) => deployment(`shop/${name}`));
  await lab.apply(node('n1'), crd, converter, apps, nights());
  await untilRunning(lab, 3);

  const proxy = await lab.proxy();
  let denied = true;
  void proxy.refuse(({ path }) => denied && path.includes('/customresourcedefinitions'), 403, Infinity);
  await startLoggedController(lab, { kubeconfig: proxy.kubeconfig });
  await untilAwake('other-webhook', 'widget-webhook');
  expect((await statusOf(lab))?.warnings).toEqual([expect.stringContaining('cannot list CustomResourceDefinitions')]);
  denied = false;
  await untilAwake('widget-webhook');
  expect(await reasons()).toMatchObject({ 'widget-webhook': 'Backend' });
});
