import type { Taint } from '../api/pod-spec.js';
import { HOSTNAME_LABEL } from '../model/names.js';
import type { Pod } from '../model/pod.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Resources } from '../model/resources.js';
import type { Snapshot } from '../model/snapshot.js';
import { type NodeInfo, type NodeTemplate, SchedulerCache } from './cache.js';
import { daemonPodsOf, SampleNodes } from './daemon-pods.js';
import { Framework } from './framework.js';
import { NodeList } from './node-list.js';
import { platformOf, platformRefusal } from './platform.js';
import { PreferredSpread } from './preferred-spread.js';
import type { Refusal } from './refusal.js';
import { SCORED_IN_FULL, selectNode } from './score.js';
import { ScoringClasses } from './scoring-class.js';
import { TopologyCounts } from './topology-counts.js';

export type { NodeInfo, NodeTemplate } from './cache.js';

/** How many top-ranked nodes are scored for pod affinity and spread, which the ranking leaves out. */
const SHORTLIST = 4;

interface Move {
  readonly pod: Pod;
  readonly from: NodeInfo | undefined;
  readonly to: NodeInfo | undefined;
}

/**
 * Simulates kube-scheduler on a snapshot, with checkpoints and rollback. It reads the snapshot lazily, so it must not
 * be used after the snapshot changes. It does not check whether a node is Ready; the caller does.
 */
export class SimulatedScheduler {
  readonly nodes: ReadonlyMap<string, NodeInfo>;
  readonly #cache: SchedulerCache;
  readonly #topologyCounts: TopologyCounts;
  readonly #framework: Framework;
  readonly #sampleNodes: SampleNodes;
  readonly #scoringClasses: ScoringClasses;
  readonly #lists = new WeakMap<readonly NodeInfo[], NodeList>();
  readonly #platforms = new Set<string>();
  readonly #preferredSpread: PreferredSpread;
  /** The nodes whose pods must stay as spread as they are, by name. */
  readonly #keepingSpread = new Map<string | undefined, NodeInfo>();
  /** Moves are kept as data, because a pass makes tens of thousands and a closure takes twice the memory. */
  readonly #undo: (Move | (() => void))[] = [];

  constructor(snapshot: Snapshot) {
    this.#cache = new SchedulerCache(snapshot);
    this.#topologyCounts = new TopologyCounts(this.#cache);
    this.#framework = new Framework(this.#cache, this.#topologyCounts);
    this.#preferredSpread = new PreferredSpread(snapshot, this.#topologyCounts);
    this.#sampleNodes = new SampleNodes(snapshot);
    this.#scoringClasses = new ScoringClasses(snapshot.settings);
    this.nodes = this.#cache.nodes;
    for (const node of this.nodes.values()) this.#platforms.add(platformOf(node));
  }

