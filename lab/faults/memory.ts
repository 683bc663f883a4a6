/** In MiB, straight after a full garbage collection. */
export interface Sample {
  /** The live heap, less `code`. */
  readonly data: number;
  /** What V8 has compiled. It keeps growing for as long as rare paths turn hot, which is no leak. */
  readonly code: number;
  readonly rss: number;
}

/** Makes a Node process log a sample every 10 s. */
export const MEMORY_PROBE = { NODE_OPTIONS: `--expose-gc --import=${new URL('memory-probe.js', import.meta.url)}` };

/** How far each may rise, in MiB, from the middle third of a run to the last. The first is left for warming up. */
const ALLOWED_RISE = [
  ['data', 1],
  ['rss', 10],
] as const;

export const samplesIn = (logs: readonly Record<string, unknown>[]): Sample[] =>
  logs.flatMap(({ memory }) => (memory as Sample | undefined) ?? []);

/**
 * One measure in each of so many equal parts of a run: its median, but for RSS its peak. RSS drops by some 15 MiB
 * whenever V8 gives pages back, so its median jumps between two levels.
 */
export function levels(samples: readonly Sample[], measure: keyof Sample, parts: number): number[] {
  return Array.from({ length: parts }, (_, index) => {
    const part = samples.slice((index * samples.length) / parts, ((index + 1) * samples.length) / parts);
    const sizes = part.map((sample) => sample[measure]).sort((a, b) => a - b);
    return sizes.at(measure === 'rss' ? -1 : sizes.length >> 1) ?? Number.NaN;
  });
}

/** Why memory cannot be called flat. Empty when it can. */
export function memoryViolations(samples: readonly Sample[]): string[] {
  if (samples.length < 3) return ['memory was hardly sampled'];
  return ALLOWED_RISE.flatMap(([measure, allowed]) => {
    const [, middle = Number.NaN, last = Number.NaN] = levels(samples, measure, 3);
    const rise = last - middle;
    return rise <= allowed ? [] : `memory (${measure}) rose by ${rise.toFixed(2)} MiB, and ${allowed} is allowed`;
  });
}
