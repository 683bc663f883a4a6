import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import type { KubeObject } from '../../src/model/wire.js';
import type { Dice } from '../../test/support/dice.js';
import { program } from '../binaries.js';
import type { Lab } from '../lab.js';
import { type Finished, runToEnd } from '../process.js';
import type { Actor } from '../world.js';
import { app } from './apps.js';
import type { Deploy, Scaled } from './readers.js';

const CHART = fileURLToPath(new URL('chart', import.meta.url));
const COMMANDS = ['helm upgrade', 'helm rollback', 'kubectl rollout undo'] as const;
/** Between two deploys. It is shorter at night, so that one night has room for every command. */
const PAUSE = { awake: 6000, asleep: 2000 };

/** Users who deploy at any hour, with the real Helm and kubectl. */
export class Deploys implements Actor {
  readonly #inTurn = pLimit(1);
  #revision = 0;
  #turn = 0;
  #lastAt = 0;

  constructor(
    private readonly lab: Lab,
    private readonly dice: Dice,
    /** The Deployment in `shop` that is rolled back with kubectl. */
    private readonly undone: KubeObject,
    private readonly onDeploy: (deploy: Deploy) => void,
  ) {}

  async install(): Promise<void> {
    const { code, stderr } = await this.#upgrade();
    if (code !== 0) throw new Error(`Helm could not install the fault workload's chart: ${stderr}`);
    await this.#restartUndone();
  }

  /** Waits for the deploy that is under way, and starts no other until `outage` is over. */
  suspendedFor<T>(outage: () => Promise<T>): Promise<T> {
    return this.#inTurn(outage);
  }

  step(): Promise<void> {
    return this.#inTurn(async () => {
      const command = COMMANDS[this.#turn % COMMANDS.length] as Deploy['command'];
      const target = command === 'kubectl rollout undo' ? this.undone : this.#storefront(1);
      const state = (await this.lab.api.get<Scaled>(target))?.spec?.replicas === 0 ? 'asleep' : 'awake';
      if (Date.now() < this.#lastAt + PAUSE[state]) return;
      this.#turn++;
      const { code, stderr } = await this.#run(command);
      this.#lastAt = Date.now();
      this.onDeploy({ command, state, at: this.#lastAt, error: code === 0 ? undefined : stderr.trim() });
    });
  }

  #run(command: Deploy['command']): Promise<Finished> {
    if (command === 'helm upgrade') return this.#upgrade();
    if (command === 'helm rollback') return this.#call('helm', ['rollback', 'storefront', '--history-max', '4']);
    return this.#call('kubectl', ['rollout', 'undo', `deployment/${this.undone.metadata.name}`]);
  }

  /** Every upgrade changes the template, and most change the replica count too. */
  #upgrade(): Promise<Finished> {
    this.#revision++;
    const { apiVersion, kind, metadata, spec } = this.#storefront(this.dice.between(1, 3));
    const deployment = { apiVersion, kind, metadata: { name: metadata.name, labels: metadata.labels }, spec };
    const args = ['upgrade', '--install', 'storefront', CHART, '--history-max', '4', '--values', '-'];
    return this.#call('helm', args, JSON.stringify({ deployment }));
  }

  #storefront(replicas: number): KubeObject {
    const podAnnotations = { revision: `${this.#revision}` };
    return app('shop/storefront', replicas, { cpu: '200m', podAnnotations, spec: { revisionHistoryLimit: 2 } });
  }

  /** Gives the Deployment a second revision. From then on, each undo goes to the other of the two. */
  async #restartUndone(): Promise<void> {
    await this.lab.kubectl('rollout', 'restart', `deployment/${this.undone.metadata.name}`, '--namespace', 'shop');
  }

  #call(name: string, args: readonly string[], stdin?: string): Promise<Finished> {
    const env = { KUBECONFIG: this.lab.kubeconfig, KUBECACHEDIR: this.lab.plane.file('deploy-cache') };
    return runToEnd(program(name), [...args, '--namespace', 'shop'], { env, stdin });
  }
}
