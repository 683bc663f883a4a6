import { InputError } from '../../api/errors.js';
import type { Snapshot } from '../../model/snapshot.js';
import { describeRef } from '../../model/wire.js';

/** Each policy has a limit of its own, but a plan holds a pod in memory for every placeholder of every policy. */
const MAX_IN_ALL = 100_000;

export function checkPlaceholderCount({ policies }: Snapshot): void {
  let count = 0;
  for (const policy of [...policies.Reservation.values(), ...policies.Headroom.values()]) {
    if (!policy.spec) continue;
    count += Math.max(policy.spec.replicas, ...policy.spec.scheduled.map(({ replicas }) => replicas));
    if (count <= MAX_IN_ALL) continue;
    throw new InputError(
      `${describeRef(policy)}: spec.replicas takes the policies past the limit of ${MAX_IN_ALL} placeholders. Lower it.`,
    );
  }
}
