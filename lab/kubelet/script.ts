import type { KubeObject, Labels } from '../../src/model/wire.js';

/** Pod annotations that script the simulated kubelet. Each holds seconds, or `Infinity`. */
export const POD_SCRIPT = {
  readyAfter: 'lab.ebbtide.dev/ready-after',
  runFor: 'lab.ebbtide.dev/run-for',
  terminateAfter: 'lab.ebbtide.dev/terminate-after',
} as const;

/** Node annotations that script the simulated kubelet. `gpus` is a count, and the others are seconds. */
export const NODE_SCRIPT = {
  readyAfter: 'lab.ebbtide.dev/ready-after',
  gpus: 'lab.ebbtide.dev/gpus',
  gpusAfter: 'lab.ebbtide.dev/gpus-after',
} as const;

/** Seconds that starting or stopping takes without a script: short, but long enough for a controller to see it. */
export const A_MOMENT = 0.3;

export function scriptAnnotations<Key extends string>(
  script: Record<Key, string>,
  values: Partial<Record<NoInfer<Key>, number>>,
): Labels {
  const given = (Object.keys(script) as Key[]).filter((key) => values[key] !== undefined);
  return Object.fromEntries(given.map((key) => [script[key], `${values[key]}`]));
}

export const scripted = ({ metadata }: KubeObject, annotation: string, otherwise: number): number =>
  Number(metadata.annotations?.[annotation] ?? otherwise);
