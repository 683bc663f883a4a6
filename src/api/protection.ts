import { z } from 'zod';
import { suspendSchema } from './fields.js';
import { scheduleSchema } from './schedule.js';
import { commonStatus } from './status.js';
import { workloadSelectorSchema } from './workload-selector.js';

export const protectionSpecSchema = z.strictObject({
  workloads: workloadSelectorSchema.describe('What must not be evicted, put to sleep or lose its node.'),
  schedule: scheduleSchema.optional().describe('When it is protected. Omitted means always.'),
  blockDrains: z
    .boolean()
    .default(false)
    .describe('Also refuse kubectl drain and upgrades, through a PodDisruptionBudget.'),
  suspend: suspendSchema,
});
export type ProtectionSpec = z.output<typeof protectionSpecSchema>;

export const protectionStatusSchema = z
  .object({
    ...commonStatus,
    active: z.boolean().describe('Whether the schedule is active.'),
    pods: z.int().describe('Pods that are protected.'),
    risks: z.array(z.string()).readonly().describe('What can still move them.'),
  })
  .partial();
export type ProtectionStatus = z.output<typeof protectionStatusSchema>;
