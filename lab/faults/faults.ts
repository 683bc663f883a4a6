import { setTimeout as delay } from 'node:timers/promises';
import type { Dice } from '../../test/support/dice.js';
import { eventually } from '../eventually.js';
import { anyChange, type Match, type ProxiedRequest } from '../fault-proxy.js';
import type { Lab } from '../lab.js';
import type { Deploys } from './deploys.js';
import { isUnreachable } from './readers.js';
import type { Replica } from './replica.js';
import type { Scenario } from './scenario.js';

export interface FaultContext {
  readonly lab: Lab;
  readonly scenario: Scenario;
  readonly deploys: Deploys;
  /** The first is never killed, so that its memory can be followed through a whole run. */
  readonly replicas: readonly [Replica, Replica];
  readonly dice: Dice;
  /** How long a fault lasts if it has no natural end, and how long it waits for the kind of write that it targets. */
  readonly faultDuration: number;
}

/** Resolves when the fault is over, with the write at which it was injected. */
type Fault = (context: FaultContext) => Promise<ProxiedRequest>;

/** Seconds until Kubernetes deletes the pods of an unreachable node. */
export const UNREACHABLE_TOLERATION = 1;

/** The writes around which a fault can do most harm. */
const RISKY_WRITES = [
  /POST .*\/eviction/,
  /PATCH .*\/machines\//,
  /PATCH .*\/machinedeployments\//,
  /PATCH .*\/nodes\/.*(ebbtide-leaving|drainedAt)/,
  /PATCH .*\/poolpolicies\/.*(removing\\|resize\\)/,
  /PATCH .*\/(deployments|statefulsets)\//,
];

export const FAULTS: Readonly<Record<string, Fault>> = {
  async 'leader frozen'(context) {
    const { leader, write } = await midAction(context, ({ process }) => process.freeze());
    await eventually(() => context.replicas.find((other) => other !== leader)?.leads());
    await delay(context.faultDuration);
    leader.process.thaw();
    return write;
  },

  async 'leader killed'(context) {
    const [survivor, victim] = context.replicas;
    survivor.proxy.partition();
    await eventually(() => victim.leads());
    const { write } = await midAction({ ...context, replicas: [victim, victim] }, ({ process }) => process.kill());
    survivor.proxy.heal();
    await victim.restart();
    return write;
  },

  async 'API server restarted'(context) {
    // A deploy during the outage would fail whatever ebbtide did.
    const { write } = await context.deploys.suspendedFor(() =>
      midAction(context, () => context.lab.restartApiServer()),
    );
    return write;
  },

  async 'watches cut'(context) {
    const { leader, write } = await midAction(context, ({ proxy }) => proxy.silenceWatches());
    await delay(context.faultDuration);
    leader.proxy.cutWatches();
    await midAction(context, ({ proxy }) => proxy.expireWatches());
    return write;
  },

  'writes throttled': (context) =>
    forAWhile(context, ({ proxy }) => void proxy.throttle(Number.POSITIVE_INFINITY, oneIn(2, anyChange))),

  'replies lost': (context) =>
    forAWhile(context, ({ proxy }) => {
      for (let nth = 1; nth < 200; nth += context.dice.between(1, 3)) void proxy.loseReply(anyChange, nth);
    }),

  async 'kubelets silent'(context) {
    const { lab, dice, faultDuration } = context;
    let silent: string[] = [];
    const { write } = await midAction(context, async () => {
      const names = (await lab.nodes()).map(({ metadata }) => metadata.name);
      silent = dice.several(1, 3, () => dice.pick(names));
      lab.kubelets.silence(...silent);
    });
    try {
      await eventually(async () =>
        (await lab.nodes()).filter(({ metadata }) => silent.includes(metadata.name)).every(isUnreachable),
      );
      await delay(UNREACHABLE_TOLERATION * 1000 + faultDuration);
    } finally {
      lab.kubelets.resume(...silent);
    }
    return write;
  },

  async 'provider failing'(context) {
    const { spot, onDemand } = context.scenario;
    const toProvider = ({ path }: ProxiedRequest): boolean => path.includes('/cluster.x-k8s.io/');
    spot.outOfStock = true;
    onDemand.stalled = true;
    const write = await forAWhile(context, ({ proxy }) => {
      void proxy.refuse(oneIn(3, toProvider), 500, Number.POSITIVE_INFINITY);
    });
    spot.outOfStock = false;
    onDemand.stalled = false;
    return write;
  },

  async 'policies edited and deleted'(context) {
    const { lab, scenario, dice } = context;
    const [protection, ...others] = scenario.policies;
    const edits = [
      { suspend: true },
      { disruption: { consolidationPolicy: [] } },
      { disruption: { budgets: [{ nodes: 0 }] } },
      { weight: dice.between(0, 20) },
    ];
    const edited = dice.pick(others.filter(({ kind }) => kind === 'PoolPolicy'));
    const edit = dice.pick(edits);
    await midAction(context, async () => {
      await lab.api.patch(edited, { spec: edit });
      if (protection) await lab.api.patch(protection, { spec: { blockDrains: true } });
    });
    await scenario.applyPolicies();

    // Always delete the spot pool's policy, which also clears any launch back-off that an earlier fault caused.
    const deleted = others.filter(({ metadata }) => dice.chance(0.5) || metadata.name === scenario.spot.name);
    const { write } = await midAction(context, () =>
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

/**
 * Injects a fault just before or after one of the leader's writes. It waits for a randomly chosen kind of risky write,
 * and after `faultDuration` takes any write.
 */
async function midAction(
  { replicas, dice, faultDuration }: FaultContext,
  strike: (leader: Replica) => unknown,
): Promise<{ leader: Replica; write: ProxiedRequest }> {
  const wanted = [dice.pick(RISKY_WRITES), dice.pick(RISKY_WRITES)];
  const when = dice.pick(['before', 'after']);
  const settleAt = Date.now() + faultDuration;
  const isTarget = (request: ProxiedRequest): boolean =>
    anyChange(request) &&
    (Date.now() > settleAt ||
      wanted.some((pattern) => pattern.test(`${request.method} ${request.path} ${request.body}`)));

  let struck: { leader: Replica; write: ProxiedRequest; done: unknown } | undefined;
  for (const leader of replicas) {
    void leader.proxy[when](isTarget, (write) => {
      struck ??= { leader, write, done: strike(leader) };
      return struck.done;
    });
  }
  const { leader, write, done } = await eventually(() => struck ?? false);
  await done;
  return { leader, write };
}

/** Starts a lasting fault on both replicas at one of the leader's writes, and ends it later. */
async function forAWhile(context: FaultContext, begin: (replica: Replica) => void): Promise<ProxiedRequest> {
  const { write } = await midAction(context, () => context.replicas.forEach(begin));
  await delay(context.faultDuration);
  for (const { proxy } of context.replicas) proxy.heal();
  return write;
}

function oneIn(every: number, match: (request: ProxiedRequest) => boolean): Match {
  let seen = 0;
  return (request) => match(request) && seen++ % every === 0;
}
