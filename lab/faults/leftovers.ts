import type { KubeObject, Labels } from '../../src/model/wire.js';
import type { Node } from '../kinds.js';
import { describe, intendedReplicas, isPlaceholder, type Scaled } from './readers.js';

/** ebbtide's own keys, and those of other tools that nobody else in the scenario writes. */
const MARK =
  /(?<!lab[.-])ebbtide|do-not-disrupt|safe-to-evict|scale-down-disabled|descheduler|delete-machine|load-balancers/;
const CREATED_KINDS = ['Deployment', 'ReplicaSet', 'Pod', 'PodDisruptionBudget'];

/** What `restore` has failed to undo. `poolAnnotations` are those that each MachineDeployment began with. */
export function leftoversIn(objects: readonly KubeObject[], poolAnnotations: ReadonlyMap<string, Labels>): string[] {
  return objects.flatMap((object) =>
    [...leftoversOn(object, poolAnnotations)].map((leftover) => `${describe(object)} ${leftover}`),
  );
}

function* leftoversOn(object: KubeObject, poolAnnotations: ReadonlyMap<string, Labels>): Generator<string> {
  const { name, annotations = {}, labels = {}, finalizers = [] } = object.metadata;
  const taints = (object as Node).spec?.taints?.map(({ key }) => key) ?? [];
  for (const key of [...Object.keys(annotations), ...Object.keys(labels), ...finalizers, ...taints]) {
    if (MARK.test(key)) yield `still has ${key}${key in annotations ? `: ${annotations[key]}` : ''}`;
  }
  if (isPlaceholder(object) && CREATED_KINDS.includes(object.kind)) yield 'still exists';

  const intended = intendedReplicas(object);
  const replicas = (object as Scaled).spec?.replicas;
  if (intended !== undefined && replicas !== intended) {
    yield `has ${replicas} replicas, not ${intended}`;
  }
  if (object.kind !== 'MachineDeployment') return;
  for (const [key, value] of Object.entries(poolAnnotations.get(name) ?? {})) {
    if (annotations[key] !== value) yield `has ${key}: ${annotations[key]}, not ${value}`;
  }
}
