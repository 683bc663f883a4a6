import { conditionOf, type KubeObject } from '../../src/model/wire.js';
import type { Node, Pod } from '../kinds.js';
import type { Change } from './history.js';

/**
 * A label with the replica count that a workload's owner last asked for, written together with each count.
 * An annotation would not do, because `kubectl rollout undo` replaces those.
 */
export const INTENDED = 'lab.ebbtide.dev/replicas';

export type Scaled = KubeObject<{ readonly replicas?: number }>;

/** A command that a user ran, and the state in which it found its workload. */
export interface Deploy {
  readonly command: 'helm upgrade' | 'helm rollback' | 'kubectl rollout undo';
  readonly state: 'awake' | 'asleep';
  readonly at: number;
  /** What it printed, if it failed. */
  readonly error?: string;
}

export type Report = (when: { readonly at: number }, violation: string) => void;

interface StoredRecord {
  readonly fields?: Record<string, { readonly prior: unknown }>;
  readonly removal?: { readonly reason: string };
}

/** Read without the product's parser. */
export const recordOf = (object: KubeObject | undefined): StoredRecord | undefined =>
  JSON.parse(object?.metadata.annotations?.['ebbtide.dev/record'] ?? 'null') ?? undefined;

export const savedReplicas = (object: KubeObject | undefined): unknown =>
  recordOf(object)?.fields?.['/spec/replicas']?.prior;

export const describe = ({ kind, metadata }: KubeObject): string =>
  `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name}`;

/** A key that is the same for a workload, its pods and its PDB. */
export const appOf = ({ kind, metadata }: KubeObject): string =>
  `${metadata.namespace}/${kind === 'Pod' ? metadata.labels?.app : metadata.name}`;

export const isLive = (object: KubeObject | undefined): boolean =>
  object !== undefined && !object.metadata.deletionTimestamp;

/** Whether this is the write that deleted the object, or began to. */
export const ends = ({ before, after }: Change): boolean => isLive(before) && !isLive(after);

export const wasEvicted = ({ status }: Pod): boolean =>
  status?.conditions?.some(({ reason }) => reason === 'EvictionByEvictionAPI') ?? false;

export const isPlaceholder = ({ metadata }: KubeObject): boolean => metadata.namespace === 'ebbtide';

export const isUnreachable = (node: KubeObject | undefined): boolean =>
  conditionOf((node as Node | undefined)?.status, 'Ready')?.status === 'Unknown';

export const EXCLUDED_FROM_LOAD_BALANCERS = 'node.kubernetes.io/exclude-from-external-load-balancers';

export function intendedReplicas({ metadata }: KubeObject): number | undefined {
  const text = metadata.labels?.[INTENDED];
  return text === undefined ? undefined : Number(text);
}

export function track<T>(map: Map<string, T>, key: string, value: T | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}
