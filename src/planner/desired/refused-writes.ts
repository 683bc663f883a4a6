import { memo } from '../../model/memo.js';
import { compareText } from '../../model/order.js';
import type { Policy } from '../../model/policy.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { DesiredStatus } from './desired-state.js';

export const WRITE_REFUSED = 'WriteRefused';

/** How the message of every refusal starts. A status holds the messages, and other processes read them back. */
const REFUSAL = /^Cannot (?:patch|create|delete) (?<kind>\w+) (?:(?<namespace>[^/\s]+)\/)?(?<name>\S+): /;

interface ReportedWrite {
  /** Without its API group. */
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export function parseRefusal(message: string): ReportedWrite | undefined {
  return REFUSAL.exec(message)?.groups as ReportedWrite | undefined;
}

/** The refusals that the controller last wrote into a policy's status. */
export function reportedRefusals({ status: { warnings } }: Policy): string[] {
  return Array.isArray(warnings) ? warnings.filter((text) => typeof text === 'string' && REFUSAL.test(text)) : [];
}

/** The messages by policy id, in an order that does not depend on which write failed first. */
export function refusalsByPolicy({ refusedWrites }: Snapshot): ReadonlyMap<string, readonly string[]> {
  const messages = new Map<string, string[]>();
  for (const { message, by } of refusedWrites.values()) for (const id of by) memo(messages, id, () => []).push(message);
  for (const ofPolicy of messages.values()) ofPolicy.sort(compareText);
  return messages;
}

/** Refusals come first: the cap on warnings drops others, and another problem is often only their effect. */
export function withRefusals(wanted: DesiredStatus, refusals: readonly string[]): DesiredStatus {
  // A status that is carried over from the last one still has the refusals of that time.
  const warnings = [...refusals, ...(wanted.warnings ?? []).filter((text) => !REFUSAL.test(text))];
  const [first, ...others] = refusals;
  if (first === undefined) return { ...wanted, warnings };
  const message = others.length > 0 ? `${first} (and ${others.length} more: see status.warnings)` : first;
  return { ...wanted, warnings, problem: { reason: WRITE_REFUSED, message } };
}
