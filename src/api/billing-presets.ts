import { HOUR, MINUTE, SECOND } from './duration.js';

export interface BillingPreset {
  readonly period: number;
  readonly minimum: number;
  /** Absent when the cloud's rule is unclear, so that the user has to set it. */
  readonly anchor?: 'Launch' | 'Clock';
}

const HOURLY: BillingPreset = { period: HOUR, minimum: HOUR, anchor: 'Launch' };
const PER_SECOND: BillingPreset = { period: SECOND, minimum: MINUTE, anchor: 'Launch' };

export const BILLING_PRESETS = {
  // OVH's worked example counts clock hours, while its users report hours from launch.
  ovh: { period: HOUR, minimum: HOUR },
  hetzner: HOURLY,
  scaleway: HOURLY,
  digitalocean: PER_SECOND,
  linode: HOURLY,
  vultr: HOURLY,
  aws: PER_SECOND,
  gcp: PER_SECOND,
  azure: { period: SECOND, minimum: 5 * MINUTE, anchor: 'Launch' },
} as const satisfies Record<string, BillingPreset>;

export type BillingPresetName = keyof typeof BILLING_PRESETS;
