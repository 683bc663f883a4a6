import { ClusterError, type ClusterFault, isClusterFault } from '../model/cluster.js';
import { ProviderError, type ProviderFault } from '../model/provider.js';

const ATTEMPTS = 5;

const FAULTS: Readonly<Record<ClusterFault, ProviderFault>> = {
  NotFound: 'NotFound',
  NotServed: 'NotFound',
  Conflict: 'Busy',
  Forbidden: 'Denied',
  Invalid: 'Denied',
  Throttled: 'Throttled',
  Unavailable: 'Unavailable',
};

/**
 * Runs one call of a provider whose pool is a Kubernetes object, and retries it on a conflict. Conflicts are common,
 * because the pool's controller often updates its status. `attempt` must begin by reading the pool.
 */
export async function onCluster<T>(attempt: () => Promise<T>): Promise<T> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (isClusterFault(error, 'Conflict') && attempts < ATTEMPTS) continue;
      throw error instanceof ClusterError
        ? new ProviderError(FAULTS[error.fault], error.message, { cause: error })
        : error;
    }
  }
}
