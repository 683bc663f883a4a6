/** Values for the Keeper Helm chart. */
import { InputError, within } from '../api/errors.js';
import type { SpecInput } from '../api/kinds.js';
import { type SecurityContext, securityContextSchema } from '../api/pod-spec.js';
import { problemsOf } from '../api/problems.js';
import { CronTimes } from '../api/schedule/cron.js';
import { Conversion, type ImportOptions, unlessEmpty } from './conversion.js';
import { chartLabelsInUse, readPlacement } from './keeper/placement.js';
import { type KeeperPlaceholder, type KeeperSchedule, type KeeperValues, valuesSchema } from './keeper/values.js';
import { readFields } from './source.js';

const KEEPER_PRIORITY = -1_000_000;
/** Cluster Autoscaler adds no node for a pod below this priority. */
const LOWEST_USEFUL_PRIORITY = -10;

const SECTIONS = {
  reservation: { kind: 'Reservation', infix: 'rsrv' },
  overprovisioning: { kind: 'Headroom', infix: 'op' },
} as const;
type Section = keyof typeof SECTIONS;
type Counts = Pick<SpecInput<'Headroom'>, 'replicas' | 'scheduled'>;

export function importKeeper(documents: readonly unknown[], options: ImportOptions): Conversion {
  const conversion = new Conversion();
  const [document] = documents;
  if (documents.length !== 1 || !Object.keys(document ?? {}).some((key) => Object.hasOwn(valuesSchema.shape, key))) {
    throw new InputError(
      'it is not one document of Keeper values. Export them with "helm get values RELEASE -o yaml".',
    );
  }
  const values = readFields(valuesSchema, document, 'Values', conversion);
  convertSection('reservation', values, options, conversion);
  convertSection('overprovisioning', values, options, conversion);
  if (conversion.objects.length === 0)
    conversion.note('Values', 'there are no placeholders, so there is nothing to apply.');
  notePriority(values.overprovisioning, conversion);
  noteChartValues(values, conversion);
  return conversion;
}

function convertSection(section: Section, values: KeeperValues, options: ImportOptions, into: Conversion): void {
  const { kind, infix } = SECTIONS[section];
  const { enabled, image, imagePullPolicy } = values[section];
  const placeholders = Object.entries<KeeperPlaceholder>(values[section].placeholders);
  const securityContext = restricted(values[section].securityContext, `${section}.securityContext`, into);
  if (!enabled) into.note(`${section}.enabled`, `is false, so each ${kind} is suspended. Keeper ran them regardless.`);
  if (image && placeholders.length === 0) {
    into.note(
      `${section}.image`,
      `no placeholder uses it. The chart value placeholders.image (--pause-image) sets a default.`,
    );
  }
  for (const [name, placeholder] of placeholders) {
    const where = `${section}.placeholders.${name}`;
    const placement = readPlacement(placeholder, where, options, into);
    const spec = {
      ...countsOf(placeholder, where, into),
      ...(kind === 'Headroom' && {
        resources: resourcesOf(placeholder, where, into),
        priorityClassName: values.overprovisioning.priorityClassOverride || undefined,
      }),
      ...Object.fromEntries(Object.entries(placement).filter(([, value]) => value !== undefined)),
      podLabels: unlessEmpty({ ...chartLabelsInUse(placement, section, `-${infix}-${name}`), ...values.podLabels }),
      image,
      imagePullPolicy,
      securityContext,
      suspend: enabled ? undefined : true,
    };
    into.addPolicy(where, { kind, name, labels: unlessEmpty(values.commonLabels), spec });
  }
}

function countsOf({ replicas, schedule }: KeeperPlaceholder, where: string, into: Conversion): Counts {
  // A Deployment with no count has one replica.
  if (!schedule) return { replicas: replicas ?? 1 };
  if (replicas !== undefined) into.note(`${where}.replicas`, 'as in Keeper, the schedule takes its place.');
  return scheduledCounts(schedule, `${where}.schedule`, into);
}

