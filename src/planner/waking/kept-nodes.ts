/** Only what can be brought back is taken away: a sleeping pod that could get no new node keeps room on one that exists. */

import { Groups } from '../../model/groups.js';
import { memo } from '../../model/memo.js';
import { keyOf } from '../../model/meta.js';
import { byName, compareText } from '../../model/order.js';
import type { Pod } from '../../model/pod.js';
import { standIn } from '../../model/pod.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeRef } from '../../model/wire.js';
import { volumesOf } from '../../scheduling/pod-volumes.js';
import { unknownInSpec } from '../../scheduling/unknown.js';
import type { Board } from '../cluster-state/cluster-state.js';
import type { Reason } from '../core/reason.js';
import type { Ruling } from '../policies/turndown/decision.js';
import { isAsleep, isReturning } from '../policies/turndown/sleepers.js';
import { podsOnWaking } from '../policies/turndown/waking-pods.js';
import type { Unit } from '../policies/turndown/workload-groups.js';
import type { Fleet } from '../pools/build.js';
import { hostPathClaimsOf } from '../storage/local-volumes.js';
import { NodeFinder } from '../storage/node-finder.js';
import { Regrowth } from './new-node-check.js';
import { NodeChoice } from './node-choice.js';

export interface KeptForWaking {
  readonly reason: Reason;
  /** The workloads, by `keyOf`. They are noted on the node, since their pods will not be there to show the need. */
  readonly sleepers: string[];
}

/** The nodes to keep, by name. The room that the sleepers will need stays taken on the board. */
export function keepNodesForWaking(
  rulings: readonly Ruling[],
  fleet: Fleet,
  board: Board,
  snapshot: Snapshot,
): Map<string, KeptForWaking> {
  if (rulings.length === 0 || fleet.pools.length === 0) return new Map();
  const noted = new Groups<string>();
  for (const { name, record } of snapshot.nodes.values())
    for (const key of record?.sleepers ?? []) noted.add(key, name);
  const notedFor = ({ workload }: Unit): string[] => [...noted.get(keyOf(workload))];
  const absent = rulings.filter((ruling) => isSleeper(ruling) || isStarting(ruling.unit, notedFor(ruling.unit)));
  if (absent.length === 0) return new Map();
  const keeper = new NodeKeeper(fleet, board, snapshot);
  for (const ruling of absent.sort(byWorkload)) {
    if (ruling.unit.podMakers.length > 0) keeper.keepForTemplates(ruling, notedFor(ruling.unit));
    else keeper.keepForOwnPods(ruling.unit, notedFor(ruling.unit));
  }
  keeper.reserveRoom();
  return keeper.kept;
}

/** For a node that an earlier pass kept, when the pod that showed the exact cause has gone. */
const NO_NEW_NODE = 'could get no new node';

class NodeKeeper {
  readonly kept = new Map<string, KeptForWaking>();
  readonly #regrowth: Regrowth;
  readonly #needingRoom: { readonly pod: Pod; readonly unit: Unit; readonly obstacle: string }[] = [];
  readonly #choice: NodeChoice;

  constructor(
    fleet: Fleet,
    private readonly board: Board,
    private readonly snapshot: Snapshot,
  ) {
    this.#regrowth = new Regrowth(fleet.pools, snapshot);
    this.#choice = new NodeChoice(board, snapshot);
  }

