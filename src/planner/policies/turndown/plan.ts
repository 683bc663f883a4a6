import type { Meta } from '../../../model/meta.js';
import { byName } from '../../../model/order.js';
import { type Pod, runsOnce } from '../../../model/pod.js';
import type { Policy } from '../../../model/policy.js';
import { ownersOf, type Snapshot } from '../../../model/snapshot.js';
import type { Workload } from '../../../model/workload.js';
import { selectsWorkload } from '../../../model/workload-selector.js';
import { capped } from '../../core/capped.js';
import type { Reason } from '../../core/reason.js';
import type { RequeueClock } from '../../core/requeue-clock.js';
import type { ProtectionFacts, TurndownFacts } from '../facts.js';
import { ClaimGuard } from './claims.js';
import { describeCopy, findCopies } from './copied-records.js';
import { SleepDecider, type WorkloadDecision } from './decision.js';
import { Exemptions, type Subject } from './exemptions.js';
import { describeLostRecords, findLostRecords, type LostRecords } from './lost-records.js';
import { Operators, successorCheck, withNeededOperatorsAwake } from './operators.js';
import { pinnedNodesOf } from './pins.js';
import { poolTurndowns, turnsPoolDown } from './pools.js';
import { effectiveDecision, withRefusal } from './refusals.js';
import { Services } from './services.js';
import { turndownsOf } from './sleep-field.js';
import { endingPods, isAsleep, isReturning } from './sleepers.js';
import { type TurndownState, turndownStateOf } from './state.js';
import { podsOnWaking } from './waking-pods.js';
import { warningsOf } from './warnings.js';
import { workloadGroupsOf } from './workload-groups.js';

interface WorkloadVerdict {
  readonly workload: Workload;
  readonly verdict: 'Sleep' | 'Awake';
  readonly reason: Reason;
}

export interface TurndownPlan extends TurndownFacts {
  /** A verdict for every top-level workload and its ScaledObject. Empty when no Turndown exists. */
  readonly workloads: readonly WorkloadVerdict[];
  /** Whether the `keepAlive` of a turndown that is down names this Reservation or Headroom. */
  keepsAlive(object: Meta): boolean;
  /** What should happen to each workload, even where the API server refuses it. */
  readonly decisions: readonly WorkloadDecision[];
  /** The turndowns that are not frozen or being deleted, each with its warnings. */
  readonly warningsByTurndown: ReadonlyMap<TurndownState, readonly string[]>;
  readonly lostRecords: LostRecords;
  /** Each workload whose record was copied from another workload, with that original. */
  readonly copies: ReadonlyMap<Workload, Workload>;
}

type RecordFindings = Pick<TurndownPlan, 'lostRecords' | 'copies' | 'warnings'>;

const NO_TURNDOWN: Omit<TurndownPlan, keyof RecordFindings> = {
  pools: new Map(),
  sleepingPods: new Set(),
  sleepingNamespaces: new Map(),
  wakingPods: [],
  pinnedNodes: new Map(),
  willShrink: () => false,
  mayEvictRunning: () => false,
  workloads: [],
  keepsAlive: () => false,
  whyNoSuccessor: () => undefined,
  decisions: [],
  warningsByTurndown: new Map(),
};

