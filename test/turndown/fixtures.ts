import { OVERRIDE_ANNOTATION, type Override, serializeOverrides } from '../../src/model/override.js';
import type { Settings } from '../../src/model/settings.js';
import type { KubeObject } from '../../src/model/wire.js';
import { RequeueClock } from '../../src/planner/index.js';
import { planProtection } from '../../src/planner/policies/protection/plan.js';
import { planTurndown } from '../../src/planner/policies/turndown/plan.js';
import { type MetaOptions, object, policy, recorded } from '../support/objects.js';
import { storeOf } from '../support/store.js';

/** 2 March 2026 is a Monday. */
export const at = (time: string, day = 2) => Date.parse(`2026-03-${`${day}`.padStart(2, '0')}T${time}:00Z`);
export const NOON = at('12:00');
export const NIGHT = at('22:00');

export const turndown = (spec: object = {}, name = 'nights', options: MetaOptions = {}) =>
  policy('Turndown', name, { schedule: { except: [{ hours: 'Mon-Fri 08:00-19:00' }] }, ...spec }, options);

export const overridden = (...overrides: Override[]) => ({
  annotations: { [OVERRIDE_ANNOTATION]: serializeOverrides(overrides) },
});

export const asleep = (prior: number, by = 'Turndown/nights') => ({
  replicas: 0,
  ...recorded({ by: [by], fields: { '/spec/replicas': { prior, set: 0 } } }),
});

export const service = (id: string, app: string) => object('v1', 'Service', id, { spec: { selector: { app } } });

export const scaledObject = (id: string, target: string, options: MetaOptions = {}) =>
  object('keda.sh/v1alpha1', 'ScaledObject', id, { ...options, spec: { scaleTargetRef: { name: target } } });

export const database = (id: string, spec: object = { instances: 2 }) =>
  object('example.com/v1', 'Database', id, { spec });
export const DATABASES = [{ group: 'example.com', kind: 'Database', path: '/spec/instances', sleepValue: 0 }];

export function planAt(now: number, objects: readonly KubeObject[], settings: Partial<Settings> = {}) {
  const store = storeOf(objects, settings);
  const clock = new RequeueClock(now);
  const plan = planTurndown(store, clock, planProtection(store, clock));
  /** The reason code by workload name. `Turndown` means that the workload sleeps. */
  const codes = Object.fromEntries(plan.workloads.map(({ workload, reason }) => [workload.name, reason.code]));
  return { store, clock, plan, codes };
}
