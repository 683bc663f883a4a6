import type { LabelSelector, NodeSelectorRequirement } from '../api/pod-spec.js';
import type { Labels } from './wire.js';

const INTEGER = /^[-+]?\d+$/;

/** An empty selector matches everything. The meaning of an absent selector varies by field, so callers handle that. */
export function matchesSelector({ matchLabels, matchExpressions }: LabelSelector, labels: Labels): boolean {
  return (!matchLabels || hasLabels(matchLabels, labels)) && (!matchExpressions || meetsAll(matchExpressions, labels));
}

export function hasLabels(wanted: Labels, labels: Labels): boolean {
  for (const key in wanted) if (labels[key] !== wanted[key]) return false;
  return true;
}

export function meetsAll(requirements: readonly NodeSelectorRequirement[], labels: Labels): boolean {
  return requirements.every((requirement) => meets(requirement, labelOf(labels, requirement.key)));
}

/** `constructor` is a valid label key, so inherited properties must not pass for labels. */
export function labelOf(labels: Labels, key: string): string | undefined {
  const value = labels[key];
  return typeof value === 'string' ? value : undefined;
}

function meets({ operator, values }: NodeSelectorRequirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  switch (operator) {
    case 'In':
      return values?.includes(value) === true;
    case 'NotIn':
      return !values?.includes(value);
    case 'Gt':
      return integerOf(value) > integerOf(values?.[0]);
    case 'Lt':
      return integerOf(value) < integerOf(values?.[0]);
    default:
      return operator === 'Exists';
  }
}

function integerOf(text = ''): number {
  return INTEGER.test(text) ? Number(text) : Number.NaN;
}
