import { setTimeout as delay } from 'node:timers/promises';

const POLL = 100;

/** Repeats `check` until it neither throws nor returns `false`, and gives its result. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeout = 60_000 } = {},
): Promise<Exclude<T, false>> {
  const deadline = Date.now() + timeout;
  for (;;) {
    try {
      const result = await check();
      if (result === false) throw new Error(`Still false after ${timeout} ms: ${check}`);
      return result as Exclude<T, false>;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await delay(POLL);
  }
}

export interface Watch {
  /** The least time to watch for. */
  readonly duration?: number;
  /**
   * Proof that whoever might break the check has had the chance, such as `controller.passes()` or `lab.rounds()`.
   * Time alone is no proof, because a busy machine may not have run them at all.
   */
  readonly until?: Promise<unknown>;
}

/** Fails as soon as `check` throws or returns `false`. For showing that something does not happen. */
export async function consistently(check: () => unknown, { duration = 1000, until }: Watch = {}): Promise<void> {
  let isOver = false;
  void Promise.allSettled([delay(duration), until]).then(() => {
    isOver = true;
  });
  // The last check starts after the end, so that it sees all that happened before.
  for (let isLast = false; !isLast; ) {
    await delay(POLL);
    isLast = isOver;
    if ((await check()) === false) throw new Error(`Turned false: ${check}`);
  }
  await until;
}
