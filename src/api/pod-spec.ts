/** Parts of the pod spec, as of Kubernetes 1.34. The schemas validate policies, and their types also describe pods. */
import { z } from 'zod';
import {
  labelKeySchema,
  labelsSchema,
  labelValueSchema,
  nameSchema,
  type Rule,
  textSchema,
  withRules,
} from './fields.js';

const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;
const MAX_TERMS = 32;

export const taintSchema = z
  .strictObject({
    key: labelKeySchema.describe('The key of the taint.'),
    value: labelValueSchema.optional().describe('The value of the taint.'),
    effect: z.enum(EFFECTS).describe('What happens to pods that do not tolerate it.'),
    timeAdded: z.string().optional().describe('When the taint was added.'),
  })
  .meta({ title: 'Taint' });
export type Taint = z.output<typeof taintSchema>;

export const tolerationSchema = withRules(
  z.strictObject({
    key: z.string().max(317).optional().describe('The taint key to tolerate. Empty, with Exists, tolerates every key.'),
    operator: z.enum(['Equal', 'Exists']).optional().describe('How to compare the value. Omitted means Equal.'),
    value: labelValueSchema.optional().describe('The taint value to tolerate.'),
    effect: z
      .enum([...EFFECTS, ''])
      .optional()
      .describe('The effect to tolerate. Omitted means all.'),
    tolerationSeconds: z.int().optional().describe('How long a NoExecute taint is tolerated.'),
  }),
  {
    cel: "(has(self.key) && self.key != '') || (has(self.operator) && self.operator == 'Exists')",
    isValid: ({ key, operator }) => Boolean(key) || operator === 'Exists',
    message: 'needs a key, or operator: Exists to tolerate every taint',
  },
  {
    cel: "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || self.value == ''",
    isValid: ({ operator, value }) => operator !== 'Exists' || !value,
    message: 'operator: Exists takes no value; remove the value, or use Equal',
  },
).meta({ title: 'Toleration' });
export type Toleration = z.output<typeof tolerationSchema>;

const valuesSuitOperator: Rule<{ operator: string; values?: string[] }> = {
  cel: "(self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)",
  isValid: ({ operator, values }) => ['Exists', 'DoesNotExist'].includes(operator) !== Boolean(values?.length),
  message: 'Exists and DoesNotExist take no values, and every other operator needs some',
};

const requirementFields = {
  key: labelKeySchema.describe('The label to test.'),
  values: z.array(z.string()).optional().describe('The values to compare it with.'),
};

const labelRequirementSchema = withRules(
  z.strictObject({
    ...requirementFields,
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How to test it.'),
  }),
  valuesSuitOperator,
);

export const labelSelectorSchema = z
  .strictObject({
    matchLabels: labelsSchema.optional().describe('Labels that must all be present.'),
    matchExpressions: z.array(labelRequirementSchema).max(MAX_TERMS).optional().describe('Tests that must all pass.'),
  })
  .meta({ title: 'LabelSelector' });
export type LabelSelector = z.output<typeof labelSelectorSchema>;

const nodeSelectorRequirementSchema = withRules(
  z.strictObject({
    ...requirementFields,
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']).describe('How to test it.'),
  }),
  valuesSuitOperator,
);
export type NodeSelectorRequirement = z.output<typeof nodeSelectorRequirementSchema>;

const nodeRequirements = z.array(nodeSelectorRequirementSchema).max(MAX_TERMS).optional();

const nodeSelectorTermSchema = z.strictObject({
  matchExpressions: nodeRequirements.describe("Tests on the node's labels, which must all pass."),
  matchFields: nodeRequirements.describe("Tests on the node's metadata.name, which must all pass."),
});
export type NodeSelectorTerm = z.output<typeof nodeSelectorTermSchema>;

const labelKeys = z.array(labelKeySchema).optional();
const topologyKey = labelKeySchema.describe('The node label whose values are the domains, such as zones.');
const matchLabelKeys = labelKeys.describe("Count only pods that share this pod's value for these labels.");

const podAffinityTermSchema = z.strictObject({
  labelSelector: labelSelectorSchema.optional().describe('The pods to look for.'),
  namespaces: z.array(nameSchema).optional().describe("The namespaces to look in. Omitted means the pod's own."),
  namespaceSelector: labelSelectorSchema.optional().describe('More namespaces to look in, by label.'),
  topologyKey,
  matchLabelKeys,
  mismatchLabelKeys: labelKeys.describe("Count only pods that differ from this pod's value for these labels."),
});
export type PodAffinityTerm = z.output<typeof podAffinityTermSchema>;

