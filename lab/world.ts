import { setTimeout as delay } from 'node:timers/promises';
import type { KubeObject } from '../src/model/wire.js';
import { type Api, ApiError, hasStatus, type Type } from './api.js';
import { eventually } from './eventually.js';
import { CLAIM, type Claim, NODE, type Node, POD, type Pod, VOLUME, type Volume } from './kinds.js';
import { Mirror } from './mirror.js';

const TICK = 50;

/** One simulated program. `step` is level-triggered: when it fails it is simply run again. */
export interface Actor {
  step(): Promise<void>;
  reset?(): void;
}

/** Runs everything that is simulated, over one client and one set of watches. */
export class World {
  readonly nodes: Mirror<Node>;
  readonly pods: Mirror<Pod>;
  readonly claims: Mirror<Claim>;
  readonly volumes: Mirror<Volume>;
  readonly #mirrors: Mirror<KubeObject>[] = [];
  readonly #actors = new Map<Actor, Promise<void>>();
  readonly #stepsStarted = new WeakMap<Actor, number>();
  readonly #reported = new Set<string>();
  #paused = false;
  #stopped = false;

  constructor(readonly api: Api) {
    this.nodes = this.mirror(NODE);
    this.pods = this.mirror(POD);
    this.claims = this.mirror(CLAIM);
    this.volumes = this.mirror(VOLUME);
  }

  mirror<T extends KubeObject>(type: Type): Mirror<T> {
    const mirror = new Mirror<T>(this.api, type);
    this.#mirrors.push(mirror);
    return mirror;
  }

  run(actor: Actor, tick = TICK): void {
    this.#actors.set(actor, Promise.resolve());
    void this.#loop(actor, tick);
  }

  async dismiss(actor: Actor): Promise<void> {
    const step = this.#actors.get(actor);
    this.#actors.delete(actor);
    await step;
  }

  /** Resolves once every actor has begun and finished this many more steps. */
  async rounds(count: number): Promise<void> {
    const started = (actor: Actor) => this.#stepsStarted.get(actor) ?? 0;
    const goals = [...this.#actors.keys()].map((actor) => ({ actor, goal: started(actor) + count }));
    await eventually(() => goals.every(({ actor, goal }) => started(actor) > goal || !this.#actors.has(actor)));
  }

  /** Holds every actor still while `clear` runs, and has them forget what they knew. */
  async reset(clear: () => Promise<void>): Promise<void> {
    this.#paused = true;
    try {
      await Promise.all(this.#actors.values());
      await clear();
      for (const actor of this.#actors.keys()) actor.reset?.();
    } finally {
      this.#paused = false;
    }
  }

  stop(): void {
    this.#stopped = true;
    for (const mirror of this.#mirrors) mirror.stop();
    this.api.close();
  }

  async #loop(actor: Actor, tick: number): Promise<void> {
    while (!this.#stopped && this.#actors.has(actor)) {
      if (!this.#paused) {
        this.#stepsStarted.set(actor, (this.#stepsStarted.get(actor) ?? 0) + 1);
        const step = actor.step().catch((error) => this.#report(error));
        this.#actors.set(actor, step);
        await step;
      }
      await delay(tick);
    }
  }

  /**
   * Conflicts and outages are expected, and the step is retried. Any other error is a bug in the lab, so it is printed.
   */
  #report(error: Error): void {
    const expected = error instanceof ApiError ? !hasStatus(error, 400, 422) : 'code' in error;
    if (expected || this.#stopped || this.#reported.has(error.message)) return;
    this.#reported.add(error.message);
    console.error('lab:', error);
  }
}
