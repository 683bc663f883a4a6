import { memo } from '../../model/memo.js';
import type { Pod } from '../../model/pod.js';
import type { Snapshot } from '../../model/snapshot.js';
import { bareKind, describeRef, type GroupKind, type Labels, type ObjectRef } from '../../model/wire.js';
import type { Workload } from '../../model/workload.js';
import type { Alarm } from '../alarm.js';
import type { Reason } from '../reason.js';
import type { Ruling } from './judge.js';
import { asItStands, withRefusal } from './refusals.js';
import { endingPods, isAsleep, needsOperator } from './sleepers.js';
import { mayBeOperator, namesOf, runsAlways } from './system.js';
import type { Unit } from './units.js';

const MANAGED_BY = 'app.kubernetes.io/managed-by';

/** Operators whose name cannot be told from their API group. The key is a kind, or a whole group. */
const WELL_KNOWN = new Map([
  ['monitoring.coreos.com', /prometheus-operator$/],
  ['Rollout.argoproj.io', /argo-rollouts$|rollouts-controller$/],
  ['Workflow.argoproj.io', /workflows?-controller$/],
]);
/** Words that say nothing of which project an API group belongs to. */
const COMMON_WORD =
  /^(io|com|org|net|dev|sh|co|ai|x|k8s|kubernetes|api|apps?|core|cluster|operators?|controller|manager)$/;

interface Identity {
  readonly units: readonly Unit[];
  /** False when nothing pointed to one operator, so that `units` holds every workload that looks like any. */
  readonly certain: boolean;
}

/**
 * Which workloads run the operator of a custom kind. Nothing in a cluster says so, and this goes by names: the
 * `managed-by` label of what the operator made, or a word of the kind's API group in the name of a controller.
 */
export class Operators {
  readonly #identities = new Map<string, Identity>();
  #candidates: readonly Unit[] | undefined;

  constructor(private readonly units: readonly Unit[]) {}

  /** `labels` are those of something that the operator made. */
  of(kind: GroupKind, labels: Labels): Identity {
    const manager = labels[MANAGED_BY];
    return memo(this.#identities, `${kind} ${manager}`, () => this.#identify(kind, manager));
  }

  #identify(kind: GroupKind, manager: string | undefined): Identity {
    this.#candidates ??= this.units.filter(({ workload }) => mayBeOperator(workload));
    const group = kind.slice(bareKind(kind).length + 1);
    const known = WELL_KNOWN.get(kind) ?? WELL_KNOWN.get(group);
    const words = [bareKind(kind).toLowerCase(), ...group.split(/[.-]/)].filter((word) => !COMMON_WORD.test(word));
    const fits = (name: string): boolean => known?.test(name) ?? name.split('-').some((word) => words.includes(word));
    const isManager = ({ workload }: Unit): boolean =>
      manager !== undefined && runsAlways(workload) && namesOf(workload).includes(manager);
    const units = [
      ...this.#candidates.filter(({ workload }) => namesOf(workload).some(fits)),
      ...(manager === undefined ? [] : this.units.filter(isManager)),
    ];
    if (units.length > 0) return { units, certain: true };
    return { units: this.#candidates.filter(({ workload }) => !isWellKnown(workload)), certain: false };
  }
}

function isWellKnown(workload: Workload): boolean {
  return namesOf(workload).some((name) => [...WELL_KNOWN.values()].some((pattern) => pattern.test(name)));
}

/** Kubernetes' own groups have no dot, or end in k8s.io. KEDA's kinds are left out, since `keepSystem` decides for it. */
function hasOperator(kind: GroupKind): boolean {
  return /\..+\./.test(kind) && !kind.endsWith('.k8s.io') && !kind.endsWith('.keda.sh');
}

interface Night {
  readonly snapshot: Snapshot;
  readonly alarm: Alarm;
  /** Whether `runningPods` ends the pod. An operator that was kept awake for it would only start it again. */
  isDismissed(pod: Pod): boolean;
}

/** Overrules the sleep of every operator whose custom resources, or whose pods, stay up. */
export function keepingOperators(rulings: readonly Ruling[], operators: Operators, night: Night): readonly Ruling[] {
  if (!rulings.some((ruling) => 'by' in ruling)) return rulings;
  const needed = neededOperators(rulings.map(asItStands), operators, night);
  return rulings.map((ruling) => {
    const reason = 'by' in ruling && needed.get(ruling.unit);
    return reason ? withRefusal({ unit: ruling.unit, state: 'Awake', reason }, night.snapshot) : ruling;
  });
}

function neededOperators(rulings: readonly Ruling[], operators: Operators, night: Night): Map<Unit, Reason> {
  const { snapshot, alarm, isDismissed } = night;
  const needed = new Map<Unit, Reason>();
  const seen = new Set<Identity>();
  const need = (resource: ObjectRef, labels: Labels, how: string): void => {
    const identity = operators.of(resource.kind, labels);
    if (seen.has(identity)) return;
    seen.add(identity);
    const subject = `the operator of ${describeRef(resource)}, ${how}`;
    const message = identity.certain ? `it is ${subject}` : `it may be ${subject}; no workload's name says which is`;
    for (const unit of identity.units) if (!needed.has(unit)) needed.set(unit, { code: 'Operator', message });
  };

  for (const { unit, state } of rulings) {
    const { workload } = unit;
    if (state === 'Sleep' || state === 'Frozen' || workload.replicas === 0) continue;
    const resource = hasOperator(workload.kind) ? workload : workload.owner;
    const made = unit.members.find(({ owner }) => owner);
    if (resource && hasOperator(resource.kind)) need(resource, made?.labels ?? {}, 'which stays awake');
  }
  const ending = new Set(rulings.flatMap((ruling) => (needsOperator(ruling.unit) ? endingPods(ruling, alarm) : [])));
  const isCustom = new Map<GroupKind, boolean>();
  for (const pod of snapshot.pods.values()) {
    const { owner } = pod;
    if (!owner || !memo(isCustom, owner.kind, () => hasOperator(owner.kind))) continue;
    if (pod.finished || pod.deleting || ending.has(pod) || isDismissed(pod)) continue;
    need(owner, pod.labels, 'whose pods stay up');
  }
  return needed;
}

/** Says why an evicted pod might not be recreated. The answer completes "pod NAME ...". */
export function successorCheck(operators: Operators, rulings: readonly Ruling[]): (pod: Pod) => string | undefined {
  const sleepers = new Set(rulings.flatMap(({ unit, state }) => (state === 'Sleep' || isAsleep(unit) ? unit : [])));
  const anySleeper = [...sleepers].find(({ workload }) => runsAlways(workload));
  return ({ owner, labels }) => {
    if (!anySleeper || !owner || !hasOperator(owner.kind)) return undefined;
    const { units, certain } = operators.of(owner.kind, labels);
    const need = `can only be recreated by the operator of ${describeRef(owner)}`;
    if (!certain) {
      return `${need}, which may be among the sleepers; label the pod ${MANAGED_BY} with the name of the operator's workload`;
    }
    const sleeper = units.find((unit) => sleepers.has(unit));
    return sleeper && `${need}, and ${describeRef(sleeper.workload)} is asleep`;
  };
}
