import { setTimeout as delay } from 'node:timers/promises';
import { runCli } from '../../test/support/cli.js';
import { Dice } from '../../test/support/dice.js';
import { eventually } from '../eventually.js';
import type { ProxiedRequest } from '../fault-proxy.js';
import type { Lab, LabOptions } from '../lab.js';
import { Deploys } from './deploys.js';
import { FAULTS, type Stage, UNREACHABLE_TOLERATION } from './faults.js';
import { History } from './history.js';
import { Judge } from './judge.js';
import { Replica } from './replica.js';
import { Runs } from './runs.js';
import { Scenario } from './scenario.js';
import { Tally } from './tally.js';
import { tracesIn } from './traces.js';
import { Workload } from './workload.js';

const WORKLOAD_STEP = 1200;
const DEPLOY_STEP = 500;
const MAX_TRIES = 6;
/** How long after dawn every workload has to be back. */
const MORNING = 60_000;

/** What a trial needs of its lab. */
export const LAB_OPTIONS: LabOptions = {
  storage: 'json',
  nodeMonitorGrace: 8,
  unreachableToleration: UNREACHABLE_TOLERATION,
};

/** Two controllers at work on a busy cluster, under a judge. The CI test and the soak both drive one. */
export class Trial {
  private constructor(
    readonly stage: Stage,
    readonly tally: Tally,
    private readonly judge: Judge,
    private readonly history: History,
  ) {}

  /** The lab must have `LAB_OPTIONS`. The seed fixes the workload and the faults' aim, but not the timing. */
  static async start(lab: Lab, seed: number, patience: number): Promise<Trial> {
    await lab.installCrds();
    const scenario = await Scenario.create(lab);
    const [judge, tally] = [new Judge(scenario), new Tally()];
    const history = new History(lab.plane.etcdUrl, (change) => {
      judge.see(change);
      tally.see(change);
    });
    lab.defer(() => history.stop());

    const workload = new Workload(lab, new Dice(seed));
    const runs = new Runs(lab, new Dice(seed + 1000));
    const deploys = new Deploys(lab, new Dice(seed + 2000), workload.cart, (deploy) => {
      judge.seeDeploy(deploy);
      tally.seeDeploy(deploy);
    });
    await workload.deploy();
    await Promise.all([runs.install(), deploys.install()]);
    const replicas = [await Replica.start(lab, 'first'), await Replica.start(lab, 'second')] as const;
    await scenario.begin();
    lab.run(workload, WORKLOAD_STEP);
    lab.run(runs, WORKLOAD_STEP);
    lab.run(deploys, DEPLOY_STEP);
    return new Trial({ lab, scenario, deploys, replicas, dice: new Dice(-seed - 2), patience }, tally, judge, history);
  }

  /** Lets one fault strike, and waits until a controller is at work again. */
  async suffer(fault: string): Promise<ProxiedRequest | undefined> {
    const { replicas, patience } = this.stage;
    const write = await FAULTS[fault]?.(this.stage);
    for (const { proxy } of replicas) {
      proxy.heal();
      proxy.requests.length = 0;
    }
    await eventually(async () => (await Promise.all(replicas.map((replica) => replica.leads()))).includes(true));
    await delay(patience / 2);
    this.tally.add(`faults: ${fault}`);
    return write;
  }

  /** Runs on until every feature has been at work. A back-off outlasts a run, so each try after the first starts from a restore. */
  async exerciseAll(): Promise<void> {
    for (let tries = 1; !(await comesTrue(() => this.tally.unseen.length === 0, 60_000)); tries++) {
      const left = await this.restore();
      if (left.length > 0 || tries === MAX_TRIES) throw new Error(`Never seen: ${this.tally.unseen}. Left: ${left}`);
      await this.stage.scenario.applyPolicies();
    }
  }

  /** Waits for daylight, and has the judge check that every workload is back. No night follows until `applyPolicies`. */
  async rollCall(): Promise<void> {
    const { mornings } = this.judge;
    await this.stage.scenario.awaitLongDay();
    await this.history.caughtUp();
    mornings.beginRollCall();
    await comesTrue(() => mornings.allAreBack, MORNING);
    mornings.endRollCall(Date.now());
    this.tally.add('roll calls');
  }

  /** All that has gone wrong so far. */
  async violations(): Promise<string[]> {
    await this.history.caughtUp();
    return [...this.judge.violations, ...this.stage.replicas.flatMap(({ complaints }) => complaints)];
  }

  async traces(): Promise<string[]> {
    await this.history.caughtUp();
    return tracesIn(this.history.objects, this.stage.scenario.poolAnnotations);
  }

  /** Runs `ebbtide restore` beside the controllers, as the chart's hook does, and gives what it left behind. */
  async restore(): Promise<string[]> {
    const flags = ['--yes', '--kubeconfig', this.stage.lab.controllerKubeconfig];
    const { code, stdout, stderr } = await runCli(['restore', ...flags]);
    this.tally.add('restores');
    // Nodes and pods that are on their way out keep their marks to the end.
    const isClean = await comesTrue(async () => (await this.traces()).length === 0, 30_000);
    const left = isClean ? [] : await this.traces();
    return code === 0 ? left : [`restore exited with ${code}: ${stdout}${stderr}`, ...left];
  }
}

const comesTrue = (check: () => boolean | Promise<boolean>, timeout: number): Promise<boolean> =>
  eventually(check, { timeout }).catch(() => false);
