import { HOSTS_ANNOTATION } from '../model/hosts.js';
import { Interner } from '../model/interner.js';
import type { Snapshot } from '../model/snapshot.js';
import { type GroupKind, groupKindOf, type KubeObject } from '../model/wire.js';
import { reduceWorkload } from '../model/workload.js';
import { isMapping } from './files/document.js';
import { fieldsByKind, identityFields, workloadFields } from './redact/fields.js';
import { type Allowed, type Fields, pick, withPath } from './redact/pick.js';

/** Annotations hold whole manifests, templates and passwords, so only those that ebbtide reads are kept. */
const READ_ANNOTATIONS = [
  /^ebbtide\.dev\//,
  /^(karpenter\.sh|cluster\.x-k8s\.io|(capacity\.)?cluster-autoscaler\.kubernetes\.io)\//,
  /^(descheduler\.alpha\.kubernetes\.io|autoscaling\.keda\.sh|downscaler|kubecost\.kubernetes\.io)\//,
  /^(volume\.(beta\.)?kubernetes\.io\/(storage-class|selected-node)|storageclass\.kubernetes\.io\/is-default-class)$/,
  /^deployment\.kubernetes\.io\/revision$/,
  /^(kubernetes\.io\/config\.mirror|argocd\.argoproj\.io\/tracking-id|controller\.kubernetes\.io\/pod-deletion-cost)$/,
];

/** Cuts objects down to what planning reads, by allow-lists, so that a field we have never heard of cannot leak. */
export class Redactor {
  readonly #selectedAnnotations: ReadonlySet<string>;
  readonly #customKinds: readonly { readonly group: string; readonly kind: string; readonly path: string }[];
  readonly #annotations: Allowed = (annotations) => this.#filter(annotations);
  readonly #identity = identityFields(this.#annotations);
  readonly #byKind: ReadonlyMap<GroupKind, Fields> = fieldsByKind(this.#annotations);
  readonly #workload = workloadFields(this.#annotations);
  readonly #interner = new Interner();

  /** The policies say which other annotations and custom fields matter. */
  constructor({ Turndown, Protection }: Snapshot['policies']) {
    const turndowns = [...Turndown.values()].flatMap(({ spec }) => spec ?? []);
    const terms = [
      ...turndowns.flatMap(({ workloads, exclude, keepAlive }) => [...(workloads ?? []), ...exclude, ...keepAlive]),
      ...[...Protection.values()].flatMap(({ spec }) => spec?.workloads ?? []),
    ];
    this.#selectedAnnotations = new Set(terms.flatMap(({ annotations }) => Object.keys(annotations ?? {})));
    this.#customKinds = turndowns.flatMap(({ customKinds }) => customKinds);
  }

  redact(object: KubeObject): KubeObject {
    const fields = this.#byKind.get(groupKindOf(object));
    if (fields) return pick(object, this.#withCustomPaths(object, fields, [])) as KubeObject;

    const { hosts, record } = reduceWorkload(object, this.#interner);
    const kept = pick(
      object,
      this.#withCustomPaths(object, this.#workload, Object.keys(record?.fields ?? {})),
    ) as KubeObject;
    if (hosts.length === 0) return kept;
    const annotations = { ...kept.metadata.annotations, [HOSTS_ANNOTATION]: hosts.join(',') };
    return { ...kept, metadata: { ...kept.metadata, annotations } };
  }

  /** Adds the fields that a turndown sets on this kind, or has set on this object. */
  #withCustomPaths(object: KubeObject, fields: Fields, recorded: readonly string[]): Allowed {
    const named = this.#customKinds.filter(({ group, kind }) => `${kind}.${group}` === groupKindOf(object));
    return [...named.map(({ path }) => path), ...recorded].reduce<Allowed>(
      (allowed, pointer) => withPath(allowed, pointer.split('/').slice(1)),
      { ...this.#identity, ...fields },
    );
  }

  #filter(annotations: unknown): unknown {
    const kept = Object.entries(isMapping(annotations) ? annotations : {}).filter(
      ([key, value]) =>
        // A switch hides nothing, and is what a policy written later is most likely to select on.
        value === 'true' ||
        value === 'false' ||
        this.#selectedAnnotations.has(key) ||
        READ_ANNOTATIONS.some((pattern) => pattern.test(key)),
    );
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  }
}
