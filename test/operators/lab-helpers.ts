import { expect } from 'vitest';
import { eventually } from '../../lab/eventually.js';
import type { Lab } from '../../lab/lab.js';
import { policy } from '../support/objects.js';
import { runningApps } from '../turndown/lab-helpers.js';

/** A Turndown that is down from the moment it is applied. */
export const nights = (spec: object = {}) => policy('Turndown', 'nights', { schedule: {}, ...spec });

/** How many pods each app has. Fails while any pod is starting or terminating. */
export async function podCounts(lab: Lab) {
  const counts: Record<string, number> = {};
  for (const app of await runningApps(lab)) counts[`${app}`] = (counts[`${app}`] ?? 0) + 1;
  return counts;
}

export const untilPods = (lab: Lab, counts: Record<string, number>) =>
  eventually(async () => expect(await podCounts(lab)).toEqual(counts));
