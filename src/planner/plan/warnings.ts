import { qualifiedName } from '../../model/wire.js';
import { warningsOf } from '../pools/warnings.js';
import type { Plan } from './plan.js';

/** Everything in an outcome that deserves a look. */
export function allWarnings(plan: Plan): string[] {
  const { fleet, protection, turndown, placeholders, at } = plan;
  return [
    ...fleet.pools.flatMap((pool) => warningsOf(pool, fleet, at).map((text) => `PoolPolicy ${pool.name}: ${text}`)),
    ...protection.warnings,
    ...turndown.warnings,
    ...placeholders.warnings,
    ...[...plan.unserved].map(([pod, { message }]) => `Pod ${qualifiedName(pod)} stays pending: ${message}`),
  ];
}
