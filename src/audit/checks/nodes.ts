/** Finds the ways in which a pod can lose its node. No priority, PDB or annotation on the pod prevents these. */

import { memo } from '../../model/memo.js';
import { HOSTNAME_LABEL, KARPENTER_POOL_LABEL } from '../../model/names.js';
import type { Pod } from '../../model/pod.js';
import type { PodShape } from '../../model/pod-shape.js';
import type { Snapshot } from '../../model/snapshot.js';
import { hasSpotLabel } from '../../model/spot.js';
import { qualifiedName } from '../../model/wire.js';
import { listOf } from '../../planner/index.js';
import { matchesAnyTerm, selects } from '../../scheduling/static-fit.js';
import type { AuditContext } from '../context.js';
import type { Finding } from '../finding.js';
import type { Subject } from '../subject.js';

const AVOID_SPOT = 'pin it to on-demand nodes, with "ebbtide harden --pin"; nothing else stops a reclaim';
const REPIN = 'pin it to a pool\'s label rather than to one node, with "ebbtide harden --pin"';

export function nodeCheck(snapshot: Snapshot, context: AuditContext): (subject: Subject) => Finding[] {
  const nodes = [...snapshot.nodes.values()];
  const matchesByShape = new Map<PodShape, boolean>();
  const hasMatchingNode = (shape: PodShape): boolean =>
    memo(matchesByShape, shape, () => nodes.some((node) => selects(shape, node)));

  return (subject) => {
    if (subject.isDaemonSet) return [];
    // Input without any nodes is probably just manifests, and cannot show that a node is gone.
    const pins = nodes.length > 0 ? subject.pods.flatMap((pod) => brokenPin(pod, snapshot, hasMatchingNode) ?? []) : [];
    return [...spot(subject), ...expiry(subject, context), ...pins.slice(0, 1)];
  };
}

function spot({ pods, nodes, placed }: Subject): Finding[] {
  const names = nodes.filter(({ labels }) => hasSpotLabel(labels)).map(({ name }) => name);
  const finding = (likelihood: Finding['likelihood'], message: string): Finding[] => [
    { risk: 'Spot', likelihood, message, fix: AVOID_SPOT },
  ];
  if (placed && names.length > 0) return finding('High', `it runs on spot node ${listOf(names)}`);
  if (pods.some(({ shape }) => hasSpotLabel(shape.nodeSelector))) return finding('High', 'it asks for spot nodes');
  return names.length > 0 ? finding('Medium', `it may be put on spot node ${listOf(names)}`) : [];
}

function expiry({ nodes }: Subject, { karpenterPools }: AuditContext): Finding[] {
  const names = new Set(nodes.flatMap(({ labels }) => labels[KARPENTER_POOL_LABEL] ?? []));
  return [...names].flatMap((name) => {
    const after = karpenterPools.get(name)?.expireAfter;
    if (after === 'Never') return [];
    return {
      risk: 'Expiry',
      likelihood: after ? 'Medium' : 'Low',
      message: `Karpenter expires the nodes of NodePool ${name} after ${after ?? 'a set time, 720h by default'}`,
      fix: 'set expireAfter: Never on the NodePool, or pin it to other nodes',
    };
  });
}

function brokenPin(pod: Pod, snapshot: Snapshot, hasMatchingNode: (shape: PodShape) => boolean): Finding | undefined {
  const gone = (message: string, fix = REPIN): Finding => ({ risk: 'BrokenPin', likelihood: 'High', message, fix });
  if (pod.nodeName && !snapshot.nodes.has(pod.nodeName))
    return gone(`it is bound to node ${pod.nodeName}, which is gone`);
  const claim = pod.shape.claims.find((name) => isStranded(qualifiedName({ ...pod, name }), snapshot));
  if (claim)
    return gone(`no node can reach the volume of claim ${claim}`, 'bring that node back, or replace the claim');
  if (hasMatchingNode(pod.shape)) return undefined;
  const hosts = hostsNamedBy(pod.shape);
  if (hosts.length > 0) return gone(`it is pinned to node ${listOf(hosts)}, which is gone or does not match`);
  // An autoscaler may yet make such a node.
  const message = 'no present node matches its node selector and affinity';
  return {
    risk: 'BrokenPin',
    likelihood: 'Medium',
    message,
    fix: 'correct the labels, unless that pool grows from zero',
  };
}

function isStranded(claim: string, { claims, volumes, nodes }: Snapshot): boolean {
  const terms = volumes.get(claims.get(claim)?.volumeName ?? '')?.nodeTerms;
  return terms !== undefined && ![...nodes.values()].some((node) => matchesAnyTerm(terms, node));
}

function hostsNamedBy({ nodeSelector, affinity }: PodShape): string[] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const named = terms
    .flatMap(({ matchExpressions, matchFields }) => [...(matchExpressions ?? []), ...(matchFields ?? [])])
    .filter(({ key, operator }) => operator === 'In' && (key === HOSTNAME_LABEL || key === 'metadata.name'));
  return [nodeSelector[HOSTNAME_LABEL] ?? [], ...named.map(({ values }) => values ?? [])].flat();
}
