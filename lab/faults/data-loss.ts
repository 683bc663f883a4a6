import type { KubeObject } from '../../src/model/wire.js';
import type { Machine } from '../cluster-api/objects.js';
import { type Attachment, isFinished, type Pod, type Requirement } from '../kinds.js';
import type { Change } from './history.js';
import { describe, ends, type Report, track, wasEvicted } from './readers.js';

type Volume = KubeObject<{
  readonly claimRef?: { readonly namespace: string; readonly name: string };
  readonly nodeAffinity?: {
    readonly required: { readonly nodeSelectorTerms: readonly { readonly matchExpressions?: Requirement[] }[] };
  };
}>;

/** Reports lost volumes and killed run-once pods. The simulated users delete neither, so any loss is a violation. */
export class DataLossChecker {
  readonly #volumes = new Map<string, Volume>();
  /** A node's `volumesAttached` would not do: a volume leaves that list when its detach begins. */
  readonly #attachments = new Map<string, Attachment>();

  constructor(private readonly report: Report) {}

  see(change: Change): void {
    const object = change.after ?? change.before;
    if (object?.kind === 'PersistentVolume') track(this.#volumes, object.metadata.name, change.after as Volume);
    if (object?.kind === 'VolumeAttachment') track(this.#attachments, object.metadata.name, change.after as Attachment);
    if (!object || !ends(change)) return;
    if (object.kind === 'PersistentVolumeClaim') this.report(change, `${describe(object)} was deleted`);
    if (object.kind === 'Pod') this.#seeEnd(object as Pod, change);
    if (object.kind === 'Machine') this.#seeRemoval(object as Machine, change);
  }

  #seeEnd(pod: Pod, change: Change): void {
    if (pod.spec?.restartPolicy !== 'Never' || isFinished(pod)) return;
    const how = `${wasEvicted(pod) ? 'evicted' : 'deleted'} while ${pod.status?.phase} on ${pod.spec.nodeName}`;
    this.report(change, `the run of ${describe(pod)} was killed: ${how}`);
  }

  #seeRemoval(machine: Machine, change: Change): void {
    const node = machine.status?.nodeRef?.name;
    if (!node) return;
    for (const { spec } of this.#volumes.values()) {
      const requirements = spec?.nodeAffinity?.required.nodeSelectorTerms.flatMap(
        (term) => term.matchExpressions ?? [],
      );
      if (!spec?.claimRef || !requirements?.some(({ values }) => values?.includes(node))) continue;
      const { namespace, name } = spec.claimRef;
      this.report(change, `node ${node} was removed with the local volume of claim ${namespace}/${name}`);
    }
    for (const { spec } of this.#attachments.values()) {
      if (spec?.nodeName !== node) continue;
      this.report(change, `node ${node} was removed with volume ${spec.source.persistentVolumeName} still attached`);
    }
  }
}
