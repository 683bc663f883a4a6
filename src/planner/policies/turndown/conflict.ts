import type { Workload } from '../../../model/workload.js';
import { isDeployTool } from '../../../model/writers.js';
import { fieldValue, type SleepField } from './sleep-field.js';

/** Once may be a deployment that happened to land at night. This often, something is doing it on purpose. */
export const FIGHT = 3;

/** Whether something has moved the lever since ebbtide pulled it. */
export function isReversed(workload: Workload, { pointer }: SleepField): boolean {
  const owned = workload.record?.fields?.[pointer];
  return owned !== undefined && owned.set !== fieldValue(workload, pointer);
}

/**
 * How often in a row it has been scaled back up in this window, the present time included. It stops counting at
 * `FIGHT`. A deploy starts the count again: that is any run of Helm or `kubectl apply`, and any write of a new spec.
 */
export function reversalsOf(workload: Workload, sleepField: SleepField, now: number): number {
  const noted = workload.record?.sleep?.reversals;
  const earlier = noted && now < (noted.until ?? Infinity) ? noted.count : 0;
  if (!isReversed(workload, sleepField)) return earlier;
  const { deployers, revision } = workload.writers ?? {};
  if (isDeployTool(deployers?.[sleepField.pointer]?.manager ?? '')) return 0;
  const isNewSpec = revision !== undefined && noted?.revision !== undefined && revision !== noted.revision;
  return isNewSpec ? 1 : Math.min(FIGHT, earlier + 1);
}

/** Who is likely to be scaling it back up, and the setting that stops them. */
export function describeFight({ kind, labels, annotations, writers }: Workload, { pointer }: SleepField): string {
  const [bare, ...group] = kind.split('.');
  const argo =
    `in the Application, set spec.ignoreDifferences: [{group: ${group.join('.')}, kind: ${bare}, jsonPointers: [${pointer}]}] ` +
    'and add RespectIgnoreDifferences=true to spec.syncPolicy.syncOptions';
  const flux = `remove ${pointer} from the manifest in Git`;
  const release = labels['helm.toolkit.fluxcd.io/name'];
  if (release) {
    return `Flux keeps scaling it back up; in HelmRelease ${release}, set spec.driftDetection.ignore: [{paths: [${pointer}], target: {kind: ${bare}}}]`;
  }
  if ('kustomize.toolkit.fluxcd.io/name' in labels) return `Flux keeps scaling it back up; ${flux}`;
  if (
    writers?.tool === 'ArgoCD' ||
    'argocd.argoproj.io/tracking-id' in annotations ||
    'argocd.argoproj.io/instance' in labels
  ) {
    return `Argo CD keeps scaling it back up; ${argo}`;
  }
  return `something keeps scaling it back up. If it is Argo CD: ${argo}. If it is Flux: ${flux}`;
}
