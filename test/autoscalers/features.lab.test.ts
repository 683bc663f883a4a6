import { describe, expect, test } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import { isReady } from '../../lab/kinds.js';
import { HOUR, MINUTE } from '../../src/api/duration.js';
import { formatInstant } from '../../src/model/clock.js';
import { DO_NOT_DISRUPT, PLACEHOLDER_LABEL, SAFE_TO_EVICT, SCALE_DOWN_DISABLED } from '../../src/model/names.js';
import { policy } from '../support/objects.js';
import { openLab } from '../support/open-lab.js';
import { nameOf, ownTaints } from '../support/traces.js';
import { Harness, HOURLY, hasScaleDownDisabled, poolPolicy } from './harness.js';
import { autoscalerAlone, autoscalerWithProvider, twoNodePools } from './pools.js';

const lab = await openLab();
const harness = new Harness(lab);

const nights = (until: number) =>
  policy('Turndown', 'nights', {
    schedule: { during: [{ until: formatInstant(until) }] },
    workloads: [{ names: ['web'] }],
    pools: ['fallback'],
    wakeAhead: '10m',
  });

describe.each([
  ['Karpenter', twoNodePools, DO_NOT_DISRUPT],
  ['Cluster Autoscaler with a provider', autoscalerWithProvider, SCALE_DOWN_DISABLED],
  ['Cluster Autoscaler without a provider', autoscalerAlone, SCALE_DOWN_DISABLED],
])('beside %s', (_, start, annotation) => {
  test('a paid node outlasts the autoscaler and goes before its charge, but not if a user disabled its scale-down', async () => {
    const { fallback, spot } = await start(lab);
    const unseed = await harness.seed(fallback, 2);
    const [paid, users] = await harness.nodesOf(fallback);
    if (!paid || !users) throw new Error('Two nodes were seeded');
    await harness.annotate(users, { [annotation]: 'true' });
    await lab.apply(poolPolicy('fallback', fallback, ['Empty'], { billing: HOURLY }));
    await harness.startController();
    await eventually(async () => (await harness.nodesOf(fallback)).every(hasScaleDownDisabled));

    await unseed();
    await eventually(async () => expect(await harness.status('fallback')).toMatchObject({ held: 1 }));
    await harness.outlastAutoscaler(spot);
    expect((await harness.nodesOf(fallback)).map(ownTaints)).toEqual([['PreferNoSchedule'], []]);

    await harness.chargeIn(users, MINUTE);
    const boundary = await harness.chargeIn(paid, MINUTE);
    await harness.untilSize(fallback, 1);
    expect(Date.now()).toBeLessThan(boundary);

    await lab.kubectl('delete', 'poolpolicy', 'fallback');
    expect((await harness.nodesOf(fallback)).filter(hasScaleDownDisabled).map(nameOf)).toEqual([nameOf(users)]);
  });

  test('a pool goes down to zero, has its nodes back ahead of the workloads, and grows again', async () => {
    const { fallback, spot } = await start(lab);
    const web = { cpu: '3', nodeSelector: fallback.nodeSelector };
    await harness.run('web', { ...web, replicas: 2 });
    await lab.apply(poolPolicy('fallback', fallback, []), nights(Date.now() + HOUR));
    await harness.startController();
    await harness.untilSize(fallback, 0);

    await lab.apply(nights(Date.now() + 5 * MINUTE));
    const early = (await harness.untilSize(fallback, 2)).map(nameOf);
    await eventually(async () => expect(await harness.pausePods()).toEqual([]));
    await harness.outlastAutoscaler(spot);
    expect(await lab.pods('app=web')).toEqual([]);

    await lab.apply(nights(Date.now()));
    await harness.untilRunning('web', 2);
    expect((await harness.nodesOf(fallback)).map(nameOf)).toEqual(early);
    await harness.run('web', { ...web, replicas: 4 });
  });
});

describe.each([
  ['Karpenter', twoNodePools],
  ['Cluster Autoscaler without a provider', autoscalerAlone],
])('beside %s', (_, start) => {
  test('a protected pod keeps its node, and once it is not, two half-used nodes become one', async () => {
    const { fallback } = await start(lab);
    const unseed = await harness.seed(fallback, 2);
    await harness.run('left', { cpu: '1500m' });
    await harness.run('right', { cpu: '1500m' });
    const protection = (names: string[]) => policy('Protection', 'runs', { workloads: [{ names }] });
    await lab.apply(protection(['left', 'right']));
    await harness.startController();
    await eventually(async () => {
      const marks = (await lab.pods('app in (left,right)')).map(({ metadata }) => metadata.annotations);
      const marked = { [DO_NOT_DISRUPT]: 'true', [SAFE_TO_EVICT]: 'false' };
      expect(marks).toMatchObject([marked, marked]);
    });
    await unseed();
    await lab.apply(poolPolicy('fallback', fallback, ['Underutilized'], { billing: HOURLY }));
    await eventually(async () =>
      expect((await harness.status('fallback'))?.blocked).toMatchObject([
        { reason: 'Protected' },
        { reason: 'Protected' },
      ]),
    );

    const [right] = (await lab.pods('app=right')).map(nameOf);
    for (const node of await harness.nodesOf(fallback)) await harness.chargeIn(node, 2.5 * MINUTE);
    await lab.apply(protection(['left']));
    await harness.untilSize(fallback, 1);
    await harness.untilRunning('right', 1);
    expect(harness.evictions('ebbtide')).toEqual([right]);
    expect(harness.evictions('autoscaler')).toEqual([]);
  });

  test('a node is replaced by a cheaper one', async () => {
    const { fallback, spot } = await start(lab);
    const unseed = await harness.seed(fallback, 1);
    await harness.run('web', { cpu: 3 });
    await unseed();
    const priced = (hourlyPrice: number) => ({ weight: 0, billing: { hourlyPrice, margin: '1s' } });
    await lab.apply(
      poolPolicy('spot', spot, [], priced(0.1)),
      poolPolicy('fallback', fallback, ['Underutilized'], priced(0.3)),
    );
    await harness.startController();
    await harness.untilSize(fallback, 0);
    await harness.untilRunning('web', 1);
    await eventually(async () => expect(await harness.leftovers()).toEqual([]));
    expect([(await harness.nodesOf(spot)).length, harness.evictions('ebbtide').length]).toEqual([1, 1]);
  });

  test('placeholders get nodes, which go when they do', async () => {
    const { fallback } = await start(lab);
    const { nodeSelector } = fallback;
    const placeholders = (replicas: number) => [
      policy('Reservation', 'warm', { replicas, nodeSelector }),
      policy('Headroom', 'spare', { replicas: 2 * replicas, nodeSelector, resources: { cpu: 3 } }),
    ];
    await lab.apply(poolPolicy('fallback', fallback, ['Empty']), ...placeholders(1));
    await harness.startController();
    await eventually(async () => expect((await lab.pods(PLACEHOLDER_LABEL)).filter(isReady)).toHaveLength(3));
    await harness.untilSize(fallback, 2);
    await lab.apply(...placeholders(0));
    await harness.untilSize(fallback, 0);
  });
});
