import type { KubeObject, Labels } from '../../src/model/wire.js';
import type { Api } from '../api.js';
import { isReady, POD, type Pod } from '../kinds.js';
import type { Lab } from '../lab.js';
import type { Actor } from '../world.js';

const TICK = 200;

export interface OperatorOptions {
  /** Replaces the operator's own Deployment, for example to give it another name or a node selector. */
  readonly deployment?: KubeObject;
}

/**
 * Applies an operator's Deployment, and steps the operator only while that has a Ready pod, so it needs a node.
 * Without a pod it forgets what it held in memory, as a process does. It runs until the lab is reset.
 */
export async function runOperator(lab: Lab, deployment: KubeObject, operator: Actor): Promise<void> {
  await lab.apply(deployment);
  lab.run(
    {
      async step() {
        if (await hasReadyPod(lab.api, deployment)) await operator.step();
        else operator.reset?.();
      },
    },
    TICK,
  );
}

/** Reconciles each object by itself, so that one that keeps failing does not hold up the others. */
export async function reconcileEach<T>(objects: readonly T[], reconcile: (object: T) => Promise<void>): Promise<void> {
  for (const result of await Promise.allSettled(objects.map(reconcile))) {
    if (result.status === 'rejected') throw result.reason;
  }
}

export const isOwnedBy = (object: KubeObject, owner: KubeObject): boolean =>
  object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;

export const selectorOf = (labels: Labels): string =>
  Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');

export async function hasReadyPod(api: Api, deployment: KubeObject): Promise<boolean> {
  const { selector } = deployment.spec as { selector: { matchLabels: Labels } };
  const query = new URLSearchParams({
    labelSelector: selectorOf(selector.matchLabels),
    fieldSelector: `metadata.namespace=${deployment.metadata.namespace}`,
  });
  return (await api.list<Pod>(POD, `${query}`)).some(isReady);
}
