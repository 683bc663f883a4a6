import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { InputError } from '../../api/errors.js';
import { MIB } from './document.js';

/** Node aborts, with no way to catch it, when its heap is full. So what fills the heap has to stop short of that. */
export const HEAP_BYTES = getHeapStatistics().heap_size_limit;
/** The rest is for young objects, and for the work that follows reading. */
const INPUT_BYTES = 0.6 * HEAP_BYTES;
/** The heap in use counts garbage too, and collecting it is slow enough to put off until here. */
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
