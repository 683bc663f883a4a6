import { z } from 'zod';
import { InputError } from '../api/errors.js';
import type { Affinity } from '../api/pod-spec.js';
import { problemsOf } from '../api/problems.js';
import { quantitySchema } from '../api/quantity.js';
import { meetsAll } from '../model/label-selector.js';
import { describeRef, groupKindOf, type KubeObject, type Labels, refOf } from '../model/wire.js';
import { guarantee, type SizedSpec } from './guarantee.js';

export interface Hardening {
  readonly priorityClass?: string;
  readonly pin: Labels;
}

export interface Hardened {
  readonly object: KubeObject;
  /** What could not be done. */
  readonly problems: readonly string[];
  /** What was done, or left, that may surprise. */
  readonly notes: readonly string[];
}

interface PodSpec extends SizedSpec {
  readonly priority?: number;
  readonly priorityClassName?: string;
  readonly preemptionPolicy?: string;
  readonly nodeSelector?: Labels;
  readonly affinity?: Affinity;
}

/** Where kinds keep their pod spec, other projects' included. */
const POD_SPEC_PATHS = [
  ['spec', 'template', 'spec'],
  ['spec', 'jobTemplate', 'spec', 'template', 'spec'],
  ['template', 'spec'],
];
/** The operators of these kinds add containers of their own, whose resources no manifest sets. */
const OPERATED_KINDS = ['Prometheus.monitoring.coreos.com', 'Alertmanager.monitoring.coreos.com'];

const quantities = z.record(z.string(), quantitySchema).optional();
const resources = z
  .strictObject({ requests: quantities, limits: quantities, claims: z.unknown().optional() })
  .optional();
const container = z.object({ name: z.string(), resources });
const podSpecSchema = z.object({
  containers: z.array(container).min(1),
  initContainers: z.array(container).optional(),
  resources,
  priorityClassName: z.string().optional(),
  nodeSelector: z.record(z.string(), z.string()).optional(),
});

/**
 * Returns a hardened copy, because YAML aliases may share parts of the input between objects. An object that makes no
 * pods is returned as it is.
 */
export function hardenObject(object: KubeObject, file: string, hardening: Hardening): Hardened {
  const kind = groupKindOf(object);
  if (OPERATED_KINDS.includes(kind)) {
    const problem =
      'its operator makes the pods; set resources, priorityClassName and nodeSelector in its spec yourself';
    return { object, problems: [problem], notes: [] };
  }
  const path = kind === 'Pod' ? ['spec'] : POD_SPEC_PATHS.find((each) => valueAt(object, [...each, 'containers']));
  if (!path) return { object, problems: [], notes: [] };
  const spec = podSpecAt(object, path, file);
  const { changes, unsized } = guarantee(spec);
  const hardened = withPin(withPriority({ ...spec, ...changes }, hardening), hardening);
  return {
    object: replacedAt(object, path, hardened) as KubeObject,
    problems: [
      ...unsized.map(
        ({ container, resources }) =>
          `container ${container} has no request or limit for ${resources.join(' or ')}, so the pods are not Guaranteed; give it a size`,
      ),
      ...pinConflicts(spec, hardening),
    ],
    notes: notesOn(kind, spec, hardening),
  };
}

function podSpecAt(object: KubeObject, path: readonly string[], file: string): PodSpec {
  const spec = valueAt(object, path);
  const checked = problemsOf(podSpecSchema, spec, path.join('.'));
  if ('problems' in checked)
    throw new InputError(`${file}: ${describeRef(refOf(object))}: ${checked.problems.join('; ')}`);
  return spec as PodSpec;
}

function withPriority(spec: PodSpec, { priorityClass }: Hardening): PodSpec {
  if (!priorityClass || hasSystemClass(spec)) return spec;
  // Admission derives these two fields from the PriorityClass, and refuses a pod whose values disagree with the class.
  const { priority: _priority, preemptionPolicy: _policy, ...rest } = spec;
  return { ...rest, priorityClassName: priorityClass };
}

function hasSystemClass({ priorityClassName }: PodSpec): boolean {
  return priorityClassName?.startsWith('system-') === true;
}

function withPin(spec: PodSpec, { pin }: Hardening): PodSpec {
  return Object.keys(pin).length === 0 ? spec : { ...spec, nodeSelector: { ...spec.nodeSelector, ...pin } };
}

function pinConflicts({ affinity }: PodSpec, { pin }: Hardening): string[] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const tests = terms.map((term) => term.matchExpressions?.filter(({ key }) => Object.hasOwn(pin, key)) ?? []);
  if (tests.length === 0 || tests.some((each) => meetsAll(each, pin))) return [];
  return [
    'its required node affinity rules out the pinned nodes, so its pods would stay pending; change one of the two',
  ];
}

function notesOn(kind: string, spec: PodSpec, { priorityClass, pin }: Hardening): string[] {
  const notes = Object.entries(spec.nodeSelector ?? {})
    .filter(([key, value]) => Object.hasOwn(pin, key) && pin[key] !== value)
    .map(([key, value]) => `the pin replaces its node selector ${key}=${value}`);
  if (priorityClass && hasSystemClass(spec))
    notes.push(`keeps ${spec.priorityClassName}, which outranks any class of yours`);
  if (kind === 'DaemonSet.apps' && Object.keys(pin).length > 0) notes.push('will run on the pinned nodes only');
  return notes;
}

function valueAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce((parent, key) => (parent as Record<string, unknown> | null | undefined)?.[key], value);
}

function replacedAt(parent: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  return { ...(parent as object), [key]: replacedAt(valueAt(parent, [key]), rest, value) };
}
