import { expect, test } from 'vitest';
import { MINUTE } from '../../src/api/duration.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { deployment, node, pod, policy } from '../support/objects.js';
import { NOON, planOf, poolPolicy, replicas, worker } from './scene.js';

const consolidating = poolPolicy({ disruption: { consolidationPolicy: ['Underutilized'], consolidateAfter: '0s' } });
const apart = {
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } },
      ],
    },
  },
};

test.for([
  [
    'it is the last node',
    [replicas('web', ['a'])],
    'pod default/web-0 has nowhere to go: no other node is Ready and staying',
  ],
  [
    'the others are full',
    [replicas('web', ['a'], { cpu: 2 }), node('b'), pod('large', { node: 'b', cpu: 3 })],
    'no other node has enough free cpu for pod default/web-0',
  ],
  [
    'its pod selects it',
    [replicas('web', ['a'], { podSpec: { nodeSelector: { pool: 'workers' } } }), node('b')],
    "pod default/web-0 can run on no other node: the pod's node selector needs the label pool=workers",
  ],
  [
    'a rule keeps its pod off the one node that has room',
    [
      replicas('web', ['a', 'b'], { cpu: 1, podSpec: apart }),
      node('b'),
      node('c'),
      pod('large', { node: 'c', cpu: 4 }),
    ],
    "pod default/web-0 can run on no other node: the pod's anti-affinity rules out a pod in this kubernetes.io/hostname",
  ],
  [
    'its pods fit only one at a time',
    [replicas('web', ['a', 'a'], { cpu: 2 }), node('b'), pod('small', { node: 'b', cpu: 1 })],
    "pod default/web-1 would find no room once the node's other pods had moved",
  ],
] as const)('a node that stays because %s says so', ([, objects, message]) => {
  expect(planOf([consolidating, worker('a'), ...objects]).of('a')?.reason).toEqual({ code: 'NoRoom', message });
});

test('a node that cannot move back to spot names the stock-out', async () => {
  const sim = new Simulation();
  const [spot, fallback] = [sim.addPool('spot'), sim.addPool('fallback')];
  fallback.addNode();
  sim.apply(deployment('web'));
  await sim.runFor(MINUTE);
  spot.runOutOfStock('Refused');
  sim.manage(spot, { weight: 10 });
  sim.manage(fallback, { disruption: { consolidationPolicy: ['Underweight'], consolidateAfter: '0s' } });
  await sim.runFor(MINUTE);
  expect(sim.plan?.nodes[0]?.reason.message).toMatch(
    /no node of higher weight is Ready and staying; pool spot cannot add a node for it: backing off until .*no machines/,
  );
});

test.for([
  ['Europe/Paris', 'Turndown nights is down until 2026-03-02 18:00 Europe/Paris'],
  ['Asia/Kolkata', 'Turndown nights is down until 2026-03-02 18:00 Asia/Kolkata'],
  ['UTC', 'Turndown nights is down until 2026-03-02T18:00:00Z'],
] as const)('a turndown in %s gives its end in that zone', ([timeZone, message]) => {
  const nights = policy('Turndown', 'nights', { schedule: { timeZone, during: [{ hours: 'Mon-Sun 06:00-18:00' }] } });
  expect(planOf([nights, deployment('web')], NOON).plan.turndown.workloads[0]?.reason.message).toBe(message);
});
