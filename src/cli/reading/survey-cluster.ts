import type { ApiCluster } from '../../kube/api-cluster.js';
import { isClusterFault } from '../../model/cluster.js';
import type { GroupKind, KubeObject } from '../../model/wire.js';
import { AUTOSCALER_STATUS, SURVEYED_KINDS } from '../../setup/survey.js';

/** Lists the kinds that a `Survey` needs, and `extraKinds`. Returns the kinds that the user may not list. */
export async function surveyCluster(
  cluster: ApiCluster,
  extraKinds: readonly GroupKind[],
  put: (object: KubeObject) => void,
): Promise<GroupKind[]> {
  const forbidden: GroupKind[] = [];
  for (const kind of [...SURVEYED_KINDS, ...extraKinds]) {
    try {
      for await (const { items } of cluster.pages(kind)) items.forEach(put);
    } catch (error) {
      if (isClusterFault(error, 'Forbidden')) forbidden.push(kind);
      else if (!isClusterFault(error, 'NotServed')) throw error;
    }
  }
  try {
    const status = await cluster.get(AUTOSCALER_STATUS);
    if (status) put(status);
  } catch (error) {
    // Cluster Autoscaler's status ConfigMap is optional, and the controller's ServiceAccount has no right to read it.
    if (!isClusterFault(error, 'Forbidden')) throw error;
  }
  return forbidden;
}
