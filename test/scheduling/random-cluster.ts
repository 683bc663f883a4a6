import type { KubeObject } from '../../src/model/wire.js';
import type { Dice } from '../support/dice.js';
import { namespace, node, object, pod } from '../support/objects.js';

/** Small clusters that mix every constraint, drawn from few enough values that they often collide. */

const HOST = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';
const ZONES = ['a', 'b', 'c'];
const NAMESPACES = ['red', 'green', 'blue'];
const APPS = ['web', 'api', 'db', 'cache'];
const DRIVER = 'disk.example.com';
const GPU = 'example.com/gpu';
const OVERHEAD = { cpu: '250m', memory: '120Mi' };
const CLAIMS_PER_NAMESPACE = 6;

export function randomCluster(dice: Dice, size: { nodes: number; pods: number }) {
  const nodes = Array.from({ length: size.nodes }, (_, index) => randomNode(dice, `n${index}`));
  const bound = Array.from({ length: size.pods }, (_, index) => {
    const place = { node: dice.pick(nodes).metadata.name };
    // A finished pod gets no host ports. The scheduler would free them even if another pod on the node used them too.
    if (dice.chance(0.05))
      return pod(`red/done-${index}`, { ...place, phase: 'Succeeded', cpu: 2, labels: { app: 'web' } });
    return randomPod(dice, `bound-${index}`, place);
  });
  return [
    ...NAMESPACES.map((name) => namespace(name, { labels: { team: dice.pick(['x', 'y']) } })),
    { ...object('node.k8s.io/v1', 'RuntimeClass', 'sandbox'), handler: 'sandbox', overhead: { podFixed: OVERHEAD } },
    ...nodes,
    ...randomStorage(dice, nodes),
    ...bound,
  ] as KubeObject[];
}

export function randomNode(dice: Dice, name: string) {
  const labels = {
    [ZONE]: dice.maybe(0.92, () => dice.pick(ZONES)),
    rack: dice.maybe(0.85, () => dice.pick(['r1', 'r2', 'r3', 'r4'])),
    disk: dice.maybe(0.8, () => dice.pick(['ssd', 'hdd'])),
    generation: dice.maybe(0.8, () => dice.pick(['3', '7', '12', 'new'])),
  };
  return node(name, {
    cpu: dice.pick([2, 4, 8]),
    memory: dice.pick(['4Gi', '8Gi', '16Gi']),
    pods: dice.pick([5, 110, 110, 110]),
    allocatable: { 'ephemeral-storage': '10Gi', ...dice.maybe(0.5, () => ({ [GPU]: '2' })) },
    labels: JSON.parse(JSON.stringify(labels)),
    taints: randomTaints(dice),
    spec: { unschedulable: dice.chance(0.06) },
  });
}

export function randomTaints(dice: Dice) {
  return ['dedicated', 'spot']
    .filter(() => dice.chance(0.2))
    .map((key) => ({
      key,
      value: dice.pick(['x', 'y', undefined]),
      effect: dice.pick(['NoSchedule', 'NoExecute', 'PreferNoSchedule']),
    }));
}

function randomStorage(dice: Dice, nodes: readonly KubeObject[]) {
  const storageClass = {
    ...object('storage.k8s.io/v1', 'StorageClass', 'late'),
    provisioner: DRIVER,
    volumeBindingMode: 'WaitForFirstConsumer',
    allowedTopologies: dice.maybe(0.7, () => [{ matchLabelExpressions: [{ key: ZONE, values: ['a', 'b'] }] }]),
  };
  const csiNodes = nodes.map(({ metadata: { name } }) => {
    const allocatable = dice.maybe(0.8, () => ({ count: dice.between(1, 2) }));
    return object('storage.k8s.io/v1', 'CSINode', name, {
      spec: { drivers: [{ name: DRIVER, nodeID: name, allocatable }] },
    });
  });
  const claims = NAMESPACES.flatMap((space) =>
    Array.from({ length: CLAIMS_PER_NAMESPACE }, (_, index) => randomClaim(dice, space, `data-${index}`)).flat(),
  );
  return [storageClass, ...csiNodes, ...claims];
}

