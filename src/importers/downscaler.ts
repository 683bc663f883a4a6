/** The annotations of py-kube-downscaler and GoKubeDownscaler. */
import { z } from 'zod';
import { InputError } from '../api/errors.js';
import { quoted } from '../api/fields.js';
import type { Labels } from '../model/wire.js';
import type { Conversion, ImportOptions } from './conversion.js';
import { PREFIX } from './downscaler/scope.js';
import type { Dialect } from './downscaler/spans.js';
import { TurndownBuilder } from './downscaler/turndowns.js';
import { describeManifest, type Manifest, manifestsOf } from './source.js';

const DEFAULT_SETTINGS = new Map([
  ['DEFAULT_UPTIME', 'uptime'],
  ['DEFAULT_DOWNTIME', 'downtime'],
  ['UPSCALE_PERIOD', 'upscale-period'],
  ['DOWNSCALE_PERIOD', 'downscale-period'],
]);
const VARIABLES = [...DEFAULT_SETTINGS.keys(), 'DEFAULT_TIMEZONE', 'DEFAULT_WEEKFRAME'];

const annotatedSchema = z.object({
  metadata: z.object({
    annotations: z
      .record(z.string(), z.unknown())
      .refine((all) => Object.keys(all).some((key) => key.startsWith(PREFIX))),
  }),
});
const forcingPod = z.object({
  metadata: z.object({ annotations: z.object({ [`${PREFIX}force-uptime`]: z.literal(['true', true]) }) }),
});
const forcingTemplate = z.object({ template: forcingPod });
const forcingSchema = z.object({
  spec: z.union([forcingTemplate, z.object({ jobTemplate: z.object({ spec: forcingTemplate }) })]),
});

export function importDownscaler(documents: readonly unknown[], options: ImportOptions): Conversion {
  const { dialect, env = {} } = options;
  const defaults = defaultsOf(env);
  const isRelevant = (_: unknown, object: unknown): boolean =>
    annotatedSchema.safeParse(object).success || forcingSchema.safeParse(object).success;
  const manifests = manifestsOf(documents, isRelevant);
  if (manifests.length === 0 && Object.keys(defaults).length === 0) {
    throw new InputError(
      `nothing in it has a ${PREFIX} annotation. Export "kubectl get namespaces,deployments,statefulsets,cronjobs -A -o yaml".`,
    );
  }
  // A Deployment copies its annotations to its ReplicaSets, and a CronJob's Jobs follow the CronJob.
  const configured = manifests.filter(
    ({ kind, metadata }) =>
      kind !== 'Pod' && !(['ReplicaSet', 'Job'].includes(kind) && metadata.ownerReferences.length > 0),
  );
  const convert = (as: Dialect): Conversion => {
    const grammar = { dialect: as, timeZone: env.DEFAULT_TIMEZONE, days: env.DEFAULT_WEEKFRAME };
    return new TurndownBuilder(configured, grammar, options).build(defaults);
  };
  const conversion = dialect ? convert(dialect) : inEitherDialect(convert);
  for (const manifest of manifests.filter(forcesEverythingUp)) {
    conversion.lose(
      describeManifest(manifest),
      `a pod's ${PREFIX}force-uptime wakes nothing. Run "ebbtide wake" from it instead.`,
    );
  }
  if (conversion.objects.length === 0)
    conversion.note('Result', 'nothing here is ever scaled down, so there is nothing to apply.');
  return conversion;
}

function defaultsOf(env: Labels): Labels {
  const settings = Object.entries(env).flatMap(([name, value]) => {
    if (!VARIABLES.includes(name))
      throw new InputError(`--env takes ${VARIABLES.join(', ')}, but not ${quoted(name)}.`);
    const setting = DEFAULT_SETTINGS.get(name);
    return setting ? [[PREFIX + setting, value]] : [];
  });
  return Object.fromEntries(settings);
}

function forcesEverythingUp(manifest: Manifest): boolean {
  return (manifest.kind === 'Pod' ? forcingPod : forcingSchema).safeParse(manifest).success;
}

/**
 * Most files mean the same to both downscalers. GoKubeDownscaler's grammar is stricter, so a file that it refuses must
 * have been written for py-kube-downscaler.
 */
function inEitherDialect(convert: (dialect: Dialect) => Conversion): Conversion {
  const python = convert('python');
  let go: Conversion;
  try {
    go = convert('go');
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    python.note('Dialect', `read as py-kube-downscaler's, since it is not valid for the other (${error.message}).`);
    return python;
  }
  const differing = [differences(python, go), differences(go, python)].flat();
  if (differing.length === 0) return python;
  throw new InputError(
    `the two downscalers read it differently (for ${[...new Set(differing)].slice(0, 3).join(', ')}). Pass --dialect python or --dialect go.`,
  );
}

/** The names of the Turndowns in `first` that are missing or different in `second`. */
function differences(first: Conversion, second: Conversion): string[] {
  const known = new Set(second.objects.map((object) => JSON.stringify(object)));
  return first.objects.filter((object) => !known.has(JSON.stringify(object))).map(({ metadata }) => metadata.name);
}
