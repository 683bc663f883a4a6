import { parseDuration } from '../../api/duration.js';
import type { Budget } from '../../model/budget.js';
import { AUTOSCALER_SAFE_TO_EVICT, KARPENTER_DO_NOT_DISRUPT, LEAVING_TAINT, STEER_TAINT } from '../../model/names.js';
import type { Pod } from '../../model/pod.js';
import { qualifiedName } from '../../model/wire.js';
import { tolerates } from '../../scheduling/static-fit.js';
import { unknownConstraint } from '../../scheduling/unknown.js';
import type { Context } from '../context.js';
import { annotationPointer } from '../next/wants.js';
import type { Pool } from '../pools/pool.js';
import type { Reason, ReasonCode } from '../reason.js';

const SAFE_LOCAL_VOLUMES = 'cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes';

/**
 * Why the pod may not be evicted, wherever it might go. `chosen` says that its node is already on its way out, and
 * so should not be given up over a budget whose status is a moment behind.
 */
export function blockerOf(pod: Pod, pool: Pool, chosen: boolean, context: Context): Reason | undefined {
  return (
    context.protection.protects(pod) ??
    context.protection.halt ??
    ownersVeto(pod, context) ??
    lossOfWork(pod, pool, context) ??
    uncertainReturn(pod, context) ??
    lossOfService(pod, chosen, context)
  );
}

/** Whether a turndown ends this pod, which then needs no room elsewhere. */
export function isDismissed(pod: Pod, pool: Pool, { turndown }: Context): boolean {
  return pool.phase === 'Down' && runsOnce(pod) && turndown.mayEvictRunning(pod, pool.name);
}

function runsOnce({ owner }: Pod): boolean {
  return !owner || owner.kind === 'Job.batch';
}

function about(pod: Pod, code: ReasonCode, text: string): Reason {
  return { code, message: `pod ${qualifiedName(pod)} ${text}` };
}

/** The annotation as it will be once the marks of a Protection that has ended are off. */
function annotationOf(pod: Pod, key: string, { protection }: Context): string | undefined {
  const marked = protection.isReleasing(pod) ? pod.record?.fields?.[annotationPointer(key)] : undefined;
  if (!marked) return pod.annotations[key];
  return typeof marked.prior === 'string' ? marked.prior : undefined;
}

function ownersVeto(pod: Pod, context: Context): Reason | undefined {
  const { alarm, snapshot } = context;
  const doNotDisrupt = annotationOf(pod, KARPENTER_DO_NOT_DISRUPT, context);
  if (doNotDisrupt !== undefined && !alarm.reached(disruptableAt(pod, doNotDisrupt))) {
    return about(pod, 'DoNotDisrupt', `is annotated ${KARPENTER_DO_NOT_DISRUPT}`);
  }
  const safeToEvict = annotationOf(pod, AUTOSCALER_SAFE_TO_EVICT, context);
  if (safeToEvict === 'false' || safeToEvict === 'on-completion') {
    return about(pod, 'DoNotDisrupt', `is annotated ${AUTOSCALER_SAFE_TO_EVICT}: ${safeToEvict}`);
  }
  const refusal = snapshot.refusedEvictions.size > 0 && snapshot.refusedEvictions.get(pod.uid);
  if (!refusal || alarm.reached(refusal.until)) return undefined;
  return about(pod, 'EvictionRefused', `could not be evicted: ${refusal.message}`);
}

/** Karpenter's annotation is "true", or a time from the pod's start. It ignores any other value, and so do we. */
function disruptableAt(pod: Pod, value: string): number {
  if (value === 'true') return Number.POSITIVE_INFINITY;
  try {
    return parseDuration(value) + (pod.startedAt ?? Number.POSITIVE_INFINITY);
  } catch {
    return 0;
  }
}

