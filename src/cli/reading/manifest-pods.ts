import { InputError } from '../../api/errors.js';
import { keyOf } from '../../model/meta.js';
import { type Pod, podFromTemplate } from '../../model/pod.js';
import { podsUnder, type Snapshot } from '../../model/snapshot.js';
import { describeRef } from '../../model/wire.js';
import type { Workload } from '../../model/workload.js';
import { largestFirst } from '../../planner/index.js';
import { daemonPodsOf } from '../../scheduling/daemon-pods.js';
import { SimulatedScheduler } from '../../scheduling/simulated-scheduler.js';

const MAX_PODS = 200_000;

/** The pods that workloads with none yet would make, running where the scheduler would put them, or else pending. */
export function podsFromTemplates(snapshot: Snapshot, workloads: readonly Workload[]): Pod[] {
  // In a dump that has pods, a workload with none really has none.
  const isManifest = ({ uid }: Workload): boolean => uid === '' || snapshot.pods.size === 0;
  const podless = workloads.filter((each) => isManifest(each) && !each.owner && podsUnder(snapshot, each).length === 0);
  if (podless.length === 0) return [];
  const scheduler = new SimulatedScheduler(snapshot);
  const nodes = [...scheduler.nodes.values()].filter(({ real }) => real?.ready);
  const keys = new Set(podless.map(keyOf));
  const pods: Pod[] = [];
  const unusedName = (pod: Pod): string => {
    let { name } = pod;
    while (snapshot.pods.has(`${pod.namespace}/${name}`)) name += '-new';
    return name;
  };

  for (const node of nodes) {
    for (const daemon of daemonPodsOf(node, undefined, snapshot)) {
      if (!daemon.owner || !keys.has(keyOf(daemon.owner))) continue;
      scheduler.bind(daemon, node);
      pods.push({ ...daemon, name: `${daemon.owner.name}-${node.name}`, nodeName: node.name, ready: true });
    }
  }
  for (const pod of replicasOf(podless, snapshot).sort(largestFirst)) {
    const node = scheduler.place(pod, nodes);
    pods.push({ ...pod, name: unusedName(pod), nodeName: node?.name, ready: node !== undefined, unschedulable: !node });
  }
  return pods;
}

function replicasOf(workloads: readonly Workload[], snapshot: Snapshot): Pod[] {
  const pods: Pod[] = [];
  for (const workload of workloads) {
    const { templateSource, kind, finished } = workload;
    const { template } = (templateSource && snapshot.workloads.get(keyOf(templateSource))) ?? workload;
    const makesNone = kind === 'DaemonSet.apps' || kind === 'CronJob.batch' || finished;
    if (!template || makesNone) continue;
    const replicas = workload.replicas ?? 1;
    if (pods.length + replicas > MAX_PODS) {
      throw new InputError(
        `${describeRef(workload)}: spec.replicas takes the manifests past the limit of ${MAX_PODS} pods.`,
      );
    }
    for (let index = 0; index < replicas; index++) pods.push(podFromTemplate(workload, template, index));
  }
  return pods;
}
