import { ProviderError } from './provider.js';

/**
 * A provider's call reads before it writes, and may write often. A leader that was frozen in the middle of a removal
 * must not finish it on thawing: its successor may have put the node back to use.
 */
export function refuseUnlessLeading(mayWrite: (() => boolean) | undefined): void {
  if (mayWrite?.() === false) throw new ProviderError('Unavailable', 'This replica no longer leads.');
}
