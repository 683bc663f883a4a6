import type { Pod } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Snapshot } from '../model/snapshot.js';
import { isEmptySelector } from './pod-query.js';
import { mountsClaims, volumesOf } from './pod-volumes.js';

/** A constraint of the pod that ebbtide cannot simulate, worded to follow the pod's name: `uses resource claims`. */
export function unknownConstraint(pod: Pod, snapshot: Snapshot): string | undefined {
  const { shape } = pod;
  const inSpec = unknownInSpec(shape);
  if (inSpec) return inSpec;
  if (shape.affinity && snapshot.namespaces.size === 0 && selectsNamespaces(pod)) {
    return 'selects namespaces by label, and no namespace was found';
  }
  return mountsClaims(pod) ? volumesOf(pod, snapshot).find(({ doubt }) => doubt)?.doubt : undefined;
}

/** The part of `unknownConstraint` that depends only on the pod's shape, and not on the cluster. */
export function unknownInSpec(shape: PodShape): string | undefined {
  if (shape.schedulerName) return `is placed by another scheduler, ${shape.schedulerName}`;
  if (shape.usesResourceClaims) return 'uses resource claims';
  if (shape.inSchedulingGroup) return 'belongs to a scheduling group';
  const comparing = shape.tolerations.find(({ operator }) => operator && operator !== 'Equal' && operator !== 'Exists');
  if (comparing) return `has a toleration with the operator ${comparing.operator}`;
  if (shape.inlineDisks.length > 0) return `attaches the disk of volume ${shape.inlineDisks[0]} without a claim`;
  return undefined;
}

function selectsNamespaces({ shape: { affinity } }: Pod): boolean {
  return [affinity?.podAffinity, affinity?.podAntiAffinity].some((rules) =>
    rules?.requiredDuringSchedulingIgnoredDuringExecution?.some(
      ({ namespaceSelector }) => namespaceSelector && !isEmptySelector(namespaceSelector),
    ),
  );
}
