import { type Controller, startController } from '../../test/support/cli.js';
import type { FaultProxy } from '../fault-proxy.js';
import type { Lab } from '../lab.js';
import { MEMORY_PROBE, type Sample, samplesIn } from './memory.js';

const LEASE = '5s';

/** One of the controller's replicas, behind its own fault proxy. */
export class Replica {
  /** Errors that its earlier processes logged, and exits that nobody asked for. */
  #earlierErrors: string[] = [];
  #process: Controller;

  private constructor(
    private readonly lab: Lab,
    readonly name: string,
    readonly proxy: FaultProxy,
    process: Controller,
  ) {
    this.#process = this.#watchExit(process);
  }

  static async start(lab: Lab, name: string): Promise<Replica> {
    const proxy = await lab.proxy();
    return new Replica(lab, name, proxy, await launch(lab, proxy));
  }

  get process(): Controller {
    return this.#process;
  }

  get errorReports(): string[] {
    const errors = this.#process.logs.filter(({ level }) => level === 'error');
    return [...this.#earlierErrors, ...errors.map((line) => `${this.name} logged ${JSON.stringify(line)}`)];
  }

  /** Since it was last started. */
  get memory(): Sample[] {
    return samplesIn(this.#process.logs);
  }

  async restart(): Promise<void> {
    await this.#process.kill();
    this.#earlierErrors = this.errorReports;
    this.#process = this.#watchExit(await launch(this.lab, this.proxy));
  }

  async leads(): Promise<boolean> {
    return /^ebbtide_leader 1$/m.test(await this.#process.metrics());
  }

  #watchExit(process: Controller): Controller {
    void process.exited.then((code) => {
      if (code !== null) this.#earlierErrors.push(`${this.name} exited with ${code}: ${process.output().slice(-1000)}`);
    });
    return process;
  }
}

async function launch(lab: Lab, { kubeconfig }: FaultProxy): Promise<Controller> {
  const process = await startController(lab, ['--lease-duration', LEASE], { kubeconfig, env: MEMORY_PROBE });
  await process.ready();
  return process;
}
