import { expect, onTestFinished, test } from 'vitest';
import { withoutServerFields } from '../../lab/apply.js';
import { program } from '../../lab/binaries.js';
import { eventually } from '../../lab/eventually.js';
import { History } from '../../lab/faults/history.js';
import { runToEnd } from '../../lab/process.js';
import { RECORD_ANNOTATION } from '../../src/model/record.js';
import type { KubeObject } from '../../src/model/wire.js';
import { runCli } from '../support/cli.js';
import { cronJob, deployment, object, policy, statefulSet } from '../support/objects.js';
import { openLab, startLoggedController } from '../support/open-lab.js';
import { scratch, scratchFile } from '../support/scratch.js';

const lab = await openLab({ scheduler: false, kubelets: false, storage: 'json' });

const nights = (schedule: object) => policy('Turndown', 'nights', { schedule });
const nightfall = () => lab.apply(nights({ during: [{ from: '2020-01-01T00:00:00Z' }] }));
const daybreak = () => lab.apply(nights({ during: [] }));

const read = (object: KubeObject) => lab.api.get(object);
const recordOf = async (object: KubeObject) =>
  JSON.parse((await read(object)).metadata.annotations?.[RECORD_ANNOTATION] ?? 'null');
const managesSpec = async (object: KubeObject) =>
  (await read(object)).metadata.managedFields.some(
    ({ manager, fieldsV1 }) => manager === 'ebbtide' && fieldsV1['f:spec'],
  );
const eventsOn = (name: string) =>
  lab.kubectl('get', 'events', '--field-selector', `involvedObject.name=${name}`, '-o', 'jsonpath={.items[*].reason}');

/** Waits until the workload is at zero with this count saved, and ebbtide no longer manages its spec. */
const untilAsleep = (object: KubeObject, prior: number) =>
  eventually(async () => {
    expect((await recordOf(object))?.fields['/spec/replicas'].prior).toBe(prior);
    expect([(await read(object)).spec.replicas, await managesSpec(object)]).toEqual([0, false]);
  });

const untilAwake = (object: KubeObject, spec: object) =>
  eventually(async () => {
    expect((await read(object)).spec).toMatchObject(spec);
    expect([await recordOf(object), await managesSpec(object)]).toEqual([null, false]);
  });

const manifest = (object: KubeObject) => JSON.stringify(withoutServerFields({ ...object, status: undefined }));
const send = (object: KubeObject, ...command: string[]) =>
  lab.kubectl(...command, '-f', scratchFile('object.json', manifest(object)));

async function helm(...args: string[]) {
  const home = scratch();
  const env = { KUBECONFIG: lab.kubeconfig, HOME: home, HELM_CACHE_HOME: home };
  const { code, stderr } = await runToEnd(program('helm'), args, { env });
  expect(code, stderr).toBe(0);
}

function upgrade(release: string, objects: KubeObject[], ...flags: string[]) {
  const chart = scratch({
    'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
    'templates/all.yaml': objects.map(manifest).join('\n---\n'),
  });
  return helm('upgrade', '--install', release, chart, ...flags);
}

type Deploy = (object: KubeObject) => Promise<unknown>;
const TOOLS: Record<string, Deploy> = {
  helm: (object) => upgrade(object.metadata.name, [object]),
  'helm-client-side': (object) => upgrade(object.metadata.name, [object], '--server-side=false'),
  apply: (object) => send(object, 'apply'),
  'apply-server-side': (object) => send(object, 'apply', '--server-side'),
};

/** Runs the step for each tool at once, on a Deployment of the tool's name. */
const withEachTool = (step: (name: string, deploy: Deploy) => Promise<unknown>) =>
  Promise.all(Object.entries(TOOLS).map(([name, deploy]) => step(name, deploy)));

test('each tool deploys by night, by day and after restore, and the last deploy wins', async () => {
  const deployAll = (replicas: number) => withEachTool((name, deploy) => deploy(deployment(name, { replicas })));
  const untilAllAsleep = (prior: number) => withEachTool((name) => untilAsleep(deployment(name), prior));
  const untilAllAwake = (replicas: number) => withEachTool((name) => untilAwake(deployment(name), { replicas }));
  await Promise.all([deployAll(3), nightfall(), startLoggedController(lab)]);
  await untilAllAsleep(3);

  // Setting the same count three times would count as a conflict if it were not a deploy.
  for (const replicas of [2, 2, 2]) {
    await deployAll(replicas);
    await untilAllAsleep(replicas);
  }
  await lab.kubectl('scale', 'deployments', '--all', '--replicas=1');
  await untilAllAsleep(2);
  await daybreak();
  await untilAllAwake(2);
  await eventually(async () => expect(await eventsOn('helm')).toMatch(/Sleep.*Wake|Wake.*Sleep/));
  expect(await eventsOn('helm')).not.toContain('Conflict');

  await deployAll(4);
  await nightfall();
  await untilAllAsleep(4);
  expect(await runCli(['restore', '--yes', '--kubeconfig', lab.kubeconfig])).toMatchObject({ code: 0 });
  await deployAll(1);
  await untilAllAwake(1);
});

