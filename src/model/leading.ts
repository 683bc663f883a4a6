import { ProviderError } from './provider.js';

/**
 * Call this before each of a provider's writes. One provider call can make several, and a leader that stalled in the
 * middle of a removal must not finish it later: the new leader may have put the node back to use.
 */
export function refuseUnlessLeading(mayWrite: (() => boolean) | undefined): void {
  if (mayWrite?.() === false) throw new ProviderError('Unavailable', 'This replica no longer leads.');
}