/** Which workloads sleep now, and what that means for pods, nodes and pools. */
export function planTurndown(snapshot: Snapshot, clock: RequeueClock, protection: ProtectionFacts): TurndownPlan {
  if (snapshot.policies.Turndown.size === 0) return { ...NO_TURNDOWN, ...checkRecords(snapshot, [], []) };
  const { now } = clock;
  const policies = [...snapshot.policies.Turndown.values()].sort(byName);
  const valid = policies.flatMap((policy) => turndownStateOf(policy, clock) ?? []);
  const turndowns = valid.filter(({ policy }) => !policy.frozen);
  const frozen = new Map<string, Policy>(policies.filter((p) => p.frozen && !p.deleting).map((p) => [p.id, p]));

  const groups = workloadGroupsOf(snapshot);
  const services = new Services(snapshot, groups);
  const exemptions = new Exemptions(snapshot, valid, protection, services.backends());
  const decider = new SleepDecider({
    now,
    turndowns,
    frozen,
    exemptions,
    claims: new ClaimGuard(snapshot),
    halt: protection.halt,
  });
  const operators = new Operators(groups);
  const isStoppedByTurndown = (pod: Pod): boolean =>
    runsOnce(pod) && mayEvictRunning(subjectOf(snapshot, pod), turndowns, exemptions);
  const initial = groups.map((group) => withRefusal(decider.decide(group), snapshot));
  const intended = withNeededOperatorsAwake(initial, operators, { snapshot, clock, isStoppedByTurndown });
  const decisions = intended.map(effectiveDecision);
  const sleepers = decisions
    .filter(({ state, group }) => state === 'Sleep' || isAsleep(group))
    .map(({ group }) => group);
  const warnings = warningsOf(turndowns, { snapshot, now, decisions, services, exemptions });
  const records = checkRecords(snapshot, turndowns, intended);

  const sleepingPods = new Set<Pod>();
  for (const decision of decisions) for (const pod of endingPods(decision, clock)) sleepingPods.add(pod);

  return {
    pools: poolTurndowns(snapshot, turndowns, frozen),
    sleepingPods,
    sleepingNamespaces: sleepingNamespacesOf(intended),
    wakingPods: decisions.filter(isReturning).flatMap(({ group }) => podsOnWaking(group, snapshot)),
    pinnedNodes: pinnedNodesOf(snapshot, sleepers),
    willShrink: (pool, instant) =>
      turndowns.some((turndown) => turnsPoolDown(turndown, pool, turndown.phaseAt(instant))),
    mayEvictRunning: (pod, pool) =>
      mayEvictRunning(
        subjectOf(snapshot, pod),
        turndowns.filter((turndown) => turnsPoolDown(turndown, pool)),
        exemptions,
      ),
    ...records,
    warnings: [
      ...records.warnings,
      ...[...warnings].flatMap(([{ policy }, found]) => found.map((text) => `Turndown ${policy.name}: ${text}`)),
    ],
    workloads: verdictsOf(decisions),
    keepsAlive: (object) =>
      valid.some(({ phase, spec }) => phase.active && selectsWorkload(spec.keepAlive, object, snapshot)),
    whyNoSuccessor: successorCheck(operators, decisions),
    decisions: intended,
    warningsByTurndown: warnings,
  };
}

/** Records outlive their turndown, so they are checked even when there is none. */
function checkRecords(
  snapshot: Snapshot,
  turndowns: readonly TurndownState[],
  decisions: readonly WorkloadDecision[],
): RecordFindings {
  const lostRecords = findLostRecords(snapshot, turndowns, decisions);
  const copies = findCopies(snapshot);
  const aboutCopies = [...copies].map(([copy, original]) => describeCopy(copy, original));
  return { lostRecords, copies, warnings: capped([...describeLostRecords(lostRecords), ...aboutCopies]) };
}

function sleepingNamespacesOf(decisions: readonly WorkloadDecision[]): Map<string, string> {
  const namespaces = new Map<string, string>();
  for (const decision of decisions) {
    const { workload } = decision.group;
    const by = decision.state === 'Sleep' ? decision.by[0]?.policy.id : turndownsOf(workload)[0];
    if (by !== undefined) namespaces.set(workload.namespace, by);
  }
  return namespaces;
}

function verdictsOf(decisions: readonly WorkloadDecision[]): WorkloadVerdict[] {
  const verdicts: WorkloadVerdict[] = [];
  for (const { group, state, reason } of decisions) {
    const verdict = state === 'Sleep' || state === 'Frozen' ? 'Sleep' : 'Awake';
    verdicts.push({ workload: group.workload, verdict, reason });
    if (group.scaler) verdicts.push({ workload: group.scaler, verdict, reason });
  }
  return verdicts;
}

function subjectOf(snapshot: Snapshot, pod: Pod): Subject {
  const owners = ownersOf(snapshot, pod);
  const members = owners.length > 0 ? owners : [pod];
  const workload = members.at(-1) ?? pod;
  return { workload, described: workload, members, selectables: members, pods: [pod] };
}

/** Evicting a Job pod or a bare pod ends it for good, so every turndown that applies to the pod must allow it. */
function mayEvictRunning(subject: Subject, turndowns: readonly TurndownState[], exemptions: Exemptions): boolean {
  const covering = turndowns.filter((turndown) => !exemptions.outOfScope(subject, turndown));
  const agrees = (turndown: TurndownState): boolean =>
    turndown.phaseIn(subject.workload.namespace).active &&
    turndown.mayEvictRunningOrRequeue() &&
    !(turndown.spec.keepSystem && exemptions.neededToWake(subject));
  return covering.length > 0 && covering.every(agrees) && !exemptions.keptByAll(subject);
}
