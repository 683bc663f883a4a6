import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { medianOf } from '../support/figures.js';

/** The first passes are counted apart. A controller runs for months, and Node compiles its code during the first thirty. */
const PASSES = { warmUp: 30, counted: 31 };

/** A running controller, with a histogram of how long its passes take. */
export interface Measured {
  readonly pid: number | undefined;
  metrics(): Promise<string>;
  /** The histogram's name, and the labels of its series. */
  readonly histogram: { readonly name: string; readonly labels?: string };
}

export interface Figures {
  /** The median time of a pass, in milliseconds. */
  readonly time: number;
  /** The same for the passes that came before those. */
  readonly timeAtFirst: number;
  /** The peak resident memory, in MiB. */
  readonly memory: number;
}

/** `poke` is called once a second, and may cause a pass. */
export async function measure(controller: Measured, poke: () => Promise<unknown>): Promise<Figures> {
  const times: number[] = [];
  for (let before = await totalsOf(controller); times.length < PASSES.warmUp + PASSES.counted; ) {
    await poke();
    await delay(1000);
    const after = await totalsOf(controller);
    if (after.count > before.count) times.push((1000 * (after.sum - before.sum)) / (after.count - before.count));
    before = after;
  }
  const status = readFileSync(`/proc/${controller.pid}/status`, 'utf8');
  return {
    time: medianOf(times.slice(PASSES.warmUp)),
    timeAtFirst: medianOf(times.slice(0, PASSES.warmUp)),
    memory: Number(/VmHWM:\s+(\d+)/.exec(status)?.[1]) / 1024,
  };
}

async function totalsOf({ metrics, histogram: { name, labels = '' } }: Measured) {
  const lines = (await metrics()).split('\n');
  const read = (suffix: string) =>
    Number(lines.find((line) => line.startsWith(`${name}_${suffix}${labels} `))?.split(' ')[1]);
  return { sum: read('sum'), count: read('count') };
}
