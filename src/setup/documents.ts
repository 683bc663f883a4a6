import { nameSchema, quoted } from '../api/fields.js';
import { API_GROUP, API_VERSION, POLICY_KINDS, type PolicyKind, parsePolicy } from '../api/kinds.js';
import { suggest } from '../api/problems.js';
import type { KubeObject } from '../model/wire.js';

const TOP_LEVEL_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
/** The name of a Reservation or Headroom is also used as a label value. */
const LONGEST_PLACEHOLDER_NAME = 63;

/** Also true for a policy whose `apiVersion` or `kind` is mistyped, which would otherwise be passed over in silence. */
export function isMeantAsPolicy({ apiVersion, kind }: KubeObject): boolean {
  const group = apiVersion.split('/')[0] ?? '';
  const isOurKind = POLICY_KINDS.some((known) => known === kind);
  return (
    /^ebbtide\b/i.test(group) || (isOurKind && (!apiVersion.includes('/') || Boolean(suggest(group, [API_GROUP]))))
  );
}

/** Every problem for which the API server or the controller would refuse the policy. */
export function problemsOfPolicy(object: KubeObject): string[] {
  const kind = POLICY_KINDS.find((known) => known === object.kind);
  const problems = object.apiVersion === API_VERSION ? [] : [`apiVersion: must be ${API_VERSION}`];
  if (!kind) {
    const advice = suggest(object.kind, POLICY_KINDS) ?? `use one of ${POLICY_KINDS.join(', ')}`;
    return [...problems, `kind: ${quoted(object.kind)} is not one of ebbtide's; ${advice}`];
  }
  const strays = Object.keys(object).filter((key) => !TOP_LEVEL_FIELDS.includes(key));
  const parsed = parsePolicy(kind, object.spec ?? {});
  return [
    ...problems,
    ...nameProblems(kind, object.metadata.name),
    ...strays.map((key) => `${key}: unknown field; ${suggest(key, TOP_LEVEL_FIELDS) ?? 'indent it under spec'}`),
    ...('problems' in parsed ? parsed.problems : []),
  ];
}

function nameProblems(kind: PolicyKind, name: string): string[] {
  const issues = nameSchema.safeParse(name).error?.issues.map(({ message }) => message) ?? [];
  if ((kind === 'Reservation' || kind === 'Headroom') && name.length > LONGEST_PLACEHOLDER_NAME) {
    issues.push(`must be at most ${LONGEST_PLACEHOLDER_NAME} characters long`);
  }
  return issues.map((issue) => `metadata.name: ${issue}`);
}
