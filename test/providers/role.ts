import type { Lab } from '../../lab/lab.js';
import { boundRole } from '../support/bound-role.js';

/** The user name under which the service account of `grant` appears in the audit log. */
export const PROVIDER_USER = 'system:serviceaccount:default:provider';

/** A kubeconfig for the service account default/provider, which has exactly these rights. */
export async function grant(lab: Lab, rules: object[]) {
  await lab.apply(boundRole('ClusterRole', 'default/provider', rules));
  return lab.kubeconfigFor('default/provider');
}
