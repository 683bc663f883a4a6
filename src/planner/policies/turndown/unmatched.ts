import type { WorkloadTerm } from '../../../api/workload-selector.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { type Selectable, selectsWorkload } from '../../../model/workload-selector.js';
import type { TurndownState } from './state.js';
import type { WorkloadGroup } from './workload-groups.js';

/** Warns of each selector term that matches nothing, and of each name or namespace that adds nothing to its term. */
export function* unmatchedTerms(
  { spec }: TurndownState,
  groups: readonly WorkloadGroup[],
  snapshot: Snapshot,
): Generator<string> {
  let all: Selectable[] | undefined;
  for (const field of ['keepAlive', 'workloads', 'exclude'] as const) {
    for (const [index, term] of (spec[field] ?? []).entries()) {
      all ??= selectablesOf(groups, snapshot);
      yield* aboutTerm(`spec.${field}[${index}]`, term, all, snapshot);
    }
  }
}

function* aboutTerm(path: string, term: WorkloadTerm, all: Selectable[], snapshot: Snapshot): Generator<string> {
  const selectedBy = (part: WorkloadTerm) => (object: Selectable) => selectsWorkload([part], object, snapshot);
  if (!all.some(selectedBy(term))) {
    yield `${path} matches nothing: ${JSON.stringify(term)}`;
    return;
  }
  let selected: Selectable[] | undefined;
  for (const list of ['names', 'namespaces'] as const) {
    const values = term[list] ?? [];
    for (const value of values.length > 1 ? values : []) {
      selected ??= all.filter(selectedBy(term));
      if (!selected.some(selectedBy({ [list]: [value] }))) {
        yield `${path}.${list}: ${JSON.stringify(value)} matches nothing`;
      }
    }
  }
}

function selectablesOf(groups: readonly WorkloadGroup[], { policies, pods }: Snapshot): Selectable[] {
  const all: Selectable[] = groups.flatMap((group) => group.selectables);
  all.push(...policies.Reservation.values(), ...policies.Headroom.values());
  for (const pod of pods.values()) if (!pod.owner) all.push(pod);
  return all;
}
