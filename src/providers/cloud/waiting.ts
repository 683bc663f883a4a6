import { SECOND } from '../../api/duration.js';
import type { Clock } from '../../model/clock.js';
import { ProviderError } from '../../model/provider.js';

const REQUEST_TIMEOUT = 30 * SECOND;
const FIRST_PAUSE = 250;
const LONGEST_PAUSE = 5 * SECOND;

/** Times out even when `request` ignores its signal, as credential look-ups do. */
export async function withTimeout<T>(
  clock: Clock,
  what: string,
  request: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const over = new AbortController();
  const expiry = clock.sleep(REQUEST_TIMEOUT, over.signal).then(() => {
    throw new ProviderError('Unavailable', `${what}: no reply within ${REQUEST_TIMEOUT / SECOND}s`);
  });
  try {
    return await Promise.race([request(over.signal), expiry]);
  } finally {
    over.abort();
  }
}

/** Polls until `isDone`. A timeout rejects as `Busy`: the cloud may yet finish, and the write is safe to repeat. */
export async function waitUntil(
  clock: Clock,
  what: string,
  timeout: number,
  isDone: () => Promise<boolean>,
): Promise<void> {
  const deadline = clock.now() + timeout;
  for (let pause = FIRST_PAUSE; !(await isDone()); pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    if (clock.now() >= deadline)
      throw new ProviderError('Busy', `still waiting for ${what} after ${timeout / SECOND}s`);
    await clock.sleep(pause);
  }
}