test('at no version does ebbtide manage the count of an applied workload, or leave it at zero without a record', async () => {
  const versions = [];
  const history = new History(
    lab.plane.etcdUrl,
    ({ after }) => after?.metadata.name === 'steady' && versions.push(after),
  );
  onTestFinished(() => history.stop());
  const both = (replicas: number) => [deployment('steady', { replicas }), statefulSet('steady', { replicas })];
  const forBoth = (step: (each: KubeObject) => Promise<unknown>, replicas = 0) => Promise.all(both(replicas).map(step));

  await forBoth((each) => send(each, 'apply', '--server-side'), 3);
  await Promise.all([nightfall(), startLoggedController(lab)]);
  await forBoth((each) => untilAsleep(each, 3));
  await forBoth((each) => send(each, 'apply', '--server-side'), 2);
  await forBoth((each) => untilAsleep(each, 2));
  await daybreak();
  await forBoth((each) => untilAwake(each, { replicas: 2 }));
  await history.caughtUp();

  const asleep = versions.filter(({ spec }) => spec.replicas === 0);
  expect(asleep.length).toBeGreaterThanOrEqual(4);
  expect(asleep.filter(({ metadata }) => !metadata.annotations?.[RECORD_ANNOTATION])).toEqual([]);
  const entries = versions.flatMap(({ metadata }) => metadata.managedFields);
  expect(entries.filter(({ manager, fieldsV1 }) => manager === 'ebbtide' && fieldsV1['f:spec'])).toEqual([]);
});

test('an admission policy on a workload is obeyed, and one on its scale subresource does not stop it sleeping', async () => {
  const denying = (name: string, resource: string) => {
    const resourceRules = [{ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: [resource] }];
    const validations = [
      { expression: `request.name != '${name}' || (has(object.spec.replicas) && object.spec.replicas > 0)` },
    ];
    const admission = 'admissionregistration.k8s.io/v1';
    return [
      object(admission, 'ValidatingAdmissionPolicy', name, {
        spec: { matchConstraints: { resourceRules }, validations },
      }),
      object(admission, 'ValidatingAdmissionPolicyBinding', name, {
        spec: { policyName: name, validationActions: ['Deny'] },
      }),
    ];
  };
  const [floored, unscalable] = [deployment('floored', { replicas: 3 }), deployment('unscalable', { replicas: 3 })];
  await Promise.all([floored, unscalable].map((each) => send(each, 'apply', '--server-side')));
  await lab.apply(denying('floored', 'deployments'), denying('unscalable', 'deployments/scale'));
  const toZero = (...what: string[]) =>
    lab.kubectl('patch', ...what, '--dry-run=server', '--type=merge', '-p', '{"spec":{"replicas":0}}');
  await eventually(() => expect(toZero('deployment/floored')).rejects.toThrow('denied'));
  await eventually(() => expect(toZero('deployment/unscalable', '--subresource=scale')).rejects.toThrow('denied'));

  await Promise.all([nightfall(), startLoggedController(lab)]);
  await untilAsleep(unscalable, 3);
  await eventually(async () => expect(await eventsOn('floored')).toContain('WriteRefused'));
  expect([(await read(floored)).spec.replicas, await recordOf(floored)]).toEqual([3, null]);
});

test('a failure, a deploy or a scale-down between the two writes changes no count and counts as no conflict', async () => {
  const [flaky, raced, lowered] = ['flaky', 'raced', 'lowered'].map((name) => deployment(name, { replicas: 3 }));
  await Promise.all([flaky, raced, lowered].map((each) => send(each, 'apply', '--server-side')));
  const proxy = await lab.proxy();
  void proxy.refuse(/flaky\/scale/, 503, 4);
  await Promise.all([nightfall(), startLoggedController(lab, { kubeconfig: proxy.kubeconfig })]);
  await Promise.all([flaky, raced, lowered].map((each) => untilAsleep(each, 3)));
  expect((await recordOf(flaky)).sleep.reversals).toBeUndefined();

  void proxy.before(/raced\/scale/, () => send(deployment('raced', { replicas: 2 }), 'apply', '--server-side'));
  await lab.kubectl('scale', 'deployment/raced', '--replicas=2');
  await untilAsleep(raced, 2);

  void proxy.after(/lowered\/scale/, () => lab.kubectl('scale', 'deployment/lowered', '--replicas=1'));
  await daybreak();
  await Promise.all([
    untilAwake(flaky, { replicas: 3 }),
    untilAwake(raced, { replicas: 2 }),
    untilAwake(lowered, { replicas: 1 }),
  ]);
});

