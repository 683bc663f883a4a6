import type { Lab } from '../lab.js';
import type { FakeCloud } from './fake-cloud.js';

/** Starts a fake cloud whose machines join and leave the lab as nodes, until the lab is reset. */
export async function attachCloud<T extends FakeCloud>(lab: Lab, cloud: T): Promise<T> {
  cloud.onStarted = ({ name, ...options }) => lab.machines.add(name, options);
  cloud.onEnded = ({ name }) => lab.machines.delete(name);
  await cloud.start();
  lab.defer(() => cloud.stop());
  lab.run({ step: () => cloud.settle() });
  return cloud;
}
