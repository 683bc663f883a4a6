import { byName, devicesAmong, memo, type Resources } from '../../../model/index.js';
import { acceleratorsIn } from '../../core/pod-order.js';
import { isPriced } from '../../pools/prices.js';
import type { Candidate } from '../candidates.js';
import type { Proposal } from './drain-simulator.js';
import type { Eligibility, NodeSet } from './eligibility.js';
import type { Part } from './parts.js';

const GIBIBYTE = 2 ** 30;
/** Prices are decimals, and a tie must not look like a saving. */
export const LEAST_SAVING = 1e-9;

/** Where prices are unknown, a node with GPUs is taken to cost as much as this many without. */
const GPU_NODE_COST = 10;

export interface Score {
  readonly saving: number;
  readonly chosenBefore: number;
  readonly evictions: number;
}

export function scoreOf({ toRemove, launches }: Proposal): Score {
  const score = { saving: 0, chosenBefore: 0, evictions: 0 };
  for (const { price } of launches) score.saving -= price;
  for (const candidate of toRemove) {
    score.saving += worthOf(candidate);
    score.chosenBefore += Number(candidate.wasChosen);
    score.evictions += candidate.evictions;
  }
  return score;
}

/** Positive when `a` is better: it saves more, or else stays closer to the last plan, or else evicts less. */
export function compareScores(a: Score, b: Score): number {
  const saving = a.saving - b.saving;
  return Math.abs(saving) > LEAST_SAVING ? saving : a.chosenBefore - b.chosenBefore || b.evictions - a.evictions;
}

function worthOf({ stateNode }: Candidate): number {
  const isDear = !isPriced(stateNode) && acceleratorsIn(stateNode.node.allocatable) > 0;
  return isDear ? GPU_NODE_COST * stateNode.cost : stateNode.cost;
}

/**
 * After those chosen before come those that cost most per unit of the scarcest resource. So a GPU node goes before the
 * others, and does not stay only because its CPU could hold their pods.
 *
 * At equal cost, the pools or zones that pods are tied to take turns, so that each shrinks in step with its own load. One
 * that kept only what its tied pods need would lose some of that room to other pods. Last, fewer evictions are better.
 */
export function bestToRemoveFirst({ candidates, sets, eligibility }: Part): Candidate[] {
  const byDevices = new Map<string, Candidate[]>();
  for (const candidate of candidates) {
    const devices = Object.keys(devicesAmong(candidate.stateNode.node.allocatable));
    memo(byDevices, devices.sort().join(), () => []).push(candidate);
  }
  const overall = scarcestAmong(candidates, [CPU, MEMORY]);
  const keyed = [...byDevices].flatMap(([devices, alike]) => {
    const measures = devices ? devices.split(',').map(deviceMeasure) : [];
    const measure = scarcestAmong(alike, [overall, ...measures]);
    const capacityIn = ({ capacityOf }: Measure): number =>
      alike.reduce((sum, { stateNode }) => sum + capacityOf(stateNode.node.allocatable), 0);
    // A cost per GPU is converted, so that it can be compared with the cost per unit of the nodes that have none.
    const rate = measure === overall ? 1 : capacityIn(overall) / capacityIn(measure);
    return alike.map((candidate) => {
      const { allocatable, usage } = candidate.stateNode.node;
      const unitCost = worthOf(candidate) / (rate * measure.capacityOf(allocatable) || 1);
      return { candidate, unitCost, load: measure.amountOf(usage), fullness: 0 };
    });
  });
  const compare = (a: (typeof keyed)[number], b: typeof a): number =>
    Number(b.candidate.wasChosen) - Number(a.candidate.wasChosen) ||
    b.unitCost - a.unitCost ||
    a.fullness - b.fullness ||
    a.candidate.evictions - b.candidate.evictions ||
    a.load - b.load ||
    a.candidate.paidUntil - b.candidate.paidUntil ||
    byName(a.candidate.stateNode.node, b.candidate.stateNode.node);
  keyed.sort(compare);
  if (sets.length > 1) {
    const fullnessWithout = fullnessOfSets(sets, eligibility, overall);
    for (const each of keyed) each.fullness = fullnessWithout(each.candidate);
    keyed.sort(compare);
  }
  return keyed.map(({ candidate }) => candidate);
}

/** Gives a function that takes one more node out of its set, and tells how full the set's own pods would make the rest. */
function fullnessOfSets(
  sets: readonly NodeSet[],
  eligibility: Eligibility,
  { amountOf }: Measure,
): (candidate: Candidate) => number {
  const totals = new Map<NodeSet | undefined, { requested: number; capacity: number }>();
  for (const set of sets) {
    const total = { requested: 0, capacity: 0 };
    for (const { node } of set.members) {
      total.requested += amountOf(node.usage);
      total.capacity += amountOf(node.allocatable);
    }
    totals.set(set, total);
  }
  return ({ stateNode: { node } }) => {
    const total = totals.get(eligibility.setOf(node));
    if (!total) return 0;
    total.capacity -= amountOf(node.allocatable);
    return total.requested / Math.max(1, total.capacity);
  };
}

/** How to read one resource. */
interface Measure {
  amountOf(resources: Resources): number;
  capacityOf(allocatable: Resources): number;
}

const CPU: Measure = { amountOf: ({ cpu }) => cpu, capacityOf: ({ cpu }) => cpu };
/** Machines of one type differ by a few pages of memory. */
const MEMORY: Measure = { amountOf: ({ memory }) => memory, capacityOf: ({ memory }) => Math.round(memory / GIBIBYTE) };

function deviceMeasure(name: string): Measure {
  const amountOf = ({ others }: Resources): number => others[name] ?? 0;
  return { amountOf, capacityOf: amountOf };
}

/** The resource of which the largest share is requested. The first wins a tie. */
function scarcestAmong(candidates: readonly Candidate[], measures: readonly Measure[]): Measure {
  const shares = measures.map(({ amountOf }) =>
    candidates.reduce(
      (sum, { stateNode: { node } }) => sum + amountOf(node.usage) / (amountOf(node.allocatable) || 1),
      0,
    ),
  );
  return measures[shares.indexOf(Math.max(...shares))] ?? CPU;
}
