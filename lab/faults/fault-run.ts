import { setTimeout as delay } from 'node:timers/promises';
import { runCli } from '../../test/support/cli.js';
import { Dice } from '../../test/support/dice.js';
import { eventually } from '../eventually.js';
import type { ProxiedRequest } from '../fault-proxy.js';
import type { Lab, LabOptions } from '../lab.js';
import { Checker } from './checker.js';
import { Coverage } from './coverage.js';
import { Deploys } from './deploys.js';
import { FAULTS, type FaultContext, UNREACHABLE_TOLERATION } from './faults.js';
import { History } from './history.js';
import { leftoversIn } from './leftovers.js';
import { Replica } from './replica.js';
import { Runs } from './runs.js';
import { Scenario } from './scenario.js';
import { Workload } from './workload.js';

const WORKLOAD_STEP = 1200;
const DEPLOY_STEP = 500;
const MAX_TRIES = 6;
/** How long after dawn every workload has to be back. */
const WAKE_TIMEOUT = 60_000;

/** The options that a `FaultRun` needs its lab to have. */
export const LAB_OPTIONS: LabOptions = {
  storage: 'json',
  nodeMonitorGrace: 8,
  unreachableToleration: UNREACHABLE_TOLERATION,
};

/** Two controller replicas on a busy cluster, with every write checked. The CI test and the soak both use this. */
export class FaultRun {
  private constructor(
    readonly context: FaultContext,
    readonly coverage: Coverage,
    private readonly checker: Checker,
    private readonly history: History,
  ) {}

  /**
   * The lab must have `LAB_OPTIONS`. The seed fixes the workload and the writes that faults target, but not the timing.
   */
  static async start(lab: Lab, seed: number, faultDuration: number): Promise<FaultRun> {
    await lab.installCrds();
    const scenario = await Scenario.create(lab);
    const [checker, coverage] = [new Checker(scenario), new Coverage()];
    const history = new History(lab.plane.etcdUrl, (change) => {
      checker.see(change);
      coverage.see(change);
    });
    lab.defer(() => history.stop());

    const workload = new Workload(lab, new Dice(seed));
    const runs = new Runs(lab, new Dice(seed + 1000));
    const deploys = new Deploys(lab, new Dice(seed + 2000), workload.cart, (deploy) => {
      checker.seeDeploy(deploy);
      coverage.seeDeploy(deploy);
    });
    await workload.deploy();
    await Promise.all([runs.install(), deploys.install()]);
    const replicas = [await Replica.start(lab, 'first'), await Replica.start(lab, 'second')] as const;
    await scenario.begin();
    lab.run(workload, WORKLOAD_STEP);
    lab.run(runs, WORKLOAD_STEP);
    lab.run(deploys, DEPLOY_STEP);
    return new FaultRun(
      { lab, scenario, deploys, replicas, dice: new Dice(-seed - 2), faultDuration },
      coverage,
      checker,
      history,
    );
  }

  /** Injects one fault, and waits until a replica leads again. */
  async inject(fault: string): Promise<ProxiedRequest | undefined> {
    const { replicas, faultDuration } = this.context;
    const write = await FAULTS[fault]?.(this.context);
    for (const { proxy } of replicas) {
      proxy.heal();
      proxy.requests.length = 0;
    }
    await eventually(async () => (await Promise.all(replicas.map((replica) => replica.leads()))).includes(true));
    await delay(faultDuration / 2);
    this.coverage.add(`faults: ${fault}`);
    return write;
  }

  /**
   * Runs until every feature has been used. A launch back-off lasts longer than the whole run, so each retry begins
   * with a restore, which clears it.
   */
  async exerciseAll(): Promise<void> {
    for (let tries = 1; !(await comesTrue(() => this.coverage.unseen.length === 0, 60_000)); tries++) {
      const left = await this.restore();
      if (left.length > 0 || tries === MAX_TRIES) throw new Error(`Never seen: ${this.coverage.unseen}. Left: ${left}`);
      await this.context.scenario.applyPolicies();
    }
  }

  /** Waits for the night to end, and checks that every workload is back. No night follows until `applyPolicies`. */
  async wakeCheck(): Promise<void> {
    const { waking } = this.checker;
    await this.context.scenario.awaitLongDay();
    await this.history.caughtUp();
    waking.beginWakeCheck();
    await comesTrue(() => waking.allAreBack, WAKE_TIMEOUT);
    waking.endWakeCheck(Date.now());
    this.coverage.add('wake checks');
  }

  /** All that has gone wrong so far. */
  async violations(): Promise<string[]> {
    await this.history.caughtUp();
    return [...this.checker.violations, ...this.context.replicas.flatMap(({ errorReports }) => errorReports)];
  }

  async leftovers(): Promise<string[]> {
    await this.history.caughtUp();
    return leftoversIn(this.history.objects, this.context.scenario.poolAnnotations);
  }

  /** Runs `ebbtide restore` beside the controllers, as the chart's hook does, and gives what it left behind. */
  async restore(): Promise<string[]> {
    const flags = ['--yes', '--kubeconfig', this.context.lab.controllerKubeconfig];
    const { code, stdout, stderr } = await runCli(['restore', ...flags]);
    this.coverage.add('restores');
    // Nodes and pods that are on their way out keep their marks to the end.
    const isClean = await comesTrue(async () => (await this.leftovers()).length === 0, 30_000);
    const left = isClean ? [] : await this.leftovers();
    return code === 0 ? left : [`restore exited with ${code}: ${stdout}${stderr}`, ...left];
  }
}

const comesTrue = (check: () => boolean | Promise<boolean>, timeout: number): Promise<boolean> =>
  eventually(check, { timeout }).catch(() => false);