  /** The node comes with its own hostname label, and with the DaemonSet pods that would run on it. */
  addNode(name: string, template: NodeTemplate): NodeInfo {
    if (this.nodes.has(name)) throw new Error(`The simulated cluster already has a node named ${name}`);
    const { snapshot } = this.#cache;
    const sampleNode = this.#sampleNodes.like(template) ?? template.sampleNode;
    const { taints, allocatable, possibleZones } = template;
    // A spread that is followed by another key is several times slower, and a plan can add thousands of nodes.
    const labels = Object.assign({}, template.labels, { [HOSTNAME_LABEL]: name });
    const node = this.#cache.add(name, { labels, taints, allocatable, possibleZones }, sampleNode);
    this.#platforms.add(platformOf(node));
    this.#topologyCounts.countNode(node, 1);
    this.#undo.push(() => {
      this.#topologyCounts.countNode(node, -1);
      this.#cache.nodes.delete(name);
    });
    for (const pod of daemonPodsOf(node, sampleNode, snapshot)) this.bind(pod, node);
    return node;
  }

  setTaints(node: NodeInfo, taints: readonly Taint[]): void {
    const before = node.taints;
    this.#retaint(node, taints);
    this.#undo.push(() => this.#retaint(node, before));
  }

  /** Assumes extended resources that the node has yet to register. Call this before any pod is placed. */
  expectDevices(node: NodeInfo, devices: Resources['others']): void {
    this.#cache.addDevices(node, devices);
  }

  /** From now on, a workload pod that runs on this node is not placed where it would be less spread than it prefers. */
  keepSpreadOf(node: NodeInfo): void {
    this.#keepingSpread.set(node.name, node);
  }

  /** Moves the pod to the node from wherever it is, without checking that it fits. */
  bind(pod: Pod, node: NodeInfo): void {
    this.#relocate(pod, node);
  }

  unbind(pod: Pod): void {
    this.#relocate(pod, undefined);
  }

  nodeOf(pod: Pod): NodeInfo | undefined {
    return this.#cache.nodeOf(pod);
  }

  podsOn(node: NodeInfo): Pod[] {
    return this.#cache.podsOn(node);
  }

  /** Whether the pod's scheduler packs nodes, and so leaves the largest gaps for last by itself. */
  fillsFullestFirst(shape: PodShape): boolean {
    return this.#scoringClasses.of(shape).strategy === 'MostAllocated';
  }

  checkpoint(): number {
    return this.#undo.length;
  }

  rollback(checkpoint: number): void {
    while (this.#undo.length > checkpoint) {
      const step = this.#undo.pop();
      if (typeof step === 'function') step();
      else if (step) this.#move(step.pod, step.to, step.from);
    }
  }

  /** Why the scheduler would not put the pod on the node if it were pending, or why it should not go there. */
  refusal(pod: Pod, node: NodeInfo): Refusal | undefined {
    return this.#asPending(
      pod,
      () => this.#framework.preFilter(pod) ?? this.#framework.filter(pod, node) ?? this.#harmOfMove(pod, node),
    );
  }

  /**
   * The node that the scheduler would pick for the pod, if it were pending. `among` is indexed, and the index is
   * cached by the array's identity, so pass the same array again and never change it.
   */
  choose(pod: Pod, among: readonly NodeInfo[]): NodeInfo | undefined {
    return this.#asPending(pod, () => this.#pick(pod, among));
  }

  /** Moves the pod to the node that `choose` gives. The pod stays if there is none, or if the move would harm it. */
  place(pod: Pod, among: readonly NodeInfo[]): NodeInfo | undefined {
    const from = this.nodeOf(pod);
    if (from) this.#move(pod, from, undefined);
    const choice = this.#pick(pod, among);
    const node = choice && !this.#harmOfMove(pod, choice) ? choice : undefined;
    const to = node ?? from;
    if (to) this.#move(pod, undefined, to);
    if (to !== from) this.#undo.push({ pod, from, to });
    return node;
  }

  #pick(pod: Pod, among: readonly NodeInfo[]): NodeInfo | undefined {
    if (this.#framework.preFilter(pod)) return undefined;
    const scoringClass = this.#scoringClasses.of(pod.shape);
    const filter = this.#framework.sharedFilterFor(pod);
    const list = this.#lists.get(among) ?? this.#index(among);
    if (among.length <= SCORED_IN_FULL) {
      const feasible = list.feasible(scoringClass, filter);
      return feasible.length > 1 ? selectNode(this.#framework.preScore(pod, true), feasible) : feasible[0]?.node;
    }
    // The default spread is skipped here. Counting every workload's replicas is a quarter of the work, and does not
    // improve the prediction when kube-scheduler scores only a sample of the nodes.
    const state = this.#framework.preScore(pod, false);
    const count = state.podAffinity.length + state.spread.length > 0 ? SHORTLIST : 1;
    return count > 1 || filter ? selectNode(state, list.best(scoringClass, count, filter)) : list.first(scoringClass);
  }

  #index(among: readonly NodeInfo[]): NodeList {
    const list = new NodeList(among, this.#cache);
    this.#lists.set(among, list);
    return list;
  }

  #asPending<T>(pod: Pod, ask: () => T): T {
    const node = this.nodeOf(pod);
    if (!node) return ask();
    this.#move(pod, node, undefined);
    const answer = ask();
    this.#move(pod, undefined, node);
    return answer;
  }

  #relocate(pod: Pod, to: NodeInfo | undefined): void {
    const from = this.nodeOf(pod);
    if (from === to) return;
    this.#move(pod, from, to);
    this.#undo.push({ pod, from, to });
  }

  #move(pod: Pod, from: NodeInfo | undefined, to: NodeInfo | undefined): void {
    this.#topologyCounts.podWillMove(pod, from, to);
    this.#cache.move(pod, from, to);
  }

  #retaint(node: NodeInfo, taints: readonly Taint[]): void {
    this.#topologyCounts.whileRetainting(node, () => this.#cache.setTaints(node, taints));
  }

  /** What kube-scheduler does not filter on: images that may not run on the node, and a spread that is only preferred. */
  #harmOfMove(pod: Pod, node: NodeInfo): Refusal | undefined {
    const unproven = this.#platforms.size > 1 ? platformRefusal(pod, node, this.#cache.snapshot) : undefined;
    const from = this.#keepingSpread.size > 0 && pod.role === 'Workload' && this.#keepingSpread.get(pod.nodeName);
    return unproven ?? (from ? this.#preferredSpread.refusal(pod, from, node) : undefined);
  }
}
