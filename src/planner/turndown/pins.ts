import type { NodeSelectorTerm } from '../../api/pod-spec.js';
import { Groups } from '../../model/groups.js';
import { memo } from '../../model/memo.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeRef } from '../../model/wire.js';
import type { Workload } from '../../model/workload.js';
import type { Reason } from '../reason.js';
import { wakingReplicas } from './lever.js';
import type { Unit } from './units.js';

/** The hostname label, and the keys with which local storage drivers name a node. */
const NODE_KEY = /\/(hostname|node|nodename|nodeid)$/;

/** The nodes that these sleepers cannot wake without: a new node would have another name and an empty disk. */
export function pinnedNodesOf(snapshot: Snapshot, sleepers: readonly Unit[]): Map<string, Reason> {
  const finder = new NodeFinder(snapshot);
  const pinned = new Map<string, Reason>();
  for (const unit of sleepers) {
    const pin = (nodes: readonly string[], how: string): void => {
      for (const node of nodes) {
        const message = `${describeRef(unit.workload)} is asleep, and is tied to this node by ${how}`;
        if (snapshot.nodes.has(node) && !pinned.has(node)) pinned.set(node, { code: 'Pinned', message });
      }
    };
    for (const maker of unit.podMakers) {
      pin(finder.namedBy(maker), 'name');
      for (const claim of claimsOf(snapshot, maker, wakingReplicas(unit.workload))) {
        const volume = snapshot.claims.get(`${maker.namespace}/${claim}`)?.volumeName;
        pin(finder.namedIn(snapshot.volumes.get(volume ?? '')?.nodeTerms), `its local volume ${claim}`);
      }
    }
  }
  return pinned;
}

function claimsOf(snapshot: Snapshot, { namespace, template, claimSeries }: Workload, replicas: number): string[] {
  const claims = [...(template?.shape.claims ?? [])];
  const { prefixes = [], start = 0 } = claimSeries ?? {};
  for (const prefix of prefixes) {
    // Claims outlive a scale-down, and their data would go with the node.
    const exists = (ordinal: number): boolean => snapshot.claims.has(`${namespace}/${prefix}${ordinal}`);
    for (let ordinal = start; ordinal < start + replicas || exists(ordinal); ordinal++) claims.push(prefix + ordinal);
  }
  return claims;
}

class NodeFinder {
  readonly #byLabel = new Map<string, Groups<string>>();

  constructor(private readonly snapshot: Snapshot) {}

  namedBy({ template }: Workload): string[] {
    if (!template) return [];
    const { nodeSelector, affinity } = template.shape;
    return [
      ...(template.nodeName ? [template.nodeName] : []),
      ...Object.entries(nodeSelector).flatMap(([key, value]) => this.#labelled(key, value)),
      ...this.namedIn(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms),
    ];
  }

  namedIn(terms: readonly NodeSelectorTerm[] = []): string[] {
    return terms.flatMap(({ matchExpressions, matchFields }) => [
      ...(matchFields ?? []).flatMap(({ operator, values }) => (operator === 'In' ? (values ?? []) : [])),
      ...(matchExpressions ?? []).flatMap(({ key, operator, values }) =>
        operator === 'In' ? (values ?? []).flatMap((value) => this.#labelled(key, value)) : [],
      ),
    ]);
  }

  #labelled(key: string, value: string): string[] {
    if (!NODE_KEY.test(key)) return [];
    const nodes = memo(this.#byLabel, key, () => {
      const byValue = new Groups<string>();
      for (const { name, labels } of this.snapshot.nodes.values()) byValue.add(labels[key] ?? '', name);
      return byValue;
    });
    return [...nodes.get(value)];
  }
}
