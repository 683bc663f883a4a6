import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { InputError } from '../../api/errors.js';
import { MIB } from './document.js';

/** Node aborts when its heap is full, and that cannot be caught, so reading has to stop before then. */
export const HEAP_BYTES = getHeapStatistics().heap_size_limit;
/** The share of the heap that input may fill. The rest is for V8's young generation, and for planning. */
const INPUT_BYTES = 0.6 * HEAP_BYTES;
/** The used heap size includes garbage. A forced collection is slow, so it is put off until this much is used. */
const COLLECT_AT = 0.66 * HEAP_BYTES;

/** Kubernetes stores no object above 1.5 MiB. Parsed, JSON can take twenty times the room of its text. */
export const MAX_OBJECT_BYTES = Math.min(32, Math.floor(HEAP_BYTES / 60 / MIB)) * MIB;
export const OBJECT_TOO_LARGE = `one object is larger than the limit of ${MAX_OBJECT_BYTES / MIB} MiB.`;

export const FEWER_OBJECTS = 'Give fewer objects';
const MORE_HEAP = 'raise the heap with NODE_OPTIONS=--max-old-space-size';

/** Refuses to go on when the heap is nearly full. `subject` is what is filling it, and `fix` a way to need less. */
export function requireHeapRoom(subject: string, fix: string): void {
  if (getHeapStatistics().used_heap_size < COLLECT_AT) return;
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
  if (getHeapStatistics().used_heap_size < INPUT_BYTES) return;
  const limit = Math.floor(INPUT_BYTES / MIB);
  throw new InputError(`${subject} takes memory past the limit of ${limit} MiB. ${fix}, or ${MORE_HEAP}.`);
}
