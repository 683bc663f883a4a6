import type { KubeObject } from '../../src/model/wire.js';
import type { Api } from '../api.js';
import { isActive, pausedReplicasOf, type ScaledObject, targetOf } from './keda-objects.js';

type Scale = KubeObject<{ readonly replicas?: number }>;

const scalePath = async (api: Api, scaled: ScaledObject) => `${await api.path(targetOf(scaled))}/scale`;

/** The target's count as its scale subresource gives it, which is not `spec.replicas` for every kind. */
export async function readScale(api: Api, scaled: ScaledObject): Promise<number> {
  return (await api.send<Scale>('GET', await scalePath(api, scaled))).spec?.replicas ?? 0;
}

/** KEDA's polling loop for one ScaledObject. It scales to and from zero, and leaves the rest to the HPA. */
export class ScaleLoop {
  #nextPoll = 0;
  #write: { readonly replicas: number; readonly at: number } | undefined;

  constructor(
    private readonly api: Api,
    /** The generation of the ScaledObject that it was started for. */
    readonly generation: number | undefined,
    private readonly writeDelay: number,
  ) {}

  get pendingWrite(): number | undefined {
    return this.#write?.replicas;
  }

  async step(scaled: ScaledObject): Promise<void> {
    if (!this.#write && Date.now() >= this.#nextPoll) await this.#poll(scaled);
    if (!this.#write || Date.now() < this.#write.at) return;
    const { replicas } = this.#write;
    this.#write = undefined;
    // KEDA fetches the scale again only for its version, so it overwrites a count that was set after it decided.
    const path = await scalePath(this.api, scaled);
    const scale = await this.api.send<Scale>('GET', path);
    await this.api.send('PUT', `${path}?fieldManager=keda`, { ...scale, spec: { replicas } });
  }

  async #poll(scaled: ScaledObject): Promise<void> {
    this.#nextPoll = Date.now() + (scaled.spec?.pollingInterval ?? 30) * 1000;
    const current = await readScale(this.api, scaled);
    const paused = pausedReplicasOf(scaled);
    const replicas = paused ?? wantedReplicas(scaled, current);
    if (replicas !== current) this.#write = { replicas, at: Date.now() + this.writeDelay };
    if (paused === undefined && isActive(scaled))
      await this.api.patch(scaled, { status: { lastActiveTime: new Date() } }, 'status');
  }
}

function wantedReplicas(scaled: ScaledObject, current: number): number {
  const { minReplicaCount = 0, cooldownPeriod = 300 } = scaled.spec ?? {};
  if (isActive(scaled)) return current === 0 ? Math.max(1, minReplicaCount) : current;
  if (minReplicaCount > 0) return Math.max(current, minReplicaCount);
  const lastActive = scaled.status?.lastActiveTime;
  return lastActive && Date.now() < Date.parse(lastActive) + cooldownPeriod * 1000 ? current : 0;
}
