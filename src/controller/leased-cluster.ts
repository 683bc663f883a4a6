import type { Cluster } from '../model/cluster.js';
import { refuseUnlessLeading } from '../model/leading.js';
import type { Guard } from './gates.js';

/** Refuses writes once the lease is lost, as the cloud clients do. The Cluster API and Karpenter providers use this. */
export function leasedCluster(cluster: Cluster, guard: Pick<Guard, 'mayWrite'>): Cluster {
  const ifLeading = async <T>(write: () => Promise<T>): Promise<T> => {
    refuseUnlessLeading(() => guard.mayWrite());
    return write();
  };
  return {
    get: (ref) => cluster.get(ref),
    list: (kind, filter) => cluster.list(kind, filter),
    create: (object) => ifLeading(() => cluster.create(object)),
    patch: (ref, patch, subresource) => ifLeading(() => cluster.patch(ref, patch, subresource)),
    dryRunPatch: (ref, patch) => cluster.dryRunPatch(ref, patch),
    delete: (ref, uid) => ifLeading(() => cluster.delete(ref, uid)),
    evict: (pod, uid) => ifLeading(() => cluster.evict(pod, uid)),
  };
}
