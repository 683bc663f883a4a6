import { CRD_KIND } from '../../../model/kinds.js';
import { OVERRIDE_ANNOTATION, overridesOf } from '../../../model/override.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { describeRef, qualifiedName } from '../../../model/wire.js';
import { selectsWorkload } from '../../../model/workload-selector.js';
import { capped } from '../../core/capped.js';
import { describeFight, FIGHT, reversalsOf } from './conflict.js';
import { groupKindOfCustom } from './custom-kinds.js';
import type { Ruling } from './decision.js';
import type { Keeper } from './exemptions.js';
import { missesEveryRun } from './missed-runs.js';
import type { Services } from './services.js';
import { isPulled, SUSPEND } from './sleep-field.js';
import { isAsleep } from './sleepers.js';
import type { Cycle } from './state.js';
import { unmatchedTerms } from './unmatched.js';

export interface Evidence {
  readonly snapshot: Snapshot;
  readonly now: number;
  readonly rulings: readonly Ruling[];
  readonly services: Services;
  readonly keeper: Keeper;
}

/** What each turndown's owner should look at. */
export function warningsOf(cycles: readonly Cycle[], evidence: Evidence): Map<Cycle, string[]> {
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

function* aboutSpec(cycle: Cycle, evidence: Evidence): Generator<string> {
  const { policy, spec } = cycle;
  yield* unmatchedTerms(
    cycle,
    evidence.rulings.map(({ unit }) => unit),
    evidence.snapshot,
  );
  if (spec.keepSystem && evidence.snapshot.unreadKinds.has(CRD_KIND)) {
    yield 'ebbtide cannot list CustomResourceDefinitions, so whatever may serve a conversion webhook stays awake; upgrade the chart, or grant get, list and watch on them';
  }
  for (const kind of spec.customKinds.map(groupKindOfCustom)) {
    if (evidence.rulings.some(({ unit }) => unit.members.some((member) => member.kind === kind))) continue;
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
function* aboutCronJobs(cycle: Cycle, { snapshot, now, rulings, keeper }: Evidence): Generator<string> {
  const { spec } = cycle;
  for (const { unit } of rulings) {
    const { workload } = unit;
    if (!workload.timing || workload.owner || keeper.outOfScope(unit, cycle) || keeper.keptByAll(unit)) continue;
    const isKept =
      selectsWorkload(spec.keepAlive, workload, snapshot) || (spec.keepSystem && keeper.neededToWake(unit));
    const suspendedByOwner = isPulled(workload, SUSPEND) && !isAsleep(unit);
    if (isKept || suspendedByOwner || !missesEveryRun(workload.timing, spec.schedule, now)) continue;
    yield `${describeRef(workload)} never runs: every run of ${JSON.stringify(workload.timing.schedule)} falls while the turndown is down, ` +
      'and misses its deadline; add it to keepAlive, change its schedule, or raise its startingDeadlineSeconds';
  }
}

type Finding = readonly [by: readonly Cycle[], warning: string];

function* aboutSleepers({ rulings, keeper, now }: Evidence): Generator<Finding> {
  for (const ruling of rulings) {
    if (!('by' in ruling)) continue;
    const { unit, by, lever, state, reason } = ruling;
    const { workload } = unit;
    if (reason.code === 'Conflict') {
      yield [by, `${describeRef(workload)} stays awake until the next window: ${reason.message}`];
    } else if (reversalsOf(workload, lever, now) >= FIGHT) {
      yield [by, `${describeRef(workload)}: ${describeFight(workload, lever)}`];
    }
    const needed = state === 'Sleep' && by.every(({ spec }) => !spec.keepSystem) && keeper.neededToWake(unit);
    if (needed) yield [by, `${describeRef(workload)} sleeps because keepSystem is false, but ${needed.message}`];
  }
}

function* aboutDependencies({ rulings, services }: Evidence): Generator<Finding> {
  const sleepers = new Map(rulings.flatMap((ruling) => (ruling.state === 'Sleep' ? [[ruling.unit, ruling]] : [])));
  if (sleepers.size === 0) return;
  for (const { unit, state } of rulings) {
    if (state !== 'Awake' || unit.workload.replicas === 0) continue;
    for (const host of unit.members.flatMap(({ hosts }) => hosts)) {
      const service = services.resolve(host, unit.workload.namespace);
      const behind = service ? services.behind(service) : [];
      const sleeper = behind[0] && sleepers.get(behind[0]);
      if (!service || !sleeper || !behind.every((other) => sleepers.has(other))) continue;
      yield [
        sleeper.by,
        `${describeRef(unit.workload)} stays awake and names Service ${qualifiedName(service)}, ` +
          `but ${describeRef(sleeper.unit.workload)} behind it sleeps; add that to keepAlive if it is needed`,
      ];
    }
  }
}
