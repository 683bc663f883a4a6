import { minimumKey } from '../../model/size-annotations.js';
import { type Condition, conditionOf, type ObjectMeta } from '../../model/wire.js';
import { DELETE_MARK, type MachineDeployment, type MachinePool, markOf, OUR_MARK } from './pool.js';

/** Set to "true" on a MachineDeployment whose GitOps tool still owns fields that it has been told to leave alone. */
const IGNORE_OWNERS = 'ebbtide.dev/ignore-field-owners';

const gitOps = (name: string): Enforcer => ({
  name,
  fix: `remove it from the manifest, or if ${name} ignores it, annotate the MachineDeployment with ${IGNORE_OWNERS}=true`,
});

interface Enforcer {
  readonly name: string;
  readonly fix: string;
}

/** The field managers that revert changes to the fields that they own. */
const ENFORCERS: ReadonlyMap<string, Enforcer> = new Map([
  ['capi-topology', { name: "the Cluster's topology", fix: 'remove it from spec.topology or the ClusterClass' }],
  ['kustomize-controller', gitOps('Flux')],
  ['argocd-controller', gitOps('Argo CD')],
  ['argocd-application-controller', gitOps('Argo CD')],
]);

interface FieldSet {
  readonly [field: string]: FieldSet | undefined;
}

interface Managed extends Omit<ObjectMeta, 'managedFields'> {
  readonly managedFields?: readonly { readonly manager?: string; readonly fieldsV1?: unknown }[];
}

/** Why a change of `replicas` would have no effect, or would not last. */
export function whyNotResizable({ deployment }: MachinePool): string | undefined {
  const { metadata } = deployment;
  if (metadata.deletionTimestamp) return 'the MachineDeployment is being deleted';
  if (metadata.annotations?.['cluster.x-k8s.io/paused'] !== undefined) return 'the MachineDeployment is paused';
  // This condition is the only sign on a MachineDeployment that its Cluster is paused.
  if (conditionIn(deployment, 'Paused')?.status === 'True') return 'the Cluster is paused';
  const owner = enforcerOf(metadata, ['spec', 'replicas']);
  return owner && `${owner.name} sets spec.replicas of the MachineDeployment, and would undo a resize; ${owner.fix}`;
}

/** Why lowering `replicas` might not delete the Machines that we mark, or might delete another Machine. */
export function whyBusy(pool: MachinePool): string | undefined {
  const obstacle = whyNotResizable(pool);
  if (obstacle) return obstacle;
  // This field pauses only rollouts. Cluster API goes on scaling, but may spread a change over several MachineSets.
  if (pool.deployment.spec?.paused) return 'the MachineDeployment is paused';
  if (isRollingOut(pool)) return 'the MachineDeployment is rolling out';
  const marked = pool.staying.find((machine) => (markOf(machine) ?? OUR_MARK) !== OUR_MARK);
  return marked && `someone else has marked Machine ${marked.metadata.name} with ${DELETE_MARK}`;
}

export function whyMinimumIsFixed({ deployment: { metadata } }: MachinePool): string | undefined {
  const key = minimumKey(metadata.annotations ?? {});
  const owner = enforcerOf(metadata, ['metadata', 'annotations', key]);
  return owner && `${owner.name} sets the annotation ${key}, and would put it back; set it to 0 there, or ${owner.fix}`;
}

export function isRollingOut({ deployment, staying }: MachinePool): boolean {
  const sets = new Set(staying.map(({ metadata }) => metadata.ownerReferences?.find((owner) => owner.controller)?.uid));
  if (sets.size > 1) return true;
  // The condition is more reliable than the replica counts, which also lag after a plain resize.
  const condition = conditionIn(deployment, 'RollingOut');
  if (condition) return condition.status === 'True';
  const { status } = deployment;
  const upToDate = status?.upToDateReplicas ?? status?.updatedReplicas;
  return upToDate !== undefined && upToDate < (status?.replicas ?? 0);
}

function conditionIn({ status }: MachineDeployment, type: string): Condition | undefined {
  return conditionOf(status, type) ?? conditionOf(status?.v1beta2, type);
}

function enforcerOf({ annotations, managedFields = [] }: Managed, path: readonly string[]): Enforcer | undefined {
  if (annotations?.[IGNORE_OWNERS] === 'true') return undefined;
  const owners = managedFields.filter(({ fieldsV1 }) =>
    path.reduce((fields, name) => fields?.[`f:${name}`], fieldsV1 as FieldSet | undefined),
  );
  return owners.map(({ manager = '' }) => ENFORCERS.get(manager)).find(Boolean);
}
