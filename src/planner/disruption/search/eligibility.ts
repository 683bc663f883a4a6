/** Which nodes each pod could use if they had room, by its node selector, node affinity, tolerations, resources and zonal volumes. */

import type { NodeSelectorTerm } from '../../../api/pod-spec.js';
import { memo, type Pod, type PodShape, type Snapshot } from '../../../model/index.js';
import { isOwnTaint } from '../../../model/names.js';
import { mountsClaims, type PodVolume, volumesOf } from '../../../scheduling/pod-volumes.js';
import type { NodeInfo } from '../../../scheduling/simulated-scheduler.js';
import { admits } from '../../../scheduling/static-fit.js';
import { reaches } from '../../../scheduling/volume-fit.js';
import type { StateNode } from '../../cluster-state/cluster-state.js';
import type { Candidate } from '../candidates.js';
import { type Eviction, evictionOf } from './eviction-order.js';

/** How many times a pod's rules are checked against a node. Past that, a pod is taken to be eligible for every node. */
const MOST_CHECKS = 300_000;

/** The labels for a zone or a region. Many CSI drivers have their own, such as `topology.ebs.csi.aws.com/zone`. */
const ZONAL_LABEL = /\/(zone|region)$/;

/** Nodes that no pod's rules tell apart. */
export interface NodeSet {
  readonly index: number;
  readonly members: readonly StateNode[];
}

/** Pods that are eligible for the same nodes. It may list a node that they cannot use, and never omits one that they can. */
export interface PodClass {
  readonly sets: readonly NodeSet[];
  /** How many nodes those are. */
  readonly size: number;
}

/** What limits the nodes of some pods. */
interface Rule {
  /** The shape of one of them. */
  readonly shape: PodShape;
  readonly volumes: readonly PodVolume[];
  /** By the lowest weight that the pods may move to. */
  readonly classes: Map<number, PodClass>;
}

export class Eligibility {
  readonly sets: readonly NodeSet[];
  /** The resources besides CPU, memory and pod slots that any of the pods requests, such as GPUs. */
  readonly otherResources: readonly string[];
  readonly #setOf = new Map<NodeInfo, NodeSet>();
  /** Where each set's members are among the destinations. */
  readonly #positions = new Map<NodeSet, number[]>();
  readonly #rules = new Map<string, Rule>();
  readonly #ruleByOwner = new Map<Pod | PodShape, Rule>();
  readonly #bySets = new Map<string, PodClass>();
  readonly #nodes = new Map<PodClass, NodeInfo[]>();
  #checks = 0;

