import { Metrics } from '../../controller/metrics.js';
import type { Observer } from '../../controller/reconciler.js';
import type { Outcome } from '../../planner/plan/plan.js';
import { History } from '../../web/history.js';

export interface Observations extends Observer {
  readonly metrics: Metrics;
  readonly history: History;
  /** Undefined until the first pass. */
  latest?: Outcome;
}

/** Keeps what passes report, for the metrics and the dashboard. */
export function observe(sources: ConstructorParameters<typeof Metrics>[0]): Observations {
  const metrics = new Metrics(sources);
  const history = new History();
  const observations: Observations = {
    metrics,
    history,
    planned: (outcome, actions, planningTime) => {
      observations.latest = outcome;
      metrics.planned(outcome, actions, planningTime);
      history.record(sources.snapshot, outcome);
    },
    noticed: (notice, at) => {
      metrics.noticed(notice);
      if (!notice.routine) history.note(notice, at);
    },
    failed: (action) => metrics.failed(action),
  };
  return observations;
}