function lossOfWork(pod: Pod, pool: Pool, context: Context): Reason | undefined {
  if (!runsOnce(pod) && pod.shape.localStorage.length === 0) return undefined;
  if (annotationOf(pod, AUTOSCALER_SAFE_TO_EVICT, context) === 'true' || isDismissed(pod, pool, context))
    return undefined;
  // In a turndown, `runningPods` has the only say over work that is under way.
  const allowed = pool.spec.disruption.evict.filter((kind) => pool.phase !== 'Down' || kind === 'LocalStorage');
  const fix = (kind: string): string =>
    pool.phase === 'Down' ? 'the turndown waits for it' : `add ${kind} to disruption.evict to allow that`;
  if (!pod.owner && !allowed.includes('BarePods')) {
    return about(pod, 'BarePod', `has no controller to recreate it; ${fix('BarePods')}`);
  }
  if (pod.owner?.kind === 'Job.batch' && !allowed.includes('Jobs')) {
    return about(pod, 'Job', `would lose its Job's progress; ${fix('Jobs')}`);
  }
  if (pod.shape.localStorage.length === 0 || allowed.includes('LocalStorage')) return undefined;
  const safe = (pod.annotations[SAFE_LOCAL_VOLUMES] ?? '').split(',').map((name) => name.trim());
  const volume = pod.shape.localStorage.find((name) => !safe.includes(name));
  if (volume === undefined) return undefined;
  return about(pod, 'LocalStorage', `would lose volume ${volume}; add LocalStorage to disruption.evict to allow that`);
}

function uncertainReturn(pod: Pod, { snapshot, availability }: Context): Reason | undefined {
  const unknown = unknownConstraint(pod, snapshot);
  if (unknown !== undefined) return about(pod, 'UnknownConstraint', `cannot be planned for: ${unknown}`);
  if (!pod.owner) return undefined;
  if (availability.isPinned(pod)) return about(pod, 'WouldReturn', 'is pinned to its node by nodeName');
  const { tolerations } = pod.shape;
  if (!tolerates(tolerations, LEAVING_TAINT) || !tolerates(tolerations, STEER_TAINT)) return undefined;
  return about(pod, 'WouldReturn', 'tolerates every taint, so the scheduler could put it straight back');
}

function lossOfService(pod: Pod, chosen: boolean, context: Context): Reason | undefined {
  const { availability, drains } = context;
  const [budget, second] = availability.budgetsOver(pod).filter((each) => !context.protection.isReleasing(each));
  if (budget && second) {
    const names = `${budget.name} and ${second.name}`;
    return about(pod, 'DisruptionBudget', `is under PodDisruptionBudgets ${names}, and Kubernetes allows only one`);
  }
  if (budget) {
    if (!isClosed(budget, pod, chosen, context) || awaitsSiblings(pod, context)) return undefined;
    return about(pod, 'DisruptionBudget', `is under PodDisruptionBudget ${qualifiedName(budget)}, which allows none`);
  }
  const unready = pod.ready ? availability.healthAround(pod)?.unready : undefined;
  if (!unready || drains.openFor(pod).length > 0 || awaitsSiblings(pod, context)) return undefined;
  return about(pod, 'WorkloadNotReady', `is needed while ${unready.name} is not Ready`);
}

/** Any scale-up leaves pods unready for a moment. A drain that has begun waits that out, within its deadline. */
function awaitsSiblings(pod: Pod, { snapshot, availability }: Context): boolean {
  if (!snapshot.nodes.get(pod.nodeName ?? '')?.record?.removal) return false;
  const health = availability.healthAround(pod);
  return health !== undefined && (health.unready !== undefined || health.short);
}

/** A budget that our own evictions have spent will open again. */
function isClosed(budget: Budget, pod: Pod, chosen: boolean, { availability, drains }: Context): boolean {
  if (availability.allowedBy(budget) > 0 || (!pod.ready && budget.letsUnreadyPodsGo)) return false;
  if (chosen && availability.isBehind(budget)) return false;
  const isAwaited = (covered: Pod): boolean => drains.openFor(covered).some(({ unsent }) => !unsent);
  return drains.inFlight.length === 0 || !availability.podsUnder(budget).some(isAwaited);
}
