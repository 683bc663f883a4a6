import { keyOf, reduceMeta } from '../../model/meta.js';
import type { Pod } from '../../model/pod.js';
import { groupKindOf, type KubeObject, type ObjectRef, type OwnerReference, refOf } from '../../model/wire.js';
import type { ApiWorkload } from '../kinds.js';
import type { Actor, Change, WorldView } from './actor.js';

/** The controllers of Deployments, ReplicaSets and StatefulSets, and the garbage collector. */
export class Workloads implements Actor {
  readonly #stale = new Map<string, ObjectRef>();
  readonly #goneOwners = new Set<string>();
  /** By UID: the template that each Deployment's pods were made from. */
  readonly #templates = new Map<string | undefined, string>();
  #serial = 0;

  constructor(private readonly world: WorldView) {}

  observe({ kind, object, gone }: Change): void {
    if (gone && kind !== 'Pod' && kind !== 'Node') this.#goneOwners.add(keyOf(refOf(object)));
    if (kind.endsWith('.apps')) this.#enqueue(refOf(object));
    const owner = object.metadata.ownerReferences && reduceMeta(object).owner;
    if (owner) this.#enqueue(owner);
  }

  act(): void {
    if (this.#goneOwners.size > 0) this.#collectGarbage();
    for (const [key, ref] of this.#stale) {
      this.#stale.delete(key);
      const workload = this.world.cluster.find<ApiWorkload>(ref);
      if (!workload?.spec?.template || workload.metadata.deletionTimestamp) continue;
      if (ref.kind === 'Deployment.apps') this.#keepReplicaSet(workload);
      else if (ref.kind === 'ReplicaSet.apps') this.#keepReplicas(workload);
      else if (ref.kind === 'StatefulSet.apps') this.#keepOrdinals(workload);
    }
  }

  #enqueue(ref: ObjectRef): void {
    this.#stale.set(keyOf(ref), ref);
  }

  #collectGarbage(): void {
    const owners = new Set(this.#goneOwners);
    this.#goneOwners.clear();
    for (const object of this.world.cluster.everything()) {
      const { namespace, ownerReferences = [] } = object.metadata;
      const isGone = (owner: OwnerReference): boolean =>
        [namespace, ''].some((scope) =>
          owners.has(keyOf({ kind: groupKindOf(owner), namespace: scope, name: owner.name })),
        );
      if (ownerReferences.some(isGone)) this.world.cluster.terminate(refOf(object));
    }
  }

  /** A new template replaces every pod at once: there is no rolling update. */
  #keepReplicaSet(deployment: ApiWorkload): void {
    const { cluster, store } = this.world;
    const { name, namespace, uid } = deployment.metadata;
    const { replicas = 1, template } = deployment.spec ?? {};
    const written = JSON.stringify(template);
    const isRewritten = (this.#templates.get(uid) ?? written) !== written;
    this.#templates.set(uid, written);
    const [current] = [...store.workloadsOwnedBy(refOf(deployment))].sort(
      (a, b) => (b.replicas ?? 0) - (a.replicas ?? 0),
    );
    if (current && isRewritten) cluster.terminate(current);
    else if (current) cluster.update(current, { spec: { replicas } });
    else {
      const ownerReferences = [controllerReference(deployment)];
      const metadata = {
        name: `${name}-${++this.#serial}`,
        namespace,
        labels: template?.metadata?.labels,
        ownerReferences,
      };
      cluster.add({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata, spec: { replicas, template } });
    }
  }

  #keepReplicas(set: ApiWorkload): void {
    const { cluster, store } = this.world;
    const wanted = set.spec?.replicas ?? 1;
    const live = [...store.podsOwnedBy(refOf(set))].filter((pod) => !pod.deleting);
    for (const pod of live.sort(mostWorthKeeping).slice(wanted)) cluster.terminate(pod);
    for (let count = live.length; count < wanted; ) {
      const pod = podOf(set, `${set.metadata.name}-${++this.#serial}`);
      if (cluster.find(refOf(pod))) continue;
      cluster.add(pod);
      count++;
    }
  }

  /** A pod is made again only once its predecessor of the same name has gone. */
  #keepOrdinals(set: ApiWorkload): void {
    const { cluster, store } = this.world;
    const { name, namespace } = set.metadata;
    const names = new Set(Array.from({ length: set.spec?.replicas ?? 1 }, (_, ordinal) => `${name}-${ordinal}`));
    for (const pod of [...store.podsOwnedBy(refOf(set))]) if (!names.has(pod.name)) cluster.terminate(pod);
    for (const name of names) if (!cluster.find({ kind: 'Pod', namespace, name })) cluster.add(podOf(set, name));
  }
}

function mostWorthKeeping(a: Pod, b: Pod): number {
  return Number(!a.nodeName) - Number(!b.nodeName) || Number(b.ready) - Number(a.ready) || a.createdAt - b.createdAt;
}

function controllerReference({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true };
}

export function podOf(owner: ApiWorkload, name: string, nodeName?: string): KubeObject {
  const { metadata: { labels, annotations } = {}, spec } = owner.spec?.template ?? {};
  const { namespace } = owner.metadata;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace, labels, annotations, ownerReferences: [controllerReference(owner)] },
    spec: nodeName ? { ...spec, nodeName } : spec,
    status: { phase: 'Pending' },
  };
}
