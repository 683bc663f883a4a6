import { expect, test } from 'vitest';
import { cronMatches } from '../support/reference-clock.js';
import { expectSameAllYear } from './all-year.js';
import { specsOf } from './policies.js';
import { runImport } from './run-import.js';

const reservation = (placeholder: object) => ({ reservation: { placeholders: { warm: placeholder } } });
const schedule = { up: { cron: '0 8 * * 1-5', replicas: 3 }, down: { cron: '0 17 * * 1-5', replicas: 0 } };

test.each([
  ['office hours', 'Europe/Bratislava', '0 8 * * 1-5', 3, '0 17 * * 1-5', 0],
  ['a whole working week', undefined, '0 6 * * 1', 5, '0 20 * * 5', 2],
  ['an up that is lower than down', 'Europe/Bratislava', '0 22 * * *', 1, '0 5,12 * * *', 4],
])('keeps the same count all year: %s', async (_, timeZone, upCron, up, downCron, down) => {
  const edges = { timeZone, up: { cron: upCron, replicas: up }, down: { cron: downCron, replicas: down } };
  const { objects } = await runImport('keeper', [reservation({ replicas: 9, schedule: edges })]);
  const [spec] = specsOf('Reservation', objects);
  const ours = (now: number) =>
    spec?.scheduled.find((entry) => entry.schedule.at(now).active)?.replicas ?? spec?.replicas;
  expectSameAllYear(timeZone ?? 'UTC', ours, (local, _now, count) => {
    if (cronMatches(upCron, local)) return up;
    return cronMatches(downCron, local) ? down : count;
  });
});

test.each([
  ['no count means one', {}, 1],
  ['a suspended down edge leaves it up', { schedule: { ...schedule, down: { ...schedule.down, suspend: true } } }, 3],
  ['a suspended up edge leaves it down', { schedule: { ...schedule, up: { ...schedule.up, suspend: true } } }, 0],
])('%s', async (_, placeholder, replicas) => {
  expect((await runImport('keeper', [reservation(placeholder)])).objects[0]?.spec).toEqual({ replicas });
});

test('carries every setting of a placeholder, and names the chart values', async () => {
  const own = { 'app.kubernetes.io/name': 'keeper-op-Big_One', 'app.kubernetes.io/instance': 'keeper' };
  const spread = [
    { maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'DoNotSchedule', labelSelector: { matchLabels: own } },
  ];
  const other = { topologyKey: 'zone', labelSelector: { matchLabels: { 'app.kubernetes.io/name': 'db' } } };
  const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [other] } };
  const container = { image: 'example.com/pause:1', imagePullPolicy: 'Always', securityContext: { runAsUser: 7 } };
  const placeholder = {
    replicas: '2',
    cpu: 0.5,
    memory: '1Gi',
    nodeSelector: 'gpu: true\n',
    tolerations: '- key: gpu\n  operator: Exists\n',
    topologySpreadConstraints: JSON.stringify(spread),
    affinity,
  };
  const { code, objects, stdout } = await runImport('keeper', [
    {
      fullnameOverride: 'spare',
      podLabels: { team: 'a' },
      commonLabels: { env: 'dev' },
      overprovisioning: {
        ...container,
        enabled: false,
        priorityClassOverride: 'low',
        placeholders: { Big_One: placeholder },
      },
      schedule: { image: 'kubectl', suspend: true },
      serviceAccount: { create: false, name: 'robot' },
    },
  ]);
  expect(code).toBe(0);
  expect(objects).toEqual([
    {
      apiVersion: 'ebbtide.dev/v1alpha1',
      kind: 'Headroom',
      metadata: { name: 'big-one', labels: { env: 'dev' } },
      spec: {
        ...container,
        replicas: 2,
        resources: { cpu: '0.5', memory: '1Gi' },
        priorityClassName: 'low',
        nodeSelector: { gpu: 'true' },
        tolerations: [{ key: 'gpu', operator: 'Exists' }],
        topologySpreadConstraints: spread,
        affinity,
        podLabels: { ...own, team: 'a' },
        suspend: true,
      },
    },
  ]);
  for (const key of [
    'fullnameOverride',
    'serviceAccount.create',
    'serviceAccount.name',
    'schedule.suspend',
    'overprovisioning.enabled',
  ]) {
    expect(stdout).toContain(`# ${key}: `);
  }
});

test.each([
  [undefined, "Keeper's -1000000 becomes -10, because Cluster Autoscaler"],
  ['-1000000', "Keeper's -1000000 becomes -10"],
  ['-5', 'placeholders.priority (--placeholder-priority) to -5.'],
  [-100, 'to -100, though Cluster Autoscaler adds no node'],
])('says what becomes of the priority %s', async (value, note) => {
  const overprovisioning = { priorityClass: { value }, placeholders: { a: { cpu: 1 } } };
  expect((await runImport('keeper', [{ overprovisioning }])).stdout).toContain(note);
});

test.each([
  ['a key that the chart does not have', reservation({ cpu: 1 }), 'reservation.placeholders.warm.cpu: unknown field'],
  ['a slip inside a YAML string', reservation({ tolerations: '[{key: a, efect: b}]' }), 'did you mean effect?'],
  [
    'a privileged container',
    { reservation: { securityContext: { privileged: true } } },
    'reservation.securityContext.privileged',
  ],
])('reports %s as a loss', async (_, values, loss) => {
  expect(await runImport('keeper', [values])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(loss),
  });
});

const bomb = ['a0: &a0 [x]', ...Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)].join(
  '\n',
);

test.each([
  [
    'a Helm template',
    reservation({ nodeSelector: 'a: {{ .Release.Name }}' }),
    'warm.nodeSelector contains a Helm template',
  ],
  ['a string that is not YAML', reservation({ tolerations: '- [' }), /warm\.tolerations.*not valid YAML/],
  ['a string that expands without bound', reservation({ nodeSelector: bomb }), 'aliases expand too far'],
  [
    'a bad cron',
    reservation({ schedule: { ...schedule, up: { cron: '8am', replicas: 1 } } }),
    'warm.schedule.up.cron: "8am"',
  ],
  ['half a schedule', reservation({ schedule: { up: schedule.up } }), 'warm.schedule.down: is required'],
  ["another chart's values", { replicaCount: 1 }, 'not one document of Keeper values'],
])('refuses %s', async (_, values, message) => {
  await expect(runImport('keeper', [values])).rejects.toThrow(message);
});

test('names stay apart, and keep their letters however an accent is encoded', async () => {
  const placeholders = { 'Caf\u00e9s': {}, 'cafe\u0301s': {} };
  const { objects } = await runImport('keeper', [{ reservation: { placeholders } }]);
  expect(objects.map(({ metadata }) => metadata.name)).toEqual(['cafes', 'cafes-2']);
});
