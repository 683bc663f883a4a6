/** What a pool's nodes show of a new one. A wrong template can stop a pool from ever growing, so doubt keeps the old. */
import type { Taint } from '../../api/pod-spec.js';
import {
  EXCLUDE_FROM_LOAD_BALANCERS,
  HOSTNAME_LABEL,
  INSTANCE_TYPE_LABEL,
  isOwnTaint,
  ZONE_LABEL,
} from '../../model/names.js';
import type { Node } from '../../model/node.js';
import { byName } from '../../model/order.js';
import type { StoredTemplate } from '../../model/record.js';
import { formatResources, parseResources } from '../../model/resources.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { Labels } from '../../model/wire.js';
import type { Alarm } from '../alarm.js';
import { devicesAmong, missingDevices } from './devices.js';
import type { PoolBasics } from './pool.js';
import { isTemporaryTaint } from './taints.js';

/** These may differ between a pool's nodes, but a new node is sure to have them. */
const SAMPLED_LABELS = [ZONE_LABEL, INSTANCE_TYPE_LABEL];
const PER_NODE_LABELS = [HOSTNAME_LABEL, EXCLUDE_FROM_LOAD_BALANCERS];

/** From the pool's Ready nodes, or as last remembered. Nothing that belongs to one node alone is kept. */
export function learnTemplate(pool: PoolBasics, snapshot: Snapshot, alarm: Alarm): StoredTemplate | undefined {
  const wantedType = pool.report?.template?.labels[INSTANCE_TYPE_LABEL];
  const isWantedType = ({ labels }: { labels: Labels }): boolean =>
    !wantedType || (labels[INSTANCE_TYPE_LABEL] ?? wantedType) === wantedType;
  const nodes = pool.members
    .filter(({ node, state }) => state === 'Ready' && isWantedType(node))
    .map(({ node }) => node);
  const remembered = pool.notes.template && isWantedType(pool.notes.template) ? pool.notes.template : undefined;

  const settled = nodes.filter((node) => isSettled(node, pool, alarm));
  if (remembered && settled.length === 0) return withLateDevices(remembered, nodes);
  // With nothing remembered, any Ready node is better than a pool that cannot grow from zero.
  const sources = settled.length > 0 ? settled : nodes;
  // Keeping to what is remembered, while some node bears it out, stops the record changing as nodes come and go.
  const lookalike = remembered && sources.find((node) => resembles(node, remembered));
  const sample = lookalike ?? largest(sources);
  if (!sample) return undefined;

  const isShared = (key: string, value: string): boolean =>
    SAMPLED_LABELS.includes(key) || sources.every((node) => node.labels[key] === value);
  const labels = Object.entries(sample.labels).filter(
    ([key, value]) => !PER_NODE_LABELS.includes(key) && isShared(key, value),
  );
  // A device plugin that has crashed takes its resource off the node, but the next node will have the device.
  const others = { ...sample.allocatable.others, ...(lookalike && missingDevices(lookalike, remembered)) };
  return {
    allocatable: formatResources({ ...sample.allocatable, others }),
    labels: Object.fromEntries(labels),
    taints: sample.taints
      .filter((taint) => belongsToPool(taint, nodes, pool, snapshot))
      .map(({ key, value, effect }) => ({ key, value, effect })),
  };
}

export function largest(nodes: readonly Node[]): Node | undefined {
  const isLarger = (a: Node, b: Node): boolean =>
    (a.allocatable.cpu - b.allocatable.cpu || a.allocatable.memory - b.allocatable.memory || byName(b, a)) > 0;
  return nodes.reduce<Node | undefined>((best, node) => (!best || isLarger(node, best) ? node : best), undefined);
}

/** Whether the node has had time to register everything, and is in no trouble. */
function isSettled({ taints, createdAt }: Node, { spec }: PoolBasics, alarm: Alarm): boolean {
  const isTroubled = taints.some((taint) => !isOwnTaint(taint) && isTemporaryTaint(taint, spec.startupTaints));
  return !isTroubled && alarm.reached(createdAt + spec.launchTimeout);
}

/** A young node may add a device to the template, but never takes anything away. */
function withLateDevices(template: StoredTemplate, nodes: readonly Node[]): StoredTemplate {
  const devices = nodes.filter((node) => resembles(node, template)).map((node) => devicesAmong(node.allocatable));
  const known = parseResources(template.allocatable);
  const added = Object.entries<number>(Object.assign({}, ...devices)).filter(([name]) => !known.others[name]);
  if (added.length === 0) return template;
  const others = { ...known.others, ...Object.fromEntries(added) };
  return { ...template, allocatable: formatResources({ ...known, others }) };
}

/** One node cannot show whether a taint is the pool's or its own, so a new taint needs a second witness. */
function belongsToPool(taint: Taint, nodes: readonly Node[], pool: PoolBasics, snapshot: Snapshot): boolean {
  const names = (list: readonly { readonly key?: string }[] = []): boolean => list.some(({ key }) => key === taint.key);
  if (isTemporaryTaint(taint, pool.spec.startupTaints) || !nodes.every(({ taints }) => names(taints))) return false;
  if (nodes.length > 1 || names(pool.notes.template?.taints) || names(pool.report?.template?.taints)) return true;
  const pods = nodes.flatMap(({ name }) => [...snapshot.podsOn(name)]);
  return pods.some(({ role, shape }) => role !== 'Resident' && names(shape.tolerations));
}

function resembles(node: Node, template: StoredTemplate): boolean {
  return (
    `${node.allocatable.cpu}m` === template.allocatable.cpu &&
    String(node.allocatable.memory) === template.allocatable.memory &&
    SAMPLED_LABELS.every((key) => node.labels[key] === template.labels[key])
  );
}
