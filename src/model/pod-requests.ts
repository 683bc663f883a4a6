import { parseMillis, parseQuantity, type Quantity } from '../api/quantity.js';
import { NO_OTHERS, type Usage } from './resources.js';

export type Quantities = Readonly<Record<string, Quantity>>;

export interface Requirements {
  readonly requests?: Quantities;
  readonly limits?: Quantities;
}

export interface SizedContainer {
  readonly name: string;
  readonly resources?: Requirements;
  readonly restartPolicy?: string;
  /** The resources that the kubelet has given the container. They differ from the spec during an in-place resize. */
  readonly granted?: readonly (Quantities | undefined)[];
}

/** The parts of a pod that decide its size. */
export interface Sizing {
  readonly containers: readonly SizedContainer[];
  readonly initContainers?: readonly SizedContainer[];
  readonly resources?: Requirements;
  readonly overhead?: Quantities;
  /** The kubelet has marked an in-place resize as Infeasible, so the size in the spec will not be granted. */
  readonly resizeRefused?: boolean;
}

export type Qos = 'Guaranteed' | 'Burstable' | 'BestEffort';

/** Millicores for `cpu`, whole units for the rest. A missing request differs from one of zero. */
type Amounts = Readonly<Record<string, number>>;

const SCORING_DEFAULTS: Amounts = { cpu: 100, memory: 200 * 1024 ** 2 };
export const QOS_RESOURCES = ['cpu', 'memory'] as const;

/** What the scheduler sets aside for the pod. */
export function requestsOf(pod: Sizing): Usage {
  const ofContainers = peakOf(pod, {});
  const ofPod = podLevelRequests(pod, ofContainers);
  const overhead = amountsOf(pod.overhead);
  const { cpu = 0, memory = 0, ...others } = sum({ ...ofContainers, ...ofPod }, overhead);
  const requested = Object.entries(others).filter(([, amount]) => amount > 0);
  const withDefaults = { ...peakOf(pod, SCORING_DEFAULTS), ...(pod.resources && ofContainers), ...ofPod };
  const scored = sum(withDefaults, overhead);
  return {
    cpu,
    memory,
    pods: 1,
    others: requested.length > 0 ? Object.fromEntries(requested) : NO_OTHERS,
    scoredCpu: scored.cpu ?? 0,
    scoredMemory: scored.memory ?? 0,
  };
}

export function qosOf(pod: Sizing): Qos {
  const ofPod = podLevelRequests(pod, peakOf(pod, {}));
  const parts = QOS_RESOURCES.some((name) => name in ofPod)
    ? [{ requests: ofPod, limits: amountsOf(pod.resources?.limits) }]
    : allContainers(pod).map(({ resources }) => ({
        requests: specified(resources),
        limits: amountsOf(resources?.limits),
      }));
  const pairs = parts.flatMap(({ requests, limits }) => QOS_RESOURCES.map((name) => [requests[name], limits[name]]));
  if (pairs.every(([request, limit]) => !request && !limit)) return 'BestEffort';
  return pairs.every(([request, limit]) => limit && request === limit) ? 'Guaranteed' : 'Burstable';
}

/** The containers that lack a CPU or memory request, with no pod-level request to cover it. */
export function containersWithoutRequests(pod: Sizing): string[] {
  const ofPod = specified(pod.resources);
  const lacks = ({ resources }: SizedContainer): boolean => {
    const own = specified(resources);
    return QOS_RESOURCES.some((name) => !own[name] && !ofPod[name]);
  };
  return allContainers(pod)
    .filter(lacks)
    .map(({ name }) => name);
}

function allContainers({ initContainers = [], containers }: Sizing): SizedContainer[] {
  return [...initContainers, ...containers];
}

/** Init containers run one at a time, beside the sidecars that were started before them. */
function peakOf(pod: Sizing, defaults: Amounts): Amounts {
  const sizeOf = (container: SizedContainer): Amounts => ({ ...defaults, ...containerRequests(container, pod) });
  let running: Amounts = {};
  let peak: Amounts = {};
  for (const container of pod.initContainers ?? []) {
    const withIt = sum(running, sizeOf(container));
    if (container.restartPolicy === 'Always') running = withIt;
    peak = max(peak, withIt);
  }
  return max(peak, pod.containers.map(sizeOf).reduce(sum, running));
}

function containerRequests({ resources, granted }: SizedContainer, { resizeRefused }: Sizing): Amounts {
  if (!granted) return specified(resources);
  return granted.map(amountsOf).reduce(max, resizeRefused ? {} : specified(resources));
}

/** The server fills in a missing pod-level request from the containers' requests, or else from the pod's limit. */
function podLevelRequests({ resources }: Sizing, ofContainers: Amounts): Amounts {
  const limits = Object.entries(amountsOf(resources?.limits));
  const implied = limits.map(([name, limit]) => [
    name,
    QOS_RESOURCES.some((known) => known === name) ? (ofContainers[name] ?? limit) : limit,
  ]);
  return { ...Object.fromEntries(implied), ...amountsOf(resources?.requests) };
}

/** A missing request defaults to the limit. The API server does this for pods, but not for templates. */
function specified(resources: Requirements | undefined): Amounts {
  return amountsOf({ ...resources?.limits, ...resources?.requests });
}

function amountsOf(quantities: Quantities | undefined): Amounts {
  const entries = Object.entries(quantities ?? {});
  return Object.fromEntries(
    entries.map(([name, quantity]) => [
      name,
      name === 'cpu' ? parseMillis(quantity) : Math.ceil(parseQuantity(quantity)),
    ]),
  );
}

function sum(a: Amounts, b: Amounts): Amounts {
  return combine(a, b, (x, y) => x + y);
}

function max(a: Amounts, b: Amounts): Amounts {
  return combine(a, b, Math.max);
}

function combine(a: Amounts, b: Amounts, merge: (x: number, y: number) => number): Amounts {
  const result = { ...a };
  for (const [name, amount] of Object.entries(b)) result[name] = merge(result[name] ?? 0, amount);
  return result;
}
