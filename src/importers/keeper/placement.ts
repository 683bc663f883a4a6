import { z } from 'zod';
import { InputError } from '../../api/errors.js';
import {
  affinitySchema,
  type LabelSelector,
  tolerationSchema,
  topologySpreadConstraintSchema,
} from '../../api/pod-spec.js';
import type { Conversion, ImportOptions } from '../conversion.js';
import { looseLabels, readFields } from '../source.js';
import type { KeeperPlaceholder } from './values.js';

const placementSchema = z.object({
  nodeSelector: looseLabels.optional(),
  tolerations: z.array(tolerationSchema).optional(),
  topologySpreadConstraints: z.array(topologySpreadConstraintSchema).optional(),
  affinity: affinitySchema.optional(),
});
type Placement = z.output<typeof placementSchema>;

/** Keeper takes each of these fields as a string that holds YAML. */
export function readPlacement(
  placeholder: KeeperPlaceholder,
  where: string,
  options: ImportOptions,
  into: Conversion,
): Placement {
  const fields = placementSchema.keyof().options.map((field) => {
    const value = placeholder[field];
    if (typeof value !== 'string') return [field, value];
    if (value.includes('{{')) {
      throw new InputError(
        `${where}.${field} contains a Helm template. Replace each {{ }} with the text that it renders.`,
      );
    }
    return [field, options.parseYaml(value, `${where}.${field}`)];
  });
  return readFields(placementSchema, Object.fromEntries(fields), where, into);
}

/**
 * Spread and anti-affinity find a placeholder's own pods by the labels that the chart gave them.
 * The new pods need those too, or the rules would silently match nothing.
 */
export function chartLabelsInUse(placement: Placement, component: string, nameSuffix: string): Record<string, string> {
  const rules = [placement.affinity?.podAffinity, placement.affinity?.podAntiAffinity].flatMap((affinity) => [
    ...(affinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
    ...(affinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map((rule) => rule.podAffinityTerm),
  ]);
  const isOwn = ([key, value]: [string, string]): boolean =>
    key === 'app.kubernetes.io/component'
      ? value === component
      : key === 'app.kubernetes.io/name' && value.endsWith(nameSuffix);
  const isRelease = ([key]: [string, string]): boolean => key === 'app.kubernetes.io/instance';
  const labels = [...rules, ...(placement.topologySpreadConstraints ?? [])]
    .map(({ labelSelector }) => demandedLabels(labelSelector))
    .filter((pairs) => pairs.some(isOwn))
    .flatMap((pairs) => pairs.filter((pair) => isOwn(pair) || isRelease(pair)));
  return Object.fromEntries(labels);
}

function demandedLabels({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): [string, string][] {
  const listed = matchExpressions
    .filter(({ operator }) => operator === 'In')
    .flatMap(({ key, values = [] }) => values.map((value): [string, string] => [key, value]));
  return [...Object.entries(matchLabels), ...listed];
}
