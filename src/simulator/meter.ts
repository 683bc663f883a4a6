import { HOUR } from '../api/duration.js';

/** A cloud's billing rules. They are applied here without the planner's code, so that the planner's mistakes show. */
export interface Tariff {
  readonly period: number;
  readonly minimum: number;
  readonly anchor: 'Launch' | 'Clock';
  /** Undefined when the price is not known. A node-hour then costs 1. */
  readonly hourlyPrice: number | undefined;
}

export interface Charge {
  /** The stretch of time that was charged for, which covers the machine's life. */
  readonly from: number;
  readonly until: number;
  readonly hours: number;
  readonly cost: number;
}

/** What a machine costs that existed from `launched` until `ended`. Every period that it touched is charged whole. */
export function charge(tariff: Tariff, launched: number, ended: number): Charge {
  const { period, minimum, anchor, hourlyPrice = 1 } = tariff;
  const from = anchor === 'Clock' ? Math.floor(launched / period) * period : launched;
  const charged = Math.max(minimum, Math.ceil((ended - from) / period) * period);
  const hours = charged / HOUR;
  return { from, until: from + charged, hours, cost: hours * hourlyPrice };
}
