import type { EvictionReply } from '../model/cluster.js';
import { hasCause, type Status, statusError } from './faults.js';

/** Whether a conflict means that the name now belongs to another object. */
export function isUidMismatch(message: string): boolean {
  return /UID in (the )?precondition/.test(message);
}

/** Interprets an error from the Eviction API. Throws when the error is not about this pod, as with throttling. */
export function evictionReplyOf(action: string, status: Status): EvictionReply {
  const { code, message } = status;
  const error = statusError(action, status);
  const byWebhook = /admission webhook .* denied the request/.test(message);
  // A webhook that moves a pod itself answers 429 to mean "not yet", as a PodDisruptionBudget does.
  if (code === 429 && (byWebhook || hasCause(status, 'DisruptionBudget') || /disruption budget/i.test(message))) {
    return { result: 'BudgetSpent', message: status.details?.causes?.[0]?.message ?? message };
  }
  if (byWebhook || /more than one PodDisruptionBudget/.test(message)) return { result: 'Refused', message };
  if (error.fault === 'NotFound' || (code === 409 && isUidMismatch(message))) return { result: 'Gone' };
  if (code === 403 || error.fault === 'Invalid') return { result: 'Refused', message: error.message };
  throw error;
}
