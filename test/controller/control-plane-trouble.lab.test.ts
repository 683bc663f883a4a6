import { cpSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { consistently, eventually } from '../../lab/eventually.js';
import { toYaml } from '../../src/cli/output.js';
import { conditionOf, type KubeObject, refOf } from '../../src/model/wire.js';
import { runCli, startController } from '../support/cli.js';
import { Dice } from '../support/dice.js';
import { deployment, namespace, object, policy } from '../support/objects.js';
import { openLab, startLoggedController } from '../support/open-lab.js';
import { scratchFile } from '../support/scratch.js';
import { endWindowAt, statusOf } from '../turndown/lab-helpers.js';

// Kubernetes' own controllers would need a restart after etcd is restored, and nothing here needs pods.
const lab = await openLab({ scheduler: false, controllerManager: false, kubelets: false });

const ebbtide = (...args: string[]) => runCli([...args, '--kubeconfig', lab.kubeconfig]);
const nights = (schedule: object = {}) => policy('Turndown', 'nights', { schedule });
const [web, db] = [deployment('shop/web', { replicas: 3 }), deployment('shop/db', { replicas: 2 })];

const replicasOf = async (workload: KubeObject) =>
  (await lab.cluster.get<KubeObject<{ replicas: number }>>(refOf(workload)))?.spec?.replicas;
const ready = async () => conditionOf(await statusOf(lab), 'Ready');
const writesTo = (resource: string) => lab.writes().filter((write) => write.resource.startsWith(resource));
const eventsOf = async (reason: string) =>
  (
    await lab.cluster.list<KubeObject & { reason: string; note: string; regarding: object }>('Event.events.k8s.io')
  ).filter((event) => event.reason === reason);

test('a write that admission denies shows in the status, an event and the plan, until it is allowed', async () => {
  const admission = 'admissionregistration.k8s.io/v1';
  const resourceRules = [
    { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['deployments'] },
  ];
  const validations = [
    { expression: "object.metadata.name != 'db' || object.spec.replicas > 0", message: 'db stays up' },
  ];
  const binding = object(admission, 'ValidatingAdmissionPolicyBinding', 'floor', {
    spec: { policyName: 'floor', validationActions: ['Deny'] },
  });
  const floor = object(admission, 'ValidatingAdmissionPolicy', 'floor', {
    spec: { matchConstraints: { resourceRules }, validations },
  });
  await lab.apply(web, db, floor, binding);
  const scale = ['patch', 'deployment/db', '-n', 'shop', '--dry-run=server', '-p', '{"spec":{"replicas":0}}'];
  await eventually(() => expect(lab.kubectl(...scale)).rejects.toThrow('db stays up'));

  await lab.apply(nights());
  const first = await startLoggedController(lab);
  const refusal = expect.stringMatching(/Deployment shop\/db: .*db stays up/);
  await eventually(async () => {
    expect(await ready()).toMatchObject({ status: 'False', reason: 'WriteRefused', message: refusal });
    expect(await statusOf(lab)).toMatchObject({ sleeping: 1, warnings: [refusal] });
    expect(await eventsOf('WriteRefused')).toHaveLength(2);
  });
  expect(await eventsOf('WriteRefused')).toContainEqual(
    expect.objectContaining({ note: refusal, regarding: expect.objectContaining({ name: 'db' }) }),
  );
  expect(JSON.parse((await ebbtide('plan', '-o', 'json')).stdout).warnings).toContainEqual(refusal);

  await first.stop();
  lab.clearWrites();
  await startLoggedController(lab);
  await eventually(() => writesTo('deployments').length >= 3);
  expect([...writesTo('turndowns'), ...writesTo('events')], 'a new leader has nothing new to say').toEqual([]);

  await lab.api.delete(binding, { preconditions: {} });
  await eventually(async () => expect([await replicasOf(db), (await ready())?.status]).toEqual([0, 'True']));
  expect((await statusOf(lab))?.warnings).toBeUndefined();
});

test('of two installs the older acts and reports the other, which takes over once it is alone', async () => {
  await lab.apply(web, nights(), namespace('platform'));
  const unheard = await ebbtide('sleep', '--for', '1h');
  expect(unheard).toMatchObject({ code: 1, stderr: expect.stringContaining('No ebbtide controller is running') });

  const older = await startLoggedController(lab);
  await eventually(async () =>
    expect(await statusOf(lab)).toMatchObject({ sleeping: 1, overrides: [expect.any(String)] }),
  );
  const newer = await startController(lab, ['--namespace', 'platform']);
  const warning = expect.stringContaining('running in namespace platform');
  await eventually(async () => {
    expect((await statusOf(lab))?.warnings).toEqual([warning]);
    expect(await eventsOf('SecondInstall')).toMatchObject([{ note: warning }]);
    expect(newer.logs).toContainEqual(expect.objectContaining({ level: 'warn', otherNamespace: 'ebbtide' }));
  });
  expect(await ebbtide('check')).toMatchObject({ code: 1, stdout: expect.stringContaining('ebbtide and platform') });
  expect(await newer.metrics()).toContain('ebbtide_leader 0');

  await older.stop();
  expect(await ebbtide('wake', '--for', '1h')).toMatchObject({ code: 0 });
  await eventually(async () =>
    expect([await replicasOf(web), (await statusOf(lab))?.warnings]).toEqual([3, undefined]),
  );
});

test('after etcd is restored from a backup, the controller works from what is really there', async () => {
  const lost = deployment('shop/lost');
  await lab.apply(web, db, nights({ during: [{ until: '2020-01-01' }] }));
  const [data, backup] = [lab.plane.file('etcd'), lab.plane.file('etcd-backup')];
  await lab.plane.restartStorage(() => cpSync(data, backup, { recursive: true }));

  await startLoggedController(lab);
  for (let edit = 0; edit < 300; edit++) {
    await lab.cluster.patch(refOf(web), { metadata: { annotations: { edit: `${edit}` } } });
  }
  await lab.api.delete(db, { preconditions: {} });
  await lab.apply(lost);
  await endWindowAt(lab, Date.now() + 3_600_000);
  await eventually(async () => expect(await statusOf(lab)).toMatchObject({ sleeping: 2, pending: 0 }));

  await lab.plane.restartStorage(() => {
    rmSync(data, { recursive: true });
    cpSync(backup, data, { recursive: true });
  });
  const counts = () => Promise.all([web, db, lost].map(replicasOf));
  await eventually(async () => expect(await counts()).toEqual([3, 2, undefined]));
  await eventually(async () => expect(await statusOf(lab)).toMatchObject({ state: 'Up', awake: 2 }));
  await consistently(async () => expect(await counts()).toEqual([3, 2, undefined]));
  await endWindowAt(lab, Date.now() + 3_600_000);
  await eventually(async () => expect(await counts()).toEqual([0, 0, undefined]));
  await endWindowAt(lab, Date.now());
  await eventually(async () => expect(await counts()).toEqual([3, 2, undefined]));
});

test('kubectl reads the YAML that ebbtide prints as the same text', async () => {
  const dice = new Dice(1);
  const alphabet = [...'0011789__..+-eExXoObBaf:=~ ?#,yn'];
  const random = Array.from({ length: 5000 }, () =>
    Array.from({ length: dice.between(1, 5) }, () => dice.pick(alphabet)).join(''),
  );
  const texts = [
    '2024_01_15',
    '0X1F',
    '0b-1',
    '1e999',
    '+_1',
    '.5_0',
    '1:30',
    '2024-1-5',
    'Off',
    '<<',
    '.NaN',
    ...random,
  ];
  const data = Object.fromEntries(
    texts.flatMap((text, index) => [
      [`k${index}`, text],
      [text, 'key'],
    ]),
  );
  const file = scratchFile('out.yaml', toYaml([{ ...object('v1', 'ConfigMap', 'default/texts'), data }]));
  const read = await lab.kubectl('label', '--local', '-f', file, 'read=true', '-o', 'json');
  expect(JSON.parse(read).data).toEqual(data);
});
