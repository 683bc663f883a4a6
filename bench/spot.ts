import { DAY, HOUR, MINUTE } from '../src/api/duration.js';
import { toTable } from '../src/cli/output.js';
import { seededRandom } from '../src/simulator/random.js';
import { replay } from '../src/simulator/replay.js';
import { type Scenario, scenarioOf } from '../src/simulator/scenario.js';
import { DEFAULT_START } from '../src/simulator/virtual-clock.js';
import type { Actor } from '../src/simulator/world/actor.js';
import type { CloudPool, StockOut } from '../src/simulator/world/cloud-pool.js';
import type { World } from '../src/simulator/world/world.js';
import { overlapOf, type Period } from '../src/web/timeline.js';
import { deployment, policy } from '../test/support/objects.js';
import { meanOf } from './support/figures.js';

const MONTH = { from: DEFAULT_START, until: DEFAULT_START + 30 * DAY };
const EXPIRY = 4 * HOUR;
/** A silent stock-out, as seen through another autoscaler, shows only when the launch times out. */
const STOCK_OUTS = ['Reported', 'Silent'] as const;
const SEEDS = [1, 2, 3, 4, 5];

interface Strategy {
  readonly name: string;
  readonly reasons: readonly string[];
  readonly expires?: boolean;
}

const STRATEGIES: readonly Strategy[] = [
  { name: '[Empty]', reasons: ['Empty'] },
  { name: '[Empty], expiry after 4h', reasons: ['Empty'], expires: true },
  { name: '[Empty, Underweight]', reasons: ['Empty', 'Underweight'] },
];

/** About every other day, for 30 minutes to 6 hours. */
function shortagesOf(random: () => number): Period[] {
  const minutes = (low: number, high: number) => Math.round(low + random() * (high - low)) * MINUTE;
  const shortages: Period[] = [];
  for (let from = MONTH.from + DAY; from < MONTH.until - DAY; from += minutes(24 * 60, 72 * 60)) {
    shortages.push({ from, until: from + minutes(30, 6 * 60) });
  }
  return shortages;
}

/** As Karpenter's `expireAfter` does: it evicts a node's pods and removes it, and the pending pods get new nodes. */
function expiry(world: World, pool: CloudPool, count: { evictions: number }): Actor {
  const known = new Set<string>();
  const expire = (name: string) => {
    if (!world.store.nodes.has(name)) return;
    pool.shutDown(name);
    for (const pod of [...world.store.podsOn(name)]) {
      count.evictions++;
      world.cluster.terminate(pod);
    }
  };
  return {
    observe({ kind, object: { metadata } }) {
      const machine = kind === 'Node' && pool.machines.find(({ name }) => name === metadata.name);
      if (!machine || known.has(machine.name)) return;
      known.add(machine.name);
      world.clock.at(machine.launched + EXPIRY, () => expire(machine.name));
    },
  };
}

/** Forty pods on about ten nodes. Each shortage begins by taking 30% to all of the spot nodes away. */
async function month({ reasons, expires }: Strategy, how: StockOut, seed: number) {
  const pool = (name: string, weight: number, hourlyPrice: number) =>
    policy('PoolPolicy', name, {
      nodeSelector: { capacity: name },
      autoscaler: 'Ebbtide',
      weight,
      template: { allocatable: { cpu: 8, memory: '32Gi' } },
      billing: { hourlyPrice, preset: 'aws' },
      disruption: { consolidationPolicy: reasons },
    });
  const services = [1, 1, 1.5, 2, 2, 2, 3, 3].map((cpu, index) =>
    deployment(`shop/app-${index}`, { replicas: 5, cpu, memory: '4Gi' }),
  );
  const objects = [pool('spot', 10, 0.12), pool('on-demand', 0, 0.38), ...services];
  const random = seededRandom(seed);
  const shortages = shortagesOf(random);
  const expired = { evictions: 0 };
  const script: Scenario['script'] = (world) => {
    const [spot, fallback] = [world.pools.get('spot'), world.pools.get('on-demand')];
    if (!spot || !fallback) throw new Error('A pool is missing');
    if (expires) world.join(expiry(world, fallback, expired));
    for (const { from, until } of shortages) {
      const share = 0.3 + 0.7 * random();
      world.clock.at(from, () => {
        spot.runOutOfStock(how);
        spot.reclaim(spot.machines.slice(0, Math.ceil(share * spot.machines.length)).map(({ name }) => name));
      });
      world.clock.at(until, () => spot.restock());
    }
  };
  const scenario = scenarioOf(objects, { start: MONTH.from, pods: [] }, { boot: 2 * MINUTE, shutdown: MINUTE });
  const { cost, evictions, nodes } = await replay({ ...scenario, until: MONTH.until, script });
  const lives = nodes.flatMap(({ pool, launched, ended }) =>
    pool === 'on-demand' ? { from: launched, until: ended } : [],
  );
  const hoursIn = (periods: readonly Period[]) =>
    lives.flatMap((life) => periods.map((period) => overlapOf(life, period) / HOUR)).reduce((a, b) => a + b, 0);
  const onDemand = hoursIn([MONTH]);
  return [cost, onDemand, onDemand - hoursIn(shortages), evictions + expired.evictions];
}

/** A month of spot shortages and reclaims under each way of getting back to spot: the mean of five months. */
export async function run(): Promise<void> {
  const rows: string[][] = [];
  const cases = STOCK_OUTS.flatMap((how) => STRATEGIES.map((strategy) => ({ how, strategy })));
  for (const { how, strategy } of cases) {
    const months = await Promise.all(SEEDS.map((seed) => month(strategy, how, seed)));
    const mean = (column: number) => meanOf(months.map((figures) => figures[column] ?? 0));
    rows.push([how, strategy.name, ...[0, 1, 2, 3].map((column) => mean(column).toFixed(1))]);
  }
  console.log(toTable(['STOCK-OUT', 'POLICY', 'COST', 'ON-DEMAND HOURS', 'WHILE SPOT WAS BACK', 'EVICTIONS'], rows));
}
