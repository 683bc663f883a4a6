import type { KubeObject } from '../../src/model/wire.js';
import { deployment } from '../../test/support/objects.js';
import type { Api } from '../api.js';
import { isReady, NODE, POD, type Pod } from '../kinds.js';
import type { Lab } from '../lab.js';
import type { Actor } from '../world.js';
import { isOwnedBy, type OperatorOptions, reconcileEach, runOperator, selectorOf } from './operator.js';
import {
  ALERTMANAGER,
  INPUT_HASH,
  type Monitor,
  monitorCrds,
  PROMETHEUS,
  podLabelsOf,
  STATEFUL_SET,
  shardsOf,
  statefulSetFor,
} from './prometheus-objects.js';

export const PROMETHEUS_OPERATOR = deployment('monitoring/prometheus-operator', {
  labels: { 'app.kubernetes.io/name': 'prometheus-operator' },
});

const KUBELETS = { apiVersion: 'v1', kind: 'Endpoints', metadata: { namespace: 'kube-system', name: 'kubelet' } };
const AS_OPERATOR = '?fieldManager=PrometheusOperator';

type Endpoints = KubeObject & { subsets?: { addresses?: { targetRef: { name: string } }[] }[] };

/** Runs until the lab is reset. It writes as the user `autoscaler`. */
export async function startPrometheusOperator(lab: Lab, options: OperatorOptions = {}): Promise<void> {
  await lab.apply(monitorCrds());
  await runOperator(lab, options.deployment ?? PROMETHEUS_OPERATOR, new PrometheusOperator(lab.apiAs('autoscaler')));
}

/** The nodes in the kubelet Endpoints, which tell Prometheus what to scrape. */
export async function scrapedNodes(api: Api): Promise<string[]> {
  const endpoints = await api.get<Endpoints>(KUBELETS);
  return (endpoints?.subsets?.[0]?.addresses ?? []).map(({ targetRef }) => targetRef.name).sort();
}

/** A stand-in for the Prometheus operator: StatefulSets, status and the kubelet Endpoints. It writes no configuration. */
class PrometheusOperator implements Actor {
  /** The last status written to each object, by UID. */
  readonly #reported = new Map<string | undefined, string>();

  constructor(private readonly api: Api) {}

  async step(): Promise<void> {
    await this.#listKubelets();
    const monitors = await Promise.all([PROMETHEUS, ALERTMANAGER].map((type) => this.api.list<Monitor>(type)));
    const statefulSets = await this.api.list(STATEFUL_SET);
    const pods = await this.api.list<Pod>(POD, 'labelSelector=app.kubernetes.io/managed-by=prometheus-operator');
    await reconcileEach(monitors.flat(), async (monitor) => {
      if (monitor.metadata.deletionTimestamp) return;
      const owned = statefulSets.filter((each) => isOwnedBy(each, monitor));
      if (!monitor.spec?.paused) await this.#reconcile(monitor, owned);
      await this.#report(
        monitor,
        pods.filter((pod) => owned.some((each) => isOwnedBy(pod, each))),
      );
    });
  }

  async #reconcile(monitor: Monitor, owned: readonly KubeObject[]): Promise<void> {
    const surplus = new Set(owned);
    for (const shard of shardsOf(monitor)) {
      const { name, namespace } = statefulSetFor(monitor, shard).metadata;
      const existing = owned.find(({ metadata }) => metadata.name === name);
      const wanted = statefulSetFor(monitor, shard, existing);
      if (!existing) {
        await this.api.send('POST', (await this.api.collectionPath(STATEFUL_SET, namespace)) + AS_OPERATOR, wanted);
        continue;
      }
      surplus.delete(existing);
      const current = existing.metadata.annotations?.[INPUT_HASH] === wanted.metadata.annotations?.[INPUT_HASH];
      if (current || existing.metadata.deletionTimestamp) continue;
      await this.api.send('PUT', (await this.api.path(wanted)) + AS_OPERATOR, wanted);
    }
    for (const each of surplus) {
      if (!each.metadata.deletionTimestamp) await this.api.delete(each, { propagationPolicy: 'Foreground' });
    }
  }

  /** A resource with no replicas counts as available, as it does upstream. */
  async #report(monitor: Monitor, pods: readonly Pod[]): Promise<void> {
    const { uid, generation: observedGeneration } = monitor.metadata;
    const ready = pods.filter(isReady).length;
    const wanted = (monitor.spec?.replicas ?? 1) * shardsOf(monitor).length;
    const shortfall = ready === 0 ? 'False' : 'Degraded';
    const status = {
      paused: monitor.spec?.paused ?? false,
      selector: selectorOf(podLabelsOf(monitor)),
      shards: monitor.kind === PROMETHEUS.kind ? (monitor.spec?.shards ?? 1) : undefined,
      replicas: pods.length,
      updatedReplicas: pods.length,
      availableReplicas: ready,
      unavailableReplicas: pods.length - ready,
      conditions: [
        { type: 'Available', status: ready >= wanted ? 'True' : shortfall, observedGeneration },
        { type: 'Reconciled', status: 'True', observedGeneration },
      ],
    };
    if (this.#reported.get(uid) === JSON.stringify(status)) return;
    await this.api.patch(monitor, { status }, 'status');
    this.#reported.set(uid, JSON.stringify(status));
  }

  async #listKubelets(): Promise<void> {
    const names = (await this.api.list(NODE)).map(({ metadata }) => metadata.name).sort();
    if (names.length === 0 || `${names}` === `${await scrapedNodes(this.api)}`) return;
    // The lab's nodes have no addresses, so these come from a range that is reserved for documentation.
    const addresses = names.map((name, index) => ({
      ip: `2001:db8::${(index + 1).toString(16)}`,
      targetRef: { kind: 'Node', name },
    }));
    await this.api.apply({ ...KUBELETS, subsets: [{ addresses, ports: [{ name: 'https-metrics', port: 10250 }] }] });
  }
}