function randomClaim(dice: Dice, space: string, name: string) {
  const accessModes = [dice.chance(0.2) ? 'ReadWriteOncePod' : 'ReadWriteOnce'];
  const spec = { accessModes, resources: { requests: { storage: '1Gi' } } };
  const id = `${space}/${name}`;
  if (dice.chance(0.25)) {
    return [
      object('v1', 'PersistentVolumeClaim', id, {
        spec: { ...spec, storageClassName: dice.pick(['late', 'late', '']) },
      }),
    ];
  }
  const volumeName = `${space}-${name}`;
  const inZone = () => ({ key: ZONE, operator: 'In', values: [dice.pick(ZONES)] });
  const zoneLabel = dice.pick([ZONE, 'failure-domain.beta.kubernetes.io/zone']);
  const volume = object('v1', 'PersistentVolume', volumeName, {
    labels: dice.maybe(0.25, () => ({ [zoneLabel]: dice.pick(['a', 'b__c']) })),
    spec: {
      accessModes,
      capacity: { storage: '1Gi' },
      csi: { driver: DRIVER, volumeHandle: volumeName },
      nodeAffinity: dice.maybe(0.4, () => ({
        required: { nodeSelectorTerms: dice.several(1, 2, () => ({ matchExpressions: [inZone()] })) },
      })),
    },
  });
  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
  return [volume, object('v1', 'PersistentVolumeClaim', id, { annotations, spec: { ...spec, volumeName } })];
}

interface RandomPodOptions {
  node?: string;
  volumes?: boolean;
}

export function randomPod(dice: Dice, name: string, { volumes = true, ...options }: RandomPodOptions = {}) {
  // Bound pods are placed at random, so they get fewer constraints. Otherwise nothing would fit beside them.
  const often = options.node ? 0.08 : 0.22;
  const hostNetwork = dice.chance(0.04);
  const containers = dice.several(1, 2, (index) => container(dice, `c${index}`, 8000 + index, hostNetwork));
  const mount = (index: number) => ({
    name: `v${index}`,
    persistentVolumeClaim: { claimName: `data-${dice.between(0, CLAIMS_PER_NAMESPACE - 1)}` },
  });
  return pod(`${dice.pick(NAMESPACES)}/${name}`, {
    ...options,
    labels: { app: dice.pick(APPS), version: dice.pick(['1', '2']) },
    status: options.node ? dice.maybe(0.15, () => resizing(dice)) : undefined,
    podSpec: {
      containers,
      initContainers: dice.maybe(0.25, () =>
        dice.several(1, 3, (index) => ({
          ...container(dice, `i${index}`, 8002 + index, hostNetwork),
          restartPolicy: dice.maybe(0.5, () => 'Always'),
        })),
      ),
      ...dice.maybe(0.08, () => podLevelResources(dice)),
      ...dice.maybe(0.1, () => ({ runtimeClassName: 'sandbox', overhead: OVERHEAD })),
      hostNetwork,
      nodeSelector: dice.maybe(often / 2, () => ({ disk: dice.pick(['ssd', 'hdd']) })),
      tolerations: dice.maybe(0.5, () => dice.several(1, 2, () => toleration(dice))),
      affinity: {
        nodeAffinity: dice.maybe(often, () => nodeAffinity(dice)),
        podAffinity: dice.maybe(often, () => podAffinity(dice)),
        podAntiAffinity: dice.maybe(often, () => podAffinity(dice)),
      },
      topologySpreadConstraints: dice.maybe(1.5 * often, () =>
        [ZONE, HOST, 'rack'].filter(() => dice.chance(0.5)).map((key) => spread(dice, key)),
      ),
      volumes: dice.maybe(volumes ? 0.22 : 0, () => dice.several(1, 2, mount)),
    },
  });
}

function container(dice: Dice, name: string, port: number, hostNetwork: boolean) {
  const amounts = {
    cpu: dice.maybe(0.85, () => dice.pick(['0', '50m', '100m', '0.25', '500m', '1'])),
    memory: dice.maybe(0.85, () => dice.pick(['64Mi', '300M', '512Mi', '1.5Gi'])),
    'ephemeral-storage': dice.maybe(0.08, () => '4Gi'),
  };
  const gpu = dice.maybe(0.04, () => ({ [GPU]: '1' }));
  const resources = dice.chance(0.25) ? { limits: { ...amounts, ...gpu } } : { requests: amounts, limits: gpu };
  const ports = dice.maybe(0.2, () => [
    {
      containerPort: port,
      hostPort: hostNetwork ? undefined : port,
      protocol: dice.pick(['TCP', 'UDP', undefined]),
      hostIP: dice.pick(['0.0.0.0', '127.0.0.2', '127.0.0.3', undefined]),
    },
  ]);
  return { name, image: 'example.invalid/app', resources, ports };
}

function podLevelResources(dice: Dice) {
  const amounts = dice.pick([{ cpu: '1500m' }, { memory: '3Gi' }, { cpu: '2', memory: '2Gi' }]);
  const requests = dice.maybe(0.5, () => ({ cpu: '100m', memory: '1Gi' }));
  return {
    resources: dice.pick([{ requests: amounts }, { limits: amounts }]),
    containers: [{ name: 'c0', image: 'example.invalid/app', resources: { requests } }],
    initContainers: undefined,
  };
}

