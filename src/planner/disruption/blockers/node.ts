import { formatInstant } from '../../../model/clock.js';
import { hasUnreadableRecord } from '../../../model/meta.js';
import { DO_NOT_DISRUPT, PLACEHOLDER_LABEL, SCALE_DOWN_DISABLED } from '../../../model/names.js';
import type { Node } from '../../../model/node.js';
import type { Pod } from '../../../model/pod.js';
import { hasReservedLabel } from '../../../model/spot.js';
import { qualifiedName } from '../../../model/wire.js';
import type { Context } from '../../cluster-state/context.js';
import type { OngoingRemoval } from '../../cluster-state/ongoing-removals.js';
import { type Reason, UNREADABLE_RECORD } from '../../core/reason.js';
import { annotationPointer } from '../../desired/desired-state.js';
import { isCommitted } from '../../pools/billing.js';
import type { ManagedNode, Pool } from '../../pools/pool.js';
import { whyDataKeeps } from '../../storage/local-volumes.js';
import { whyEndsWithNode } from './annotations.js';

const NODE_HOLDS = [DO_NOT_DISRUPT, SCALE_DOWN_DISABLED];

/** Why a node stays whatever could be done with its pods. `expected` are the pods that grow has planned onto it. */
export function whyKept(
  pool: Pool,
  managed: ManagedNode,
  pods: readonly Pod[],
  expected: readonly Pod[],
  context: Context,
): Reason | undefined {
  return (
    poolVeto(pool) ??
    nodeVeto(pool, managed, context) ??
    drift(pool, managed, pods) ??
    claim(pool, managed, pods, expected, context) ??
    podThatEndsWithIt(managed, context) ??
    context.unready.whyKept(pool, managed) ??
    pause(managed, context)
  );
}

function poolVeto(pool: Pool): Reason | undefined {
  const { name, policy, active, remover, spec, answer } = pool;
  if (!active) {
    return {
      code: 'PolicyFrozen',
      message: `PoolPolicy ${name} is ${policy.deleting ? 'being deleted' : 'suspended'}`,
    };
  }
  if (!remover) {
    const why = spec.provider
      ? `has no answer from its provider${answer.outage ? `: ${answer.outage.message}` : ''}`
      : 'has no provider';
    return { code: 'NoProvider', message: `PoolPolicy ${name} ${why}` };
  }
  return isCommitted(pool)
    ? { code: 'Committed', message: `PoolPolicy ${name} is committed, so removing it saves nothing` }
    : undefined;
}

function nodeVeto(
  pool: Pool,
  { node, instance, state }: ManagedNode,
  { assumeProviders }: Context,
): Reason | undefined {
  if (hasUnreadableRecord(node)) return UNREADABLE_RECORD;
  const hold = usersHold(node);
  if (hold) return { code: 'UserHold', message: `it is annotated ${hold}` };
  if (instance?.unremovable) return { code: 'UserHold', message: instance.unremovable };
  if (hasReservedLabel(node.labels))
    return { code: 'Committed', message: 'it is reserved capacity, which is billed whether it is used or not' };
  if (state === 'Starting') return { code: 'Starting', message: 'it is still starting' };
  const isUnlisted = pool.report && !instance && !assumeProviders;
  return isUnlisted
    ? { code: 'NoProvider', message: `the provider of PoolPolicy ${pool.name} does not list it` }
    : undefined;
}

/** A budget can put drift off for days, so only a node that Karpenter would have to replace is left to it. */
function drift({ state }: Pool, { instance }: ManagedNode, pods: readonly Pod[]): Reason | undefined {
  const needsReplacing = instance?.drifted && state !== 'Down' && pods.some(({ role }) => role === 'Workload');
  return needsReplacing ? { code: 'Drifted', message: 'Karpenter is about to replace it' } : undefined;
}

function usersHold({ annotations, record }: Node): string | undefined {
  return NODE_HOLDS.find((key) => annotations[key] === 'true' && !record?.fields?.[annotationPointer(key)]);
}

function claim(
  pool: Pool,
  { node }: ManagedNode,
  pods: readonly Pod[],
  expected: readonly Pod[],
  { turndown, removals, localVolumes, keptForWaking }: Context,
): Reason | undefined {
  const pinned =
    turndown.pinnedNodes.get(node.name) ??
    whyDataKeeps(localVolumes.get(node.name)) ??
    keptForWaking.get(node.name)?.reason;
  if (pinned) return pinned;
  if (pool.state === 'Waking') return { code: 'Waking', message: 'its pool is waking from a turndown' };

  const reservation = pods.find((pod) => pod.role === 'Reservation');
  if (reservation)
    return { code: 'Reserved', message: `Reservation ${reservation.labels[PLACEHOLDER_LABEL]} holds it` };
  const [pod] = expected.filter(({ role }) => role === 'Workload');
  if (pod) return { code: 'PendingPods', message: `pod ${qualifiedName(pod)} is about to need it` };

  const isReplacement = pool.record.replacements?.some((replacement) => replacement.node === node.name);
  const isMovingIn = ({ removal }: OngoingRemoval): boolean =>
    removal.phase !== 'Released' && removal.drainedAt === undefined && removal.into?.includes(pool.name) === true;
  const isMoving = isReplacement && !node.record?.removal && removals.all.some(isMovingIn);
  return isMoving ? { code: 'Destination', message: 'it was launched for a move that is under way' } : undefined;
}

function podThatEndsWithIt({ node }: ManagedNode, context: Context): Reason | undefined {
  for (const pod of context.snapshot.podsOn(node.name)) {
    const reason =
      (pod.role === 'Daemon' || (pod.role === 'Workload' && pod.deleting)) && whyEndsWithNode(pod, context);
    if (reason) return reason;
  }
  return undefined;
}

function pause({ node }: ManagedNode, { clock }: Context): Reason | undefined {
  const backoff = node.record?.backoff;
  if (!backoff || clock.reachedOrRequeue(backoff.until)) return undefined;
  return { code: 'Backoff', message: `it is left alone until ${formatInstant(backoff.until)}: ${backoff.why}` };
}
