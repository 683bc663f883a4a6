import { hasUnreadableRecord } from '../../src/model/meta.js';
import { DRAIN_TAINT } from '../../src/model/names.js';
import type { Node } from '../../src/model/node.js';
import type { Pod } from '../../src/model/pod.js';
import { describeRef } from '../../src/model/wire.js';
import type { Simulation } from '../../src/simulator/simulation.js';
import { NodePool } from '../../src/simulator/world/node-pool.js';
import { PROTECTED, type RandomPool } from './random-cluster.js';

/** What must hold in a random cluster, worked out without the planner and without the status of any PDB. */

const AUTOSCALER_TAINTS = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted'];

const appOf = ({ namespace, labels }: Pod) => `${namespace}/${labels.app}`;
const isServing = ({ ready, deleting }: Pod) => ready && !deleting;

/** How many more Ready pods this pod's workload has than its PDB asks for. Undefined when it has no PDB. */
function spareUnderPdb({ snapshot }: Simulation, pod: Pod) {
  const pdb = snapshot.pdbs.get(appOf(pod));
  if (!pdb) return undefined;
  const owner = [...snapshot.workloads.values()].find(({ namespace, name }) => `${namespace}/${name}` === appOf(pod));
  const replicas = owner?.replicas ?? 0;
  const count = (amount: number | string) =>
    typeof amount === 'number' ? amount : Math.ceil((replicas * Number.parseInt(amount, 10)) / 100);
  const { minAvailable = 0, maxUnavailable } = pdb;
  const needed = maxUnavailable === undefined ? count(minAvailable) : replicas - count(maxUnavailable);
  return [...snapshot.pods.values()].filter((other) => appOf(other) === appOf(pod) && isServing(other)).length - needed;
}

/** Watches every write for what must never happen. Gives the set that it fills. */
export function watchSafety(sim: Simulation) {
  const faults = new Set<string>();
  let removals = 0;
  let evictions = 0;
  const observe = () => {
    const { snapshot, journal } = sim;
    for (const { name, allocatable } of snapshot.nodes.values()) {
      const { cpu, memory } = snapshot.usageOf(name);
      if (cpu > allocatable.cpu || memory > allocatable.memory) faults.add(`${name} is overfull`);
    }
    for (const object of snapshot.marked) {
      if (hasUnreadableRecord(object)) faults.add(`${describeRef(object)} has a record that cannot be read`);
    }
    for (const { name } of journal.removals.slice(removals)) {
      const busy = [...snapshot.podsOn(name)].some(({ role, deleting }) => role === 'Workload' && !deleting);
      if (busy) faults.add(`${name} was removed while busy`);
    }
    removals = journal.removals.length;
    for (const { namespace, name, by } of journal.evictions.slice(evictions)) {
      if (by && namespace === PROTECTED) faults.add(`${by} evicted protected pod ${name}`);
    }
    evictions = journal.evictions.length;
    for (const workload of snapshot.workloads.values()) {
      if (workload.namespace === PROTECTED && workload.replicas === 0) faults.add(`${workload.name} was put to sleep`);
    }
  };
  sim.world.join({ observe });

  // The simulated Eviction API enforces PDBs as the real one does, so the request is judged, whatever the reply.
  const evict = sim.cluster.evict.bind(sim.cluster);
  sim.cluster.evict = (ref, uid) => {
    const pod = sim.snapshot.pods.get(`${ref.namespace}/${ref.name}`);
    if (ref.namespace === PROTECTED) faults.add(`protected pod ${ref.name} was evicted`);
    if (ref.name.startsWith('batch-')) faults.add(`bare pod ${ref.name} was evicted`);
    if (pod && isServing(pod) && (spareUnderPdb(sim, pod) ?? 1) < 1) {
      faults.add(`${ref.name} was evicted against its PDB`);
    }
    return evict(ref, uid);
  };
  return faults;
}

