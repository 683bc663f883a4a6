import { pipeline } from 'node:stream/promises';
import { InputError } from '../../api/errors.js';
import { labelKeySchema, labelValueSchema, nameSchema, quoted } from '../../api/fields.js';
import { type Hardened, hardenObject } from '../../audit/harden.js';
import { readObjects } from '../../kube/files.js';
import { describeRef, type Labels, refOf } from '../../model/wire.js';
import type { Io, OutputOptions } from '../io.js';
import { inPieces, printable } from '../output.js';

export interface HardenOptions extends OutputOptions {
  readonly filename: readonly string[];
  readonly priorityClass?: string;
  readonly pin?: readonly string[];
}

export async function harden(options: HardenOptions, io: Io): Promise<number> {
  const hardening = { priorityClass: checkedClass(options.priorityClass), pin: parsePin(options.pin ?? []) };
  const results: Hardened[] = [];
  await readObjects(options.filename, io.stdin, (object, file) => results.push(hardenObject(object, file, hardening)));

  const items = results.map(({ object }) => object);
  await pipeline(inPieces(items, options.output), io.stdout, { end: false });
  for (const { object, problems, notes } of results) {
    const report = (label: string, text: string): void =>
      void io.stderr.write(`${printable(`${label}: ${describeRef(refOf(object))}: ${text}`)}\n`);
    for (const note of notes) report('Note', note);
    for (const problem of problems) report('Not hardened', problem);
  }
  return results.some(({ problems }) => problems.length > 0) ? 1 : 0;
}

function checkedClass(name: string | undefined): string | undefined {
  if (name === undefined || nameSchema.safeParse(name).success) return name;
  throw new InputError(`--priority-class ${quoted(name)} is not a name; use lower-case letters, digits, "-" and "."`);
}

/** Takes `a=b,c=d` too, as kubectl's selectors do. */
function parsePin(flags: readonly string[]): Labels {
  const pin = new Map<string, string>();
  for (const term of flags.flatMap((flag) => flag.split(','))) {
    const [key = '', value, ...extra] = term.split('=').map((part) => part.trim());
    if (value === undefined || extra.length > 0 || !isLabel(key, value)) {
      throw new InputError(`--pin ${quoted(term)} is not a node label; write it like kubernetes.io/hostname=node-1`);
    }
    if ((pin.get(key) ?? value) !== value) throw new InputError(`--pin gives ${key} two values; a node has only one`);
    pin.set(key, value);
  }
  return Object.fromEntries(pin);
}

function isLabel(key: string, value: string): boolean {
  return labelKeySchema.safeParse(key).success && labelValueSchema.safeParse(value).success;
}
