import { createHash } from 'node:crypto';
import {
  FIELD_MANAGER,
  type FieldOwnership,
  fieldOwnershipIn,
  isOverruled,
  mainEntries,
  manages,
  recordManager,
} from './field-managers.js';
import { keysOf, resolvePointer } from './pointer.js';
import { type OwnershipRecord, RECORD_ANNOTATION } from './record.js';
import type { Json, KubeObject, ManagedFieldsEntry } from './wire.js';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
/** `ebbtide snapshot` trims specs, which would change their digest. This annotation keeps the original `revision`. */
export const REVISION_ANNOTATION = 'ebbtide.dev/spec-digest';

/** Field managers that only scale a workload. Their writes are never deploys, even when made on the object itself. */
const SCALERS = /^(ebbtide|keda|kube-controller-manager)$/;
const ARGO_CD = /^argocd/;
/** Helm and kubectl write once each time that somebody runs them. `kubectl edit` and `patch` have other names. */
const DEPLOY_TOOLS = /^(helm|kubectl|kubectl-(client-side-apply|create|replace))$/;
const BACKUP_TOOLS = /velero|backup|restore|kasten|k10|trilio/i;

/** A field manager that has set a field on the workload itself, and not through its scale subresource. */
export interface Deployer {
  readonly manager: string;
  readonly serverSide: boolean;
}

/** The little that planning needs to know of a workload's `managedFields` and last applied manifest. */
export interface Writers {
  readonly fieldOwnership: FieldOwnership | undefined;
  /**
   * What deploys the workload. Argo CD forces conflicts. An `Applier` uses server-side apply, or may on its next run.
   */
  readonly tool: 'ArgoCD' | 'Applier' | undefined;
  /** The workload has been scaled or replaced since ebbtide last wrote to it. See `isOverruled`. */
  readonly overruled: boolean;
  /** Somebody else wrote the record, as a restore from a backup and `kubectl rollout undo` do. */
  readonly recordPutBack: boolean;
  /** Who deployed each field, by JSON pointer. Covers the fields in the record, or else `replicas` and `suspend`. */
  readonly deployers: Readonly<Record<string, Deployer>> | undefined;
  /** The pointers, among those fields, whose value came through the scale subresource or from an autoscaler. */
  readonly scaled: readonly string[];
  /** The spec that `kubectl apply` last sent, without its lists, templates, selector and strategy. */
  readonly applied: Json | undefined;
  /** A digest of the spec. Set only while a deploy has overwritten a value that ebbtide set. */
  readonly revision: string | undefined;
}

/** Shared by the many workloads of which nothing else matters. */
const ONLY_APPLIED: Writers = {
  fieldOwnership: undefined,
  tool: 'Applier',
  overruled: false,
  recordPutBack: false,
  deployers: undefined,
  scaled: [],
  applied: undefined,
  revision: undefined,
};

export function isDeployTool(manager: string): boolean {
  return DEPLOY_TOOLS.test(manager);
}

/** A restore creates the object, so a backup tool manages every field without having chosen any value. */
export function isBackupTool(manager: string): boolean {
  return BACKUP_TOOLS.test(manager);
}

/** Whether a `managedFields` entry matters to planning by its manager or operation alone, whatever fields it lists. */
export function isRelevantEntry({ manager = '', operation, subresource }: ManagedFieldsEntry): boolean {
  const isKnown = manager === FIELD_MANAGER || ARGO_CD.test(manager) || isDeployTool(manager);
  return isKnown || operation === 'Apply' || subresource === 'scale';
}

