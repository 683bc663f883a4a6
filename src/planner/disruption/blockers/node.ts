import { formatInstant } from '../../../model/clock.js';
import { hasUnreadableRecord } from '../../../model/meta.js';
import { PLACEHOLDER_LABEL } from '../../../model/names.js';
import type { Node } from '../../../model/node.js';
import type { Pod } from '../../../model/pod.js';
import { hasReservedLabel } from '../../../model/spot.js';
import { qualifiedName } from '../../../model/wire.js';
import { SCALE_DOWN_ANNOTATIONS } from '../../autoscalers/node-signals.js';
import type { ManagedStateNode } from '../../cluster-state/cluster-state.js';
import type { OngoingRemoval } from '../../cluster-state/ongoing-removals.js';
import { UNREADABLE_RECORD } from '../../core/reason.js';
import { annotationPointer } from '../../desired/desired-state.js';
import { isCommitted } from '../../pools/billing.js';
import type { ManagedNode, Pool } from '../../pools/pool.js';
import { awaitsRemover } from '../../pools/removal-state.js';
import { whyDataKeeps } from '../../storage/local-volumes.js';
import type { Context } from '../context.js';
import type { Blocker, Effects } from '../verdict.js';
import { whyEndsWithNode } from './annotations.js';

/** For a node that stays although it may look unneeded to an external autoscaler. */
const NEEDED: Effects = { scaleDown: 'Disable' };

/** The pods that would need room if the node went. `incoming` are those among them that are still pending. */
type NodePods = Record<'all' | 'incoming', readonly Pod[]>;

/** Why a node stays whatever could be done with its pods. */
export function nodeBlocker(stateNode: ManagedStateNode, pods: NodePods, context: Context): Blocker | undefined {
  const { pool, managed } = stateNode;
  return (
    policyBlocker(pool) ??
    machineBlocker(stateNode, context) ??
    drift(pool, managed, pods.all) ??
    neededFor(stateNode, pods, context) ??
    podThatEndsWithIt(managed, context) ??
    context.unready.blockerOf(pool, managed) ??
    backingOff(managed, context)
  );
}

function policyBlocker(pool: Pool): Blocker | undefined {
  const { name, policy, active, remover, spec, answer } = pool;
  if (!active) {
    return {
      code: 'PolicyFrozen',
      message: `PoolPolicy ${name} is ${policy.deleting ? 'being deleted' : 'suspended'}`,
      effects: { backOff: false },
    };
  }
  if (!remover) {
    const why = spec.provider
      ? `has no answer from its provider${answer.outage ? `: ${answer.outage.message}` : ''}`
      : 'has no provider';
    return { code: 'NoProvider', message: `PoolPolicy ${name} ${why}`, effects: { scaleDown: 'LeaveToAutoscaler' } };
  }
  return isCommitted(pool)
    ? { code: 'Committed', message: `PoolPolicy ${name} is committed, so removing it saves nothing` }
    : undefined;
}

function machineBlocker({ pool, managed }: ManagedStateNode, { assumeProviders }: Context): Blocker | undefined {
  const { node, instance, state } = managed;
  if (hasUnreadableRecord(node)) return UNREADABLE_RECORD;
  const annotation = usersAnnotation(node);
  const byUser = annotation ? `it is annotated ${annotation}` : instance?.unremovable;
  if (byUser) return { code: 'UserHold', message: byUser, effects: { scaleDown: 'LeaveToUser' } };
  if (hasReservedLabel(node.labels))
    return { code: 'Committed', message: 'it is reserved capacity, which is billed whether it is used or not' };
  if (state === 'Starting') return { code: 'Starting', message: 'it is still starting' };
  const isUnlisted = pool.report && !instance && !assumeProviders;
  return isUnlisted
    ? {
        code: 'NoProvider',
        message: `the provider of PoolPolicy ${pool.name} does not list it`,
        effects: { scaleDown: 'LeaveToAutoscaler' },
      }
    : undefined;
}

/**
 * A drifted node that has pods is left for its autoscaler to replace. An empty one is removed here, because the
 * NodePool's budgets can delay that replacement for days.
 */
function drift({ state }: Pool, { instance }: ManagedNode, pods: readonly Pod[]): Blocker | undefined {
  const needsReplacing = instance?.drifted && state !== 'Down' && pods.some(({ role }) => role === 'Workload');
  return needsReplacing ? { code: 'Drifted', message: 'Karpenter is about to replace it' } : undefined;
}

/** The annotation with which somebody other than ebbtide has disabled the node's scale-down. */
function usersAnnotation({ annotations, record }: Node): string | undefined {
  return SCALE_DOWN_ANNOTATIONS.find((key) => annotations[key] === 'true' && !record?.fields?.[annotationPointer(key)]);
}

function neededFor(
  { pool, managed: { node } }: ManagedStateNode,
  pods: NodePods,
  context: Context,
): Blocker | undefined {
  const { turndown, removals, localVolumes, keptForWaking } = context;
  const pinned =
    turndown.pinnedNodes.get(node.name) ??
    whyDataKeeps(localVolumes.get(node.name)) ??
    keptForWaking.get(node.name)?.reason;
  if (pinned) return { ...pinned, effects: NEEDED };
  if (pool.state === 'Waking')
    return { code: 'Waking', message: 'its pool is waking from a turndown', effects: { ...NEEDED, backOff: false } };

  const reservation = pods.all.find((pod) => pod.role === 'Reservation');
  if (reservation)
    return {
      code: 'Reserved',
      message: `Reservation ${reservation.labels[PLACEHOLDER_LABEL]} holds it`,
      effects: NEEDED,
    };
  const [pod] = pods.incoming.filter(({ role }) => role === 'Workload');
  if (pod) return { code: 'PendingPods', message: `pod ${qualifiedName(pod)} is about to need it` };

  const isReplacement = pool.record.replacements?.some((replacement) => replacement.node === node.name);
  const isMovingIn = ({ removal }: OngoingRemoval): boolean =>
    !awaitsRemover(removal) && removal.into?.includes(pool.name) === true;
  const isMoving = isReplacement && !node.record?.removal && removals.all.some(isMovingIn);
  return isMoving
    ? { code: 'Destination', message: 'it was launched for a move that is under way', effects: NEEDED }
    : undefined;
}

function podThatEndsWithIt({ node }: ManagedNode, context: Context): Blocker | undefined {
  for (const pod of context.snapshot.podsOn(node.name)) {
    const reason =
      (pod.role === 'Daemon' || (pod.role === 'Workload' && pod.deleting)) && whyEndsWithNode(pod, context);
    if (reason) return reason;
  }
  return undefined;
}

function backingOff({ node }: ManagedNode, { clock }: Context): Blocker | undefined {
  const backoff = node.record?.backoff;
  if (!backoff || clock.reachedOrRequeue(backoff.until)) return undefined;
  return { code: 'Backoff', message: `it is left alone until ${formatInstant(backoff.until)}: ${backoff.why}` };
}
