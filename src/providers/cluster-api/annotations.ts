import { taintSchema } from '../../api/pod-spec.js';
import { quantitySchema } from '../../api/quantity.js';
import type { Bounds, ReportedTemplate } from '../../model/provider.js';
import { AUTOSCALER_SIZE, isAutoscaled, OWN_SIZE } from '../../model/size-annotations.js';
import type { Json, Labels } from '../../model/wire.js';

const CAPACITY = 'capacity.cluster-autoscaler.kubernetes.io/';
export const DEFAULT_MAX_PODS = '110';

export function boundsOf(annotations: Labels): Bounds {
  const keys = isAutoscaled(annotations) ? AUTOSCALER_SIZE : OWN_SIZE;
  const max = countIn(annotations[keys.max]);
  // A list of pairs, because a null inside an object would not survive being saved with a merge patch.
  const native = Object.values(keys).flatMap((key) => (key in annotations ? [[key, annotations[key] ?? '']] : []));
  return { min: countIn(annotations[keys.min]) ?? 0, ...(max !== undefined && { max }), native };
}

/** The merge patch of the annotations that sets these bounds. */
export function annotationsFor({ min, max, native }: Bounds, current: Labels): Json {
  if (Array.isArray(native)) {
    const saved = new Map<string, string>(native);
    const keys = [...Object.values(AUTOSCALER_SIZE), ...Object.values(OWN_SIZE)];
    return Object.fromEntries(keys.map((key) => [key, saved.get(key) ?? null]));
  }
  const maxText = max === undefined ? undefined : String(max);
  // Cluster Autoscaler ignores a pool that has no maximum, so an undefined `max` leaves the old annotation in place.
  if (isAutoscaled(current)) return { [AUTOSCALER_SIZE.min]: String(min), [AUTOSCALER_SIZE.max]: maxText };
  return { [OWN_SIZE.min]: min > 0 ? String(min) : null, [OWN_SIZE.max]: maxText ?? null };
}

export function sizeWarnings(annotations: Labels): string[] {
  return Object.values(AUTOSCALER_SIZE)
    .filter((key) => key in annotations && countIn(annotations[key]) === undefined)
    .map((key) => `The annotation ${key} is ignored. Set it to a whole number.`);
}

function countIn(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

/**
 * Reads Cluster Autoscaler's scale-from-zero annotations. Malformed entries are skipped, as Cluster Autoscaler does.
 */
export function templateOf(annotations: Labels): ReportedTemplate | undefined {
  if (!Object.keys(annotations).some((key) => key.startsWith(CAPACITY))) return undefined;
  const read = (name: string): string | undefined => annotations[CAPACITY + name]?.trim();
  const entries = (name: string): string[] => read(name)?.split(/\s*,\s*/) ?? [];
  const labels = entries('labels')
    .map((entry) => entry.split('='))
    .filter((parts) => parts.length === 2);
  const taints = entries('taints').flatMap((entry) => {
    const [, key, value, effect] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(entry) ?? [];
    return taintSchema.safeParse({ key, effect, ...(value && { value }) }).data ?? [];
  });
  return { allocatable: allocatableOf(read), labels: Object.fromEntries(labels), taints };
}

function allocatableOf(read: (name: string) => string | undefined): Labels | undefined {
  const gpu = read('gpu-type');
  const amounts = Object.entries({
    cpu: read('cpu'),
    memory: read('memory'),
    pods: read('maxPods') ?? DEFAULT_MAX_PODS,
    'ephemeral-storage': read('ephemeral-disk'),
    ...(gpu && { [gpu]: read('gpu-count') }),
  }).filter((entry): entry is [string, string] => quantitySchema.safeParse(entry[1]).success);
  const allocatable = Object.fromEntries(amounts);
  return allocatable.cpu && allocatable.memory ? allocatable : undefined;
}
