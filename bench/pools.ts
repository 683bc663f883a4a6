import { Store } from '../dist/model/store.js';
import { decide, next } from '../dist/planner/index.js';
import { toTable } from '../src/cli/output.js';
import { firstFitWithinPools } from './packing/first-fit.js';
import { NOW, nodesOf, poolPolicies, workloadsOf } from './packing/objects.js';
import { manyPools, type PoolsState } from './packing/pool-states.js';
import { excess, timed } from './support/figures.js';

/** The search's constants were chosen on the seeds below this one. */
const SEED = 10;
const PASSES = 3;
const NODES = (process.env.EBBTIDE_NODES ?? '200,1000,2000').split(',').map(Number);
const POOLS = [1, 10, 50, 200];
const BUDGETS = { default: undefined, '100%': [{ nodes: '100%' }] };
const TIES: Record<string, Pick<PoolsState, 'tie' | 'share'>> = {
  None: { tie: 'nodeSelector', share: 0 },
  'Half, by nodeSelector': { tie: 'nodeSelector', share: 0.5 },
  'All, by nodeSelector': { tie: 'nodeSelector', share: 1 },
  'Half the pools tainted': { tie: 'taint', share: 0.5 },
  'Half, by affinity to 3 pools': { tie: 'affinity', share: 0.5 },
  'Half, to a zone': { tie: 'zone', share: 0.5 },
  'GPUs in a fifth of the pools': { tie: 'GPU', share: 0.2 },
};

/**
 * Many pools, and workloads that are tied to some of them. Each cell has the plan's cost over that of first fit within each
 * pool, without prices and with them, and the time of the slower of those two passes over that of one pool.
 */
export async function run(): Promise<void> {
  // Without this, the first cluster of one pool would pay for compiling the planner, and flatter the others.
  measure({ nodes: 1000, pools: 10, tie: 'nodeSelector', share: 0.5 });
  for (const nodes of NODES) {
    const rows = Object.entries(TIES).flatMap(([name, ties]) => {
      const results = POOLS.map((pools) => measure({ nodes, pools, ...ties }));
      return Object.keys(BUDGETS).map((budget, index) => {
        const cells = results.flatMap((byBudget) => byBudget[index] ?? []);
        const onePool = cells[0]?.time ?? Number.NaN;
        const shown = ({ costs, time }: (typeof cells)[number], column: number) =>
          `${costs.map(excess).join(' ')}, ${column === 0 ? `${time.toFixed(0)} ms` : `${(time / onePool).toFixed(1)}x`}`;
        return [name, budget, ...cells.map(shown)];
      });
    });
    process.stdout.write(toTable([`TIES, ${nodes} NODES`, 'BUDGET', ...POOLS.map((each) => `POOLS: ${each}`)], rows));
  }
}

/** One result for each node budget. The planner comes from dist/, since code that tsx loads runs slower. */
function measure(state: PoolsState): { costs: number[]; time: number }[] {
  const machines = manyPools(SEED, state);
  const baseline = firstFitWithinPools(machines);
  const store = new Store({ now: () => NOW });
  const workloads = workloadsOf(machines).flatMap(({ set, pods }) => [set, ...pods]);
  for (const object of [...nodesOf(machines), ...workloads]) store.put(object);

  let version = 1;
  return Object.values(BUDGETS).map((budgets) => {
    const results = [false, true].map((priced) => {
      const generation = ++version;
      for (const policy of poolPolicies(machines, { consolidationPolicy: ['Empty', 'Underutilized'], budgets }, priced))
        store.put({ ...policy, metadata: { ...policy.metadata, generation, resourceVersion: `${generation}` } });
      const passes = Array.from({ length: PASSES }, () => pass(store));
      const toBeat = baseline.reduce((sum, { type }) => sum + (priced ? type.price : 1), 0);
      return { cost: (passes[0]?.cost ?? Number.NaN) / toBeat, time: Math.min(...passes.map(({ time }) => time)) };
    });
    return { costs: results.map(({ cost }) => cost), time: Math.max(...results.map(({ time }) => time)) };
  });
}

function pass(store: Store): { cost: number; time: number } {
  const { time, result } = timed(() => {
    const plan = decide(store, NOW, { assumeProviders: true });
    next(store, plan);
    return plan;
  });
  return { cost: result.hourlyCost.after, time };
}
