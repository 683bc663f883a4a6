import stringWidth from 'string-width';
import { dumpYaml } from '../api/yaml.js';

export function toJson(document: unknown): string {
  return `${JSON.stringify(document, undefined, 2)}\n`;
}

/** Objects as one document that kubectl takes. */
export function toJsonList(items: readonly unknown[]): string {
  return toJson({ apiVersion: 'v1', kind: 'List', items });
}

export function toYaml(documents: readonly unknown[]): string {
  return documents.map((document) => dumpYaml(document)).join('---\n');
}

/** Names and messages come from the cluster, and must not be able to drive the terminal. */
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
