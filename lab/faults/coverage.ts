import type { KubeObject } from '../../src/model/wire.js';
import { isProtected } from '../autoscalers/karpenter-objects.js';
import type { Machine } from '../cluster-api/objects.js';
import { isReady, type Node, type Pod } from '../kinds.js';
import type { Change } from './history.js';
import {
  appOf,
  type Deploy,
  EXCLUDED_FROM_LOAD_BALANCERS,
  ends,
  intendedReplicas,
  isPlaceholder,
  recordOf,
  type Scaled,
  wasEvicted,
} from './readers.js';

const FEATURES = [
  'nodes launched',
  'nodes steered',
  'nodes held for paid time',
  'nodes removed: Empty',
  'nodes removed: Underutilized',
  'nodes removed: Underweight',
  'nodes removed: Turndown',
  'nodes taken out of load balancers',
  'evictions under a budget',
  'evictions without a budget',
  'DaemonSet pods evicted',
  'volumes detached',
  'runs finished',
  'workloads put to sleep',
  'workloads woken',
  'helm upgrade, awake',
  'helm upgrade, asleep',
  'helm rollback, awake',
  'helm rollback, asleep',
  'kubectl rollout undo, awake',
  'kubectl rollout undo, asleep',
  'pods protected',
  'Reservation pods started',
  'Headroom pods started',
] as const;

/** Counts what ebbtide did, from the cluster's history. A run in which it did nothing would prove nothing. */
export class Coverage {
  readonly counts = new Map<string, number>(FEATURES.map((feature) => [feature, 0]));
  readonly #withPdb = new Set<string>();
  readonly #removalReasons = new Map<string, string | undefined>();

  /** The features that have not been at work yet. */
  get unseen(): string[] {
    return FEATURES.filter((feature) => this.counts.get(feature) === 0);
  }

  see(change: Change): void {
    const object = change.after ?? change.before;
    if (!object) return;
    const growth = <T extends KubeObject>(measure: (object: T) => number | boolean | undefined): number =>
      change.before && change.after
        ? Number(measure(change.after as T) ?? 0) - Number(measure(change.before as T) ?? 0)
        : 0;

    if (object.kind === 'PodDisruptionBudget') this.#withPdb.add(appOf(object));
    if (object.kind === 'MachineDeployment') this.add('nodes launched', growth(replicasOf));
    if (object.kind === 'PoolPolicy') this.add('nodes held for paid time', growth(heldBy));
    if (object.kind === 'Node') {
      this.add('nodes steered', growth(isSteered));
      this.add('nodes taken out of load balancers', growth(isExcluded));
      this.#removalReasons.set(object.metadata.name, recordOf(object)?.removal?.reason);
    }
    if (object.kind === 'Machine' && ends(change)) {
      const reason = this.#removalReasons.get((object as Machine).status?.nodeRef?.name ?? '');
      this.add(reason ? `nodes removed: ${reason}` : 'launches withdrawn');
    }
    if (intendedReplicas(object) !== undefined) {
      this.add('workloads put to sleep', growth(isAsleep));
      this.add('workloads woken', -growth(isAsleep));
    }
    if (object.kind === 'VolumeAttachment' && !change.after) this.add('volumes detached');
    if (object.kind !== 'Pod') return;
    if (object.metadata.ownerReferences?.[0]?.kind === 'Pipeline') this.add('runs finished', growth(hasSucceeded));
    if (isPlaceholder(object)) {
      this.add(`${object.metadata.labels?.['ebbtide.dev/placeholder-kind']} pods started`, growth(isReady));
    } else if (ends(change) && wasEvicted(object as Pod)) {
      const isDaemon = object.metadata.ownerReferences?.[0]?.kind === 'DaemonSet';
      const budget = this.#withPdb.has(appOf(object)) ? 'under' : 'without';
      this.add(isDaemon ? 'DaemonSet pods evicted' : `evictions ${budget} a budget`);
    } else {
      this.add('pods protected', growth(isProtected));
    }
  }

  seeDeploy({ command, state }: Deploy): void {
    this.add(`${command}, ${state}`);
  }

  add(what: string, amount = 1): void {
    if (amount > 0) this.counts.set(what, (this.counts.get(what) ?? 0) + amount);
  }
}

const replicasOf = ({ spec }: Scaled) => spec?.replicas;
const isAsleep = ({ spec }: Scaled) => spec?.replicas === 0;
const heldBy = ({ status }: KubeObject<object, { held?: number }>) => status?.held;
const hasSucceeded = ({ status }: Pod) => status?.phase === 'Succeeded';
const isExcluded = ({ metadata }: Node) => metadata.labels?.[EXCLUDED_FROM_LOAD_BALANCERS] !== undefined;
const isSteered = ({ spec }: Node) => spec?.taints?.some(({ effect }) => effect === 'PreferNoSchedule');
