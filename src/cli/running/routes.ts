import { Hono } from 'hono';
import type { Snapshot } from '../../model/snapshot.js';
import { allWarnings } from '../../planner/index.js';
import { dashboardRoutes } from '../../web/routes.js';
import type { Replica } from './replica.js';

/** The probes, the metrics and the dashboard. */
export function replicaRoutes(replica: Replica, snapshot: Snapshot): Hono {
  const { registry } = replica.observations.metrics;
  const dashboard = dashboardRoutes(() => {
    const { latest: plan, history } = replica.observations;
    return plan && { snapshot, plan, history, warnings: allWarnings(plan) };
  });
  return new Hono()
    .get('/healthz', (c) => (replica.isAlive ? c.text('ok\n') : c.text('A pass is stuck.\n', 503)))
    .get('/readyz', (c) => (replica.isReady ? c.text('ok\n') : c.text('The caches are not current.\n', 503)))
    .get('/metrics', async (c) => c.text(await registry.metrics(), 200, { 'Content-Type': registry.contentType }))
    .route('/', dashboard);
}
