import type { Node } from '../kinds.js';
import type { Kubelets } from '../kubelets.js';
import type { Actor, World } from '../world.js';

/** In seconds, as a real kubelet's. */
const USUAL_INTERVAL = 10;

/** Renews the node leases. It is an actor of its own, so that a burst of pod updates cannot delay it. */
export class Heartbeats implements Actor {
  readonly #renewedAt = new Map<string | undefined, number>();
  readonly #interval: number;

  constructor(
    private readonly world: World,
    private readonly kubelets: Kubelets,
    nodeMonitorGrace: number,
  ) {
    this.#interval = Math.min(USUAL_INTERVAL, nodeMonitorGrace / 8) * 1000;
  }

  async step(): Promise<void> {
    const isDue = ({ metadata }: Node) =>
      !this.kubelets.isSilent(metadata.name) && Date.now() - (this.#renewedAt.get(metadata.uid) ?? 0) >= this.#interval;
    await Promise.all(
      this.world.nodes
        .all()
        .filter(isDue)
        .map((node) => this.#renew(node)),
    );
  }

  async #renew({ apiVersion, kind, metadata: { name, uid = '' } }: Node): Promise<void> {
    // A Lease takes its times in microseconds.
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    await this.world.api.apply({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name, namespace: 'kube-node-lease', ownerReferences: [{ apiVersion, kind, name, uid }] },
      spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime },
    });
    this.#renewedAt.set(uid, Date.now());
  }
}
