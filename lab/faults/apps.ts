import type { KubeObject } from '../../src/model/wire.js';
import { deployment, type StatefulSetOptions } from '../../test/support/objects.js';
import { INTENDED } from './readers.js';

/** For pods that Kubernetes itself must not delete when their node goes silent. */
export const TOLERATES_UNREACHABLE = { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' };

/** A workload that is labelled with the replica count that its owner wants. */
export function app(id: string, replicas: number, options: StatefulSetOptions, build = deployment): KubeObject {
  const metadata = { labels: { [INTENDED]: `${replicas}` } };
  return build(id, { replicas, metadata, readyAfter: 0.4, terminateAfter: 0.2, gracePeriod: 1, ...options });
}
