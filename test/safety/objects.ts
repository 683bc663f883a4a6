import { HOUR } from '../../src/api/duration.js';
import { DISPOSABLE, ZONE_LABEL } from '../../src/model/names.js';
import type { PoolReport } from '../../src/model/provider.js';
import { Simulation } from '../../src/simulator/simulation.js';
import type { CloudPool } from '../../src/simulator/world/cloud-pool.js';
import { NOON } from '../planner/scene.js';
import { claim, type MetaOptions, object, policy } from '../support/objects.js';

export const disposable = { annotations: { [DISPOSABLE]: 'true' } };
export const consolidating = { disruption: { consolidationPolicy: ['Empty', 'Underutilized'] } };

export const affinity = (key: string, ...values: string[]) => ({
  nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }] } },
});
export const onNode = (name: string) => ({ local: { path: '/data' }, ...affinity('kubernetes.io/hostname', name) });
export const csi = (volumeHandle = 'disk') => ({ csi: { driver: 'disk.example.com', volumeHandle } });
export const inZone = (zone: string, key = ZONE_LABEL) => ({ ...csi(), ...affinity(key, zone) });

export const volume = (name: string, spec: object, options: MetaOptions = {}) =>
  object('v1', 'PersistentVolume', name, { ...options, spec: { storageClassName: 'disks', ...spec } });

/** A claim and the volume that it is bound to. */
export const bound = (name: string, spec: object, options: { claim?: MetaOptions; volume?: MetaOptions } = {}) => [
  claim(name, 'disks', { ...options.claim, spec: { volumeName: `pv-${name}` } }),
  volume(`pv-${name}`, spec, options.volume),
];

export const EVENING = NOON + 8 * HOUR;
export const MORNING = NOON + 20 * HOUR;
export const nights = (spec: object = {}) =>
  policy('Turndown', 'nights', { schedule: { except: [{ hours: '08:00-19:00' }] }, ...spec });

/** A simulation that starts at noon, with a pool of nodes that have run for a day. */
export function simulated(names: string[], options = {}) {
  const sim = new Simulation({ start: NOON, ...options });
  const pool = sim.addPool('workers');
  for (const name of names) pool.addNode({ name, launched: NOON - 24 * HOUR });
  return { sim, pool };
}

export const removed = (sim: Simulation) => sim.journal.removals.map(({ name }) => name).sort();

/** Changes what the simulated provider reports about the pool. */
export function reporting(pool: CloudPool, amend: (report: PoolReport) => Partial<PoolReport>) {
  const plain = pool.describe.bind(pool);
  pool.describe = async () => {
    const report = await plain();
    return { ...report, ...amend(report) };
  };
}
