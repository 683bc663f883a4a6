import { formatCpu, parseQuantity, type Quantity } from '../api/quantity.js';
import {
  QOS_RESOURCES,
  type Quantities,
  type Requirements,
  requestsOf,
  type SizedContainer,
} from '../model/pod-requests.js';

export interface SizedSpec {
  readonly containers: readonly SizedContainer[];
  readonly initContainers?: readonly SizedContainer[];
  readonly resources?: Requirements;
}

/** A container that has neither a request nor a limit for these resources. */
interface Unsized {
  readonly container: string;
  readonly resources: readonly string[];
}

export interface Guarantee {
  readonly changes: Partial<SizedSpec>;
  /** The pod is Guaranteed only if this list is empty. */
  readonly unsized: readonly Unsized[];
}

type QosResource = (typeof QOS_RESOURCES)[number];

/** Makes requests equal to limits. It uses only amounts that the spec already gives, and invents none. */
export function guarantee(spec: SizedSpec): Guarantee {
  // When a pod has pod-level resources, those alone decide its QoS class.
  if (QOS_RESOURCES.some((name) => sizeOf(spec.resources, name))) return guaranteePod(spec);
  const equalize = (container: SizedContainer): SizedContainer => {
    const resources = equalized(container.resources, (name) => sizeOf(container.resources, name));
    return resources ? { ...container, resources } : container;
  };
  return {
    changes: {
      containers: spec.containers.map(equalize),
      ...(spec.initContainers && { initContainers: spec.initContainers.map(equalize) }),
    },
    unsized: unsizedIn(spec, QOS_RESOURCES),
  };
}

function guaranteePod(spec: SizedSpec): Guarantee {
  const unsized = unsizedIn(
    spec,
    QOS_RESOURCES.filter((name) => !sizeOf(spec.resources, name)),
  );
  const podSize = (name: QosResource): Quantity | undefined => {
    if (unsized.some(({ resources }) => resources.includes(name))) return undefined;
    // The server refuses a pod whose limit is below that of one of its containers.
    const ofContainers = containersOf(spec).map(({ resources }) => sizeOf(resources, name));
    return largest([sizeOf(spec.resources, name) ?? peakOfContainers(spec, name), ...ofContainers]);
  };
  return { changes: { resources: equalized(spec.resources, podSize) }, unsized };
}

function peakOfContainers({ containers, initContainers }: SizedSpec, name: QosResource): Quantity {
  const { changes } = guarantee({ containers, initContainers });
  const peak = requestsOf({ containers, ...changes });
  return name === 'cpu' ? formatCpu(peak.cpu) : String(peak.memory);
}

function equalized(
  given: Requirements | undefined,
  size: (name: QosResource) => Quantity | undefined,
): Requirements | undefined {
  const sizes = QOS_RESOURCES.map((name) => [name, size(name)]).filter(([, quantity]) => quantity !== undefined);
  const limits: Quantities = { ...given?.limits, ...Object.fromEntries(sizes) };
  if (Object.keys(limits).length === 0) return undefined;
  return { ...given, requests: { ...given?.requests, ...limits }, limits };
}

/** The larger of limit and request. Lowering a limit to the request could get the container killed or throttled. */
function sizeOf(resources: Requirements | undefined, name: QosResource): Quantity | undefined {
  return largest([resources?.limits?.[name], resources?.requests?.[name]]);
}

/** Kubernetes treats a quantity of zero as unset, so this never returns zero. */
function largest(quantities: readonly (Quantity | undefined)[]): Quantity | undefined {
  const amount = (quantity: Quantity | undefined): number => parseQuantity(quantity ?? 0);
  return quantities.reduce((best, quantity) => (amount(quantity) > amount(best) ? quantity : best), undefined);
}

function unsizedIn(spec: SizedSpec, names: readonly QosResource[]): Unsized[] {
  return containersOf(spec)
    .map(({ name, resources }) => ({ container: name, resources: names.filter((each) => !sizeOf(resources, each)) }))
    .filter(({ resources }) => resources.length > 0);
}

function containersOf({ initContainers, containers }: SizedSpec): SizedContainer[] {
  return [...(initContainers ?? []), ...containers];
}
