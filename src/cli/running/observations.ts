import { Metrics } from '../../controller/metrics.js';
import type { Observer } from '../../controller/reconciler.js';
import type { Plan } from '../../planner/index.js';
import { History } from '../../web/history.js';

export interface Observations extends Observer {
  readonly metrics: Metrics;
  readonly history: History;
  /** Undefined until the first pass. */
  latest?: Plan;
}

/** Keeps what passes report, for the metrics and the dashboard. */
export function observe(sources: ConstructorParameters<typeof Metrics>[0]): Observations {
  const metrics = new Metrics(sources);
  const history = new History();
  const observations: Observations = {
    metrics,
    history,
    planned: (plan, actions, planningTime) => {
      observations.latest = plan;
      metrics.planned(plan, actions, planningTime);
      history.record(sources.snapshot, plan);
    },
    reported: (event, at) => {
      metrics.reported(event);
      if (!event.routine) history.recordEvent(event, at);
    },
    failed: (action) => metrics.failed(action),
  };
  return observations;
}
