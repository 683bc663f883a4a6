import { type Pdb, type Pod, qualifiedName } from '../../../model/index.js';
import { DRAIN_TAINT, STEER_TAINT } from '../../../model/names.js';
import { tolerates } from '../../../scheduling/static-fit.js';
import { unknownConstraint } from '../../../scheduling/unknown.js';
import type { Reason } from '../../core/reason.js';
import { claimLostWith } from '../../policies/turndown/claims.js';
import type { Pool } from '../../pools/pool.js';
import { isStoppedOrRequeue } from '../../pools/turndown-state.js';
import { meansNever } from '../availability.js';
import type { Context } from '../context.js';
import { aboutPod, annotationBlocker } from './annotations.js';
import { lossOfWork } from './lost-work.js';

/** `wasChosen` means that an earlier pass chose the node. It is then not kept for a PDB whose status is a moment behind. */
type PodCheck = (pod: Pod, context: Context, pool: Pool, wasChosen: boolean) => Reason | undefined;

/** What can forbid a pod's eviction wherever it might go, in order of precedence. */
export const POD_CHECKS: readonly PodCheck[] = [
  (pod, { protection }) => protection.protects(pod) ?? protection.halt,
  annotationBlocker,
  lossOfClaim,
  lossOfWork,
  sleepingOperator,
  uncertainReturn,
  (pod, context, _, wasChosen) => lossOfService(pod, wasChosen, context),
  surgeMustWait,
];

export function podBlocker(pod: Pod, pool: Pool, wasChosen: boolean, context: Context): Reason | undefined {
  for (const check of POD_CHECKS) {
    const blocker = check(pod, context, pool, wasChosen);
    if (blocker) return blocker;
  }
  return undefined;
}

function lossOfClaim(pod: Pod, { snapshot }: Context): Reason | undefined {
  const loss = claimLostWith(pod, snapshot);
  return loss === undefined ? undefined : aboutPod(pod, 'ClaimsDeleted', loss);
}

/** A pod that the turndown ends for good needs no successor. */
function sleepingOperator(pod: Pod, context: Context, pool: Pool): Reason | undefined {
  const why = context.turndown.whyNoSuccessor(pod);
  return why === undefined || isStoppedOrRequeue(pod, pool, context.turndown)
    ? undefined
    : aboutPod(pod, 'OperatorAsleep', why);
}

function uncertainReturn(pod: Pod, { snapshot, availability }: Context): Reason | undefined {
  const unknown = unknownConstraint(pod, snapshot);
  if (unknown !== undefined) return aboutPod(pod, 'UnknownConstraint', `cannot be planned for: ${unknown}`);
  if (!pod.owner) return undefined;
  if (availability.isPinned(pod)) return aboutPod(pod, 'WouldReturn', 'is pinned to its node by nodeName');
  const { tolerations } = pod.shape;
  if (!tolerates(tolerations, DRAIN_TAINT) || !tolerates(tolerations, STEER_TAINT)) return undefined;
  return aboutPod(pod, 'WouldReturn', 'tolerates every taint, so the scheduler could put it straight back');
}

function lossOfService(pod: Pod, wasChosen: boolean, context: Context): Reason | undefined {
  const { availability, removals } = context;
  const pdbs = availability.pdbsOver(pod);
  const lasting = pdbs.length > 0 ? withoutUndone(pdbs, context) : pdbs;
  const pdb = lasting[0];
  const second = lasting[1];
  if (pdb && second) {
    const names = `${pdb.name} and ${second.name}`;
    return aboutPod(pod, 'DisruptionBudget', `is under PodDisruptionBudgets ${names}, and Kubernetes allows only one`);
  }
  if (pdb) return closedBudget(pod, pdb, wasChosen, context);
  const unready = pod.ready ? availability.unreadyAround(pod) : undefined;
  if (!unready || removals.unfinishedFor(pod).length > 0 || awaitsSiblings(pod, context)) return undefined;
  return aboutPod(
    pod,
    'WorkloadNotReady',
    `is not evicted while its workload is degraded: pod ${unready.name} is not Ready`,
  );
}

function closedBudget(pod: Pod, pdb: Pdb, wasChosen: boolean, context: Context): Reason | undefined {
  const { availability, surges } = context;
  const mayOpen =
    !(pod.ready && meansNever(pdb)) &&
    (!allowsNone(pdb, pod, wasChosen, context) ||
      awaitsSiblings(pod, context) ||
      (availability.allowsAfterSurge(pdb) && surges.appliesTo(pod)));
  if (mayOpen) return undefined;
  const noSurge = availability.allowsAfterSurge(pdb) && surges.isWanted(pod) && surges.whyNot(pod);
  const more = noSurge ? `, and it gets no surge: ${noSurge}` : '';
  const text = `is under PodDisruptionBudget ${qualifiedName(pdb)}, which allows no eviction now${more}`;
  return aboutPod(pod, 'DisruptionBudget', text);
}

/** A drain that has begun waits for this instead, within its deadline. */
function surgeMustWait(pod: Pod, context: Context): Reason | undefined {
  const holdUp = context.surges.holdUpOf(pod);
  if (holdUp === undefined || isBeingDrained(pod, context)) return undefined;
  return aboutPod(pod, 'WorkloadNotReady', `cannot be given a successor while ${holdUp}`);
}

function isBeingDrained({ nodeName = '' }: Pod, { snapshot }: Context): boolean {
  return snapshot.nodes.get(nodeName)?.record?.removal !== undefined;
}

function withoutUndone(pdbs: readonly Pdb[], { protection }: Context): Pdb[] {
  return pdbs.filter((pdb) => !protection.isUndoing(pdb));
}

/** Any scale-up leaves pods unready for a moment. A drain that has begun waits that out, within its deadline. */
function awaitsSiblings(pod: Pod, context: Context): boolean {
  if (!isBeingDrained(pod, context)) return false;
  const health = context.availability.healthAround(pod);
  return health !== undefined && (health.unready !== undefined || health.short);
}

/** A PDB that ebbtide's own evictions have used up does not count, because it will allow more once they finish. */
function allowsNone(pdb: Pdb, pod: Pod, wasChosen: boolean, { availability, removals }: Context): boolean {
  const surplus = removals.all.length > 0 ? availability.surplusUnder(pdb) : 0;
  if (availability.allowedBy(pdb) > surplus || (!pod.ready && pdb.letsUnreadyPodsGo)) return false;
  if (wasChosen && availability.isBehind(pdb)) return false;
  const isAwaited = (covered: Pod): boolean => removals.unfinishedFor(covered).some(({ unsent }) => !unsent);
  return removals.all.length === 0 || !availability.podsUnder(pdb).some(isAwaited);
}
