import { CRD_KIND } from '../../../model/kinds.js';
import { OVERRIDE_ANNOTATION, overridesOf } from '../../../model/override.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { describeRef, qualifiedName } from '../../../model/wire.js';
import { selectsWorkload } from '../../../model/workload-selector.js';
import { capped } from '../../core/capped.js';
import { describeFight, FIGHT, reversalsOf } from './conflict.js';
import { groupKindOfCustom } from './custom-kinds.js';
import type { WorkloadDecision } from './decision.js';
import type { Exemptions } from './exemptions.js';
import { missesEveryRun } from './missed-runs.js';
import type { Services } from './services.js';
import { hasSleepValue, SUSPEND } from './sleep-field.js';
import { isAsleep } from './sleepers.js';
import type { TurndownState } from './state.js';
import { unmatchedTerms } from './unmatched.js';

export interface Evidence {
  readonly snapshot: Snapshot;
  readonly now: number;
  readonly decisions: readonly WorkloadDecision[];
  readonly services: Services;
  readonly exemptions: Exemptions;
}

/** What each turndown's owner should look at. */
export function warningsOf(cycles: readonly TurndownState[], evidence: Evidence): Map<TurndownState, string[]> {
  const found = new Map(cycles.map((cycle) => [cycle, new Set<string>()]));
  for (const [by, warning] of [...aboutSleepers(evidence), ...aboutDependencies(evidence)]) {
    for (const cycle of by) found.get(cycle)?.add(warning);
  }
  return new Map(
    [...found].map(([cycle, rest]) => [
      cycle,
      capped([...aboutSpec(cycle, evidence), ...aboutCronJobs(cycle, evidence), ...rest]),
    ]),
  );
}

function* aboutSpec(cycle: TurndownState, evidence: Evidence): Generator<string> {
  const { policy, spec } = cycle;
  yield* unmatchedTerms(
    cycle,
    evidence.decisions.map(({ group }) => group),
    evidence.snapshot,
  );
  if (spec.keepSystem && evidence.snapshot.unreadKinds.has(CRD_KIND)) {
    yield 'ebbtide cannot list CustomResourceDefinitions, so whatever may serve a conversion webhook stays awake; upgrade the chart, or grant get, list and watch on them';
  }
  for (const kind of spec.customKinds.map(groupKindOfCustom)) {
    if (evidence.decisions.some(({ group }) => group.members.some((member) => member.kind === kind))) continue;
    yield `spec.customKinds names ${kind}, but none was found; check the name, and that ebbtide may list that kind`;
  }
  for (const pool of spec.pools ?? []) {
    if (!evidence.snapshot.policies.PoolPolicy.has(pool)) yield `spec.pools names ${pool}, which is not a PoolPolicy`;
  }
  if (!overridesOf(policy)) {
    yield `its ${OVERRIDE_ANNOTATION} annotation is damaged or from a later release, and is ignored; \`ebbtide wake ${policy.name} --cancel\` removes it`;
  }
}

/** It is given by day too, when there is still time to act on it. */
function* aboutCronJobs(cycle: TurndownState, { snapshot, now, decisions, exemptions }: Evidence): Generator<string> {
  const { spec } = cycle;
  for (const { group } of decisions) {
    const { workload } = group;
    if (!workload.timing || workload.owner || exemptions.outOfScope(group, cycle) || exemptions.keptByAll(group))
      continue;
    const isKept =
      selectsWorkload(spec.keepAlive, workload, snapshot) || (spec.keepSystem && exemptions.neededToWake(group));
    const suspendedByOwner = hasSleepValue(workload, SUSPEND) && !isAsleep(group);
    if (isKept || suspendedByOwner || !missesEveryRun(workload.timing, spec.schedule, now)) continue;
    yield `${describeRef(workload)} never runs: every run of ${JSON.stringify(workload.timing.schedule)} falls while the turndown is down, ` +
      'and misses its deadline; add it to keepAlive, change its schedule, or raise its startingDeadlineSeconds';
  }
}

type Finding = readonly [by: readonly TurndownState[], warning: string];

function* aboutSleepers({ decisions, exemptions, now }: Evidence): Generator<Finding> {
  for (const decision of decisions) {
    if (!('by' in decision)) continue;
    const { group, by, sleepField, state, reason } = decision;
    const { workload } = group;
    if (reason.code === 'Conflict') {
      yield [by, `${describeRef(workload)} stays awake until the next window: ${reason.message}`];
    } else if (reversalsOf(workload, sleepField, now) >= FIGHT) {
      yield [by, `${describeRef(workload)}: ${describeFight(workload, sleepField)}`];
    }
    const needed = state === 'Sleep' && by.every(({ spec }) => !spec.keepSystem) && exemptions.neededToWake(group);
    if (needed) yield [by, `${describeRef(workload)} sleeps because keepSystem is false, but ${needed.message}`];
  }
}

function* aboutDependencies({ decisions, services }: Evidence): Generator<Finding> {
  const sleepers = new Map(
    decisions.flatMap((decision) => (decision.state === 'Sleep' ? [[decision.group, decision]] : [])),
  );
  if (sleepers.size === 0) return;
  for (const { group, state } of decisions) {
    if (state !== 'Awake' || group.workload.replicas === 0) continue;
    for (const host of group.members.flatMap(({ hosts }) => hosts)) {
      const service = services.resolve(host, group.workload.namespace);
      const behind = service ? services.behind(service) : [];
      const sleeper = behind[0] && sleepers.get(behind[0]);
      if (!service || !sleeper || !behind.every((other) => sleepers.has(other))) continue;
      yield [
        sleeper.by,
        `${describeRef(group.workload)} stays awake and names Service ${qualifiedName(service)}, ` +
          `but ${describeRef(sleeper.group.workload)} behind it sleeps; add that to keepAlive if it is needed`,
      ];
    }
  }
}
