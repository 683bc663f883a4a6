import { toTable } from '../src/cli/output.js';
import { carriedOut } from './packing/carry-out.js';
import { planned } from './packing/objects.js';
import { fewestEvictions, lowestCost } from './packing/optimum.js';
import { fragmented } from './packing/states.js';
import { excess, meanOf } from './support/figures.js';

const STATES = 50;
/** The search's constants were chosen on the seeds below this one. */
const FIRST_SEED = 50;
const BUDGETS = { '100%': [{ nodes: '100%' }], default: undefined };

/**
 * Compares ebbtide's nodes left and evictions with the optimum: the fewest nodes that fit the pods, and the fewest
 * evictions that reach that count.
 */
export async function run(): Promise<void> {
  const states = [];
  for (let seed = FIRST_SEED; seed < FIRST_SEED + STATES; seed++) {
    const machines = fragmented(seed);
    const fewest = await lowestCost(machines);
    const nodes = Math.ceil(fewest.bound - 1e-6);
    const evictions = await fewestEvictions(machines, nodes);
    states.push({ machines, nodes, evictions: evictions.bound, proven: fewest.proven && evictions.proven });
  }

  const rows = [];
  for (const [name, budgets] of Object.entries(BUDGETS)) {
    const disruption = { consolidationPolicy: ['Empty', 'Underutilized'], budgets };
    const results = [];
    for (const optimum of states) {
      const { machines } = optimum;
      const plan = planned(machines, disruption);
      const reached = await carriedOut(machines, disruption);
      results.push({ optimum, Planned: plan, Simulated: reached });
    }
    for (const stage of ['Planned', 'Simulated'] as const) {
      const ratios = (figure: 'nodes' | 'evictions') =>
        results.map((each) => each[stage][figure] / each.optimum[figure]);
      const atOptimum = ratios('nodes').filter((ratio) => ratio <= 1).length;
      rows.push([name, stage, excess(meanOf(ratios('nodes'))), excess(meanOf(ratios('evictions'))), `${atOptimum}`]);
    }
  }
  process.stdout.write(toTable(['BUDGET', `${STATES} STATES`, 'NODES LEFT', 'EVICTIONS', 'AT OPTIMUM'], rows));
  const proven = states.filter((state) => state.proven).length;
  process.stdout.write(`HiGHS proved ${proven} of the optima. For the others its lower bound stands in.\n`);
}
