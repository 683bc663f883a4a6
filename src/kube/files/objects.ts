import { plannedKinds } from '../../model/kinds.js';
import { bareKind, groupKindOf, type KubeObject } from '../../model/wire.js';
import { type DocumentSink, errorAt, isMapping, itemsOf } from './document.js';
import { FEWER_OBJECTS, requireHeapRoom } from './memory.js';

/** Several times what the largest supported cluster holds. */
const MAX_OBJECTS = 2_000_000;
const OBJECTS_BETWEEN_HEAP_CHECKS = 500;
const BUILT_IN_KINDS = plannedKinds.filter((kind) => kind.split('.').length <= 2 || kind.endsWith('.k8s.io'));

/** Turns one file's documents into Kubernetes objects: opens lists, and checks that each object says what it is. */
export class ObjectReader implements DocumentSink {
  #documents = 0;
  #objects = 0;
  /** Items of a typed list such as PodList. They have no `kind`, and the list's own `kind` may come after them. */
  #untyped: { readonly value: Record<string, unknown>; readonly line: number }[] = [];

  constructor(
    private readonly file: string,
    /** A folder may also hold files that are not manifests, and those are skipped. */
    private readonly inFolder: boolean,
    private readonly onObject: (object: KubeObject, file: string) => void,
  ) {}

  get isEmpty(): boolean {
    return this.#documents === 0;
  }

  item(value: unknown, line: number): void {
    if (++this.#objects > MAX_OBJECTS) {
      throw errorAt(
        this.file,
        line,
        `the file contains more than the limit of ${MAX_OBJECTS.toLocaleString('en')} objects.`,
      );
    }
    if (this.#objects % OBJECTS_BETWEEN_HEAP_CHECKS === 0) requireHeapRoom(this.file, FEWER_OBJECTS);
    if (isMapping(value) && value.kind === undefined && !isList(value)) this.#untyped.push({ value, line });
    else this.#accept(value, line);
  }

  document(value: unknown, line: number): void {
    if (++this.#documents % OBJECTS_BETWEEN_HEAP_CHECKS === 0) requireHeapRoom(this.file, FEWER_OBJECTS);
    this.#accept(value, line);
  }

  #accept(value: unknown, line: number): void {
    if (isList(value)) this.#openList(value, line);
    else if (!this.inFolder || !isOtherToolsFile(value)) this.onObject(this.#check(value, line), this.file);
  }

  #openList(list: unknown, line: number): void {
    if (isMapping(list) && isMapping(list.metadata) && list.metadata.continue) {
      const problem = 'this list is one page of several, as its "metadata.continue" shows. Dump it with "kubectl get".';
      throw errorAt(this.file, line, problem);
    }
    for (const item of itemsOf(list) ?? []) this.item(item, line);
    const { apiVersion, kind } = isMapping(list) ? list : { apiVersion: undefined, kind: undefined };
    const itemKind = typeof kind === 'string' ? /^(.+)List$/.exec(kind)?.[1] : undefined;
    for (const item of this.#untyped.splice(0)) {
      this.#accept(itemKind ? { apiVersion, kind: itemKind, ...item.value } : item.value, item.line);
    }
  }

  #check(value: unknown, line: number): KubeObject {
    const problem = problemWith(value);
    if (problem) throw errorAt(this.file, line, problem);
    return value as KubeObject;
  }
}

function isList(value: unknown): boolean {
  return itemsOf(value) !== undefined || (isMapping(value) && value.items === null);
}

/** Helm values, Chart.yaml, kustomization.yaml, JSON patches and the like. */
function isOtherToolsFile(value: unknown): boolean {
  if (!isMapping(value) || String(value.apiVersion).startsWith('kustomize.config.k8s.io/')) return true;
  return !String(value.apiVersion).startsWith('ebbtide.dev/') && !('metadata' in value || 'spec' in value);
}

function problemWith(value: unknown): string | undefined {
  if (!isMapping(value)) {
    return 'this is not a Kubernetes object. Give manifests, or the output of "kubectl get" with -o json or -o yaml.';
  }
  const { apiVersion, kind, metadata } = value;
  const { name, namespace } = isMapping(metadata) ? metadata : { name: undefined, namespace: undefined };
  if (!isText(kind))
    return `the object ${isText(name) ? `"${name}" ` : ''}has no "kind". Add one, such as "kind: Deployment".`;
  if (kind === 'Kustomization' && name === undefined)
    return 'this is a kustomization. Render it with "kubectl kustomize".';
  if (name === undefined || name === null || name === '') return `this ${kind} has no "metadata.name". Give it a name.`;
  if (!isText(name)) return `the "metadata.name" of this ${kind} must be text. Put it in quotes.`;
  if (!isText(apiVersion)) return `${kind} ${name} has no "apiVersion". Add it.`;
  if (typeof (namespace ?? '') !== 'string')
    return `the "metadata.namespace" of ${kind} ${name} must be text. Put it in quotes.`;
  return misspelling(apiVersion, kind, name);
}

/** Unknown kinds are ignored, so without this check a misspelt built-in kind would be silently dropped. */
function misspelling(apiVersion: string, kind: string, name: string): string | undefined {
  const isCustom = /\..*\//.test(apiVersion);
  if (plannedKinds.includes(groupKindOf({ apiVersion, kind })) || isCustom) return undefined;
  const letters = kind.normalize('NFKC').replace(/\W/g, '').toLowerCase();
  const meant = BUILT_IN_KINDS.find((known) => bareKind(known).toLowerCase() === letters);
  if (!meant) return undefined;
  const version = meant.includes('.') ? `${meant.slice(meant.indexOf('.') + 1)}/v1` : 'v1';
  return `${name} is of no known type. Write "apiVersion: ${version}" and "kind: ${bareKind(meant)}".`;
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}