test('a deploy of zero, a replace and a rollback at night are all kept in the morning', async () => {
  const zeroed = ['apply', 'apply-server-side'];
  const rolledBack = (replicas: number) => [
    statefulSet('rolled-back', { replicas }),
    cronJob('report', { spec: { suspend: false } }),
  ];
  await Promise.all([
    ...zeroed.map((name) => TOOLS[name](deployment(name, { replicas: 3 }))),
    send(deployment('replaced', { replicas: 3 }), 'create'),
    // This Deployment's manifest has always said zero, and somebody has scaled it up since.
    send(deployment('scaled', { replicas: 0 }), 'apply').then(() =>
      lab.kubectl('scale', 'deploy/scaled', '--replicas=2'),
    ),
    upgrade('rolled-back', rolledBack(1)).then(() => upgrade('rolled-back', rolledBack(3))),
  ]);
  await Promise.all([nightfall(), startLoggedController(lab)]);
  for (const name of [...zeroed, 'replaced']) await untilAsleep(deployment(name), 3);
  await untilAsleep(statefulSet('rolled-back'), 3);
  await eventually(async () => (await recordOf(cronJob('report'))) !== null && !(await managesSpec(cronJob('report'))));

  await Promise.all([
    ...zeroed.map((name) => TOOLS[name](deployment(name, { replicas: 0 }))),
    send(deployment('replaced', { replicas: 2 }), 'replace'),
    helm('rollback', 'rolled-back'),
  ]);
  await untilAsleep(deployment('replaced'), 2);
  await untilAsleep(statefulSet('rolled-back'), 1);
  await daybreak();
  for (const name of zeroed) await untilAwake(deployment(name), { replicas: 0 });
  await untilAwake(deployment('replaced'), { replicas: 2 });
  await untilAwake(deployment('scaled'), { replicas: 2 });
  await untilAwake(statefulSet('rolled-back'), { replicas: 1 });
  await untilAwake(cronJob('report'), { suspend: false });
  expect((await read(nights({}))).status.warnings).toBeUndefined();
});

test('ebbtide releases fields that the first release still managed, but stays the manager for Argo CD until morning', async () => {
  const [old, synced] = [deployment('old', { replicas: 3 }), deployment('synced', { replicas: 3 })];
  await Promise.all([
    send(old, 'apply', '--server-side'),
    send(synced, 'apply', '--server-side', '--field-manager=argocd-controller'),
  ]);
  for (const replicas of [0, 3])
    await lab.cluster.patch({ kind: 'Deployment.apps', namespace: 'default', name: 'old' }, { spec: { replicas } });
  const lower = () => send(deployment('old', { replicas: 2 }), 'apply', '--server-side');
  await expect(lower()).rejects.toThrow('conflict with "ebbtide"');

  const controller = await startLoggedController(lab);
  await untilAwake(old, { replicas: 3 });
  await lower();

  await nightfall();
  await untilAsleep(old, 2);
  await controller.passes();
  expect([(await read(synced)).spec.replicas, await managesSpec(synced)]).toEqual([0, true]);
  await daybreak();
  await untilAwake(synced, { replicas: 3 });
});

test('kubectl rollout undo loses no count at night and brings none back by day, and a real loss is reported', async () => {
  const [web, db] = [deployment('web', { replicas: 3 }), statefulSet('db', { replicas: 2 })];
  const revisions = (path: string) => lab.kubectl('get', 'replicasets', '-o', `jsonpath={.items[*].metadata.${path}}`);
  const copies = () => revisions('annotations.ebbtide\\.dev/record');
  const undo = () => lab.kubectl('rollout', 'undo', 'deployment/web');
  await lab.apply(web, db);
  await eventually(async () => (await revisions('name')) !== '');
  await lab.kubectl('set', 'env', 'deployment/web', 'RELEASE=2');
  await nightfall();
  const first = await startLoggedController(lab);
  await untilAsleep(web, 3);
  await untilAsleep(db, 2);
  await eventually(async () => (await copies()) !== '');

  // The controller is stopped from before the rollback until the morning.
  await first.stop();
  await undo();
  expect(await recordOf(web)).toBeNull();
  await lab.kubectl('annotate', 'statefulset/db', `${RECORD_ANNOTATION}-`);
  await daybreak();
  const second = await startLoggedController(lab);
  await untilAwake(web, { replicas: 3 });
  await eventually(async () => {
    expect((await read(nights({}))).status.warnings).toEqual([
      expect.stringMatching(/^StatefulSet default\/db .* lost/),
    ]);
    expect(await eventsOn('db')).toContain('RecordLost');
    expect(await copies()).toBe('');
  });

  await lab.kubectl('scale', 'deployment/web', 'statefulset/db', '--replicas=1');
  await undo();
  await second.passes();
  await untilAwake(web, { replicas: 1 });
  expect((await read(nights({}))).status.warnings).toBeUndefined();
});
