import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { startLab } from '../lab/lab.js';
import { toTable } from '../src/cli/output.js';
import type { KubeObject } from '../src/model/wire.js';
import { hasSharedData, sharedData } from '../test/support/shared-data.js';
import { storeOf } from '../test/support/store.js';
import { consolidateOnLab } from './packing/on-lab.js';
import type { Machine } from './packing/states.js';

const STATE = 'snapshots/fragmented-60.json.gz';
/** One more than the optimum. */
const MOST_NODES = 28;
const BUDGETS = { '100%': [{ nodes: '100%' }], default: undefined };

/** Sixty fragmented nodes, consolidated on the real control plane. */
export async function run(): Promise<void> {
  if (!hasSharedData) return console.log(`Skipped. Set EBBTIDE_DATA to a folder that holds ${STATE}.`);
  const lab = await startLab();
  try {
    await lab.installCrds();
    const rows = [];
    for (const [name, budgets] of Object.entries(BUDGETS)) {
      const { nodes, evictions, launches, seconds } = await consolidateOnLab(
        lab,
        readState(STATE),
        MOST_NODES,
        budgets,
      );
      rows.push([name, `${nodes}`, `${evictions}`, `${launches}`, `${seconds} s`]);
      await lab.reset();
    }
    process.stdout.write(toTable(['BUDGET', 'NODES LEFT', 'EVICTIONS', 'LAUNCHES', 'TIME'], rows));
  } finally {
    await lab.stop();
  }
}

function readState(path: string): Machine[] {
  const store = storeOf(JSON.parse(gunzipSync(readFileSync(sharedData(path))).toString()).items as KubeObject[]);
  return [...store.nodes.values()].map(({ name, allocatable }) => ({
    name,
    zone: 'a',
    type: { name: 'workers', price: 1, cpu: allocatable.cpu, memory: allocatable.memory / 2 ** 20 },
    pods: [...store.podsOn(name)].map(({ owner, namespace, shape: { requests } }) => ({
      name: owner?.name ?? '',
      namespace,
      cpu: requests.cpu,
      memory: requests.memory / 2 ** 20,
    })),
  }));
}
