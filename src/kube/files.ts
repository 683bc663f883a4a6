import { InputError } from '../api/errors.js';
import type { KubeObject } from '../model/wire.js';
import { type DocumentSink, decodeText, itemsOf, MIB } from './files/document.js';
import { bytesOf, displayName, isFolder, manifestsIn, type Stdin } from './files/inputs.js';
import { JsonReader } from './files/json.js';
import { FEWER_OBJECTS, HEAP_BYTES, requireHeapRoom } from './files/memory.js';
import { ObjectReader } from './files/objects.js';
import { MAX_YAML_BYTES, readYaml } from './files/yaml.js';

/** A leading brace does not prove JSON: YAML's flow style has braces too, but seldom quotes its keys. */
const JSON_START = /^\s*(\[\s*)?\{\s*"/;
const START_BYTES = 256;

/** Delivers the objects in what `-f` named: files, gzipped or not, folders, and `-` for stdin. */
export async function readObjects(
  paths: readonly string[],
  stdin: Stdin,
  onObject: (object: KubeObject, file: string) => void,
): Promise<void> {
  if (paths.indexOf('-') !== paths.lastIndexOf('-'))
    throw new InputError('stdin can be read only once. Give "-f -" once.');
  for (const path of paths) {
    const inFolder = await isFolder(path);
    const files = inFolder ? await manifestsIn(path) : [path];
    if (files.length === 0)
      throw new InputError(`The folder ${path} contains no .yaml, .yml or .json file. Check the path.`);
    for (const file of files) {
      const reader = new ObjectReader(displayName(file), inFolder, onObject);
      await readFile(file, stdin, reader);
      // An empty file usually means that the command which wrote it failed. A plan made without it would mislead.
      if (reader.isEmpty && !inFolder)
        throw new InputError(`${displayName(file)} is empty. Check what was meant to fill it.`);
    }
  }
}

/** The JSON or YAML documents of one file, whatever they hold. Empty ones are left out. */
export async function readDocuments(path: string, stdin: Stdin): Promise<unknown[]> {
  const documents: unknown[] = [];
  const items: unknown[] = [];
  await readFile(path, stdin, {
    item: (value) => items.push(value),
    document: (value) => {
      for (const item of items.splice(0)) itemsOf(value)?.push(item);
      documents.push(value);
    },
  });
  return documents;
}

/** Streams the file as JSON for as long as it is JSON. The rest, which may be the whole file, is read as YAML. */
async function readFile(path: string, stdin: Stdin, sink: DocumentSink): Promise<void> {
  const file = displayName(path);
  const json = new JsonReader(file, sink);
  const yaml: Buffer[] = [];
  let yamlBytes = 0;
  let isJson: boolean | undefined;
  for await (const chunk of withWholeStart(bytesOf(path, stdin))) {
    requireHeapRoom(file, FEWER_OBJECTS);
    isJson ??= JSON_START.test(chunk.toString('latin1', 0, START_BYTES));
    const rest: Buffer | undefined = isJson ? json.push(chunk) : chunk;
    if (!rest) continue;
    isJson = false;
    yaml.push(rest);
    yamlBytes += rest.length;
    if (yamlBytes > MAX_YAML_BYTES) {
      const limit = `${MAX_YAML_BYTES / MIB} MiB for YAML, with a heap of ${Math.floor(HEAP_BYTES / MIB)} MiB`;
      throw new InputError(`${file} is larger than the limit of ${limit}. Dump with "-o json".`);
    }
  }
  json.end();
  readYaml(file, decodeText(file, Buffer.concat(yaml.splice(0))), json.line, sink);
}

/**
 * Makes the first chunk long enough to tell JSON from YAML, and drops a byte order mark. Pipes may send single bytes.
 */
async function* withWholeStart(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let start: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of chunks) {
    if (!start) yield chunk;
    else if (start.length + chunk.length < START_BYTES) start = Buffer.concat([start, chunk]);
    else {
      yield withoutMark(Buffer.concat([start, chunk]));
      start = undefined;
    }
  }
  if (start) yield withoutMark(start);
}

function withoutMark(bytes: Buffer): Buffer {
  return bytes.toString('utf8', 0, 3) === '\uFEFF' ? bytes.subarray(3) : bytes;
}
