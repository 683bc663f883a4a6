import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { DELETE_MACHINE, MIN_SIZE, type Version } from '../../lab/cluster-api/objects.js';
import type { MachinePool } from '../../lab/cluster-api/pool.js';
import { eventually } from '../../lab/eventually.js';
import { anyChange } from '../../lab/fault-proxy.js';
import { type Lab, startLab } from '../../lab/lab.js';
import type { Json } from '../../src/model/wire.js';
import { clusterApiProvider } from '../../src/providers/cluster-api/provider.js';
import { providerContract } from './contract.js';
import { grant, PROVIDER_USER } from './role.js';

const SPEC = { namespace: 'default', machineDeployment: 'workers' };
const DEPLOYMENT = { kind: 'MachineDeployment.cluster.x-k8s.io', namespace: 'default', name: 'workers' };
const RESIZE = /PATCH \S+machinedeployments.*"replicas"/;

let lab: Lab;
let kubeconfig: string;

function useLab(clusterApi: Version) {
  beforeAll(async () => {
    lab = await startLab({ scheduler: false, controllerManager: false, clusterApi });
    const resources = ['machinedeployments', 'machines'];
    kubeconfig = await grant(lab, [{ apiGroups: ['cluster.x-k8s.io'], resources, verbs: ['get', 'list', 'patch'] }]);
  });
  afterEach(() => lab.reset());
  afterAll(() => lab.stop());
}

async function start(options: Parameters<Lab['addPool']>[1] = { replicas: 3 }) {
  const pool = await lab.addPool('workers', options);
  const proxy = await lab.proxy(kubeconfig);
  const cluster = await lab.connect(proxy.kubeconfig);
  await caughtUp(pool);
  return { pool, proxy, cluster, provider: clusterApiProvider(cluster, SPEC) };
}

/** Waits until Cluster API has reconciled the pool and updated its status. */
const caughtUp = (pool: MachinePool) =>
  eventually(async () => {
    const [deployment, machines] = [await pool.deployment(), await pool.machines()];
    const readyReplicas = machines.filter(({ status }) => status?.nodeRef).length;
    const { replicas } = deployment?.spec ?? {};
    expect(deployment?.status).toMatchObject({
      observedGeneration: deployment?.metadata.generation,
      replicas,
      readyReplicas,
    });
    expect(machines).toHaveLength(replicas ?? 0);
    return machines.every(({ status }) => status?.nodeRef ?? status?.conditions);
  });

const patchMachine = (name: string, patch: Json) =>
  lab.cluster.patch({ kind: 'Machine.cluster.x-k8s.io', namespace: 'default', name }, patch);

const marked = async (pool: MachinePool) =>
  (await pool.machines()).flatMap(({ metadata }) => (metadata.annotations?.[DELETE_MACHINE] ? metadata.name : []));

async function expectNodes(pool: MachinePool, ...names: string[]) {
  await caughtUp(pool);
  expect(await pool.nodeNames()).toEqual(names);
}

/** What differs between the versions: how rollouts and failures are reported. */
function versionedTests() {
  test('refuses to remove during a rollout, and removes after it', async () => {
    const { pool, provider } = await start({ replicas: 2 });
    await pool.startRollout();
    expect((await provider.describe()).busy).toBe('the MachineDeployment is rolling out');
    await expect(provider.remove(['workers-1'])).rejects.toMatchObject({ fault: 'Busy' });
    expect(lab.writes(PROVIDER_USER)).toEqual([]);
    await pool.finishRollout();
    await caughtUp(pool);
    await provider.remove(['workers-4']);
    await expectNodes(pool, 'workers-3');
  });

  test('reports a shortage, and removes the named Machine rather than the one without a node', async () => {
    const { pool, provider } = await start({ replicas: 2 });
    pool.outOfStock = true;
    await provider.grow(2, 3);
    await caughtUp(pool);
    expect(await provider.describe()).toMatchObject({ size: 3, shortage: 'Machine workers-3: Insufficient capacity' });
    await provider.remove(['workers-2']);
    await expectNodes(pool, 'workers-1');
    await provider.withdraw(9);
    await caughtUp(pool);
    expect(await pool.machines()).toMatchObject([{ metadata: { name: 'workers-1' } }]);
  });
}

describe('v1beta1', () => {
  useLab('v1beta1');
  versionedTests();
});