  constructor(
    private readonly destinations: readonly StateNode[],
    sources: readonly Pick<Candidate, 'pods' | 'shapes'>[],
    private readonly snapshot: Snapshot,
  ) {
    for (const { pods, shapes } of sources) {
      for (let index = 0; index < pods.length; index++) this.#ruleOf(pods[index] as Pod, shapes[index] as PodShape);
    }
    const rules = [...this.#rules.values()];
    const shapes = rules.map(({ shape }) => shape);
    const labelKeys = [...new Set(shapes.flatMap(labelKeysOf))];
    const hasVolumes = rules.some(({ volumes }) => volumes.length > 0);
    const isNameSelected = shapes.some((shape) => termsOf(shape).some(({ matchFields }) => matchFields?.length));
    this.otherResources = [...new Set(shapes.flatMap(otherResourcesOf))].sort();

    const sets = new Map<string, { index: number; members: StateNode[] }>();
    for (const [position, stateNode] of destinations.entries()) {
      const { node, weight } = stateNode;
      let key = isNameSelected ? node.name : `${weight}`;
      for (const label of labelKeys) key += ` ${node.labels[label] ?? '?'}`;
      if (hasVolumes) key += node.possibleZones ? ' any zone' : ` ${zonalAmong(node.labels).sort()}`;
      for (const name of this.otherResources) key += ` ${has(node, name)}`;
      for (const { key: name, value, effect } of lastingTaints(node)) key += ` ${name}=${value}:${effect}`;
      const set = memo(sets, key, () => ({ index: sets.size, members: [] }));
      set.members.push(stateNode);
      this.#setOf.set(node, set);
      memo(this.#positions, set, () => []).push(position);
    }
    this.sets = [...sets.values()];
  }

  /** Undefined for a node that is not a destination. */
  setOf(node: NodeInfo): NodeSet | undefined {
    return this.#setOf.get(node);
  }

  classOf({ pod, shape, from: { minWeight } }: Eviction): PodClass {
    const rule = this.#ruleOf(pod, shape);
    return rule.classes.get(minWeight) ?? this.#addClass(rule, minWeight);
  }

  /** In the order of the destinations, which breaks the scheduler's ties. The same array is returned every time. */
  nodesOf(podClass: PodClass): readonly NodeInfo[] {
    return memo(this.#nodes, podClass, () => {
      const positions: number[] = [];
      for (const set of podClass.sets) for (const position of this.#positions.get(set) ?? []) positions.push(position);
      return positions.sort((a, b) => a - b).map((position) => (this.destinations[position] as StateNode).node);
    });
  }

  nodesFor(pod: Pod, from: Candidate): readonly NodeInfo[] {
    return this.nodesOf(this.classOf(evictionOf(pod, from)));
  }

  #ruleOf(pod: Pod, shape: PodShape): Rule {
    return this.#ruleByOwner.get(shape) ?? this.#ruleByOwner.get(pod) ?? this.#addRule(pod);
  }

  #addRule(pod: Pod): Rule {
    const { shape } = pod;
    const volumes = volumesOf(pod, this.snapshot).flatMap(zonalPartOf);
    const zones = volumes.map(({ nodeTerms, labels }) => [nodeTerms, labels]);
    const required = shape.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
    const key = JSON.stringify([shape.nodeSelector, required, shape.tolerations, otherResourcesOf(shape), zones]);
    const rule = memo(this.#rules, key, () => ({ shape, volumes, classes: new Map() }));
    // Pods of one shape can have different volumes, since the name of a claim holds only within a namespace.
    this.#ruleByOwner.set(mountsClaims(pod) ? pod : shape, rule);
    return rule;
  }

  #addClass({ shape, volumes, classes }: Rule, minWeight: number): PodClass {
    this.#checks += this.sets.length;
    const needed = otherResourcesOf(shape);
    const isEligible = ({ node }: StateNode): boolean =>
      this.#checks > MOST_CHECKS ||
      (admits(shape, { name: node.name, labels: node.labels, taints: lastingTaints(node) }) &&
        needed.every((name) => has(node, name)) &&
        (node.possibleZones !== undefined || volumes.every((volume) => reaches(node, volume))));
    const sets = this.sets.filter(({ members: [first] }) => first && first.weight >= minWeight && isEligible(first));
    const podClass = memo(this.#bySets, sets.map(({ index }) => index).join(), () => ({
      sets,
      size: sets.reduce((sum, { members }) => sum + members.length, 0),
    }));
    classes.set(minWeight, podClass);
    return podClass;
  }
}

/** Only what ties the volume to zones, if anything does. A tie to one node would make every node a set of its own. */
function zonalPartOf({ claim, disk, nodeTerms, labels = {} }: PodVolume): PodVolume[] {
  const isZonal = nodeTerms?.every(
    ({ matchExpressions, matchFields }) =>
      !matchFields?.length && matchExpressions?.every(({ key }) => ZONAL_LABEL.test(key)),
  );
  if (isZonal) return [{ claim, disk, nodeTerms }];
  const zonal = zonalAmong(labels);
  return zonal.length > 0 ? [{ claim, disk, labels: Object.fromEntries(zonal) }] : [];
}

function zonalAmong(labels: NodeInfo['labels']): [string, string][] {
  return Object.entries(labels).filter(([key]) => ZONAL_LABEL.test(key));
}

function termsOf({ affinity }: PodShape): readonly NodeSelectorTerm[] {
  return affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
}

function labelKeysOf(shape: PodShape): string[] {
  const expressions = termsOf(shape).flatMap(({ matchExpressions }) => matchExpressions ?? []);
  return [...Object.keys(shape.nodeSelector), ...expressions.map(({ key }) => key)];
}

function otherResourcesOf({ requests: { others } }: PodShape): string[] {
  return Object.keys(others).filter((name) => others[name]);
}

function has({ allocatable }: NodeInfo, resource: string): boolean {
  return (allocatable.others[resource] ?? 0) > 0;
}

/** ebbtide's own taints come and go while it plans, and a soft taint keeps no pod out. */
function lastingTaints({ taints }: NodeInfo): NodeInfo['taints'] {
  return taints.length === 0
    ? taints
    : taints.filter((each) => each.effect !== 'PreferNoSchedule' && !isOwnTaint(each));
}
