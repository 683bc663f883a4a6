import { RECORD_ANNOTATION } from '../../model/record.js';

/** Every reason that ebbtide gives. They appear in JSON output, status and metrics, so a code is never renamed. */
export type ReasonCode =
  // Why a node goes.
  | 'Empty'
  | 'Underutilized'
  | 'Underweight'
  | 'Turndown'
  // Why a node is held.
  | 'PaidTime'
  // Why a node stays.
  | 'Unmanaged'
  | 'ControlPlane'
  | 'PolicyOverlap'
  | 'PolicyFrozen'
  | 'NoProvider'
  | 'ProviderBusy'
  | 'NotEnabled'
  | 'Committed'
  | 'UserHold'
  | 'Leaving'
  | 'Drifted'
  | 'Starting'
  | 'NotReady'
  | 'ManyNotReady'
  | 'UnreadableRecord'
  | 'MinNodes'
  | 'Spare'
  | 'RecentPodChange'
  | 'MinNodeAge'
  | 'Backoff'
  | 'NodeBudget'
  | 'Queued'
  | 'ZoneBalance'
  | 'InUse'
  | 'Reserved'
  | 'Pinned'
  | 'LocalVolume'
  | 'Waking'
  | 'Destination'
  | 'PendingPods'
  | 'NoRoom'
  // Why a removal was cancelled.
  | 'DrainTimeout'
  | 'MissedBoundary'
  | 'LandedLow'
  // Why a pod cannot be moved, and so keeps its node.
  | 'Protected'
  | 'DoNotDisrupt'
  | 'DisruptionBudget'
  | 'BarePod'
  | 'Job'
  | 'LocalStorage'
  | 'WorkloadNotReady'
  | 'UnknownConstraint'
  | 'WouldReturn'
  | 'EvictionRefused'
  | 'OperatorAsleep'
  // Why a pending pod gets no node.
  | 'Gated'
  | 'Preempting'
  | 'NoPoolFits'
  // Why a workload is awake.
  | 'Schedule'
  | 'Override'
  | 'NotSelected'
  | 'Excluded'
  | 'Ebbtide'
  | 'System'
  | 'Backend'
  | 'Operator'
  | 'OperatorOwned'
  | 'DaemonSet'
  | 'CannotSleep'
  | 'ClaimsDeleted'
  | 'WriteRefused'
  | 'Conflict'
  | 'KeepAlive';

export interface Reason {
  readonly code: ReasonCode;
  /** Names the pod, PDB or policy behind it. Times in it are absolute, so that it stays the same while nothing changes. */
  readonly message: string;
}

export const UNREADABLE_RECORD: Reason = {
  code: 'UnreadableRecord',
  message: `its ${RECORD_ANNOTATION} annotation is damaged or from a later release`,
};

const BLOCKERS: ReadonlySet<ReasonCode> = new Set<ReasonCode>([
  'Protected',
  'DoNotDisrupt',
  'DisruptionBudget',
  'BarePod',
  'Job',
  'LocalStorage',
  'WorkloadNotReady',
  'UnknownConstraint',
  'WouldReturn',
  'EvictionRefused',
  'OperatorAsleep',
  'ClaimsDeleted',
  'UserHold',
  'LocalVolume',
  'ProviderBusy',
  'NodeBudget',
  'MinNodes',
  'ZoneBalance',
  'ManyNotReady',
  'NoRoom',
  'Backoff',
]);

/** Whether the node's policy would remove it, if it were not for this. Status and reports list such nodes as blocked. */
export function isBlocked({ code }: Reason): boolean {
  return BLOCKERS.has(code);
}
