import { eventually } from '../../lab/eventually.js';
import type { Node } from '../../lab/kinds.js';
import type { Lab } from '../../lab/lab.js';
import type { PoolPolicyStatus } from '../../src/api/pool-policy.js';
import { isOwnTaint } from '../../src/model/names.js';
import { RECORD_ANNOTATION, recordSchema } from '../../src/model/record.js';
import type { KubeObject } from '../../src/model/wire.js';
import { policy } from './objects.js';

/** Readers of what has happened in a lab. */

export const nameOf = ({ metadata }: KubeObject) => metadata.name;

/** The effects of ebbtide's taints. */
export const ownTaints = ({ spec }: Node) =>
  (spec?.taints ?? []).filter(({ key }) => isOwnTaint({ key, effect: 'NoSchedule' })).map(({ effect }) => effect);

export const isSteered = (node: Node) => ownTaints(node).includes('PreferNoSchedule');
export const isClosed = (node: Node) => ownTaints(node).includes('NoSchedule');

/** The object's record, or an empty record if it has none. Throws if the record is damaged. */
export const recordOf = ({ metadata }: KubeObject) =>
  recordSchema.parse(JSON.parse(metadata.annotations?.[RECORD_ANNOTATION] ?? '{"v":1}'));

export async function storedPolicy(lab: Lab, name: string) {
  const stored = await lab.api.get<KubeObject<{ suspend?: boolean }, PoolPolicyStatus>>(policy('PoolPolicy', name, {}));
  if (!stored) throw new Error(`There is no PoolPolicy ${name}`);
  return stored;
}

export const podNamed = async (lab: Lab, name: string) => (await lab.pods()).find((pod) => nameOf(pod) === name);

/** Waits until the pod is bound. */
export const nodeOf = (lab: Lab, pod: string) =>
  eventually(async () => (await podNamed(lab, pod))?.spec?.nodeName ?? false);

/** The evictions that the API server granted. */
export const evictionsIn = (lab: Lab, user?: string) =>
  lab.writes(user).filter(({ resource, code }) => resource === 'pods/eviction' && code < 300);

/** The controller's writes, but for those to its lease. */
export const changesIn = (lab: Lab) => lab.writes().filter(({ resource }) => resource !== 'leases');
