import yaml from 'js-yaml';
import { signOfCut } from './cut-short.js';
import { type DocumentSink, errorAt, itemsOf, MAX_DEPTH, MIB } from './document.js';
import { HEAP_BYTES, MAX_OBJECT_BYTES, OBJECT_TOO_LARGE, requireHeapRoom } from './memory.js';

/** YAML is parsed whole, and six times slower than JSON. The parser copies the text, at up to two bytes a character. */
export const MAX_YAML_BYTES = Math.min(256, Math.floor(HEAP_BYTES / 6 / MIB)) * MIB;
const NODES_BETWEEN_HEAP_CHECKS = 20_000;
/** How much aliases may add to a file, counted roughly in characters. */
const MAX_EXPANSION = 4 * MIB;
const NODE_WEIGHT = 4;
/** Documents and their items lie no deeper than this in the parser's stack. */
const ITEM_DEPTH = 4;

/** Likely causes of a syntax error, which the parser's own message does not name. */
const HINTS: readonly (readonly [sign: RegExp, hint: string])[] = [
  [/^```/m, ' Remove the ``` lines of the Markdown around it.'],
  [/\u00a0/, ' It contains non-breaking spaces, as text copied from a web page does; make them plain spaces.'],
  [/^[ \t]*\/\//m, ' Neither JSON nor YAML has // comments; remove them.'],
  [/\{\{/, ' If this is a Helm template, render it first with "helm template".'],
];

/** The parser's messages about aliases and tags quote the file, and `password: *secret` reads as an alias. */
const QUOTING_REASON = /alias|\btag\b/;
const UNQUOTED_VALUE = 'an alias or tag is not understood. Put a value that starts with * or ! in quotes';

const { types } = yaml as unknown as { types: Record<'null' | 'bool' | 'int' | 'float' | 'merge', yaml.Type> };

/** Kubernetes reads `defaultMode: 0644` as octal, where YAML 1.2 would make it 644. */
const fileMode = new yaml.Type('!octal', {
  kind: 'scalar',
  resolve: (text: string) => /^0[0-7]+$/.test(text),
  construct: (text: string) => Number.parseInt(text, 8),
});

/** The core schema, in which `17:00`, `on` and dates are strings, plus merge keys and file modes. */
const schema = yaml.FAILSAFE_SCHEMA.extend({
  implicit: [types.null, types.bool, fileMode, types.int, types.float, types.merge],
});

export function readYaml(file: string, text: string, firstLine: number, sink: DocumentSink): void {
  const lines = new Map<unknown, number>();
  const documents = parse(file, text, firstLine, lines);
  let allowance = NODE_WEIGHT * text.length + MAX_EXPANSION;
  for (const document of documents) {
    if (document === null || document === undefined) continue;
    const line = lines.get(document) ?? firstLine;
    allowance = spend(document, allowance, 0);
    if (allowance < 0) {
      throw errorAt(file, line, 'its aliases expand too far, or into themselves. Write the repeated parts out.');
    }
    for (const object of itemsOf(document) ?? [document]) {
      if (spend(object, MAX_OBJECT_BYTES, 0) < 0) throw errorAt(file, lines.get(object) ?? line, OBJECT_TOO_LARGE);
    }
    const cut = signOfCut(document);
    if (cut) throw errorAt(file, line, `${cut}. The file was cut short: save it again.`);
    for (const item of itemsOf(document)?.splice(0) ?? []) sink.item(item, lines.get(item) ?? line);
    sink.document(document, line);
  }
}

function parse(file: string, text: string, firstLine: number, lines: Map<unknown, number>): unknown[] {
  const open: number[] = [];
  let nodes = 0;
  const listener = (event: yaml.EventType, state: yaml.State): void => {
    if (event === 'open') return void open.push(firstLine + state.line);
    if (++nodes % NODES_BETWEEN_HEAP_CHECKS === 0) requireHeapRoom(file, 'Dump with "-o json"');
    const line = open.pop() ?? firstLine;
    if (open.length === 0 || (open.length < ITEM_DEPTH && state.kind === 'mapping')) lines.set(state.result, line);
  };
  const options = { schema, listener, maxDepth: MAX_DEPTH, maxTotalMergeKeys: 1_000_000 };
  try {
    return yaml.loadAll(text, null, options);
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    const hint = HINTS.find(([sign]) => sign.test(text))?.[1] ?? '';
    const reason = QUOTING_REASON.test(error.reason) ? UNQUOTED_VALUE : error.reason;
    throw errorAt(file, firstLine + (error.mark?.line ?? 0), `not valid YAML: ${reason}.${hint}`);
  }
}

/**
 * Subtracts the value's expanded size from the allowance, and stops once that is negative. Aliases share one value, so
 * an alias bomb is small until something walks it.
 */
function spend(value: unknown, allowance: number, depth: number): number {
  if (depth > MAX_DEPTH) return -1;
  let left = allowance - NODE_WEIGHT - (typeof value === 'string' ? value.length : 0);
  if (typeof value !== 'object' || value === null) return left;
  const isArray = Array.isArray(value);
  for (const key of isArray ? value.keys() : Object.keys(value)) {
    left = spend(Reflect.get(value, key), typeof key === 'string' ? left - key.length : left, depth + 1);
    if (left < 0) break;
  }
  return left;
}
