import type { Notice } from '../../model/action.js';
import { hasUnreadableRecord, keyOf } from '../../model/meta.js';
import { RECORD_ANNOTATION } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeRef } from '../../model/wire.js';
import type { Workload } from '../../model/workload.js';
import { capped } from '../capped.js';
import { declares, isDeployedAsleep } from '../next/deploys.js';
import type { Wants } from '../next/wants.js';
import { builtInLever, customLever, fieldName, isPulled, type Lever, ZERO_REPLICAS } from './lever.js';
import type { TurndownPlan } from './plan.js';

const REVISION = 'deployment.kubernetes.io/revision';

/**
 * `kubectl rollout undo` replaces all of a Deployment's annotations, and leaves its replicas as they are. The record
 * is then put back from the copy on a ReplicaSet, and the next pass treats the Deployment like any other sleeper.
 */
export function wantRecordsRecovered(wants: Wants, snapshot: Snapshot): void {
  const sources = new Map<Workload, Workload>();
  for (const object of snapshot.marked) {
    if (!object.copy || object.kind !== 'ReplicaSet.apps' || object.owner?.kind !== 'Deployment.apps') continue;
    const key = keyOf(object.owner);
    const deployment = snapshot.workloads.get(key);
    if (deployment?.replicas !== 0 || RECORD_ANNOTATION in deployment.annotations || (object.copy.of ?? key) !== key)
      continue;
    const revision = snapshot.workloads.get(keyOf(object));
    const other = sources.get(deployment);
    if (revision && (!other || isLater(revision, other))) sources.set(deployment, revision);
  }
  for (const [deployment, source] of sources) {
    const { copy } = source;
    const saved = copy?.fields?.[ZERO_REPLICAS.pointer];
    if (!copy || saved?.set !== 0 || saved.prior === 0) continue;
    // Its owner chose zero, by a deploy, or after it woke and before the copy was removed.
    if (deployment.writers?.overruled || isDeployedAsleep(deployment, copy, ZERO_REPLICAS.pointer)) continue;
    const message = `Its saved count of ${saved.prior ?? 1} was lost, and has been recovered from ${describeRef(source)}`;
    const notice = { about: deployment, reason: 'RecordRecovered', message };
    wants.recovered.set(deployment, { text: source.annotations[RECORD_ANNOTATION] ?? '', notice });
  }
}

function isLater(a: Workload, b: Workload): boolean {
  const since = ({ copy }: Workload): number => copy?.sleep?.since ?? 0;
  return (since(a) - since(b) || Number(a.annotations[REVISION]) - Number(b.annotations[REVISION])) > 0;
}

/** Warns of each workload that is still as ebbtide left it, with nothing to say what it was. Call it after the statuses. */
export function wantLossesReported(wants: Wants, snapshot: Snapshot, plan: TurndownPlan): void {
  const losses: Notice[] = [];
  for (const workload of snapshot.workloads.values()) {
    if (!workload.writers?.stake || workload.record || hasUnreadableRecord(workload)) continue;
    if (wants.marks.has(workload) || wants.recovered.has(workload)) continue;
    const custom = [...plan.cycles.keys()].map(({ spec }) => customLever(workload, spec)).find(Boolean);
    const lever = custom ?? builtInLever(workload);
    if (!lever || !isPulled(workload, lever) || isOwnersChoice(workload, lever)) continue;
    wants.lost.add(workload);
    const message =
      `${describeRef(workload)} was put to sleep and has lost its ${RECORD_ANNOTATION} annotation, so it will not wake; ` +
      `deploy it again, or set ${fieldName(lever.pointer)} by hand`;
    losses.push({ about: workload, reason: 'RecordLost', message, warning: true });
  }
  if (losses.length > 0) addToStatuses(wants, snapshot, losses);
}

function isOwnersChoice(workload: Workload, { pointer, value }: Lever): boolean {
  const { overruled, deployers } = workload.writers ?? {};
  return Boolean(overruled || deployers?.[pointer]) || declares(workload, pointer, value);
}

/** Nothing says any more which turndown it was, so each of them warns. The event is sent with the first warning. */
function addToStatuses(wants: Wants, snapshot: Snapshot, losses: readonly Notice[]): void {
  const policies = [...snapshot.policies.Turndown.values()].filter(({ deleting }) => !deleting);
  const told = new Set(policies.flatMap(({ status }) => status.warnings));
  for (const [index, policy] of policies.entries()) {
    const { warnings = [], notices = [], ...rest } = wants.statuses.get(policy) ?? {};
    const shown = new Set(capped([...losses.map(({ message }) => message), ...warnings]));
    const news = index === 0 ? losses.filter(({ message }) => shown.has(message) && !told.has(message)) : [];
    wants.status(policy, { ...rest, warnings: [...shown], notices: [...notices, ...news] });
  }
}
