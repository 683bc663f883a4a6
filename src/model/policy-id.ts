/** `Kind/name`, which is how a record names a policy. */
export function policyId(kind: string, name: string): string {
  return `${kind}/${name}`;
}

export function parsePolicyId(id: string): { readonly kind: string; readonly name: string } {
  const [kind = '', name = ''] = id.split('/');
  return { kind, name };
}

export function isPolicyIdOf(kind: string, id: string): boolean {
  return id.startsWith(`${kind}/`);
}

/** `Kind name`, for messages. */
export function describePolicyId(id: string): string {
  return id.replace('/', ' ');
}
