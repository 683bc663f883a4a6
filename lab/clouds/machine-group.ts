import { SECOND } from '../../src/api/duration.js';

/** How long a cloud leaves a surplus before it picks a victim. This is what AWS was seen to take. */
const VICTIM_DELAY = 20 * SECOND;

export interface Machine {
  /** What its provider calls it. */
  readonly id: string;
  readonly zone: string;
  readonly launchedAt: number;
  /**
   * A `Pending` machine counts towards the size but does not exist yet: there is no stock, or its launch is under way.
   */
  state: 'Pending' | 'Starting' | 'Running' | 'Leaving' | 'Gone';
  /** Its first launch found no stock. */
  readonly failed: boolean;
  /** A launch is under way. It cannot be called off, and delivers a machine at this time whatever the size is then. */
  landsAt?: number;
  /** When the cloud was told, or chose, to remove it. */
  removedAt?: number;
  goneAt?: number;
  /** The cloud chose to remove this machine, to meet a lower size or to balance its zones. No caller named it. */
  victim?: boolean;
  /** Protected from scale-in: the cloud never chooses this machine, but a caller can still remove it by name. */
  protected?: boolean;
}

/** A size and the machines behind it. As on a real cloud, a size that is too low costs machines of the cloud's choice. */
export class MachineGroup {
  size = 0;
  outOfStock = false;
  /** How long a launch takes to show a machine. */
  launchDelay = 0;
  /** While this is false, a surplus stays. */
  picksVictims = true;
  /** New machines go to the emptiest of these. */
  zones: readonly string[];
  /** Every machine there has been. */
  readonly history: Machine[] = [];
  #surplusSince: number | undefined;

  constructor(
    readonly zone: string,
    private readonly now: () => number,
    private readonly newId: () => string,
  ) {
    this.zones = [zone];
  }

  get machines(): Machine[] {
    return this.history.filter(({ state }) => state !== 'Gone');
  }

  get counted(): Machine[] {
    return this.machines.filter(({ state }) => state !== 'Leaving');
  }

  /** Launches at once. Victims are chosen later, by `cull`. */
  resize(size: number): void {
    this.size = size;
    while (this.counted.length < size) this.#launch(this.newId());
  }

  create(id: string): void {
    this.size++;
    this.#launch(id);
  }

  /** The launches that failed are tried again, and succeed after `delay`. */
  retry(delay: number): void {
    for (const machine of this.counted) if (machine.state === 'Pending') machine.landsAt ??= this.now() + delay;
  }

  /** Starts the machine's removal. The caller must lower the size. */
  retire(machine: Machine): void {
    machine.state = machine.state === 'Pending' ? 'Gone' : 'Leaving';
    machine.removedAt = this.now();
  }

  /** Does what has fallen due by `until`: launches land, and a surplus that has lasted costs a machine. */
  advance(until = this.now()): void {
    for (const machine of this.counted) {
      if (machine.state === 'Pending' && machine.landsAt !== undefined && machine.landsAt <= until) {
        machine.state = 'Starting';
      }
    }
    const hasSurplus = this.counted.filter(({ state }) => state !== 'Pending').length > this.size;
    this.#surplusSince = hasSurplus ? (this.#surplusSince ?? this.now()) : undefined;
    if (this.#surplusSince !== undefined && until >= this.#surplusSince + VICTIM_DELAY) this.cull();
  }

  /** Removes the surplus: `Pending` machines first, and then the oldest, which is the worst choice for the pods. */
  cull({ machinesToo } = { machinesToo: true }): void {
    const pending = this.counted.filter(({ state, landsAt }) => state === 'Pending' && landsAt === undefined);
    const created = this.counted.filter(({ state }) => state !== 'Pending');
    const exposed = machinesToo && this.picksVictims ? created.filter((machine) => !machine.protected) : [];
    for (const machine of [...pending, ...exposed].slice(0, Math.max(0, pending.length + created.length - this.size))) {
      machine.victim = machine.state !== 'Pending';
      this.retire(machine);
    }
  }

  /** Replaces machines of the fullest zone until no zone has two more than another. */
  rebalance(): void {
    for (;;) {
      const zones = this.#byZone();
      const [emptiest, fullest] = [zones[0]?.machines ?? [], zones.at(-1)?.machines ?? []];
      const victim = fullest.find((machine) => !machine.protected);
      if (!victim || fullest.length - emptiest.length < 2) return;
      this.#launch(this.newId());
      victim.victim = true;
      this.retire(victim);
    }
  }

  /** The emptiest zone comes first. */
  #byZone(): { zone: string; machines: Machine[] }[] {
    const zones = this.zones.map((zone) => ({ zone, machines: this.counted.filter((each) => each.zone === zone) }));
    return zones.sort((a, b) => a.machines.length - b.machines.length);
  }

  #launch(id: string): void {
    const failed = this.outOfStock;
    const landsAt = !failed && this.launchDelay > 0 ? this.now() + this.launchDelay : undefined;
    const state = failed || landsAt !== undefined ? 'Pending' : 'Starting';
    this.history.push({
      id,
      zone: this.#byZone()[0]?.zone ?? this.zone,
      launchedAt: this.now(),
      state,
      failed,
      landsAt,
    });
  }
}
