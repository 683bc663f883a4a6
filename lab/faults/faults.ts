import { setTimeout as delay } from 'node:timers/promises';
import type { Dice } from '../../test/support/dice.js';
import { eventually } from '../eventually.js';
import { anyChange, type Match, type ProxiedRequest } from '../fault-proxy.js';
import type { Lab } from '../lab.js';
import type { Deploys } from './deploys.js';
import { isUnreachable } from './evidence.js';
import type { Replica } from './replica.js';
import type { Scenario } from './scenario.js';

export interface Stage {
  readonly lab: Lab;
  readonly scenario: Scenario;
  readonly deploys: Deploys;
  /** The first is never killed, so that its memory can be followed through a whole run. */
  readonly replicas: readonly [Replica, Replica];
  readonly dice: Dice;
  /** How long a fault waits for the write that it aims at, and how long one that has no natural end lasts. */
  readonly patience: number;
}

/** Resolves, once it is over, with the write at which it struck. */
type Fault = (stage: Stage) => Promise<ProxiedRequest>;

/** Seconds until Kubernetes deletes the pods of an unreachable node. */
export const UNREACHABLE_TOLERATION = 1;

/** The writes around which a fault can do most harm. */
const MOMENTS = [
  /POST .*\/eviction/,
  /PATCH .*\/machines\//,
  /PATCH .*\/machinedeployments\//,
  /PATCH .*\/nodes\/.*(ebbtide-leaving|drainedAt)/,
  /PATCH .*\/poolpolicies\/.*(removing\\|resize\\)/,
  /PATCH .*\/(deployments|statefulsets)\//,
];

export const FAULTS: Readonly<Record<string, Fault>> = {
  async 'leader frozen'(stage) {
    const { leader, write } = await midAction(stage, ({ process }) => process.freeze());
    await eventually(() => stage.replicas.find((other) => other !== leader)?.leads());
    await delay(stage.patience);
    leader.process.thaw();
    return write;
  },

  async 'leader killed'(stage) {
    const [survivor, victim] = stage.replicas;
    survivor.proxy.partition();
    await eventually(() => victim.leads());
    const { write } = await midAction({ ...stage, replicas: [victim, victim] }, ({ process }) => process.kill());
    survivor.proxy.heal();
    await victim.restart();
    return write;
  },

  async 'API server restarted'(stage) {
    // A deploy during the outage would fail whatever ebbtide did.
    const { write } = await stage.deploys.suspendedFor(() => midAction(stage, () => stage.lab.restartApiServer()));
    return write;
  },

  async 'watches cut'(stage) {
    const { leader, write } = await midAction(stage, ({ proxy }) => proxy.silenceWatches());
    await delay(stage.patience);
    leader.proxy.cutWatches();
    await midAction(stage, ({ proxy }) => proxy.expireWatches());
    return write;
  },

  'writes throttled': (stage) =>
    forAWhile(stage, ({ proxy }) => void proxy.throttle(Number.POSITIVE_INFINITY, oneIn(2, anyChange))),

  'replies lost': (stage) =>
    forAWhile(stage, ({ proxy }) => {
      for (let nth = 1; nth < 200; nth += stage.dice.between(1, 3)) void proxy.loseReply(anyChange, nth);
    }),

  async 'kubelets silent'(stage) {
    const { lab, dice, patience } = stage;
    let silent: string[] = [];
    const { write } = await midAction(stage, async () => {
      const names = (await lab.nodes()).map(({ metadata }) => metadata.name);
      silent = dice.several(1, 3, () => dice.pick(names));
      lab.kubelets.silence(...silent);
    });
    try {
      await eventually(async () =>
        (await lab.nodes()).filter(({ metadata }) => silent.includes(metadata.name)).every(isUnreachable),
      );
      await delay(UNREACHABLE_TOLERATION * 1000 + patience);
    } finally {
      lab.kubelets.resume(...silent);
    }
    return write;
  },

  async 'provider failing'(stage) {
    const { spot, onDemand } = stage.scenario;
    const toProvider = ({ path }: ProxiedRequest): boolean => path.includes('/cluster.x-k8s.io/');
    spot.outOfStock = true;
    onDemand.stalled = true;
    const write = await forAWhile(stage, ({ proxy }) => {
      void proxy.refuse(oneIn(3, toProvider), 500, Number.POSITIVE_INFINITY);
    });
    spot.outOfStock = false;
    onDemand.stalled = false;
    return write;
  },

  async 'policies edited and deleted'(stage) {
    const { lab, scenario, dice } = stage;
    const [protection, ...others] = scenario.policies;
    const edits = [
      { suspend: true },
      { disruption: { consolidationPolicy: [] } },
      { disruption: { budgets: [{ nodes: 0 }] } },
      { weight: dice.between(0, 20) },
    ];
    const edited = dice.pick(others.filter(({ kind }) => kind === 'PoolPolicy'));
    const edit = dice.pick(edits);
    await midAction(stage, async () => {
      await lab.api.patch(edited, { spec: edit });
      if (protection) await lab.api.patch(protection, { spec: { blockDrains: true } });
    });
    await scenario.applyPolicies();

    // Spot's policy always goes, and with it the back-off that the last fault may have earned it.
    const deleted = others.filter(({ metadata }) => dice.chance(0.5) || metadata.name === scenario.spot.name);
    const { write } = await midAction(stage, () =>
      Promise.all(deleted.map((each) => lab.api.delete(each, { preconditions: {} }))),
    );
    for (const each of deleted) {
      await eventually(async () => {
        const left = await lab.api.get(each);
        if (left) throw new Error(`A deleted policy was not let go: ${JSON.stringify(left.metadata.annotations)}`);
      });
    }
    await scenario.applyPolicies();
    return write;
  },
};

/** Strikes just before or after one of the leader's writes: a chosen kind if it comes in time, or else the next. */
async function midAction(
  { replicas, dice, patience }: Stage,
  strike: (leader: Replica) => unknown,
): Promise<{ leader: Replica; write: ProxiedRequest }> {
  const wanted = [dice.pick(MOMENTS), dice.pick(MOMENTS)];
  const when = dice.pick(['before', 'after']);
  const settleAt = Date.now() + patience;
  const isMoment = (request: ProxiedRequest): boolean =>
    anyChange(request) &&
    (Date.now() > settleAt ||
      wanted.some((moment) => moment.test(`${request.method} ${request.path} ${request.body}`)));

  let struck: { leader: Replica; write: ProxiedRequest; done: unknown } | undefined;
  for (const leader of replicas) {
    void leader.proxy[when](isMoment, (write) => {
      struck ??= { leader, write, done: strike(leader) };
      return struck.done;
    });
  }
  const { leader, write, done } = await eventually(() => struck ?? false);
  await done;
  return { leader, write };
}

/** Starts a lasting fault on both replicas at one of the leader's writes, and ends it later. */
async function forAWhile(stage: Stage, begin: (replica: Replica) => void): Promise<ProxiedRequest> {
  const { write } = await midAction(stage, () => stage.replicas.forEach(begin));
  await delay(stage.patience);
  for (const { proxy } of stage.replicas) proxy.heal();
  return write;
}

function oneIn(every: number, match: (request: ProxiedRequest) => boolean): Match {
  let seen = 0;
  return (request) => match(request) && seen++ % every === 0;
}
