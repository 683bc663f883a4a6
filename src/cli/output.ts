import stringWidth from 'string-width';
import { dumpYaml } from '../api/yaml.js';

export function toJson(document: unknown): string {
  return `${JSON.stringify(document, undefined, 2)}\n`;
}

/** Objects as one document that kubectl takes. */
export function toJsonList(items: readonly unknown[]): string {
  return toJson({ apiVersion: 'v1', kind: 'List', items });
}

/** The same as `toJsonList` or `toYaml`, an object at a time, for output that may be as large as the input. */
export function* inPieces(items: readonly unknown[], format: string | undefined): Generator<string> {
  if (format !== 'json') {
    for (const [index, item] of items.entries()) yield (index > 0 ? '---\n' : '') + dumpYaml(item);
    return;
  }
  yield '{\n  "apiVersion": "v1",\n  "kind": "List",\n  "items": [';
  for (const [index, item] of items.entries()) {
    yield `${index > 0 ? ',' : ''}\n${JSON.stringify(item, undefined, 2)}`.replaceAll('\n', '\n    ');
  }
  yield `${items.length > 0 ? '\n  ' : ''}]\n}\n`;
}

export function toYaml(documents: readonly unknown[]): string {
  return documents.map((document) => dumpYaml(document)).join('---\n');
}

/** Replaces control characters. Names and messages come from the cluster, and must not inject terminal escapes. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ');
}

/** Columns in the manner of kubectl. */
export function toTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const lines = [header, ...rows].map((row) => row.map(printable));
  const widths = header.map((_, column) =>
    lines.reduce((widest, line) => Math.max(widest, stringWidth(line[column] ?? '')), 0),
  );
  const pad = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
  return lines.map((line) => `${line.map(pad).join('  ').trimEnd()}\n`).join('');
}
