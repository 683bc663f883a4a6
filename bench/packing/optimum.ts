import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import loadHighs from 'highs';
import { MAX_PODS, type Machine, type Size } from './states.js';

const CACHE = new URL('../../node_modules/.cache/ebbtide-optima/', import.meta.url);
/**
 * Limits the solver by branch-and-bound nodes, not by time, so that the answer does not depend on the machine's speed.
 */
const EFFORT = 300;

interface Optimum {
  /** A lower bound: no plan does better. Unless `proven`, it may be unreachable, which counts against ebbtide. */
  readonly bound: number;
  readonly proven: boolean;
}

/**
 * The lowest total price of the machines that stay. Their pods do not move, and the other pods go wherever they fit.
 */
export async function lowestCost(machines: readonly Machine[]): Promise<Optimum> {
  return solve(program(machines, ({ type }) => type.price, []));
}

/** The fewest evictions after which `left` machines remain. */
export async function fewestEvictions(machines: readonly Machine[], left: number): Promise<Optimum> {
  const count = `${machines.map((_, index) => `keep${index}`).join(' + ')} = ${left}`;
  const { bound, proven } = await solve(program(machines, ({ pods }) => -pods.length, [count]));
  return { bound: Math.ceil(machines.flatMap(({ pods }) => pods).length + bound - 1e-6), proven };
}

/** `keepM` says whether machine M stays, and `inS_M` how many pods of size S move onto it. */
function program(machines: readonly Machine[], costOf: (machine: Machine) => number, more: readonly string[]): string {
  const keyOf = ({ cpu, memory }: Size) => `${cpu} ${memory}`;
  const sizes = [...new Map(machines.flatMap(({ pods }) => pods.map((pod) => [keyOf(pod), pod]))).values()];
  const sum = (terms: (readonly [number, string])[]) =>
    terms.map(([factor, name]) => `${factor < 0 ? '-' : '+'} ${Math.abs(factor)} ${name}`).join(' ');

  const everyPodHasANode = sizes.map((size, s) => {
    const counts = machines.map(({ pods }) => pods.filter((pod) => keyOf(pod) === keyOf(size)).length);
    const terms = counts.flatMap((count, m) => [[1, `in${s}_${m}`] as const, [count, `keep${m}`] as const]);
    return `${sum(terms)} = ${counts.reduce((a, b) => a + b)}`;
  });
  const noNodeIsOverfull = machines.flatMap(({ type, pods }, m) =>
    (['cpu', 'memory', 'pods'] as const).map((resource) => {
      const amountOf = (size: Size) => (resource === 'pods' ? 1 : size[resource]);
      const free = pods.reduce((left, pod) => left - amountOf(pod), resource === 'pods' ? MAX_PODS : type[resource]);
      return `${sum([...sizes.map((size, s) => [amountOf(size), `in${s}_${m}`] as const), [-free, `keep${m}`]])} <= 0`;
    }),
  );
  const equalEmptyNodesFillInOrder = machines.flatMap(({ type, pods }, m) => {
    const next = machines[m + 1];
    return next?.type === type && pods.length + next.pods.length === 0 ? `keep${m} - keep${m + 1} >= 0` : [];
  });
  return [
    ['Minimize', sum(machines.map((machine, m) => [costOf(machine), `keep${m}`]))],
    ['Subject To', ...everyPodHasANode, ...noNodeIsOverfull, ...equalEmptyNodesFillInOrder, ...more],
    ['Binary', ...machines.map((_, m) => `keep${m}`)],
    ['General', ...machines.flatMap((_, m) => sizes.map((_, s) => `in${s}_${m}`))],
    'End',
  ]
    .flat()
    .join('\n');
}

/** Solving takes far longer than planning, so answers are kept between runs. */
async function solve(data: string): Promise<Optimum> {
  const file = new URL(createHash('sha256').update(`${EFFORT} ${data}`).digest('hex'), CACHE);
  if (existsSync(file)) return JSON.parse(readFileSync(file, 'utf8'));
  const highs = await loadHighs();
  const optimum = highs.withModel({ format: 'lp', data }, (model) => {
    model.options.set('output_flag', false);
    model.options.set('mip_max_nodes', EFFORT);
    const proven = model.run().modelStatus === highs.constants.modelStatus.optimal;
    return { bound: proven ? model.getObjectiveValue() : Number(model.info.get('mip_dual_bound')), proven };
  });
  mkdirSync(CACHE, { recursive: true });
  writeFileSync(file, JSON.stringify(optimum));
  return optimum;
}
