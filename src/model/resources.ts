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

const NO_OTHERS: Resources['others'] = Object.freeze({});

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
  let { others } = base;
  for (const name in change.others) {
    others = { ...others, [name]: (others[name] ?? 0) + sign * (change.others[name] ?? 0) };
  }
  return {
    cpu: base.cpu + sign * change.cpu,
    memory: base.memory + sign * change.memory,
    pods: base.pods + sign * change.pods,
    others,
    scoredCpu: base.scoredCpu + sign * change.scoredCpu,
    scoredMemory: base.scoredMemory + sign * change.scoredMemory,
  };
}

/** The extended resources, such as GPUs. Only those have a domain in their name. */
export function devicesAmong({ others }: Resources): Resources['others'] {
  return Object.fromEntries(Object.entries(others).filter(([name, amount]) => name.includes('/') && amount > 0));
}