describe('v1beta2', () => {
  useLab('v1beta2');
  versionedTests();

  providerContract('Cluster API', {
    writesPerRemoval: 3,
    async createPool({ size, min, max }) {
      const { pool, proxy, cluster } = await start({ replicas: size, min, max });
      return {
        connect: () => clusterApiProvider(cluster, SPEC),
        settle: () => caughtUp(pool),
        living: () => pool.nodeNames(),
        runOutOfStock: () => Object.assign(pool, { outOfStock: true }),
        startRollout: () => pool.startRollout(),
        pause: () => pool.pauseCluster(),
        loseReply: (nth) => void proxy.loseReply(anyChange, nth),
        deletePool: async () => lab.cluster.delete(DEPLOYMENT, (await pool.deployment())?.metadata.uid ?? ''),
      };
    },
  });

  test('does not shrink again while Cluster API has yet to act on the lower size', async () => {
    const { pool, provider } = await start();
    pool.stalled = true;
    await provider.remove(['workers-2']);
    await provider.remove(['workers-2']);
    await provider.withdraw(9);
    await expect(provider.remove(['workers-3'])).rejects.toMatchObject({ fault: 'Busy', retryAfter: 1000 });
    await expect(provider.grow(2, 3)).rejects.toMatchObject({ fault: 'Busy' });
    expect((await provider.describe()).instances.map(({ state }) => state)).toEqual(['Running', 'Leaving', 'Running']);
    pool.stalled = false;
    await expectNodes(pool, 'workers-1', 'workers-3');
  });

  test('removes a second Machine while the first is still shutting down', async () => {
    const { pool, provider } = await start({ replicas: 3, shutdownSeconds: 600 });
    await provider.remove(['workers-2']);
    await eventually(() => provider.remove(['workers-3']));
    pool.shutdownSeconds = 0;
    await expectNodes(pool, 'workers-1');
  });

  test('drops the mark of an abandoned removal before it removes another Machine', async () => {
    const { pool, proxy, provider } = await start();
    void proxy.refuse(RESIZE, 503);
    await expect(provider.remove(['workers-1'])).rejects.toMatchObject({ fault: 'Unavailable' });
    await provider.remove(['workers-3']);
    await expectNodes(pool, 'workers-1', 'workers-2');
    expect(await marked(pool)).toEqual([]);
  });

  test('makes an in-flight resize fail when it clears the marks', async () => {
    const { pool, proxy, provider } = await start();
    const before = (await pool.deployment())?.metadata.annotations;
    void proxy.before(RESIZE, async () => {
      await clusterApiProvider(lab.cluster, SPEC).withdraw(0);
      // The former leader goes no further than the write it had sent.
      void proxy.refuse(/machines\//, 403);
    });
    await expect(provider.remove(['workers-2'])).rejects.toMatchObject({ fault: 'Denied' });
    await expectNodes(pool, 'workers-1', 'workers-2', 'workers-3');
    expect(await marked(pool)).toEqual([]);
    expect((await pool.deployment())?.metadata.annotations).toEqual(before);
  });

  test("is Busy while someone else's Machine is marked, and never clears that mark", async () => {
    const { pool, provider } = await start();
    await patchMachine('workers-1', { metadata: { annotations: { [DELETE_MACHINE]: 'yes' } } });
    await expect(provider.remove(['workers-2'])).rejects.toThrow('someone else has marked Machine workers-1');
    await provider.withdraw(9);
    expect(await marked(pool)).toEqual(['workers-1']);
    expect(await pool.replicas()).toBe(3);
  });

  test('is Busy while a Machine is being replaced, since that one would absorb the lower size', async () => {
    const { pool, provider } = await start({ replicas: 3, shutdownSeconds: 600 });
    await lab.kubectl('delete', 'machine', 'workers-1', '--wait=false');
    await expect(provider.remove(['workers-2'])).rejects.toMatchObject({ fault: 'Busy' });
    expect(await pool.replicas()).toBe(3);
  });

  test('subtracts its removal from a size that someone raised in the middle of the removal', async () => {
    const { pool, proxy, provider } = await start();
    void proxy.before(RESIZE, () => pool.scale(4).then(() => caughtUp(pool)));
    await provider.remove(['workers-2']);
    await expectNodes(pool, 'workers-1', 'workers-3', 'workers-4');
  });

  test('sees who applies replicas and the minimum, for as long as they do', async () => {
    const { pool, provider } = await start({ replicas: 2 });
    const applyAsTopology = async (annotations: Json, spec?: Json) => {
      const metadata = { name: 'workers', namespace: 'default', annotations };
      const object = { apiVersion: 'cluster.x-k8s.io/v1beta2', kind: 'MachineDeployment', metadata, spec };
      const path = `${await lab.api.path(object)}?fieldManager=capi-topology&force=true`;
      await lab.api.send('PATCH', path, object, 'application/apply-patch+yaml');
    };
    await applyAsTopology({}, { replicas: 2 });
    await expect(provider.remove(['workers-1'])).rejects.toThrow('topology sets spec.replicas');
    await pool.scale(3);
    await applyAsTopology({ [MIN_SIZE]: '2' });
    expect(await provider.describe()).toMatchObject({
      busy: undefined,
      fixedMinimum: expect.stringContaining(MIN_SIZE),
    });
  });

  test('does not hand a pool to Cluster Autoscaler by bounding it', async () => {
    const { pool, provider } = await start({ replicas: 0 });
    const before = (await pool.deployment())?.metadata.annotations;
    const { bounds } = await provider.describe();
    await provider.setBounds({ min: 0, max: 1 });
    expect(await provider.describe()).toMatchObject({ autoscaled: false, bounds: { max: 1 } });
    await provider.setBounds(bounds);
    expect((await pool.deployment())?.metadata.annotations).toEqual(before);
  });
});
