import { HOUR, MINUTE } from '../../src/api/duration.js';
import { Simulation } from '../../src/simulator/simulation.js';
import { History } from '../../src/web/history.js';
import { namespace, pod, policy } from '../support/objects.js';

/** A controller with a dashboard, over hourly nodes of which every other one is busy. */
export function watchedCluster(size: number, nameOf = (index: number) => `node-${index}`) {
  const history = new History();
  const sim = new Simulation({
    start: Date.parse('2026-03-02T10:00:00Z'),
    onPass: ({ plan, actions, at }) => {
      history.record(sim.snapshot, plan);
      for (const event of actions.flatMap(({ events = [] }) => events)) history.recordEvent(event, at);
    },
  });
  const pools = ['batch', 'web'].map((name) => sim.addPool(name));
  for (let index = 0; index < size; index++) {
    const launched = sim.now - 2 * HOUR - (5 + ((index * 7) % 50)) * MINUTE;
    const node = pools[Math.floor(index / 2) % 2]?.addNode({ name: nameOf(index), launched });
    if (index % 2 === 0) sim.apply(pod(`job-${index}`, { node, cpu: 3 }));
  }
  for (const pool of pools) {
    sim.manage(pool, { billing: { hourlyPrice: 0.5, period: '1h' }, disruption: { consolidationPolicy: ['Empty'] } });
  }
  sim.apply(
    namespace('ebbtide'),
    policy('Turndown', 'nights', { schedule: { except: [{ hours: 'Mon-Fri 08:00-19:00' }] } }),
  );
  const view = () => sim.plan && { snapshot: sim.snapshot, plan: sim.plan, history, warnings: [] };
  return { sim, history, view };
}
