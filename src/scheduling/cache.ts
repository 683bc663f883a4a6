import type { Taint } from '../api/pod-spec.js';
import type { Node } from '../model/node.js';
import type { Pod } from '../model/pod.js';
import { NO_USAGE, type Resources, type Usage } from '../model/resources.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Labels } from '../model/wire.js';
import { ChangeLog } from './change-log.js';
import { NodeResources } from './node-resources.js';

export interface NodeTemplate {
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly allocatable: Resources;
  /** The zone labels of each zone in which the node may turn out to be, when that is not up to ebbtide. */
  readonly possibleZones?: readonly Labels[];
  /** A real node to learn from, when none is like the template. */
  readonly sampleNode?: Node;
}

export interface NodeInfo extends NodeTemplate {
  readonly name: string;
  /** Counts up from zero as nodes are added, and is never used again, so data about nodes can be kept in arrays. */
  readonly index: number;
  readonly usage: Usage;
  /** The Node object. Undefined for a node that exists only in the simulation. */
  readonly real: Node | undefined;
}

/** A `NodeInfo` as the cache sees it. Only the cache may change a node. */
class CachedNode implements NodeInfo {
  readonly labels: Labels;
  readonly possibleZones: readonly Labels[] | undefined;
  taints: readonly Taint[];
  allocatable: Resources;
  /** The cache's count of taint changes when this node's taints last changed. */
  lastTaintChange = 0;
  /** The pods that the simulation has put on this node, and that the snapshot does not have here. */
  readonly assumedPods: Pod[] = [];
  readonly #resources: NodeResources;

  constructor(
    readonly name: string,
    readonly index: number,
    template: NodeTemplate,
    readonly real: Node | undefined,
    /** The real node itself or, for a simulated node, a similar real one. See `SampleNodes`. */
    readonly sampleNode: Node | undefined,
    resources: NodeResources,
  ) {
    this.labels = template.labels;
    this.possibleZones = template.possibleZones;
    this.taints = template.taints;
    this.allocatable = template.allocatable;
    this.#resources = resources;
  }

  get usage(): Usage {
    return this.#resources.usageOf(this.index);
  }
}

/**
 * Which pod is on which node. Only the differences from the snapshot are stored, so creating a cache costs nothing per
 * pod.
 */
export class SchedulerCache {
  readonly nodes = new Map<string, NodeInfo>();
  readonly resources = new NodeResources();
  readonly changes = new ChangeLog();
  /** How many times any node's taints have changed. */
  taintChanges = 0;
  /** Null for a pod that has been taken off its node. */
  readonly #moved = new Map<Pod, NodeInfo | null>();
  /** Every node that was ever added, even if a rollback has removed it since. */
  readonly #byIndex: NodeInfo[] = [];

  constructor(readonly snapshot: Snapshot) {
    for (const node of snapshot.nodes.values()) this.#add(node.name, node, snapshot.usageOf(node.name), node, node);
  }

  add(name: string, template: NodeTemplate, sampleNode: Node | undefined): NodeInfo {
    return this.#add(name, template, NO_USAGE, undefined, sampleNode);
  }

  nodeAt(index: number): NodeInfo {
    return this.#byIndex[index] as NodeInfo;
  }

  sampleNodeOf(node: NodeInfo): Node | undefined {
    return (node as CachedNode).sampleNode;
  }

  setTaints(node: NodeInfo, taints: readonly Taint[]): void {
    const cached = node as CachedNode;
    cached.taints = taints;
    cached.lastTaintChange = ++this.taintChanges;
    this.changes.add(node.index);
  }

  lastTaintChangeOf(node: NodeInfo): number {
    return (node as CachedNode).lastTaintChange;
  }

  addDevices(node: NodeInfo, devices: Resources['others']): void {
    const others = { ...node.allocatable.others, ...devices };
    (node as CachedNode).allocatable = { ...node.allocatable, others };
    this.resources.setOtherAllocatable(node.index, others);
    this.changes.add(node.index);
  }

  nodeOf(pod: Pod): NodeInfo | undefined {
    const moved = this.#moved.get(pod);
    if (moved !== undefined) return moved ?? undefined;
    return pod.nodeName === undefined || pod.finished ? undefined : this.nodes.get(pod.nodeName);
  }

  podsOn(node: NodeInfo): Pod[] {
    const pods = [...(node as CachedNode).assumedPods];
    for (const pod of this.snapshot.podsOn(node.name)) {
      const moved = this.#moved.get(pod);
      if (moved === undefined || moved === node) pods.push(pod);
    }
    return pods;
  }

  move(pod: Pod, from: NodeInfo | undefined, to: NodeInfo | undefined): void {
    const source = from as CachedNode | undefined;
    const target = to as CachedNode | undefined;
    if (source) {
      this.#addUsage(source, pod, -1);
      remove(source.assumedPods, pod);
    }
    if (target) this.#addUsage(target, pod, 1);
    // A pod that returns keeps its entry, since a map that shrinks and grows with each simulation is slow.
    this.#moved.set(pod, target ?? null);
    if (target && target.name !== pod.nodeName) target.assumedPods.push(pod);
  }

  #addUsage({ index }: NodeInfo, { shape }: Pod, sign: 1 | -1): void {
    this.resources.addUsage(index, shape.requests, sign);
    this.changes.add(index);
  }

  #add(
    name: string,
    template: NodeTemplate,
    usage: Usage,
    real: Node | undefined,
    sampleNode: Node | undefined,
  ): NodeInfo {
    const node = new CachedNode(name, this.#byIndex.length, template, real, sampleNode, this.resources);
    this.resources.add(template.allocatable, usage);
    this.nodes.set(name, node);
    this.#byIndex.push(node);
    return node;
  }
}

/** A rollback takes off the pod that came last, so that case is checked first. */
function remove(pods: Pod[], pod: Pod): void {
  if (pods.length === 0) return;
  if (pods[pods.length - 1] === pod) pods.pop();
  else if (pods.includes(pod)) pods.splice(pods.indexOf(pod), 1);
}
