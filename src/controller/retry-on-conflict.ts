import { isClusterFault } from '../model/cluster.js';

/** A workload's controller writes its status several times after each change, so a second write often conflicts. */
const TRIES = 6;

/** Makes a conditional write again when it conflicts. Each try gets the result of a new `read`, which is not retried. */
export async function retryOnConflict<L, T>(read: () => Promise<L>, write: (live: L) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    const live = await read();
    try {
      return await write(live);
    } catch (error) {
      if (!isClusterFault(error, 'Conflict') || tries === TRIES) throw error;
    }
  }
}
