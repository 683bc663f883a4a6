import { expect, test } from 'vitest';
import { withoutServerFields } from '../../lab/apply.js';
import { minimalCrd } from '../../lab/crds.js';
import { refOf } from '../../src/model/wire.js';
import { runCli } from '../support/cli.js';
import { deployment, pdb, pod, policy, recorded, replicaSet } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { scratchFile } from '../support/scratch.js';
import { DATABASES, database } from '../turndown/fixtures.js';

const lab = await openLab({ scheduler: false, controllerManager: false, kubelets: false });

const restore = (...flags: string[]) =>
  runCli(['restore', '--yes', '-o', 'json', '--kubeconfig', lab.kubeconfig, ...flags]);

const asleep = (name: string, v: number) => {
  const record = { v, by: ['Turndown/nights'], fields: { '/spec/replicas': { prior: 3, set: 0 } } };
  return deployment(name, { replicas: 0, annotations: { 'ebbtide.dev/record': JSON.stringify(record) } });
};

test('restore undoes what it can read, and names what it cannot', async () => {
  await lab.apply(asleep('known', 1), asleep('later', 2));
  const { code, stdout, stderr } = await restore();
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    restored: ['Deployment default/known'],
    left: ['Deployment default/later'],
  });
  expect(stderr).toMatch(/Deployment default\/later: .* from a later release/);
  expect(await lab.kubectl('get', 'deployments', '-o', 'jsonpath={.items[*].spec.replicas}')).toBe('3 0');
});

test('restore wakes a custom resource, stops managing its field, and ignores copies of its record', async () => {
  const db = database('default/db');
  const record = recorded({
    of: 'Database.example.com/default/db',
    by: ['Turndown/nights'],
    fields: { '/spec/instances': { prior: 2, set: 0 } },
  });
  const deploy = (instances: number) =>
    lab.kubectl(
      'apply',
      '--server-side',
      '-f',
      scratchFile('db.json', JSON.stringify(withoutServerFields({ ...db, spec: { instances } }))),
    );
  await lab.apply(minimalCrd(db), policy('Turndown', 'nights', { schedule: {}, customKinds: DATABASES }));
  await deploy(2);
  await lab.cluster.patch(refOf(db), { metadata: record, spec: { instances: 0 } });
  const copy = {
    ...database('default/copy', { instances: 0 }),
    metadata: { namespace: 'default', name: 'copy', ...record },
  };
  await lab.apply(copy, pdb('default/copy', { ...record, minAvailable: 1 }));

  const { code, stdout } = await restore();
  expect([code, JSON.parse(stdout).left]).toEqual([0, []]);
  expect([(await lab.api.get(db)).spec, (await lab.api.get(copy)).spec]).toEqual([{ instances: 2 }, { instances: 0 }]);
  await deploy(3);
});

test('restore is not done while a placeholder waits for the garbage collector', async () => {
  const labels = { 'ebbtide.dev/placeholder-kind': 'Reservation' };
  const orphan = pod('ebbtide/reservation-warm-0', { labels, owner: replicaSet('ebbtide/reservation-warm') });
  await lab.apply(orphan, pod('shop/lookalike', { labels, owner: replicaSet('shop/lookalike') }));
  const { code, stdout, stderr } = await restore('--timeout', '2s');
  expect([code, JSON.parse(stdout).left]).toEqual([1, ['Pod ebbtide/reservation-warm-0']]);
  expect(stderr).toMatch(/Pod ebbtide\/reservation-warm-0: .*garbage collector/);

  await lab.api.delete(orphan, { preconditions: {} });
  expect(await restore()).toMatchObject({ code: 0 });
});

test.each([
  ['that it never reached', {}, []],
  ['of which some objects may be asleep', { customKinds: ['Database.example.com'] }, ['Turndown nights']],
])('a turndown with a forbidden kind %s does not stop the rest', async (_, record, left) => {
  const nights = policy('Turndown', 'nights', { schedule: {}, customKinds: DATABASES }, recorded(record));
  await lab.apply(minimalCrd(database('db')), nights, asleep('web', 1));
  const proxy = await lab.proxy();
  void proxy.refuse(({ path }) => path.includes('/databases'), 403, Number.POSITIVE_INFINITY);

  const { code, stdout, stderr } = await restore('--timeout', '2s', '--kubeconfig', proxy.kubeconfig);
  expect([code, JSON.parse(stdout).left]).toEqual([left.length, left]);
  expect(stderr).toContain('Warning: Cannot list databases');
  expect(await lab.api.get(deployment('web'))).toMatchObject({ spec: { replicas: 3 } });
});
