import { DEFAULT_SCHEMA, type DumpOptions, dump, Type } from 'js-yaml';

/**
 * kubectl reads YAML 1.1, where `10_000`, `0X1F` and `2024_01_15` are numbers. js-yaml quotes any text that its schema
 * would read as something else, so this type claims all text that looks like a number, and the special value `=`.
 */
const ambiguous = new Type('!ambiguous', {
  kind: 'scalar',
  resolve: (text: string) => /^(?:[-+.][-+._]*)?\d[-+._:\da-fox]*$|^=$/i.test(text),
});

const schema = DEFAULT_SCHEMA.extend({ implicit: [ambiguous] });

/** YAML that kubectl reads back as the same value. */
export function dumpYaml(value: unknown, options?: Pick<DumpOptions, 'flowLevel'>): string {
  return dump(value, { ...options, schema, lineWidth: -1, noRefs: true, skipInvalid: true });
}
