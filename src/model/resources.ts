import { parseMillis, parseQuantity, type Quantity } from '../api/quantity.js';

export interface Resources {
  /** Millicores. */
  readonly cpu: number;
  /** Bytes. */
  readonly memory: number;
  readonly pods: number;
  /** Ephemeral storage, huge pages and extended resources. */
  readonly others: Readonly<Record<string, number>>;
}

/** What the pods on one node request. */
export interface Usage extends Resources {
  /** The requests as scoring sees them. There the scheduler counts a missing request as a small default. */
  readonly scoredCpu: number;
  readonly scoredMemory: number;
}

type Others = Resources['others'];

export const NO_OTHERS: Others = Object.freeze({});

export const NO_USAGE: Usage = { cpu: 0, memory: 0, pods: 0, others: NO_OTHERS, scoredCpu: 0, scoredMemory: 0 };

export function parseResources(quantities: Readonly<Record<string, Quantity>> = {}): Resources {
  const { cpu = 0, memory = 0, pods = 0, ...rest } = quantities;
  const others = Object.entries(rest).map(([name, quantity]) => [name, Math.ceil(parseQuantity(quantity))]);
  return {
    cpu: parseMillis(cpu),
    memory: Math.ceil(parseQuantity(memory)),
    pods: parseQuantity(pods),
    others: others.length > 0 ? Object.fromEntries(others) : NO_OTHERS,
  };
}

export function formatResources({ cpu, memory, pods, others }: Resources): Record<string, string> {
  const rest = Object.entries(others).map(([name, amount]) => [name, String(amount)]);
  return { cpu: `${cpu}m`, memory: String(memory), pods: String(pods), ...Object.fromEntries(rest) };
}

export function addUsage(base: Usage, change: Usage, sign: 1 | -1 = 1): Usage {
  return {
    cpu: base.cpu + sign * change.cpu,
    memory: base.memory + sign * change.memory,
    pods: base.pods + sign * change.pods,
    others: addOthers(base.others, change.others, sign),
    scoredCpu: base.scoredCpu + sign * change.scoredCpu,
    scoredMemory: base.scoredMemory + sign * change.scoredMemory,
  };
}

/** Gives `base` itself when there is nothing to add, as for most pods. */
export function addOthers(base: Others, change: Others, times: number): Others {
  let sum = base;
  if (change !== NO_OTHERS)
    for (const name in change) sum = { ...sum, [name]: (sum[name] ?? 0) + times * (change[name] ?? 0) };
  return sum;
}

/** The first resource of which more is requested than is left. */
export function shortAmongOthers(requests: Others, allocatable: Others, used: Others): string | undefined {
  for (const name in requests) if ((requests[name] ?? 0) > (allocatable[name] ?? 0) - (used[name] ?? 0)) return name;
  return undefined;
}

/** The extended resources, such as GPUs. Only those have a domain in their name. */
export function devicesAmong({ others }: Resources): Others {
  return Object.fromEntries(Object.entries(others).filter(([name, amount]) => name.includes('/') && amount > 0));
}
