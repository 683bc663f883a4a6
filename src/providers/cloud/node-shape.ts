import type { Taint } from '../../api/pod-spec.js';

/** Each tier is its width and the share of it that is reserved. */
export type Tiers = readonly (readonly [width: number, share: number])[];

/** In millicores. GKE and the EKS images reserve CPU by the same rule. */
const CPU_TIERS: Tiers = [
  [1000, 0.06],
  [1000, 0.01],
  [2000, 0.005],
  [Number.POSITIVE_INFINITY, 0.0025],
];

/** The kubelet's default hard eviction threshold, in MiB. */
export const EVICTION_THRESHOLD = 100;

const EFFECTS: Readonly<Record<string, Taint['effect']>> = {
  NO_SCHEDULE: 'NoSchedule',
  PREFER_NO_SCHEDULE: 'PreferNoSchedule',
  NO_EXECUTE: 'NoExecute',
};

export function reservedByTiers(amount: number, tiers: Tiers): number {
  let left = amount;
  let reserved = 0;
  for (const [width, share] of tiers) {
    reserved += Math.min(left, width) * share;
    left = Math.max(0, left - width);
  }
  return reserved;
}

export function allocatableMillicores(cores: number): number {
  return cores * 1000 - reservedByTiers(cores * 1000, CPU_TIERS);
}

export function allocatableOf(shape: {
  readonly millicores: number;
  readonly mebibytes: number;
  readonly pods: number;
  readonly gpus: number;
}): Record<string, string> {
  return {
    cpu: `${Math.floor(shape.millicores)}m`,
    memory: `${Math.max(0, Math.floor(shape.mebibytes))}Mi`,
    pods: String(shape.pods),
    ...(shape.gpus > 0 && { 'nvidia.com/gpu': String(shape.gpus) }),
  };
}

/** Accepts an effect as Kubernetes spells it, or as EKS and GKE do. An unknown effect becomes NoSchedule. */
export function taintOf({
  key = '',
  value,
  effect = '',
}: {
  key?: string;
  value?: string | null;
  effect?: string;
}): Taint {
  const known = EFFECTS[effect] ?? Object.values(EFFECTS).find((name) => name === effect);
  return { key, ...(value && { value }), effect: known ?? 'NoSchedule' };
}
