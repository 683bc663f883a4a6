import { matchesSelector } from '../../../model/label-selector.js';
import { memo } from '../../../model/memo.js';
import { DRAIN_BLOCK_LABEL } from '../../../model/names.js';
import type { Pdb } from '../../../model/pdb.js';
import type { Pod } from '../../../model/pod.js';
import type { Policy } from '../../../model/policy.js';
import { shortName } from '../../../model/short-name.js';
import type { Snapshot } from '../../../model/snapshot.js';
import type { KubeObject, Labels } from '../../../model/wire.js';

/**
 * More than any namespace has. A whole `minAvailable` is the only form that works for Jobs and bare pods, and one that
 * is never met also holds while a pod is unready or has only just been labelled.
 */
const NEVER_ENOUGH = 1_000_000;

/** The label value and the budgets by which one Protection refuses evictions. It lasts for one pass. */
export class DrainBlock {
  readonly label: string;
  readonly #rivals = new Map<string, Map<Labels, Pdb[]>>();

  constructor(
    private readonly policy: Policy,
    private readonly snapshot: Snapshot,
  ) {
    this.label = shortName(policy.name);
  }

  /** Somebody else's budget over the pod. With ours as well, every eviction would fail with a server error. */
  rivalOver({ namespace, labels }: Pod): Pdb | undefined {
    const byLabels = memo(this.#rivals, namespace, () => new Map());
    const [rival] = memo(byLabels, labels, () => {
      const labelled = { ...labels, [DRAIN_BLOCK_LABEL]: this.label };
      return [...this.snapshot.pdbsIn(namespace)].filter(
        ({ record, selector }) => !record?.created && selector && matchesSelector(selector, labelled),
      );
    });
    return rival;
  }

  budgetIn(namespace: string): KubeObject {
    return {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { namespace, name: shortName(`ebbtide-protection-${this.policy.name}`) },
      spec: { minAvailable: NEVER_ENOUGH, selector: { matchLabels: { [DRAIN_BLOCK_LABEL]: this.label } } },
    };
  }
}