const weight = z.int().min(1).max(100).describe('How much this preference counts, from 1 to 100.');

const podAffinitySchema = z.strictObject({
  requiredDuringSchedulingIgnoredDuringExecution: z
    .array(podAffinityTermSchema)
    .max(MAX_TERMS)
    .optional()
    .describe('Terms that must all be met.'),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.strictObject({ weight, podAffinityTerm: podAffinityTermSchema.describe('The preferred term.') }))
    .max(MAX_TERMS)
    .optional()
    .describe('Terms that the scheduler tries to meet.'),
});

const nodeAffinitySchema = z.strictObject({
  requiredDuringSchedulingIgnoredDuringExecution: z
    .strictObject({
      nodeSelectorTerms: z.array(nodeSelectorTermSchema).min(1).max(MAX_TERMS).describe('Any one must match.'),
    })
    .optional()
    .describe('The nodes that the pod may run on.'),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.strictObject({ weight, preference: nodeSelectorTermSchema.describe('The preferred nodes.') }))
    .max(MAX_TERMS)
    .optional()
    .describe('The nodes that the scheduler tries first.'),
});

export const affinitySchema = z
  .strictObject({
    nodeAffinity: nodeAffinitySchema.optional().describe('Which nodes to run on.'),
    podAffinity: podAffinitySchema.optional().describe('Which pods to run beside.'),
    podAntiAffinity: podAffinitySchema.optional().describe('Which pods to keep away from.'),
  })
  .meta({ title: 'Affinity' });
export type Affinity = z.output<typeof affinitySchema>;

const inclusionPolicy = z.enum(['Honor', 'Ignore']).optional();

export const topologySpreadConstraintSchema = z
  .strictObject({
    maxSkew: z.int().min(1).describe('The largest difference allowed between two domains.'),
    topologyKey,
    whenUnsatisfiable: z
      .enum(['DoNotSchedule', 'ScheduleAnyway'])
      .describe('Whether a pod that would exceed maxSkew stays pending, or is scheduled anyway.'),
    labelSelector: labelSelectorSchema.optional().describe('The pods to count.'),
    minDomains: z
      .int()
      .min(1)
      .optional()
      .describe('With fewer eligible domains than this, skew is measured from zero pods.'),
    nodeAffinityPolicy: inclusionPolicy.describe("Whether only nodes that match the pod's affinity count."),
    nodeTaintsPolicy: inclusionPolicy.describe('Whether only nodes whose taints the pod tolerates count.'),
    matchLabelKeys,
  })
  .meta({ title: 'TopologySpreadConstraint' });
export type TopologySpreadConstraint = z.output<typeof topologySpreadConstraintSchema>;

const userId = z.int().min(1).max(2_147_483_647).optional();

/** Only what the restricted Pod Security standard allows, so that a policy is no way to run a privileged pod. */
export const securityContextSchema = z.strictObject({
  privileged: z.literal(false).optional().describe('Only false is allowed.'),
  allowPrivilegeEscalation: z.literal(false).optional().describe('Only false is allowed.'),
  runAsNonRoot: z.literal(true).optional().describe('Only true is allowed.'),
  runAsUser: userId.describe('The user to run as, which cannot be root.'),
  runAsGroup: z.int().min(0).max(2_147_483_647).optional().describe('The group to run as.'),
  readOnlyRootFilesystem: z.boolean().optional().describe('Whether the root file system is read-only.'),
  capabilities: z
    .strictObject({
      drop: withRules(z.array(textSchema).max(64), {
        cel: "'ALL' in self",
        isValid: (names) => names.includes('ALL'),
        message: 'must include ALL',
      }).describe('The capabilities to drop, which must include ALL.'),
      add: z.array(z.literal('NET_BIND_SERVICE')).optional().describe('Only NET_BIND_SERVICE may be added.'),
    })
    .optional()
    .describe('Linux capabilities.'),
  seccompProfile: withRules(
    z.strictObject({
      type: z.enum(['RuntimeDefault', 'Localhost']).describe('Where the profile comes from.'),
      localhostProfile: textSchema.optional().describe("The profile's file on the node."),
    }),
    {
      cel: "(self.type == 'Localhost') == has(self.localhostProfile)",
      isValid: ({ type, localhostProfile }) => (type === 'Localhost') === (localhostProfile !== undefined),
      message: 'localhostProfile goes with type: Localhost, and only with it',
    },
  )
    .optional()
    .describe('The seccomp profile.'),
});
export type SecurityContext = z.output<typeof securityContextSchema>;
