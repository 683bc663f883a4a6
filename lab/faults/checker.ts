import type { KubeObject } from '../../src/model/wire.js';
import { DELETE_MACHINE, type Machine } from '../cluster-api/objects.js';
import { isReady, isWorkload, type Pod } from '../kinds.js';
import { DataLossChecker } from './data-loss.js';
import type { Change } from './history.js';
import {
  appOf,
  type Deploy,
  describe,
  ends,
  intendedReplicas,
  isLive,
  isPlaceholder,
  isUnreachable,
  type Report,
  type Scaled,
  track,
  wasEvicted,
} from './readers.js';
import { ReplicaCountChecker } from './replica-counts.js';
import { WakeChecker } from './waking.js';

/** What the scenario's policies guarantee, restated so that the checker need not parse them. */
export interface Invariants {
  readonly protectedNamespace: string;
  /** Namespaces whose workloads never sleep. */
  readonly awakeNamespaces: readonly string[];
  /** By the name of the MachineDeployment. */
  readonly minNodes: Readonly<Record<string, number>>;
  /** Whether a write seen at this instant may be a turndown's. */
  mayBeDown(at: number): boolean;
}

type Pdb = KubeObject<{ readonly maxUnavailable?: number }>;

/** Checks every write against the cluster as it was at that very write. It shares no code with the planner. */
export class Checker {
  readonly violations: string[] = [];
  readonly #report: Report = ({ at }, text) => this.violations.push(`${new Date(at).toISOString()} ${text}`);
  readonly #pods = new Map<string, Pod>();
  readonly #workloads = new Map<string, Scaled>();
  readonly #pdbs = new Map<string, Pdb>();
  /** For each workload, how many of its evicted pods have no Ready successor yet. */
  readonly #down = new Map<string, number>();
  readonly #unreachable = new Map<string, true>();
  readonly #removedNodes = new Set<string | undefined>();
  /** Pods that a scheduler which lags has bound to a node that was already removed. */
  readonly #misplaced = new Set<string | undefined>();
  readonly #replicaCounts = new ReplicaCountChecker(this.#report);
  readonly #dataLoss = new DataLossChecker(this.#report);
  readonly waking = new WakeChecker(this.#workloads, (app) => this.#readyPodsOf(app), this.#report);

  constructor(private readonly invariants: Invariants) {}

  see(change: Change): void {
    const object = change.after ?? change.before;
    if (object?.kind === 'Pod') this.#seePod(object as Pod, change);
    if (object?.kind === 'Deployment' || object?.kind === 'StatefulSet') this.#seeWorkload(object as Scaled, change);
    if (object?.kind === 'PodDisruptionBudget') track(this.#pdbs, appOf(object), change.after as Pdb);
    if (object?.kind === 'Node')
      track(this.#unreachable, object.metadata.name, isUnreachable(change.after) || undefined);
    if (object?.kind === 'Machine' && ends(change)) this.#seeRemoval(object as Machine, change);
    if (object?.kind === 'MachineDeployment') this.#seeResize(change);
    this.#replicaCounts.see(change);
    this.#dataLoss.see(change);
    this.waking.see(change.at, this.invariants.mayBeDown(change.at));
  }

  seeDeploy(deploy: Deploy): void {
    const { command, state, error } = deploy;
    if (error !== undefined) this.#report(deploy, `${command} failed while its workload was ${state}: ${error}`);
  }

  #seePod(pod: Pod, change: Change): void {
    const { before, after } = change as { before?: Pod; after?: Pod };
    const app = appOf(pod);
    track(this.#pods, describe(pod), after);
    const isProtected = pod.metadata.namespace === this.invariants.protectedNamespace && this.#workloads.has(app);
    if (!before?.spec?.nodeName && this.#removedNodes.has(pod.spec?.nodeName)) this.#misplaced.add(pod.metadata.uid);
    if (ends(change) && isProtected && !this.#wasEndedByKubernetes(pod)) {
      const how = `${wasEvicted(pod) ? 'evicted' : 'deleted'} while ${pod.status?.phase} on ${pod.spec?.nodeName}`;
      this.#report(change, `protected ${describe(pod)} was moved: ${how}`);
    }

    const wasReady = before !== undefined && isReady(before);
    if (after && isReady(after) && !wasReady) this.#count(app, -1);
    if (!wasReady || !ends(change) || !wasEvicted(pod) || isPlaceholder(pod)) return;
    const down = this.#count(app, 1);
    const pdb = this.#pdbs.get(app);
    if (down <= (pdb?.spec?.maxUnavailable ?? 1)) return;
    this.#report(change, `${app} had ${down} evicted pods down, ${pdb ? 'against its' : 'and has no'} budget`);
  }

  #wasEndedByKubernetes(ended: Pod): boolean {
    return !wasEvicted(ended) && (this.#misplaced.has(ended.metadata.uid) || this.#wasSurplus(ended));
  }

  /** A ReplicaSet that loses the reply to a creation makes a second pod, and then deletes one of the two itself. */
  #wasSurplus(pod: Pod): boolean {
    const left = [...this.#pods.values()].filter((other) => appOf(other) === appOf(pod) && isLive(other)).length;
    return left >= (this.#workloads.get(appOf(pod))?.spec?.replicas || 1);
  }

  /**
   * Updates and returns how many of the workload's evicted pods are still down. That is capped at the Ready pods that
   * the workload lacks, since it may have been scaled down meanwhile.
   */
  #count(app: string, step: number): number {
    const lacking = (this.#workloads.get(app)?.spec?.replicas ?? 0) - this.#readyPodsOf(app);
    const down = Math.max(0, Math.min(lacking, (this.#down.get(app) ?? 0) + step));
    track(this.#down, app, down || undefined);
    return down;
  }

  #readyPodsOf(app: string): number {
    return [...this.#pods.values()].filter((pod) => appOf(pod) === app && isReady(pod)).length;
  }

  #seeWorkload(workload: Scaled, change: Change): void {
    const { before, after } = change as { before?: Scaled; after?: Scaled };
    track(this.#workloads, appOf(workload), isLive(after) ? after : undefined);
    this.#count(appOf(workload), 0);
    const intended = intendedReplicas(workload);
    const replicas = workload.spec?.replicas;
    if (!after || intended === undefined || replicas === intended) return;

    const maySleep =
      this.invariants.mayBeDown(change.at) &&
      !this.invariants.awakeNamespaces.includes(workload.metadata.namespace ?? '');
    if (before?.spec?.replicas !== replicas && !maySleep) {
      this.#report(change, `${describe(workload)} was put to sleep when it should be awake`);
    }
  }

  #seeRemoval(machine: Machine, change: Change): void {
    const node = machine.status?.nodeRef?.name;
    if (!node) return;
    this.#removedNodes.add(node);
    // A deleted pod on an unreachable node has not been told to stop, so it may well be running.
    const runs = (pod: Pod): boolean => isLive(pod) || this.#unreachable.has(node);
    const busy = [...this.#pods.values()].find(
      (pod) => pod.spec?.nodeName === node && runs(pod) && isWorkload(pod) && !isPlaceholder(pod),
    );
    if (busy) this.#report(change, `node ${node} was removed while it ran ${describe(busy)}`);
    if (machine.metadata.annotations?.[DELETE_MACHINE] === undefined) {
      this.#report(change, `node ${node} was removed without being named: its pool was shrunk too far`);
    }
  }

  #seeResize(change: Change): void {
    const { before, after } = change as { before?: Scaled; after?: Scaled };
    const size = after?.spec?.replicas ?? 0;
    const min = this.invariants.minNodes[after?.metadata.name ?? ''] ?? 0;
    if (size < (before?.spec?.replicas ?? 0) && size < min && !this.invariants.mayBeDown(change.at)) {
      this.#report(change, `pool ${after?.metadata.name} was shrunk to ${size}, below its minimum of ${min}`);
    }
  }
}
