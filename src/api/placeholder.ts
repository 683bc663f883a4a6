import { z } from 'zod';
import { keyedMap, labelsSchema, nameSchema, suspendSchema } from './fields.js';
import { affinitySchema, securityContextSchema, tolerationSchema, topologySpreadConstraintSchema } from './pod-spec.js';
import { quantitySchema } from './quantity.js';
import { scheduleSchema } from './schedule.js';
import { commonStatus, nextTransitionSchema } from './status.js';

export const MAX_PLACEHOLDERS = 10_000;

const replicasSchema = z.int().min(0).max(MAX_PLACEHOLDERS);

const scheduledSchema = z.strictObject({
  replicas: replicasSchema.describe('How many placeholders to keep while the schedule is active.'),
  schedule: scheduleSchema.describe('When this count applies.'),
});

const placeholderFields = {
  scheduled: z
    .array(scheduledSchema)
    .max(32)
    .default([])
    .describe('Replica counts that apply on a schedule. The largest active entry replaces replicas.'),
  nodeSelector: labelsSchema.default({}).describe('The labels of the nodes to run on.'),
  tolerations: z.array(tolerationSchema).max(64).default([]).describe('The taints to tolerate, as in a pod spec.'),
  topologySpreadConstraints: z
    .array(topologySpreadConstraintSchema)
    .max(32)
    .default([])
    .describe('How to spread the pods, as in a pod spec.'),
  priorityClassName: nameSchema.optional().describe("The pods' PriorityClass. Omitted: ebbtide's own."),
  podLabels: labelsSchema.default({}).describe('More labels for the pods.'),
  image: z
    .string()
    .max(512)
    .regex(/^\S+$/, 'must be an image name, without spaces')
    .optional()
    .describe("The pause image. Omitted: the controller's --pause-image."),
  imagePullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).optional().describe('When to pull the image.'),
  securityContext: securityContextSchema
    .optional()
    .describe("The container's security context, within the restricted Pod Security standard."),
  suspend: suspendSchema,
};

export const reservationSpecSchema = z.strictObject({
  replicas: replicasSchema.default(0).describe('How many whole nodes to keep running. Workload pods may use them.'),
  ...placeholderFields,
});
export type ReservationSpec = z.output<typeof reservationSpecSchema>;

export const headroomSpecSchema = z
  .strictObject({
    replicas: replicasSchema.default(0).describe('How many placeholder pods to keep.'),
    resources: keyedMap(quantitySchema)
      .default({})
      .describe('What each placeholder requests: cpu, memory and any other resource.'),
    percent: z
      .number()
      .min(0)
      .max(1000)
      .optional()
      .describe('Keep at least this share of what workload pods request on the matching nodes.'),
    affinity: affinitySchema.optional().describe('Where the pods may run, as in a pod spec.'),
    ...placeholderFields,
  })
  .refine(({ percent, resources }) => percent === undefined || Object.keys(resources).length > 0, {
    path: ['resources'],
    message: 'is required with percent; give the size of one placeholder, such as {cpu: 500m, memory: 1Gi}',
  })
  // The same rule for the API server. It is not in CEL, because CEL cannot see `resources`, whose values are untyped.
  .meta({ anyOf: [{ required: ['resources'] }, { not: { required: ['percent'] } }] });
export type HeadroomSpec = z.output<typeof headroomSpecSchema>;

export const placeholderStatusSchema = z
  .object({
    ...commonStatus,
    wanted: z.int().describe('Placeholders wanted now.'),
    ready: z.int().describe('Placeholders that are running.'),
    nextTransition: nextTransitionSchema,
  })
  .partial();