function resizing(dice: Dice) {
  const size = () => ({ cpu: dice.pick(['10m', '1500m']), memory: dice.pick(['10Mi', '2Gi']) });
  const running = { name: 'c0', image: 'example.invalid/app', imageID: '', ready: true, restartCount: 0 };
  return {
    containerStatuses: [{ ...running, resources: { requests: size() }, allocatedResources: dice.maybe(0.7, size) }],
    conditions: [{ type: 'PodResizePending', status: 'True', reason: dice.pick(['Infeasible', 'Deferred']) }],
  };
}

function toleration(dice: Dice) {
  const key = dice.pick(['dedicated', 'spot', 'node.kubernetes.io/unschedulable']);
  const effect = dice.pick(['NoSchedule', 'NoExecute', 'PreferNoSchedule', undefined, undefined]);
  const value = dice.pick(['x', 'y', undefined]);
  return dice.pick([
    { operator: 'Exists', effect },
    { key, operator: 'Exists', effect },
    { key, value, effect },
  ]);
}

function nodeAffinity(dice: Dice) {
  const expression = () =>
    dice.pick([
      { key: ZONE, operator: dice.pick(['In', 'NotIn']), values: dice.several(1, 2, () => dice.pick(ZONES)) },
      { key: 'disk', operator: dice.pick(['Exists', 'DoesNotExist']) },
      { key: 'generation', operator: dice.pick(['Gt', 'Lt']), values: ['7'] },
    ]);
  const field = () => ({
    key: 'metadata.name',
    operator: dice.pick(['In', 'NotIn']),
    values: [`n${dice.between(0, 5)}`],
  });
  const term = () => ({
    matchExpressions: dice.maybe(0.85, () => dice.several(1, 2, expression)),
    matchFields: dice.maybe(0.15, () => [field()]),
  });
  return {
    requiredDuringSchedulingIgnoredDuringExecution: dice.maybe(0.8, () => ({
      nodeSelectorTerms: dice.several(1, 2, term),
    })),
    preferredDuringSchedulingIgnoredDuringExecution: dice.maybe(0.5, () =>
      dice.several(1, 2, () => ({ weight: dice.between(1, 100), preference: term() })),
    ),
  };
}

function podSelector(dice: Dice) {
  if (dice.chance(0.08)) return dice.pick([undefined, {}]);
  if (dice.chance(0.6)) return { matchLabels: { app: dice.pick(APPS) } };
  const values = dice.several(1, 3, () => dice.pick(APPS));
  const expression = dice.pick([{ operator: 'In', values }, { operator: 'NotIn', values }, { operator: 'Exists' }]);
  return { matchExpressions: [{ key: 'app', ...expression }] };
}

function podAffinity(dice: Dice) {
  const term = () => {
    const labelSelector = podSelector(dice);
    return {
      labelSelector,
      topologyKey: dice.pick([HOST, HOST, ZONE, 'rack']),
      namespaces: dice.maybe(0.25, () => dice.several(1, 2, () => dice.pick(NAMESPACES))),
      namespaceSelector: dice.maybe(0.25, () => dice.pick([{}, { matchLabels: { team: 'x' } }])),
      ...(labelSelector &&
        dice.maybe(0.3, () => ({ [dice.pick(['matchLabelKeys', 'mismatchLabelKeys'])]: ['version'] }))),
    };
  };
  return {
    requiredDuringSchedulingIgnoredDuringExecution: dice.maybe(0.8, () => dice.several(1, 2, term)),
    preferredDuringSchedulingIgnoredDuringExecution: dice.maybe(0.3, () => [
      { weight: dice.between(1, 100), podAffinityTerm: term() },
    ]),
  };
}

function spread(dice: Dice, topologyKey: string) {
  const labelSelector = podSelector(dice);
  const hard = dice.chance(0.8);
  return {
    topologyKey,
    labelSelector,
    maxSkew: dice.pick([1, 1, 2]),
    whenUnsatisfiable: hard ? 'DoNotSchedule' : 'ScheduleAnyway',
    minDomains: dice.maybe(hard ? 0.25 : 0, () => dice.between(2, 5)),
    nodeAffinityPolicy: dice.pick(['Honor', 'Ignore', undefined]),
    nodeTaintsPolicy: dice.pick(['Honor', 'Ignore', undefined]),
    matchLabelKeys: labelSelector && dice.maybe(0.25, () => ['version', 'absent']),
  };
}
