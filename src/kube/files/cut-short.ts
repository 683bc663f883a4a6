import { BUILT_IN_WORKLOAD_KINDS } from '../../model/kinds.js';
import { groupKindOf } from '../../model/wire.js';
import { isMapping, itemsOf } from './document.js';

const KINDS_WITH_SPEC = ['Pod', 'Node', ...BUILT_IN_WORKLOAD_KINDS];

/**
 * Why the YAML document looks truncated, if it does. YAML has no closing bracket, so a truncated document still parses.
 * But kubectl prints keys in alphabetical order: a List's `kind` follows its `items`, and `spec` follows `metadata`.
 */
export function signOfCut(document: unknown): string | undefined {
  if (isMapping(document) && 'apiVersion' in document && 'items' in document) {
    const kind = String(document.kind ?? '');
    if (kind !== 'List' && 'List'.startsWith(kind)) return 'this list does not end with "kind: List"';
  }
  const last = itemsOf(document)?.at(-1) ?? document;
  if (!isMapping(last) || !isMapping(last.metadata) || last.spec || last.status) return undefined;
  const kind = groupKindOf({ apiVersion: String(last.apiVersion), kind: String(last.kind) });
  // A patch that a person wrote may have no spec, but then it has no creation time either.
  const isDumped = KINDS_WITH_SPEC.includes(kind) && Boolean(last.metadata.creationTimestamp);
  return isDumped ? `its last ${last.kind} ends before its "spec"` : undefined;
}
