import type { Clock } from '../model/clock.js';
import type { Cluster } from '../model/cluster.js';

export interface ProviderContext {
  readonly cluster: Cluster;
  /** The only source of credentials and endpoints. A policy can name neither. */
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly clock: Clock;
  /** Whether this process is still the leader. It is checked before each request that changes anything in a cloud. */
  readonly mayWrite?: () => boolean;
}