/** Watches for an autoscaler that removes a paid node before ebbtide has released it. Gives the set that it fills. */
export function watchPaidNodes(sim: Simulation, pools: readonly RandomPool[]) {
  const faults = new Set<string>();
  const paid = pools.filter(({ hourly, reasons }) => hourly && reasons.includes('Empty')).map(({ pool }) => pool.name);
  const seen = new Set<string>();
  const observe = () => {
    for (const { name, labels, taints, record } of sim.snapshot.nodes.values()) {
      if (seen.has(name) || !taints.some(({ key }) => AUTOSCALER_TAINTS.includes(key))) continue;
      seen.add(name);
      const nodePool = sim.world.nodePools.get(labels.pool ?? '');
      const isDrifted = nodePool instanceof NodePool && nodePool.drifted.has(name);
      if (paid.includes(labels.pool ?? '') && !record?.removal && !isDrifted) faults.add(`paid node ${name} was taken`);
    }
  };
  sim.world.join({ observe });
  return faults;
}

/** Whether these pods could all join the node's own. CPU and anti-affinity are the only limits in a random cluster. */
function hasRoom({ snapshot }: Simulation, node: Node, pods: readonly Pod[]) {
  const present = [...snapshot.podsOn(node.name)];
  const clashes = (pod: Pod) => pod.shape.affinity && present.some((other) => appOf(other) === appOf(pod));
  const cpu = pods.reduce((sum, { shape }) => sum + shape.requests.cpu, snapshot.usageOf(node.name).cpu);
  return cpu <= node.allocatable.cpu && !pods.some(clashes);
}

/** What is still undone in a cluster that has settled. */
export function unfinishedIn(sim: Simulation, grows = true) {
  const { pendingPods, pods, workloads, nodes } = sim.snapshot;
  const canGrow =
    grows && [...sim.world.pools.values()].some(({ size, shape }) => size < (shape.bounds.max ?? Infinity));
  const couldRun = (pod: Pod) => canGrow || [...nodes.values()].some((node) => hasRoom(sim, node, [pod]));
  const asleep = [...workloads.values()].filter(({ namespace, replicas }) => namespace === 'default' && replicas === 0);
  const closed = [...nodes.values()].filter(({ taints }) => taints.some(({ key }) => key === DRAIN_TAINT.key));
  return [
    ...[...pendingPods].filter(couldRun).map((pod) => `${describeRef(pod)} is pending`),
    ...asleep.map((workload) => `${describeRef(workload)} is asleep`),
    ...[...pods.values()].filter(({ role }) => role === 'Launch').map(({ name }) => `pause pod ${name} is left`),
    ...closed.map(({ name }) => `${name} is still being drained`),
  ];
}

/** The nodes of a settled cluster that their policy allows to go, and that plainly could. */
export function wasteIn(sim: Simulation, pools: readonly RandomPool[]) {
  const mayMove = (pod: Pod) =>
    pod.role === 'Workload' && pod.namespace !== PROTECTED && (spareUnderPdb(sim, pod) ?? 1) >= 1;
  return pools.flatMap(({ pool, reasons }) => {
    if (pool.size <= pool.shape.bounds.min) return [];
    const nodes = [...sim.snapshot.nodes.values()].filter(({ labels }) => labels.pool === pool.name);
    return nodes.flatMap((node) => {
      const pods = [...sim.snapshot.podsOn(node.name)].filter(({ role }) => role !== 'Daemon');
      if (pods.length === 0 && reasons.includes('Empty')) return [`${node.name} is empty`];
      if (!reasons.includes('Underutilized') || !pods.every(mayMove)) return [];
      // A node that has taken in evicted pods is left alone until one of its pods leaves.
      if ((node.record?.movedInAt ?? 0) > (sim.snapshot.lastPodLeftAt(node.name) ?? 0)) return [];
      const host = nodes.find((other) => other !== node && hasRoom(sim, other, pods));
      return host ? [`the pods of ${node.name} all fit on ${host.name}`] : [];
    });
  });
}