export function reduceWriters(object: KubeObject, record: OwnershipRecord | undefined): Writers | undefined {
  const entries = mainEntries(object);
  const applied = appliedSpec(object.metadata.annotations?.[LAST_APPLIED]);
  const fieldOwnership = fieldOwnershipIn(entries);
  const replicas = resolvePointer(object, '/spec/replicas');
  // KEDA may leave a paused target at one replica on its way to zero.
  const isIdle = replicas === 0 || replicas === 1;
  const overruled = isOverruled(object);
  const isOfInterest =
    (entries.length > 0 || overruled) && (record !== undefined || fieldOwnership !== undefined || isIdle);
  const tool = toolOf(object, entries);
  if (!isOfInterest && !applied) return tool === 'Applier' ? ONLY_APPLIED : undefined;

  const pointers = record?.fields
    ? Object.keys(record.fields)
    : ['/spec/replicas', record?.woken?.path ?? '/spec/suspend'];
  const deployers = isOfInterest ? deployersOf(entries, pointers) : undefined;
  const isRedeployed = Object.entries(record?.fields ?? {}).some(
    ([pointer, { set }]) => deployers?.[pointer] && resolvePointer(object, pointer) !== set,
  );
  const writers = {
    fieldOwnership,
    overruled,
    tool,
    recordPutBack: record !== undefined && (recordManager(object) ?? FIELD_MANAGER) !== FIELD_MANAGER,
    deployers,
    scaled: record ? pointers.filter((pointer) => isScaled(object, pointer)) : [],
    applied,
    revision: isRedeployed ? revisionOf(object) : undefined,
  };
  const { scaled, ...rest } = writers;
  return scaled.length > 0 || Object.values(rest).some(Boolean) ? writers : undefined;
}

function revisionOf({ metadata, spec }: KubeObject): string {
  const noted = metadata.annotations?.[REVISION_ANNOTATION];
  return noted ?? createHash('sha256').update(JSON.stringify(spec)).digest('hex').slice(0, 8);
}

function isScaled({ metadata: { managedFields } }: KubeObject, pointer: string): boolean {
  const isScaler = ({ manager = '', subresource }: ManagedFieldsEntry): boolean =>
    subresource === 'scale' || (manager !== FIELD_MANAGER && SCALERS.test(manager));
  const keys = keysOf(pointer);
  return (
    Array.isArray(managedFields) && managedFields.some((entry) => entry && isScaler(entry) && manages(entry, keys))
  );
}

function deployersOf(entries: readonly ManagedFieldsEntry[], pointers: readonly string[]): Writers['deployers'] {
  const others = entries.filter(({ manager = '' }) => !SCALERS.test(manager));
  const found = pointers.flatMap((pointer) => {
    const keys = keysOf(pointer);
    const entry = others.find((candidate) => manages(candidate, keys));
    if (!entry) return [];
    const { manager = '', operation } = entry;
    return [[pointer, { manager, serverSide: operation === 'Apply' }] as const];
  });
  return found.length > 0 ? Object.fromEntries(found) : undefined;
}

function toolOf({ metadata }: KubeObject, entries: readonly ManagedFieldsEntry[]): Writers['tool'] {
  const isTracked = metadata.annotations?.['argocd.argoproj.io/tracking-id'] !== undefined;
  if (isTracked || entries.some(({ manager = '' }) => ARGO_CD.test(manager))) return 'ArgoCD';
  const applies = entries.some(({ manager = '', operation }) => operation === 'Apply' || isDeployTool(manager));
  return applies ? 'Applier' : undefined;
}

export function appliedSpec(text: string | undefined): Json | undefined {
  // A manifest that contains a record was exported from a sleeping workload, so its replica count is not intended.
  if (typeof text !== 'string' || text.includes(`"${RECORD_ANNOTATION}"`)) return undefined;
  try {
    return { spec: plainFields(JSON.parse(text).spec) };
  } catch {
    return undefined;
  }
}

function plainFields(value: unknown): Json | undefined {
  if (typeof value !== 'object' || value === null) return value as Json;
  if (Array.isArray(value)) return undefined;
  const kept = Object.entries(value).filter(([key]) => !/^(template|jobTemplate|selector|strategy)$/.test(key));
  return Object.fromEntries(kept.map(([key, item]) => [key, plainFields(item)]));
}
