import { isFromManifest } from '../../../model/copies.js';
import { sameJson } from '../../../model/json.js';
import { memo } from '../../../model/memo.js';
import { keyOf } from '../../../model/meta.js';
import { serializeRecord } from '../../../model/record.js';
import type { Snapshot } from '../../../model/snapshot.js';
import { describeRef } from '../../../model/wire.js';
import type { Workload } from '../../../model/workload.js';
import { isBackupTool } from '../../../model/writers.js';
import type { DesiredState } from '../../desired/desired-state.js';
import { turndownsOf } from './sleep-field.js';

/**
 * Finds the workloads whose record from the first release was copied from another, and gives that other for each.
 * Workloads that slept together with the same count have equal records, and one of them may have been restored from
 * a backup since, so an equal record is never enough. What stays in doubt wakes.
 */
export function findCopies(snapshot: Snapshot): Map<Workload, Workload> {
  const copies = new Map<Workload, Workload>();
  let originals: Map<string, Workload> | undefined;
  for (const object of snapshot.marked) {
    const { provenance } = object;
    if (!provenance || turndownsOf(object).length === 0 || isBackupTool(provenance.manager ?? '')) continue;
    const workload = snapshot.workloads.get(keyOf(object));
    // A ScaledObject that was left paused would keep its target at zero.
    if (!workload || workload.scaleTarget) continue;
    const owners = provenance.owners.flatMap((owner) => snapshot.workloads.get(keyOf(owner)) ?? []);
    let original = owners.find((owner) => owner !== workload && sameJson(sleepOf(owner), sleepOf(workload)));
    if (!original && isFromManifest(provenance)) {
      originals ??= originalsIn(snapshot);
      original = twinOf(workload, originals);
    }
    if (original) copies.set(workload, original);
  }
  return copies;
}

export function describeCopy(copy: Workload, original: Workload): string {
  return `${describeRef(copy)} was copied from ${describeRef(original)} while that slept, so it will not wake; scale it or deploy it if it should run`;
}

/** Writes the original's name into each copy, since the proof goes when the original wakes. */
export function declareCopiesNamed(desired: DesiredState, copies: ReadonlyMap<Workload, Workload>): void {
  for (const [copy, original] of copies) {
    // While the original's record stays as it is, an operator would only copy it again.
    if (desired.untouched.has(original)) desired.leave(copy);
    else {
      const text = serializeRecord({ v: 1, ...copy.record, of: keyOf(original) });
      const event = { about: copy, reason: 'RecordCopied', message: describeCopy(copy, original), warning: true };
      desired.recovered.set(copy, { text, event });
    }
  }
}

function sleepOf({ record }: Workload): unknown[] {
  return [record?.by, record?.fields, record?.sleep?.since];
}

/** The sleepers whose record ebbtide wrote, by name and by pod labels. */
function originalsIn(snapshot: Snapshot): Map<string, Workload> {
  const originals = new Map<string, Workload>();
  for (const workload of snapshot.workloads.values()) {
    if (workload.provenance || turndownsOf(workload).length === 0) continue;
    for (const key of likenesses(workload, [workload.name])) memo(originals, key, () => workload);
  }
  return originals;
}

/** The original has the same pods, and either their labels or a name that the copy's extends, as `web-copy` does. */
function twinOf(copy: Workload, originals: ReadonlyMap<string, Workload>): Workload | undefined {
  const stems = [...copy.name].map((_, length) => copy.name.slice(0, length));
  return likenesses(copy, stems)
    .flatMap((key) => originals.get(key) ?? [])
    .find(({ template }) => template?.shape === copy.template?.shape);
}

function likenesses(workload: Workload, names: readonly string[]): string[] {
  const { kind, namespace, programs, template } = workload;
  const common = JSON.stringify([kind, namespace, programs, sleepOf(workload)]);
  const labels = Object.entries(template?.labels ?? {}).sort();
  return [...names, ...(labels.length > 0 ? [JSON.stringify(labels)] : [])].map((likeness) => common + likeness);
}