function scheduledCounts({ timeZone, up, down, ...cronJob }: KeeperSchedule, where: string, into: Conversion): Counts {
  noteCronJobSettings(where, cronJob, into);
  if (up.suspend || down.suspend) {
    const replicas = [up, down].find(({ suspend }) => !suspend)?.replicas ?? 1;
    into.note(where, `up or down is suspended, so Keeper's count stays at ${replicas}, and so does the result's.`);
    return { replicas };
  }
  within(`${where}.up.cron`, () => new CronTimes(up.cron));
  within(`${where}.down.cron`, () => new CronTimes(down.cron));
  if (!timeZone)
    into.note(where, "it has no timeZone, so it runs in UTC. Keeper used the control plane's zone, usually the same.");
  const schedule = { timeZone: timeZone || undefined, during: [{ start: up.cron, end: down.cron }] };
  return { replicas: down.replicas, scheduled: [{ replicas: up.replicas, schedule }] };
}

function resourcesOf(
  { cpu, memory }: KeeperPlaceholder,
  where: string,
  into: Conversion,
): Record<string, string> | undefined {
  if (!cpu && !memory)
    into.note(where, 'it requests no cpu or memory, so as in Keeper it keeps no room. Set resources.');
  return unlessEmpty({ ...(cpu && { cpu }), ...(memory && { memory }) });
}

function restricted(securityContext: unknown, where: string, into: Conversion): SecurityContext | undefined {
  const result = problemsOf(securityContextSchema.optional(), securityContext, where);
  if ('value' in result) return unlessEmpty(result.value);
  for (const problem of result.problems) {
    into.losses.add(
      `${problem}. Placeholders keep to the restricted Pod Security standard, so ebbtide's own context applies.`,
    );
  }
  return undefined;
}

function notePriority(overprovisioning: KeeperValues['overprovisioning'], into: Conversion): void {
  const { priorityClass, priorityClassOverride, placeholders } = overprovisioning;
  const { create = true, value = KEEPER_PRIORITY } = priorityClass;
  const where = 'overprovisioning.priorityClass';
  const cutoff = `Cluster Autoscaler adds no node for a pod below ${LOWEST_USEFUL_PRIORITY}`;
  if (priorityClassOverride) {
    into.note(`${where}Override`, `keep the PriorityClass ${priorityClassOverride}, and check its value: ${cutoff}.`);
  } else if (!create) {
    into.note(`${where}.create`, "ebbtide's own PriorityClass is used. To use yours, set priorityClassName.");
  } else if (value !== KEEPER_PRIORITY) {
    const caveat = value < LOWEST_USEFUL_PRIORITY ? `, though ${cutoff}` : '';
    into.note(
      `${where}.value`,
      `set the chart value placeholders.priority (--placeholder-priority) to ${value}${caveat}.`,
    );
  } else if (unlessEmpty(priorityClass) || unlessEmpty(placeholders)) {
    into.note(`${where}.value`, `Keeper's ${KEEPER_PRIORITY} becomes ${LOWEST_USEFUL_PRIORITY}, because ${cutoff}.`);
  }
}

function noteChartValues(values: KeeperValues, into: Conversion): void {
  const { nameOverride, fullnameOverride, commonLabels, podLabels, serviceAccount } = values;
  const sameInOurChart = {
    nameOverride: nameOverride || undefined,
    fullnameOverride: fullnameOverride || undefined,
    commonLabels: unlessEmpty(commonLabels),
    podLabels: unlessEmpty(podLabels),
    'serviceAccount.create': serviceAccount.create === false ? false : undefined,
    'serviceAccount.name': serviceAccount.name || undefined,
    'serviceAccount.annotations': unlessEmpty(serviceAccount.annotations),
  };
  for (const [key, value] of Object.entries(sameInOurChart)) {
    if (value !== undefined)
      into.note(key, `ebbtide's chart has a value of the same name. Set it to ${JSON.stringify(value)}.`);
  }
  if (values.schedule.suspend === true)
    into.note('schedule.suspend', 'Keeper never read it, so the schedules still run.');
  noteCronJobSettings('schedule', values.schedule, into);
}

function noteCronJobSettings(where: string, settings: object, into: Conversion): void {
  const keys = Object.keys(settings);
  if (keys.length > 0) into.note(where, `ebbtide runs no CronJobs, so it has no use for ${keys.join(', ')}.`);
}
