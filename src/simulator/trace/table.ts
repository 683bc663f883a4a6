import { CsvError, parse } from 'csv-parse/sync';
import { InputError } from '../../api/errors.js';

const REQUIRED = ['name', 'start', 'end', 'cpu', 'memory'] as const;
const OPTIONAL = ['namespace', 'movable'] as const;
const SEPARATORS = [',', ';', '\t', '|'];
const DIALECT = { trim: true, relax_column_count: true, relax_quotes: true };
/** A spreadsheet may have a title above its header. */
const HEADER_LINES = 20;

export const MAX_TRACE_ROWS = 200_000;

export type Column = (typeof REQUIRED)[number] | (typeof OPTIONAL)[number];

export interface Row {
  readonly line: number;
  /** Empty where the file has no such column. */
  cell(column: Column): string;
}

interface Header {
  readonly line: number;
  readonly separator: string;
  readonly names: readonly string[];
}

/** The rows under a trace's header, without the blank ones. */
export function readTable(file: string, text: string): { separator: string; rows: Row[] } {
  const lines = text.split(/\r\n|\r|\n/);
  const header = findHeader(file, lines);
  const { separator, names } = header;
  const rows: Row[] = [];
  const keep = (cells: string[], { lines: offset }: { lines: number }): null => {
    const line = header.line + offset;
    if (cells.slice(names.length).some(Boolean)) {
      const fix = `put quotes around a value that contains ${JSON.stringify(separator)}`;
      throw new InputError(`${file}:${line}: this row has more cells than the header; ${fix}.`);
    }
    if (rows.length === MAX_TRACE_ROWS) {
      throw new InputError(`${file} has more than the limit of ${MAX_TRACE_ROWS} pods. Replay a shorter period.`);
    }
    if (cells.some(Boolean)) rows.push({ line, cell: (column) => cells[names.indexOf(column)] ?? '' });
    return null;
  };
  try {
    parse(lines.slice(header.line).join('\n'), { ...DIALECT, delimiter: separator, on_record: keep });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(
      `${file}:${header.line + Number(error.lines)}: the quotes do not pair up; close or double them.`,
    );
  }
  return { separator, rows };
}

function findHeader(file: string, lines: readonly string[]): Header {
  const candidates = lines
    .slice(0, HEADER_LINES)
    .flatMap((text, index) =>
      SEPARATORS.map((separator) => ({ line: index + 1, separator, names: namesIn(text, separator) })),
    );
  const missingFrom = ({ names }: Header): string[] => REQUIRED.filter((column) => !names.includes(column));
  const header = candidates.reduce((best, next) => (missingFrom(next).length < missingFrom(best).length ? next : best));
  const missing = missingFrom(header);
  if (missing.length > 0) {
    const problem =
      missing.length === REQUIRED.length ? 'has no header' : `has no column named ${missing.join(' or ')}`;
    throw new InputError(`${file} ${problem}. Its first row must name the columns ${REQUIRED.join(',')}.`);
  }
  const twice = [...REQUIRED, ...OPTIONAL].find(
    (name) => header.names.indexOf(name) !== header.names.lastIndexOf(name),
  );
  if (twice) throw new InputError(`${file}:${header.line}: two columns are named ${twice}; remove or rename one.`);
  return header;
}

function namesIn(line: string, separator: string): string[] {
  const [cells = []] = parse(line, { ...DIALECT, delimiter: separator, skip_records_with_error: true });
  return cells.map((cell) => cell.trim().toLowerCase());
}
