import { describe, intendedReplicas, type Report, type Scaled } from './readers.js';

/** Reports a workload that does not wake after a night. */
export class WakeChecker {
  #wasNight = false;
  /** The workloads that have been at zero ever since this day began. */
  #asleepAllDay = new Set<string>();
  /** During a wake check, the workloads that have not yet been seen with all their replicas Ready. */
  #missing = new Set<string>();

  constructor(
    private readonly workloads: ReadonlyMap<string, Scaled>,
    private readonly readyPodsOf: (app: string) => number,
    private readonly report: Report,
  ) {}

  /** Call it after every write. */
  see(at: number, isNight: boolean): void {
    if (this.#wasNight && !isNight) this.#asleepAllDay = new Set(this.workloads.keys());
    this.#wasNight = isNight;
    for (const app of this.#asleepAllDay) {
      const workload = this.workloads.get(app);
      const isAsleep = workload?.spec?.replicas === 0 && intendedReplicas(workload) !== undefined;
      if (isAsleep && isNight) this.report({ at }, `${this.#stateOf(app)}, and slept through a whole day`);
      if (!isAsleep || isNight) this.#asleepAllDay.delete(app);
    }
    this.#dropRecovered();
  }

  /** From now on each workload must be seen once with the count that was last deployed, and as many Ready pods. */
  beginWakeCheck(): void {
    this.#missing = new Set(this.workloads.keys());
    this.#dropRecovered();
  }

  get allAreBack(): boolean {
    return this.#missing.size === 0;
  }

  endWakeCheck(at: number): void {
    for (const app of this.#missing) this.report({ at }, `${this.#stateOf(app)}, so it is not back in the morning`);
    this.#missing.clear();
  }

  #dropRecovered(): void {
    for (const app of this.#missing) {
      const workload = this.workloads.get(app);
      const intended = workload && intendedReplicas(workload);
      const isBack = workload?.spec?.replicas === intended && this.readyPodsOf(app) >= (intended ?? 0);
      if (intended === undefined || isBack) this.#missing.delete(app);
    }
  }

  #stateOf(app: string): string {
    const workload = this.workloads.get(app) as Scaled;
    const counts = `${workload.spec?.replicas} of its ${intendedReplicas(workload)} replicas`;
    return `${describe(workload)} has ${counts} and ${this.readyPodsOf(app)} Ready pods`;
  }
}
