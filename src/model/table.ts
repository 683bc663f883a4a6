import { MINUTE } from '../api/duration.js';
import type { FreshRead } from './cluster.js';
import type { Meta } from './meta.js';
import { type GroupKind, groupKindOf, type KubeObject } from './wire.js';

/** A deletion is remembered for at least this long, which is far longer than any reply can be in flight. */
const DELETION_MEMORY = 5 * MINUTE;

interface TableOptions<T> {
  now(): number;
  key(object: Pick<Meta, 'kind' | 'namespace' | 'name'>): string;
  reduce(object: KubeObject): T;
  /** Called after each change. */
  changed(before: T | undefined, after: T | undefined): void;
}

/**
 * The cached objects of one or more kinds. The replies to our own writes arrive ahead of the watch, so an older version
 * of an object never replaces a newer one, and never brings back a deleted one. Only `freshRead` may do either.
 */
export class Table<T extends Meta> {
  readonly rows = new Map<string, T>();
  /** How many fresh reads have begun. Each row and deletion stores this count, which orders it against those reads. */
  #reads = 0;
  readonly #learntAt = new Map<string, number>();
  #deleted = new Map<string, number>();
  #deletedEarlier = new Map<string, number>();
  #forgetAt = 0;

  constructor(private readonly options: TableOptions<T>) {}

  put(object: KubeObject): void {
    this.#put(object, 0);
  }

  insert(row: T): void {
    this.#insert(row, 0);
  }

  remove(object: Pick<Meta, 'kind' | 'namespace' | 'name' | 'uid'>): void {
    if (object.uid) this.#rememberDeletion(object.uid);
    const key = this.options.key(object);
    const before = this.rows.get(key);
    if (before?.uid === object.uid) this.#drop(key, before);
  }

  retain(kind: GroupKind, uids: ReadonlySet<string>, resourceVersion: string): void {
    this.#retain(kind, uids, resourceVersion, 0);
  }

  /**
   * Returns the sink for the reply to a get or list that is about to be sent. That reply overrides everything known so
   * far, whatever the resource versions say, because restoring etcd lowers them. A change that arrives while the
   * request is in flight still wins if it is newer.
   */
  freshRead(): FreshRead {
    const read = ++this.#reads;
    return {
      put: (object) => this.#put(object, read),
      retain: (kind, uids, resourceVersion) => this.#retain(kind, uids, resourceVersion, read),
    };
  }

  #put(object: KubeObject, read: number): void {
    const { namespace = '', name, uid, resourceVersion } = object.metadata;
    const known = resourceVersion && this.rows.get(this.options.key({ kind: groupKindOf(object), namespace, name }));
    // Each of our writes arrives twice, as a reply and as a watch event. Skipping the second saves the costly reduce.
    if (known && known.uid === uid && known.resourceVersion === resourceVersion) return;
    this.#insert(this.options.reduce(object), read);
  }

  #insert(row: T, read: number): void {
    const deletedAt = this.#deleted.get(row.uid) ?? this.#deletedEarlier.get(row.uid);
    if (deletedAt !== undefined) {
      if (deletedAt >= read) return;
      this.#deleted.delete(row.uid);
      this.#deletedEarlier.delete(row.uid);
    }
    const key = this.options.key(row);
    const before = this.rows.get(key);
    const isOlder = before && Number(before.resourceVersion) >= Number(row.resourceVersion || Number.NaN);
    if (isOlder && this.#wasLearntSince(key, read)) return;
    this.rows.set(key, row);
    this.#learntAt.set(key, this.#reads);
    this.options.changed(before, row);
  }

  #retain(kind: GroupKind, uids: ReadonlySet<string>, resourceVersion: string, read: number): void {
    for (const [key, row] of this.rows) {
      if (row.kind !== kind || uids.has(row.uid)) continue;
      const newerThanList = Number(row.resourceVersion) > Number(resourceVersion || Number.NaN);
      // The UID is not remembered as deleted: a kind that is briefly not served comes back with the same objects.
      if (!newerThanList || !this.#wasLearntSince(key, read)) this.#drop(key, row);
    }
  }

  #wasLearntSince(key: string, read: number): boolean {
    return (this.#learntAt.get(key) ?? 0) >= read;
  }

  #drop(key: string, row: T): void {
    this.rows.delete(key);
    this.#learntAt.delete(key);
    this.options.changed(row, undefined);
  }

  #rememberDeletion(uid: string): void {
    const now = this.options.now();
    if (now >= this.#forgetAt) {
      this.#forgetAt = now + DELETION_MEMORY;
      this.#deletedEarlier = this.#deleted;
      this.#deleted = new Map();
    }
    this.#deleted.set(uid, this.#reads);
  }
}
