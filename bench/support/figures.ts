export const meanOf = (values: readonly number[]) => values.reduce((a, b) => a + b, 0) / values.length;

export const medianOf = (values: readonly number[]) =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** 1.023 is `+2.3%`. */
export const excess = (ratio: number) => `${ratio < 0.9995 ? '-' : '+'}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`;

export function timed<T>(work: () => T): { time: number; result: T } {
  const started = performance.now();
  const result = work();
  return { time: performance.now() - started, result };
}

/** Runs the work `runs` times in a row, and returns how long each run took. */
export async function timesOf(runs: number, work: () => unknown): Promise<number[]> {
  const times: number[] = [];
  while (times.length < runs) {
    const started = performance.now();
    await work();
    times.push(performance.now() - started);
  }
  return times;
}
