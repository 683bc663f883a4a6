import { memo } from '../model/memo.js';
import type { PodShape } from '../model/pod-shape.js';
import type { Usage } from '../model/resources.js';
import type { Settings } from '../model/settings.js';
import { type ScoringStrategy, scoringStrategyOf } from './profile.js';
import { staticRulesKey } from './static-fit.js';

/** Stands for all the pod shapes that rate every node alike. Equal classes are one object. */
export interface ScoringClass {
  readonly requests: Usage;
  /** It requests something besides CPU and memory. */
  readonly needsOthers: boolean;
  readonly strategy: ScoringStrategy;
  /** A shape to read the node selector, node affinity and tolerations from. Classes that agree on those share it. */
  readonly rules: PodShape;
}

export class ScoringClasses {
  readonly #byShape = new Map<PodShape, ScoringClass>();
  readonly #byKey = new Map<string, ScoringClass>();
  readonly #rules = new Map<string, PodShape>();

  constructor(private readonly settings: Settings) {}

  of(shape: PodShape): ScoringClass {
    return this.#byShape.get(shape) ?? this.#classify(shape);
  }

  #classify(shape: PodShape): ScoringClass {
    const { requests } = shape;
    const strategy = scoringStrategyOf(shape, this.settings) ?? 'LeastAllocated';
    const rulesKey = staticRulesKey(shape);
    const scoringClass = memo(this.#byKey, `${strategy} ${JSON.stringify(requests)} ${rulesKey}`, () => ({
      requests,
      needsOthers: Object.keys(requests.others).length > 0,
      strategy,
      rules: memo(this.#rules, rulesKey, () => shape),
    }));
    this.#byShape.set(shape, scoringClass);
    return scoringClass;
  }
}