  /** `noted` are the nodes that earlier passes kept for the workload. */
  keepForTemplates(ruling: Ruling, noted: readonly string[]): void {
    const { unit } = ruling;
    const homes = [...new Set([...unit.pods.flatMap(({ nodeName }) => nodeName ?? []), ...noted])];
    // Without claims of their own all replicas are alike, and one shows whether any needs a node kept.
    const isAlike = !unit.podMakers.some(({ claimSeries }) => claimSeries);
    const sample = this.#podsOf(unit, isAlike ? 1 : undefined);
    for (const pod of sample) this.#keepHomes(pod, unit, homes);
    if (!sample.some((pod) => this.#regrowth.obstacleTo(pod))) return;

    // Grow finds room for pods that are on their way back, so their nodes only need to stay.
    const needsRoom = isSleeper(ruling) && !isReturning(ruling);
    const running = new Set(isSleeper(ruling) ? [] : unit.pods.flatMap(({ name, nodeName }) => (nodeName ? name : [])));
    for (const pod of isAlike ? this.#podsOf(unit) : sample) {
      const obstacle = !running.has(pod.name) && this.#regrowth.obstacleTo(pod);
      if (!obstacle || (unknownInSpec(pod.shape) && homes.length > 0)) continue;
      if (needsRoom) this.#needingRoom.push({ pod, unit, obstacle });
      const site = needsRoom ? undefined : this.#choice.anyFor(pod, noted);
      if (site) this.#keep(site.node.name, unit, obstacle);
    }
    if (!needsRoom) for (const name of noted) this.#keep(name, unit, NO_NEW_NODE);
  }

  /** An operator that makes its own pods has no template, so only those pods can tell what it needs. */
  keepForOwnPods(unit: Unit, noted: readonly string[]): void {
    for (const pod of unit.pods) {
      if (pod.nodeName === undefined) continue;
      const obstacle = this.#regrowth.obstacleTo(pod);
      if (obstacle) this.#keep(pod.nodeName, unit, obstacle);
      else this.#keepHomes(pod, unit, [pod.nodeName]);
    }
    for (const name of noted) this.#keep(name, unit, NO_NEW_NODE);
  }

  /** Pods that have only one node to go to come first, so that those with a choice do not take their room. */
  reserveRoom(): void {
    const finder = new NodeFinder(this.snapshot);
    const namesNode = (pod: Pod): boolean =>
      finder.namedByTemplate(pod).length > 0 ||
      volumesOf(pod, this.snapshot).some(
        ({ nodeTerms }) => finder.namedByVolume({ nodeTerms, local: false }).length > 0,
      );
    const keyed = this.#needingRoom.map((each) => ({ ...each, isTied: namesNode(each.pod) }));
    for (const { pod, unit, obstacle } of keyed.sort((a, b) => Number(b.isTied) - Number(a.isTied))) {
      const site = this.#choice.reserveRoomFor(pod);
      if (site) this.#keep(site.node.name, unit, obstacle);
    }
  }

  /** A CronJob has no replicas, but its next run needs a node as well. */
  #podsOf(unit: Unit, most?: number): Pod[] {
    const { workload } = unit;
    if (workload.kind !== 'CronJob.batch') return podsOnWaking(unit, this.snapshot, most);
    return workload.template ? [standIn(workload, workload.template, 0)] : [];
  }

  /** Keeps the nodes that the workload ran on, where nothing else tells which nodes would suit its pod. */
  #keepHomes(pod: Pod, unit: Unit, homes: readonly string[]): void {
    const { board, snapshot } = this;
    const [hostPath] = hostPathClaimsOf(pod, snapshot);
    const unjudged = unknownInSpec(pod.shape) && this.#regrowth.obstacleTo(pod);
    const anywhere =
      hostPath === undefined ? unjudged : `keeps the data of claim ${hostPath} in a directory of its node`;
    for (const name of homes) {
      const node = board.trial.nodes.get(name);
      if (!node) continue;
      const obstacle =
        anywhere || (!this.#regrowth.obstacleTo(pod) && this.#regrowth.obstacleOnPlatformOf(node.labels, pod));
      if (obstacle && (anywhere || this.#choice.testFor(pod)(board.siteOf(node)))) this.#keep(name, unit, obstacle);
    }
  }

  #keep(name: string, { workload }: Unit, obstacle: string): void {
    const message = `${describeRef(workload)} needs it to wake: its pod ${obstacle}`;
    const { sleepers } = memo(this.kept, name, () => ({ reason: { code: 'Pinned' as const, message }, sleepers: [] }));
    if (!sleepers.includes(keyOf(workload))) sleepers.push(keyOf(workload));
  }
}

function isSleeper({ state, unit }: Ruling): boolean {
  return state === 'Sleep' || isAsleep(unit);
}

/** A StatefulSet makes each pod only once the one before is Ready, so the later ones need their nodes for a while. */
function isStarting(unit: Unit, noted: readonly string[]): boolean {
  if (unit.workload.kind === 'CronJob.batch') return false;
  if (noted.length === 0 && !unit.podMakers.some(({ claimSeries }) => claimSeries)) return false;
  const wanted = unit.workload.replicas ?? Math.max(1, noted.length);
  return unit.pods.filter(({ nodeName }) => nodeName !== undefined).length < wanted;
}

function byWorkload(a: Ruling, b: Ruling): number {
  return compareText(a.unit.workload.namespace, b.unit.workload.namespace) || byName(a.unit.workload, b.unit.workload);
}
