import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError, messageOf } from '../../api/errors.js';
import { byName } from '../../model/order.js';
import { MIB } from './document.js';

export type Stdin = AsyncIterable<Uint8Array | string>;

/** A dump of 150,000 pods, the most that Kubernetes supports, takes 1 to 4 GiB when indented. */
const MAX_FILE_BYTES = 8 * 1024 * MIB;
const MANIFEST = /\.(json|ya?ml)(\.gz)?$/i;

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file or folder. Check the path',
  EACCES: 'permission was denied',
  EISDIR: 'it is a folder. Name a file in it',
  Z_BUF_ERROR: 'the gzip data was cut short. Save it again',
  Z_DATA_ERROR: 'it is not gzip data, or is damaged. Remove ".gz" from its name if it is plain text',
};

export function displayName(path: string): string {
  return path === '-' ? 'stdin' : path;
}

export async function isFolder(path: string): Promise<boolean> {
  return path !== '-' && (await stat(path).catch((error) => unreadable(path, error))).isDirectory();
}

/** The JSON and YAML files at any depth, in a fixed order, leaving out what is hidden. */
export async function manifestsIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error) => unreadable(folder, error));
  const files: string[] = [];
  for (const entry of entries.sort(byName)) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) files.push(...(await manifestsIn(path)));
    else if (MANIFEST.test(entry.name)) files.push(path);
  }
  return files;
}

export async function* bytesOf(path: string, stdin: Stdin): AsyncGenerator<Buffer> {
  let total = 0;
  try {
    for await (const chunk of path === '-' ? stdin : await openFile(path)) {
      total += chunk.length;
      checkSize(total);
      yield Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
    }
  } catch (error) {
    unreadable(path, error);
  }
}

async function openFile(path: string): Promise<Stdin> {
  checkSize((await stat(path)).size);
  const file = createReadStream(path, { highWaterMark: MIB });
  // A failure of either stream surfaces where the result is read.
  return /\.gz$/i.test(path) ? pipeline(file, createGunzip({ chunkSize: MIB }), () => undefined) : file;
}

function checkSize(bytes: number): void {
  if (bytes <= MAX_FILE_BYTES) return;
  throw new Error(
    `it is larger than the limit of ${MAX_FILE_BYTES / MIB / 1024} GiB. "ebbtide snapshot" makes a smaller dump`,
  );
}

function unreadable(path: string, error: unknown): never {
  const reason = REASONS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
  throw new InputError(`Cannot read ${displayName(path)}: ${reason}.`, { cause: error });
}
