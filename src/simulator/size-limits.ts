import { InputError } from '../api/errors.js';
import { describeRef, type KubeObject, refOf } from '../model/wire.js';
import type { PoolShape } from './world/cloud-pool.js';

/** Every simulated pod and node is an object in memory. These many fit into a heap of 512 MiB. */
const MAX_PODS = 50_000;
const MAX_NODES = 5000;

type Counted = KubeObject<{
  readonly replicas?: unknown;
  readonly scheduled?: readonly { readonly replicas: number }[];
}>;

/** Refuses, before anything is built, counts that would fill the memory. */
export function checkSize(objects: readonly KubeObject[], pools: readonly { name: string; shape: PoolShape }[]): void {
  let nodes = 0;
  for (const { name, shape } of pools) {
    nodes += shape.bounds.min;
    if (nodes > MAX_NODES) throw tooMany(`PoolPolicy ${name}: spec.minNodes`, `${MAX_NODES} nodes`);
  }
  let pods = 0;
  for (const object of objects as readonly Counted[]) {
    const subject = describeRef(refOf(object));
    const isPerNode = object.kind === 'DaemonSet';
    pods += isPerNode ? nodes : replicasOf(object, subject);
    if (pods > MAX_PODS)
      throw tooMany(`${subject}: ${isPerNode ? 'a pod on each node' : 'spec.replicas'}`, `${MAX_PODS} pods`);
  }
}

/** The highest replica count that the object ever asks for, scheduled counts included. */
function replicasOf({ spec }: Counted, subject: string): number {
  const replicas = spec?.replicas ?? 0;
  if (typeof replicas !== 'number' || !Number.isInteger(replicas) || replicas < 0) {
    throw new InputError(`${subject}: spec.replicas must be a whole number, 0 or more.`);
  }
  const scheduled = Array.isArray(spec?.scheduled) ? spec.scheduled : [];
  return Math.max(replicas, ...scheduled.map((entry) => entry?.replicas ?? 0));
}

function tooMany(cause: string, limit: string): InputError {
  return new InputError(`${cause} takes the simulation past the limit of ${limit}. Lower it.`);
}
