import { formatDuration } from '../../api/duration.js';
import { LAUNCHED_AT } from '../../model/names.js';
import { flawAsClause } from '../../model/pool-flaws.js';
import { hasBoundaries, hasPrices, priceOf } from './billing.js';
import type { Fleet } from './build.js';
import { hasOwnAutoscaler, type Pool } from './pool.js';
import { providerTrouble } from './provider-trouble.js';
import { handoverTime } from './timing.js';

/** What works against a pool's policy, each with its fix. */
export function warningsOf(pool: Pool, fleet: Fleet, now: number): string[] {
  const trouble = providerTrouble(pool).map(({ message }) => message);
  return [
    ...trouble,
    ...setUp(pool, fleet),
    ...slowness(pool),
    ...rivals(pool),
    ...nodeTrouble(pool, fleet, now),
    ...(pool.report?.warnings ?? []),
  ];
}

function* setUp(pool: Pool, { pools }: Fleet): Generator<string> {
  const { spec, answer, report, nodes, template, launcher } = pool;
  if (!spec.provider && !hasOwnAutoscaler(pool)) yield flawAsClause('NoProvider');
  if (answer.outage) yield `its provider cannot be read: ${answer.outage.message}`;
  if (answer.last?.failure && !['Busy', 'Throttled'].includes(answer.last.failure.fault)) {
    yield `its provider refused the last request: ${answer.last.failure.message}`;
  }
  if (spec.autoscaler === 'None' && spec.disruption.consolidationPolicy.length > 0) {
    yield flawAsClause('NeverGrows');
  }
  if (launcher && !template)
    yield 'it has no nodes to learn from, so it cannot grow; check nodeSelector, or set spec.template';
  if (report && pool.state === 'Up' && report.bounds.min > (spec.minNodes ?? Number.POSITIVE_INFINITY)) {
    yield `its provider's minimum of ${report.bounds.min} nodes overrides minNodes; lower it there`;
  }
  const isUnpriced = nodes.some(({ node }) => priceOf(spec.billing, node.labels) === undefined);
  if (isUnpriced && pools.some((other) => hasPrices(other.spec.billing))) {
    yield 'some of its nodes have no price, and are left out of the cost; set billing.hourlyPrice';
  }
}

function* slowness({ spec: { launchTimeout, billing }, report, launcher }: Pool): Generator<string> {
  const { launchTime = 0, removalTime = 0 } = report ?? {};
  if (launcher && launchTime > launchTimeout) {
    yield `its nodes can take ${formatDuration(launchTime)} to start, and would be given up after ${formatDuration(launchTimeout)}; raise launchTimeout`;
  }
  if (hasBoundaries(billing) && removalTime > billing.margin) {
    yield `its provider lately took ${formatDuration(removalTime)} to delete a node, so a node can run into its next charge; raise billing.margin`;
  }
}

function* rivals(pool: Pool): Generator<string> {
  const { spec, report } = pool;
  if (report?.autoscaled && !hasOwnAutoscaler(pool)) {
    yield flawAsClause('TwoOwners');
  }
  if (
    report?.karpenter?.consolidatesBusyNodes &&
    spec.disruption.consolidationPolicy.some((reason) => reason !== 'Empty')
  ) {
    yield flawAsClause('TwoConsolidators');
  }
  if (hasBoundaries(spec.billing) && handoverTime(pool) + spec.billing.margin >= spec.billing.period) {
    yield 'its autoscaler takes longer than a billing period to remove a node, so none is held; set spec.provider';
  }
}

function* nodeTrouble(pool: Pool, { unmanaged }: Fleet, now: number): Generator<string> {
  for (const { node, reason, policies } of unmanaged) {
    if (reason.code === 'PolicyOverlap' && policies.includes(pool.policy))
      yield `node ${node.name} is left alone: ${reason.message}`;
  }
  for (const { node } of pool.nodes) {
    if (node.launchedAt === undefined && LAUNCHED_AT in node.annotations) {
      yield `node ${node.name} has a ${LAUNCHED_AT} that is not an RFC 3339 time, so it is ignored`;
    }
    const removal = node.record?.removal;
    if (removal?.phase === 'Released' && now >= removal.since + 2 * handoverTime(pool)) {
      yield `${pool.spec.autoscaler} has not removed node ${node.name}; the pool's minimum or a recent scale-up may be stopping it`;
    }
  }
}
