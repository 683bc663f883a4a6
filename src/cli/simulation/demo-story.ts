import { HOUR } from '../../api/duration.js';
import { counted } from '../../model/counted.js';
import type { Comparison } from '../../simulator/compare.js';
import type { Run } from '../../simulator/replay.js';
import { amountOf } from '../../web/format.js';

export const DEMO_INTRODUCTION = `A simulated week at a small company. CI jobs and staging run on OVH b2-60 nodes, billed by the started hour.
A shop runs on spot nodes, which run out twice, with an on-demand fallback.
The week is run twice: with ebbtide, and with an autoscaler that removes a node once it has been idle for 10 minutes.
`;

/** What each feature did in the demo's week, counted from the world's journal. */
export function demoStory({ ebbtide, baseline }: Comparison): string[][] {
  const both = (figure: (run: Run) => number): string =>
    `${amountOf(figure(ebbtide))}, against ${amountOf(figure(baseline))}`;
  const { stays, evictions } = ebbtide.simulation.journal;
  const evicted = (namespace: string): number =>
    evictions.filter((eviction) => eviction.namespace === namespace).length;
  const podHours = (run: Run, test: (stay: (typeof stays)[number]) => boolean): number =>
    run.simulation.journal.stays
      .filter(test)
      .reduce((sum, { from, until = run.simulation.now }) => sum + until - from, 0) / HOUR;
  const nodesIn = (run: Run, pool: string): Run['nodes'] => run.nodes.filter((node) => node.pool === pool);
  const onDemandHours = (run: Run): number =>
    nodesIn(run, 'on-demand').reduce((sum, { charge }) => sum + charge.hours, 0);
  const hoursOf = (role: string): string => amountOf(podHours(ebbtide, (stay) => stay.role === role));
  const protectedNodes = new Set(stays.flatMap(({ namespace, node }) => (namespace === 'experiments' ? node : [])));
  return [
    ['Billing hours', `Paid nodes were used again. b2-60 launches: ${both((run) => nodesIn(run, 'b2-60').length)}`],
    [
      'Turndown',
      `Staging slept while monitoring stayed up. Its pod-hours: ${both((run) => podHours(run, ({ namespace }) => namespace === 'staging'))}`,
    ],
    ['Reservation', `A node was kept warm for ${hoursOf('Reservation')} office hours`],
    ['Headroom', `Room for the next build was kept free for ${hoursOf('Headroom')} hours`],
    [
      'Return to spot',
      `The shop moved back with ${counted(evicted('shop'), 'eviction')}. On-demand node-hours: ${both(onDemandHours)}`,
    ],
    [
      'Protection',
      `The experiment ran all week on ${counted(protectedNodes.size, 'node')}, with ${counted(evicted('experiments'), 'eviction')}`,
    ],
  ];
}
